// Command eval-mnist scores a model's samples under a sweep of guidance weights, guidance methods and solvers.
// Run it with -h for its flags. docs/evaluation.md defines the metrics.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/metrics/judge"
)

func main() { cli.Main("eval-mnist", run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stdout)
	if err != nil {
		return err
	}
	in, err := load(ctx, o, stderr)
	if err != nil {
		return err
	}
	directory, err := openOutputDirectory(o, in.ModelPath)
	if err != nil {
		return err
	}
	defer directory.close()
	reference, err := loadReference(ctx, in.data, stderr)
	if err != nil {
		return err
	}
	s := &sweep{inputs: in, samples: o.samples, seed: o.seed, reference: reference}
	if s.baseline, err = reference.Floor(o.samples); err != nil {
		return err
	}
	if err := s.measureErrors(ctx); err != nil {
		return err
	}
	interruptErr := s.run(ctx, in.rows, stderr)
	if len(s.results) == 0 {
		if interruptErr != nil {
			return interruptErr
		}
		return fmt.Errorf("%s: nothing could be scored.\n%s", in.ModelPath, s.skipped)
	}
	// An interrupted sweep keeps the rows that it finished.
	report := s.report()
	fmt.Fprint(stdout, report)
	if err := s.save(directory.path, report); err != nil {
		return errors.Join(interruptErr, err)
	}
	fmt.Fprintf(stdout, "\nWrote %s to %s\n", strings.Join(outputs, ", "), directory.path)
	return interruptErr
}

// loadReference shows progress only if the evaluation classifier has to be trained.
func loadReference(ctx context.Context, data *dataset.Set, stderr io.Writer) (*judge.Reference, error) {
	var progress *cli.Progress
	j, err := judge.For(ctx, data, func(done, steps int) {
		if progress == nil {
			fmt.Fprintln(stderr, "Training the evaluation classifier, once for this data set.")
			progress = cli.NewProgress(stderr, 0, steps, judge.Batch)
		}
		progress.Update(done, "")
	})
	if progress != nil {
		progress.Close()
	}
	if err != nil {
		return nil, err
	}
	if j.CacheErr != nil {
		fmt.Fprintf(stderr, "The evaluation classifier could not be cached, and will be trained again next time: %v\n", j.CacheErr)
	}
	return j.Reference()
}
