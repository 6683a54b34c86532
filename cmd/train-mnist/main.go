// Train-mnist trains a guided flow-matching model, the classifier that guides one, or a student
// of one, on MNIST or other images. Run it with -h for the flags, or see docs/commands.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/run"
	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/tensor"
)

const help = `
Trains a guided flow-matching model on MNIST, which it downloads, or on your own images.
The run directory gets model.safetensors, samples.png, data.png, log.csv, loss.png, previews and a checkpoint.
Ctrl-C saves a checkpoint, and -resume continues with the same result as an uninterrupted run.
The defaults below are those for MNIST. Other data, networks and tasks have their own.

Examples:
  train-mnist                                  the default model, in a new directory under runs
  train-mnist -steps 1000 -out quick           a short run
  train-mnist -resume -out quick               continue after an interruption
  train-mnist -task classifier -out quick      add the classifier for classifier guidance
  train-mnist -task distill                    distill the newest model to a student with NFE = 4
  train-mnist -data photos                     a directory of images, or of one directory per class
  train-mnist -data photos -size 48 -flip      48×48, with random horizontal flips
  train-mnist -init quick -out longer          train a model further; add -data to fine-tune
  train-mnist -model plain                     a plain MLP
  train-mnist -path vp -predict noise          Ho and Salimans's variance-preserving path and ε-prediction`

func main() {
	cli.CollectEagerly()
	cli.Main("train-mnist", train)
}

// A command is one invocation of train-mnist.
type command struct {
	flags          *cli.Flags
	stdout, stderr io.Writer

	chosen          hyperparameters // the defaults for MNIST, with the flags that were given
	preparation     checkpoint.Preparation
	task            run.Task
	data, out, init string
	teacher         string
	resume          bool
	interval        time.Duration
}

func train(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	c := &command{flags: cli.NewFlags("train-mnist", help), stdout: stdout, stderr: stderr, task: run.Model}
	if err := c.parse(args); err != nil {
		return err
	}
	prepare := c.prepareNewRun
	if c.resume {
		prepare = c.prepareResumedRun
	}
	s, err := prepare(ctx)
	if s.directory != nil {
		defer func() { err = errors.Join(err, s.directory.Close()) }()
	}
	if err != nil {
		return err
	}
	r, err := run.New(s.directory, s.training, s.material(), stderr)
	if err != nil {
		return err
	}
	s.training.State = nil // the trainer has its own copy
	c.printHeader(r, s)
	if r.StepsDone < r.Plan.Steps || !r.Directory.Has(r.Task.Weights) {
		err = r.Train(ctx, c.interval, stderr)
	}
	if err == nil {
		err = r.Finish(ctx)
	}
	if err != nil {
		return r.AnnotateError("train-mnist", err)
	}
	return c.printSummary(r, s.data)
}

func (c *command) parse(args []string) error {
	f := c.flags
	f.StringVar(&c.data, "data", "", "the images at `PATH`: a directory or zip of image files, IDX files, .npz or CSV (default MNIST)")
	f.StringVar(&c.init, "init", "", "fine-tune from the weights of this model or `RUN`; without -data, use its data")
	f.StringVar(&c.teacher, "teacher", "", "the model or `RUN` that -task distill learns from (default the newest under runs)")
	f.StringVar(&c.out, "out", "", "the run directory `DIR` (default a new one under runs)")
	f.BoolVar(&c.resume, "resume", false, "continue the run in -out from its checkpoint")
	f.DurationVar(&c.interval, "checkpoint", 30*time.Second, "the `time` between checkpoints, such as 10s or 5m")
	f.Func("task", "`what` to train: model, classifier for classifier guidance, or distill for a fast student of a model (default model)", func(name string) error {
		for _, c.task = range run.Tasks {
			if c.task.Name == name {
				return nil
			}
		}
		return errors.New("choose model, classifier or distill")
	})
	c.chosen = getDefaults(run.Model, flow.DesignFor(mnistPlaceholder), mnistPlaceholder)
	c.chosen.settings().Register(f.FlagSet)
	preparationSettings(&c.preparation).Register(f.FlagSet)
	if err := f.Parse(args, c.stdout); err != nil {
		return err
	}
	if err := trained.Options(c.preparation).Validate(); err != nil {
		return cli.Usagef("%w", trained.NameDataFlag(err))
	}
	switch {
	case c.interval <= 0:
		return cli.Usagef("-checkpoint is %v, but must be positive", c.interval)
	case f.Given("data") && c.data == "":
		return cli.Usagef("-data is empty; leave it out for MNIST")
	case c.resume && c.out == "":
		return cli.Usagef("-resume needs -out, the directory of the run to continue")
	case f.Given("init") && c.init == "" || f.Given("teacher") && c.teacher == "":
		return cli.Usagef("-init and -teacher each need a model or a run")
	case c.resume:
		return nil
	case c.init != "" || c.task == run.Distill: // the network is that of a file
		return c.checkTask(c.task)
	}
	_, err := c.resolveHyperparameters(mnistPlaceholder, nil)
	return err
}

func (c *command) printHeader(r *run.Run, s runSetup) {
	for _, note := range s.notes {
		fmt.Fprintln(c.stderr, "Note:", note)
	}
	if s.teacher != nil {
		weights := r.Learner.(*flow.Model).GuidanceRange()
		fmt.Fprintf(c.stdout, "Teacher  %s, under CFG with w from %v to %v\n", s.teacherPath, weights.Least, weights.Most)
	} else {
		fmt.Fprintf(c.stdout, "Data     %s\n", describeData(r.Info, s.data.Train))
	}
	network := "classifier"
	if model, ok := r.Learner.(*flow.Model); ok {
		network = fmt.Sprintf("%s, predicting %s", model.Config().Architecture, model.Config().Predicts)
	}
	fmt.Fprintf(c.stdout, "Network  %s on the %s path, %d parameters\n", network, r.Learner.Space().Path, r.Learner.Params().Count())
	fmt.Fprintf(c.stdout, "CPU      %s kernel, %s, workers: %d\n", c.flags.Kernel, r.Plan.Precision, tensor.Workers())
	fmt.Fprintf(c.stdout, "Run      %s, %d steps at batch size %d", r.Directory.Dir, r.Plan.Steps, r.Plan.Batch)
	switch {
	case r.StepsDone == r.Plan.Steps:
		fmt.Fprintln(c.stdout, ", already complete")
		return
	case c.resume:
		fmt.Fprintf(c.stdout, ", resumed after step %d", r.StepsDone)
	case s.pretrained != nil:
		fmt.Fprintf(c.stdout, ", from the weights of %s", s.pretrained.ModelPath)
	}
	fmt.Fprintf(c.stdout, "\nEstimate %v\n", s.cost)
}

func describeData(info checkpoint.Info, images flow.Dataset) string {
	classes := fmt.Sprintf("%d classes", images.Classes())
	if images.Classes() == 1 {
		classes = "one class"
	}
	if info.Preparation.Flip {
		classes += ", with random horizontal flips"
	}
	return fmt.Sprintf("%s: %d images of %v in %s", trained.DataName(info), images.Len(), info.Image(), classes)
}
