// Sample-mnist generates guided samples from a model of train-mnist, as an image, an animation or a
// NumPy archive. Run it with -h for the flags, or see docs/commands.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

const help = `
Generates samples from a model of train-mnist, by default the newest under runs.
The extension of -o selects the format: .png is a sample grid, .gif animates the trajectory, and .npz holds
"images" (uint8) and "labels" for NumPy.

Examples:
  sample-mnist                                    ten of each digit, in samples.png
  sample-mnist -labels 2,0,2,7 -w 4 -o year.png   these four, strongly guided
  sample-mnist -labels 7,null -n 20 -o flow.gif   sevens, and digits of any class
  sample-mnist -n 100000 -w 1 -o digits.npz       a data set
  sample-mnist -guidance classifier -w 4          after train-mnist -task classifier
  sample-mnist -model runs/002 -w 2.5 -steps 4    a student, after train-mnist -task distill
  sample-mnist -solver sde -steps 50 -interval 0.2,0.6
  sample-mnist -from seven.png -t 0.4             image-to-image variations (SDEdit)
  sample-mnist -from seven.png -mask top.png      inpaint where the mask is white
  sample-mnist -between 3,8                       interpolate from a three to an eight`

const (
	defaultCount               = 100
	defaultInterpolationLength = 12
	defaultVariationTime       = 0.3
)

func main() {
	cli.CollectEagerly()
	cli.Main("sample-mnist", sample)
}

// A command is one invocation of sample-mnist.
type command struct {
	flags                   *cli.Flags
	settings                sampling.Settings
	model, classifier, weak string
	names                   []string // of -labels
	ends                    []string // of -between
	from, mask              string
	t                       float64
	n                       int
	seed                    uint64
	out                     string
	force                   bool
	fileFormat              fileFormat
}

func sample(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	c := &command{flags: cli.NewFlags("sample-mnist", help), settings: sampling.ForImages()}
	if err := c.parse(args, stdout); err != nil {
		return err
	}
	j, err := c.prepare()
	if err != nil {
		return err
	}
	if err := c.fileFormat.check(j); err != nil {
		return err
	}
	for _, note := range j.Notes {
		fmt.Fprintln(stderr, "Note:", note)
	}
	fmt.Fprintf(stdout, "Model     %s\n", j.ModelPath)
	if auxiliaryPath := j.ClassifierPath + j.WeakPath; auxiliaryPath != "" {
		fmt.Fprintf(stdout, "Guide     %s\n", auxiliaryPath)
	}
	fmt.Fprintf(stdout, "Sampling  %s\n", c.settings)

	path := c.out
	if path == "" {
		path, err = createNumberedFile("samples", ".png")
	} else {
		err = c.checkOut(j)
	}
	if err != nil {
		return err
	}
	j.progress = cli.NewProgress(stderr, 0, j.n, 1)
	err = c.fileFormat.save(ctx, j, path)
	j.progress.Close()
	if err != nil {
		if c.out == "" {
			_ = os.Remove(path) // still empty
		}
		return cmp.Or(j.samplerErr, err)
	}
	fmt.Fprintf(stdout, "Wrote     %s: n = %d, NFE = %.4g per sample\n", path, j.n, j.evaluations/float64(j.n))
	return nil
}

