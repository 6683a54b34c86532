// Sample-table writes synthetic rows from a model of train-table, or fills the missing cells of given rows.
// Run it with -h for the flags, or see docs/table.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/table"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

const help = `
Writes synthetic rows as CSV, by default from the newest model that train-table has left under runs.

Examples:
  sample-table -n 10000 -o synthetic.csv                       rows like the training table's
  sample-table -where churned=yes -w 2 -n 500 -o rare.csv      more rows of a rare class, with guidance
  sample-table -where plan=pro -where 'age>=60'                several conditions, to standard output
  sample-table -impute partial.csv -o filled.csv               the best estimate of each missing cell`

func main() { cli.Main("sample-table", sampleTable) }

type options struct {
	modelPath, outputPath, partialPath string
	rowCount                           int
	imputesRandomly                    bool
	sample                             table.SampleOptions
}

func parseOptions(args []string, stdout io.Writer) (*options, error) {
	o, f := new(options), cli.NewFlags("sample-table", help)
	f.StringVar(&o.modelPath, "model", "", "the model's `FILE`, or its run's directory (default the newest under runs)")
	f.StringVar(&o.outputPath, "o", "", "write this CSV `FILE` (default standard output)")
	f.IntVar(&o.rowCount, "n", 1000, "the number of rows `N`")
	f.Func("where", "a `condition` that every row meets: a column, one of = != < <= > >=, and a value; may be repeated", func(text string) error {
		o.sample.Where = append(o.sample.Where, text)
		return nil
	})
	f.Float64Var(&o.sample.Weight, "w", 1, "the classifier-free guidance `weight`; above 1, rows are more typical of -where and less varied")
	f.Uint64Var(&o.sample.Seed, "seed", 1, "the `seed` of the noise")
	f.StringVar(&o.partialPath, "impute", "", "fill the missing cells of this CSV `FILE`, each with its conditional median or mode")
	f.BoolVar(&o.imputesRandomly, "random", false, "with -impute, sample the missing cells instead, for multiple imputation")
	if err := f.Parse(args, stdout); err != nil {
		return nil, err
	}
	switch isImputing := f.Given("impute"); {
	case isImputing && (o.partialPath == "" || f.Given("n") || f.Given("where") || f.Given("w")):
		return nil, cli.Usagef("-impute needs a file and takes its rows from there, so it cannot be given with -n, -where or -w")
	case o.imputesRandomly && !isImputing:
		return nil, cli.Usagef("-random needs -impute")
	case !(o.sample.Weight > 0):
		return nil, cli.Usagef("-w is %v, but must be positive; leave out -where for unconditional rows", o.sample.Weight)
	}
	return o, nil
}

func sampleTable(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseOptions(args, stdout)
	if err != nil {
		return err
	}
	modelPath, err := checkpoint.FindTable(o.modelPath)
	if errors.Is(err, checkpoint.ErrNotFound) {
		return fmt.Errorf("%w; train one, or finish its run with -resume:\n  %s", err, cli.Suggest("train-table", "-data", "FILE.csv"))
	} else if err != nil {
		return err
	}
	model, err := table.Load(modelPath)
	if err != nil {
		return err
	}
	if err := o.validateOutput(model, modelPath); err != nil {
		return err
	}
	result, err := o.generateRows(ctx, model, stderr)
	if err != nil {
		return err
	}
	if o.outputPath == "" {
		return result.Write(stdout)
	}
	if err := result.WriteFile(o.outputPath); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "Wrote %d rows to %s, from %s\n", len(result.Rows), o.outputPath, modelPath)
	return nil
}

// validateOutput rejects, before any work, a path that cannot be written or that holds an input or the real rows.
func (o *options) validateOutput(model *table.Model, modelPath string) error {
	if o.outputPath == "" {
		return nil
	}
	if output, err := os.Stat(o.outputPath); err == nil && output.Mode().IsRegular() {
		for _, path := range []string{modelPath, o.partialPath} {
			if input, err := os.Stat(path); err == nil && os.SameFile(input, output) {
				return cli.Usagef("-o %s would replace an input; choose another file", o.outputPath)
			}
		}
		if existing, err := table.ReadFile(o.outputPath, model.ReadOptions()); err == nil && model.IsTrainedOn(existing) {
			return cli.Usagef("-o %s would replace the table that the model was trained on; choose another file", o.outputPath)
		}
	}
	return atomicfile.Check(o.outputPath)
}

func (o *options) generateRows(ctx context.Context, model *table.Model, stderr io.Writer) (_ *table.Table, err error) {
	var partial *table.Table
	if o.partialPath != "" {
		if partial, err = table.ReadFile(o.partialPath, model.ReadOptions()); err != nil {
			return nil, err
		}
		o.rowCount = len(partial.Rows)
	}
	progress := cli.NewProgress(stderr, 0, o.rowCount, 1)
	defer progress.Close()
	o.sample.Progress = func(rowCount int) { progress.Update(rowCount, "rows") }
	if partial == nil {
		return model.Sample(ctx, o.rowCount, o.sample)
	}
	filled, err := model.Impute(ctx, partial, table.ImputeOptions{Random: o.imputesRandomly, Seed: o.sample.Seed, Progress: o.sample.Progress})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.partialPath, err)
	}
	return filled, nil
}
