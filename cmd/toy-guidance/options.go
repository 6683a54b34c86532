package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

const help = `
Plots guidance on three Gaussians in the plane, with a column for each weight: the tilted density
p(x|y)·p(y|x)^(w−1) of Ho and Salimans's Figure 2, where guided samples really land, and their
trajectories. The table gives a class's radius (how far its mean is from the origin) and std (its
standard deviation per axis); the data have 1 and 0.5.

Examples:
  toy-guidance                                   CFG on the exact field
  toy-guidance -guidance interval -w 1,4,16
  toy-guidance -solver sde -sigma 2 -out sde.png
  toy-guidance -train 2000 -guidance classifier  learn the field and the classifier first
`

const (
	maxColumns  = 12
	maxPerClass = 100_000
)

type options struct {
	settings sampling.Settings
	weights  []float64
	perClass int
	seed     uint64
	out      string
	train    int         // steps; 0 for the exact field
	config   flow.Config // whose path is the exact field's too
}

func parse(args []string, stdout io.Writer) (*options, error) {
	o := &options{settings: sampling.Defaults(), config: flow.PlainConfig(2, classes)}
	o.config.Width, o.config.Embedding = 64, 16
	o.config.Normalization = new(flow.Normalization)   // as the exact field has none
	o.settings.Solver, o.settings.Steps = "euler", 100 // so that the figure shows guidance, and not the solver's error
	flags := cli.NewFlags("toy-guidance", help)
	o.settings.Register(flags.FlagSet, "w", "precision")
	weights := flags.String("w", "1,2,4,8", "guidance `weights`, one for each column: 0 is unconditional, 1 conditional, above 1 guided")
	flags.IntVar(&o.perClass, "n", 1000, "`samples` of each class")
	flags.Uint64Var(&o.seed, "seed", 1, "`seed` of the noise, and of training")
	flags.StringVar(&o.out, "out", "toy-guidance.png", "PNG `file` to write")
	path := flags.String("path", string(flow.Linear), "probability `path`: linear, cosine or vp")
	flags.IntVar(&o.train, "train", 0, "train a small MLP for this number of `steps`, such as 2000, instead of using the exact field")
	flags.StringVar((*string)(&o.config.Predicts), "predict", string(o.config.Predicts), "with -train, the MLP's `output`: velocity, noise or data")
	flags.Float64Var(&o.config.Eta, "eta", o.config.Eta, "with -train, the label dropout `probability`")
	if err := flags.Parse(args, stdout); err != nil {
		return nil, err
	}
	o.config.Path = flow.StandardPath(*path)
	if err := cmp.Or(o.settings.Validate(), o.config.Validate(), o.setWeights(*weights, flags.Given("w")), o.validate(flags)); err != nil {
		return nil, cli.Usagef("%w", err)
	}
	return o, atomicfile.Check(o.out)
}

func (o *options) setWeights(list string, given bool) error {
	if !o.settings.Reads("w") {
		if given {
			return fmt.Errorf("-w does nothing with -guidance %s", o.settings.Guidance)
		}
		list = "1"
	}
	for text := range strings.SplitSeq(list, ",") {
		w, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(w >= 0 && w <= 1000) {
			return fmt.Errorf("-w has %q, but needs weights from 0 to 1000, such as 1,2,4", text)
		}
		o.weights = append(o.weights, w)
	}
	if len(o.weights) > maxColumns {
		return fmt.Errorf("-w has %d weights, above the limit of %d", len(o.weights), maxColumns)
	}
	return nil
}

func (o *options) validate(flags *cli.Flags) error {
	switch {
	case o.perClass < 1 || o.perClass > maxPerClass:
		return fmt.Errorf("-n is %d, but must be from 1 to %d", o.perClass, maxPerClass)
	case o.train < 0 || o.train > flow.MaxSteps:
		return fmt.Errorf("-train is %d, but must be from 1 to %d, or 0 for the exact field", o.train, flow.MaxSteps)
	case o.train == 0 && (flags.Given("predict") || flags.Given("eta")):
		return errors.New("-predict and -eta do nothing without -train STEPS")
	case !strings.EqualFold(filepath.Ext(o.out), ".png"):
		return fmt.Errorf("-out is %q, but must name a .png file", o.out)
	}
	return nil
}

func (o *options) title() string {
	source := "Exact field"
	if o.train > 0 {
		source = fmt.Sprintf("MLP predicting %s after %d steps", o.config.Predicts, o.train)
	}
	return fmt.Sprintf("%s, %s path; %s", source, o.config.Path, o.settings.Method())
}
