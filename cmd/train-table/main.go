// Train-table trains a flow model on the rows of a CSV file, and reports how well its synthetic rows match them.
// Run it with -h for the flags, or see docs/table.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"text/tabwriter"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/run"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/table"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

func main() { cli.Main("train-table", trainTable) }

func trainTable(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	o, err := parseOptions(args, stdout)
	if err != nil {
		return err
	}
	openRun := o.beginRun
	if o.resumes {
		openRun = o.resumeRun
	}
	directory, job, err := openRun()
	if directory != nil {
		defer func() { err = errors.Join(err, directory.Close()) }()
	}
	if err != nil {
		return suggestFlag(err)
	}
	printColumns(stdout, job.Model.Columns())
	fmt.Fprintf(stdout, "\nRun      %s, up to %d steps of %d rows, %d parameters, %s kernel\n",
		directory.Dir, job.Plan.Steps, job.Plan.Batch, job.Learner.Params().Count(), o.flags.Kernel)

	fitter, err := job.NewFitter()
	if err != nil {
		return err
	}
	loop, err := run.NewLoop(directory, run.Table, job.Training, fitter, stderr)
	if err != nil {
		return err
	}
	var report table.Report
	if err = loop.Train(ctx, o.checkpointInterval, stderr); err == nil {
		report, err = job.Finish(ctx, fitter)
	}
	reportPath, modelPath := directory.Path(run.Table.Report), directory.Path(run.Table.Weights)
	if err == nil {
		err = atomicfile.Write(reportPath, report.WriteHTML)
	}
	if err == nil { // last, as the model's file marks the run as finished
		err = job.Model.Save(modelPath)
	}
	if err != nil {
		return loop.AnnotateError("train-table", err)
	}
	printScores(stdout, report)
	fmt.Fprintf(stdout, "Report   %s\nModel    %s\n\nNext, try:\n  %s\n", reportPath, modelPath,
		cli.Suggest("sample-table", "-model", directory.Dir, "-n", "1000", "-o", "synthetic.csv"))
	return nil
}

// beginRun makes the directory last, so that bad data leave nothing behind.
func (o *options) beginRun() (*run.Directory, *table.Job, error) {
	data, err := table.ReadFile(o.dataPath, o.read)
	if err != nil {
		return nil, nil, err
	}
	job, err := table.NewJob(data, o.fit)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", o.dataPath, cli.NameFlag(err))
	}
	if job.Info.Source, err = filepath.Abs(o.dataPath); err != nil {
		return nil, nil, err
	}
	directory, err := run.Create(o.outputDirectory, run.Table)
	return directory, job, err
}

func (o *options) resumeRun() (*run.Directory, *table.Job, error) {
	directory, task, err := run.Open(o.outputDirectory, run.Table)
	if err != nil {
		return nil, nil, err
	}
	job, err := table.ResumeJob(directory.Path(task.Checkpoint), func(info checkpoint.Info, read table.ReadOptions) (*table.Table, error) {
		return table.ReadFile(cmp.Or(o.dataPath, info.Source), read)
	})
	return directory, job, err
}

// suggestFlag adds to an error the flag that resolves it, if there is one.
func suggestFlag(err error) error {
	if typeErr, ok := errors.AsType[*table.TypeError](err); ok {
		return fmt.Errorf("%w\nTo set the column's type, add a flag such as -type %s", err, cli.Quote(typeErr.Column+"="+string(typeErr.Suggestion)))
	}
	if errors.Is(err, table.ErrAmbiguousHeader) {
		return fmt.Errorf("%w; add -header=true or -header=false", err)
	}
	return err
}

func printColumns(w io.Writer, columns []table.Column) {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(aligned, "Column\tType\t(-type COLUMN=TYPE overrides it)")
	for _, c := range columns {
		name := fmt.Sprintf("%q", c.Name) // which escapes control characters
		fmt.Fprintf(aligned, "%s\t%s\t%s\n", name[1:len(name)-1], c.Type, c.Detail)
	}
	_ = aligned.Flush() // cli.Main reports a failed write
}

func printScores(w io.Writer, r table.Report) {
	fmt.Fprintf(w, "Weights  from step %d, selected on %d held-out rows; %d rows were trained on\n", r.Fit.Step, r.HeldOutRows, r.TrainingRows)
	fmt.Fprintf(w, "Error    %.1f%% in the columns' distributions (shape), %.1f%% in pairs of columns (trend)\n", 100*r.ShapeError, 100*r.TrendError)
	fmt.Fprintf(w, "Privacy  %.0f%% of synthetic rows are nearer to training rows than to held-out ones (50%% is ideal); this is not differential privacy\n", 100*r.NearerToTraining)
}