func (c *command) parse(args []string, stdout io.Writer) error {
	f := c.flags
	f.StringVar(&c.model, "model", "", "the model's `FILE`, or its run directory (default the newest under runs)")
	f.StringVar(&c.classifier, "classifier", "", "the `FILE` or run directory of the classifier that guides (default the one beside the model, or the newest under runs)")
	f.StringVar(&c.weak, "weak", "", "the `FILE` or run directory of a smaller or less trained model, for autoguidance")
	f.IntVar(&c.n, "n", 0, fmt.Sprintf("generate `N` samples (default %d, one for each of -labels, or %d for -between)", defaultCount, defaultInterpolationLength))
	f.Uint64Var(&c.seed, "seed", 1, "the seed `S` of the noise")
	f.StringVar(&c.out, "o", "", "write this .png, .gif or .npz `FILE`, which may hold earlier samples (default samples.png, numbered if that exists)")
	f.BoolVar(&c.force, "force", false, "let -o replace any file")
	f.Func("labels", "the class `names` to cycle through, such as 2,0,2,7; null or ∅ is any class (default every class)", func(list string) (err error) {
		c.names, err = splitLabels(list)
		return err
	})
	f.Func("between", "interpolate the label and the noise between two class `names`, such as 3,8", func(list string) (err error) {
		if c.ends, err = splitLabels(list); len(c.ends) != 2 {
			return errors.New("give two class names, such as 3,8")
		}
		return err
	})
	f.StringVar(&c.from, "from", "", "image-to-image: generate variations of this `IMAGE`, by default unconditionally")
	f.StringVar(&c.mask, "mask", "", "inpainting: keep -from where this `IMAGE` is black, and generate where it is white")
	f.Float64Var(&c.t, "t", 0, fmt.Sprintf("the `time` from which -from is sampled: 0 keeps nothing of it, and nearly 1 all (default %v, or 0 with -mask)", defaultVariationTime))
	c.settings.Register(f.FlagSet)
	if err := f.Parse(args, stdout); err != nil {
		return err
	}
	if !f.Given("n") {
		if c.n = cmp.Or(len(c.names), defaultCount); c.ends != nil {
			c.n = defaultInterpolationLength
		}
	}
	if !f.Given("t") && c.from != "" && c.mask == "" {
		c.t = defaultVariationTime
	}
	extension := strings.ToLower(filepath.Ext(cmp.Or(c.out, ".png")))
	var known bool
	switch c.fileFormat, known = fileFormats[extension]; {
	case !known:
		return cli.Usagef("-o %s must end in .png, .gif or .npz", c.out)
	case c.n < 1 || c.n > c.fileFormat.limit:
		return cli.Usagef("-n is %d, but must be from 1 to %d for a %s; a .npz holds up to %d", c.n, c.fileFormat.limit, extension, dataset.MaxImages)
	case c.force && c.out == "":
		return cli.Usagef("-force does nothing without -o")
	case c.n < len(c.names):
		return cli.Usagef("-n is %d, fewer than the %d of -labels", c.n, len(c.names))
	case c.ends != nil && (c.names != nil || c.n < 2):
		return cli.Usagef("-between cannot be combined with -labels, and needs an -n of at least 2")
	case c.from == "" && (f.Given("from") || f.Given("t") || f.Given("mask")):
		return cli.Usagef("-from needs an image file, and -t and -mask need -from")
	case !(c.t >= 0 && c.t < 1) || c.t == 0 && c.from != "" && c.mask == "":
		return cli.Usagef("-t is %v, but must be above 0 and below 1; with -mask it may be 0", c.t)
	}
	if err := cmp.Or(c.settings.Validate(), c.settings.CheckFiles(c.classifier, c.weak)); err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}

// prepare loads the networks, and validates the sampler against them.
func (c *command) prepare() (*job, error) {
	networks, err := trained.LoadDrawable(c.model)
	if err != nil {
		return nil, err
	}
	j := &job{Networks: networks, n: c.n}
	switch j.cycle, err = c.labels(j.Networks); {
	case err != nil:
	case c.settings.NeedsClassifier():
		err = j.LoadClassifier(c.classifier)
	case c.settings.NeedsWeak():
		err = j.LoadWeak(c.weak)
	}
	if err != nil {
		return nil, err
	}
	c.settings = c.settings.For(j.Model)
	if j.sampler, err = c.settings.Sampler(j.Model, j.Helpers); err != nil {
		return nil, cli.Usagef("%s: %w", j.ModelPath, err)
	}
	if c.ends != nil {
		j.sampler.Walk, j.cycle = flow.Walk{To: j.cycle[1], Length: j.n}, j.cycle[:1]
	}
	if c.from != "" {
		if j.sampler.Edit, err = c.edit(j.Info.Image()); err != nil {
			return nil, err
		}
	}
	if err := j.sampler.Validate(); err != nil {
		return nil, cli.Usagef("%s: %w", j.ModelPath, err)
	}
	if j.n < len(j.cycle) {
		j.Notes = append(j.Notes, fmt.Sprintf("the samples cover only the first %d of the %d classes; raise -n, or choose with -labels", j.n, len(j.cycle)))
	}
	j.sampler.Seed = c.seed
	return j, nil
}

// labels returns those of -labels or -between. The class of -from is unknown, so its default is ∅ if the model has one.
func (c *command) labels(n *trained.Networks) ([]int, error) {
	names := slices.Concat(c.names, c.ends)
	if len(names) == 0 && c.from != "" && len(n.Info.ClassNames) > 1 && n.Model.GuidanceRange().Least == 0 {
		return []int{flow.Null}, nil
	}
	return resolveLabels(names, n.Info.ClassNames)
}

// checkOut checks that -o can be written, and that nothing but earlier samples would be lost.
func (c *command) checkOut(j *job) error {
	if !c.force {
		out, _ := os.Stat(c.out)
		if data, err := os.Stat(j.Info.Source); err == nil && os.SameFile(out, data) {
			return fmt.Errorf("%s is the model's training data; choose another -o, or replace it with -force", c.out)
		}
		if err := c.fileFormat.trailer.checkReplaceable(c.out); err != nil {
			return err
		}
	}
	return atomicfile.Check(c.out)
}

// createNumberedFile creates an empty file with the first unused name: stem, stem-2, stem-3 and so on.
func createNumberedFile(stem, extension string) (string, error) {
	for name, next := stem+extension, 2; ; name, next = fmt.Sprintf("%s-%d%s", stem, next, extension), next+1 {
		f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			return name, f.Close()
		}
		if !errors.Is(err, os.ErrExist) {
			return "", fmt.Errorf("%w; choose another file with -o", err)
		}
	}
}
