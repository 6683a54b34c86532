package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/metrics"
	"github.com/flowgrad/flowgrad/flow/metrics/judge"
)

const help = `Scores a model's samples for fidelity, diversity and memorization, against a real-data baseline.

Without -guidance, -w or -solver it runs a default sweep of the guidance methods and solvers.
With any of them, it scores every combination of the three lists.

Examples:
  eval-mnist                                      the default sweep, on the newest run
  eval-mnist -guidance vanilla                    unguided samples alone
  eval-mnist -guidance cfg,apg -w 1,2,4,8         two guidance methods at four weights
  eval-mnist -guidance cfg -w 2 -solver heun,sde  two solvers
  eval-mnist -model runs/002 -w 1,2.7             a student and its teacher`

// maxRows rejects a sweep that would run for hours and could not be read from one chart.
const maxRows = 1000

type options struct {
	model, classifier, weak, data, out string
	force                              bool
	samples                            int
	seed                               uint64

	guidances, solvers []string // like weights, nil unless given
	weights            []float64
	settings           sampling.Settings // what the rows share
}

func parse(args []string, stdout io.Writer) (*options, error) {
	o := &options{settings: sampling.ForImages()}
	flags := cli.NewFlags("eval-mnist", help)
	flags.StringVar(&o.model, "model", "", "model `file`, or a run directory (default: the newest under runs)")
	flags.StringVar(&o.classifier, "classifier", "", "`file` or run of a classifier to guide with (default: the one beside the model, or the newest under runs)")
	flags.StringVar(&o.weak, "weak", "", "`file` or run of a smaller or less trained model, for autoguidance")
	flags.StringVar(&o.data, "data", "", "`path` of the real images (default: those that the model was trained on)")
	flags.StringVar(&o.out, "out", "", "output `directory` for the results (default: a new eval-N beside the model)")
	flags.BoolVar(&o.force, "force", false, "replace earlier results in -out")
	flags.IntVar(&o.samples, "n", 5000, "`number` of samples for each row")
	flags.Uint64Var(&o.seed, "seed", 1, "`seed` of the noise, which all rows share")
	name := func(text string) (string, error) { return text, nil }
	flags.Func("guidance", "`list` of guidance methods, from "+strings.Join(sampling.Guidances(), ",")+
		" (default cfg, with classifier and autoguidance if their networks are available)", list(&o.guidances, name))
	flags.Func("solver", "`list` of solvers, from "+strings.Join(sampling.Solvers(), ",")+" (default auto, the model's own)", list(&o.solvers, name))
	flags.Func("w", "`list` of guidance weights: 0 is unconditional, 1 conditional; the paper's w is this minus 1 (default 1,1.5,2,4)", list(&o.weights, weight))
	o.settings.Register(flags.FlagSet, "guidance", "solver", "w")
	if err := flags.Parse(args, stdout); err != nil {
		return nil, err
	}
	if err := o.validate(flags); err != nil {
		return nil, cli.Usagef("%v", err)
	}
	return o, nil
}

// list returns a flag that adds its comma-separated values to those it has, without repeats.
func list[V comparable](values *[]V, parse func(string) (V, error)) func(string) error {
	return func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			value, err := parse(strings.TrimSpace(item))
			if err != nil {
				return err
			}
			if !slices.Contains(*values, value) {
				*values = append(*values, value)
			}
		}
		return nil
	}
}

func weight(text string) (float64, error) {
	w, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number; give weights such as 1,1.5,2", text)
	}
	return w, nil
}

// validate checks the flags that do not depend on the model.
func (o *options) validate(flags *cli.Flags) error {
	rows := o.rows(true)
	switch {
	case o.samples < metrics.MinPoints || o.samples > judge.MaxSamples:
		return fmt.Errorf("-n is %d, but scores need from %d to %d samples", o.samples, metrics.MinPoints, judge.MaxSamples)
	case flags.Given("steps") && (o.settings.Steps < 1 || o.settings.Steps > flow.MaxSamplerSteps):
		return fmt.Errorf("-steps is %d, but must be from 1 to %d", o.settings.Steps, flow.MaxSamplerSteps)
	case len(rows) > maxRows:
		return fmt.Errorf("the sweep has %d rows, but the limit is %d", len(rows), maxRows)
	case o.force && o.out == "":
		return errors.New("-force does nothing without -out")
	case o.weak == "" && anyReads(rows, "weak"):
		return errors.New("autoguidance needs -weak FILE")
	}
	for _, row := range rows {
		row.Steps = flow.MaxSamplerSteps // a row that only lacks steps is skipped later, and the others still run
		if err := row.Validate(); err != nil {
			return err
		}
	}
	var unusedFlagErr error
	everything := o.combine(sampling.Guidances(), defaultWeights, sampling.Solvers())
	flags.Visit(func(f *flag.Flag) {
		if anyReads(everything, f.Name) && !anyReads(rows, f.Name) {
			unusedFlagErr = fmt.Errorf("-%s does nothing with any guidance method or solver of this sweep", f.Name)
		}
	})
	return unusedFlagErr
}
