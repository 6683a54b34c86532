package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/table"
)

const help = `
Trains a flow model on the rows of a CSV file. The run's directory gets table.safetensors, for sample-table,
and report.html, which compares synthetic rows with the real ones. Identifiers, names and free text are not learned.
Ctrl-C saves the run, and -resume finishes it as if it had never stopped.

Examples:
  train-table -data customers.csv                         in a new directory under runs
  train-table -data customers.csv -type zip=category      override an inferred type
  train-table -resume -out runs/001                       continue after an interruption`

type options struct {
	flags                     *cli.Flags
	dataPath, outputDirectory string
	resumes                   bool
	checkpointInterval        time.Duration
	read                      table.ReadOptions
	fit                       table.Options
}

func parseOptions(args []string, stdout io.Writer) (*options, error) {
	f := cli.NewFlags("train-table", help)
	o := &options{flags: f, fit: table.Options{Types: map[string]table.Type{}}}
	f.StringVar(&o.dataPath, "data", "", "the CSV `FILE` to learn")
	f.StringVar(&o.outputDirectory, "out", "", "the run's directory `DIR` (default a new one under runs)")
	f.BoolVar(&o.resumes, "resume", false, "continue the run in -out from its checkpoint")
	f.DurationVar(&o.checkpointInterval, "checkpoint", 30*time.Second, "the `time` between checkpoints, such as 10s or 5m")
	f.Uint64Var(&o.fit.Seed, "seed", 1, "the `seed` of the initial weights, the held-out rows and the batches")
	f.Func("type", fmt.Sprintf("set a column's type, as `COLUMN=TYPE`, where TYPE is one of %v; may be repeated", table.Types()), func(text string) error {
		name, columnType, ok := strings.CutLast(text, "=")
		if o.fit.Types[name] = table.Type(columnType); !ok {
			return errors.New("expected COLUMN=TYPE")
		}
		return nil
	})
	f.BoolFunc("header", "whether the first row has the columns' names (default detected)", func(text string) error {
		hasHeader, err := strconv.ParseBool(text)
		o.read.Header = &hasHeader
		return err
	})
	stepCount := f.Int("steps", 0, "at most `N` steps (default from the number of rows)")
	width := f.Int("width", 0, "the network's hidden size `N` (default from the number of rows)")
	learningRate := f.Float64("lr", 0, "the peak learning rate `X` (default from the network's size)")
	o.fit.Configure = func(config *flow.Config, plan *flow.Plan) {
		if f.Given("steps") {
			plan.Steps = *stepCount
		}
		if f.Given("width") {
			config.Width, config.Inner = *width, *width
		}
		if f.Given("lr") {
			plan.Rate = *learningRate
		}
	}
	if err := f.Parse(args, stdout); err != nil {
		return nil, err
	}
	return o, o.validate()
}

func (o *options) validate() error {
	for _, name := range []string{"seed", "type", "header", "steps", "width", "lr"} {
		if o.resumes && o.flags.Given(name) {
			return cli.Usagef("-%s cannot be given with -resume, which keeps the run's settings", name)
		}
	}
	switch {
	case o.checkpointInterval <= 0:
		return cli.Usagef("-checkpoint is %v, but must be positive", o.checkpointInterval)
	case o.resumes && o.outputDirectory == "":
		return cli.Usagef("-resume needs -out, the directory of the run to continue")
	case !o.resumes && o.dataPath == "":
		return cli.Usagef("-data is required: the CSV file to learn")
	}
	return nil
}
