package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/metrics"
	"github.com/flowgrad/flowgrad/flow/metrics/judge"
)

// A sweep scores rows of settings, all on the same labels and the same noise.
type sweep struct {
	*inputs
	reference *judge.Reference
	samples   int
	seed      uint64

	baseline judge.Scores
	errors   []float64 // of the velocity at errorTimes, or nil for a model that never saw a label
	results  []result
	skipped  skips
	// Samples are kept of the first row, and of the one that lies closest to the training images.
	first, closest rowSamples
}

// A result is one scored row.
type result struct {
	row sampling.Settings
	measurement
}

type measurement struct {
	judge.Scores
	evaluations, classifierEvaluations float64 // per sample
	seconds                            float64 // of sampling alone
}

type rowSamples struct {
	result
	images *dataset.Images
}

const errorImages = 2000

var errorTimes = []float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.95}

func (s *sweep) measureErrors(ctx context.Context) error {
	images := s.reference.Unseen(errorImages)
	if s.Model.CheckLabels(images.Labels) != nil {
		return nil //nolint:nilerr // the report omits them
	}
	for i := 0; i < len(errorTimes) && ctx.Err() == nil; i++ {
		s.errors = append(s.errors, metrics.VelocityError(s.Model, images, errorTimes[i]))
	}
	return ctx.Err()
}

// run scores the rows, and skips those that the model does not support. It fails only if ctx ends.
func (s *sweep) run(ctx context.Context, rows []sampling.Settings, stderr io.Writer) error {
	fmt.Fprintf(stderr, "Scoring %d rows of %d samples.\n", len(rows), s.samples)
	progress := cli.NewProgress(stderr, 0, len(rows), s.samples)
	defer progress.Close()
	labels := s.reference.Labels(s.samples)
	for i, row := range rows {
		err := s.score(ctx, row, labels)
		if err != nil && ctx.Err() != nil {
			s.Notes = append(s.Notes, fmt.Sprintf("The sweep was interrupted after %d of %d rows.", i, len(rows)))
			return err
		} else if err != nil {
			s.skipped.add(s.nameOf(row), err)
		}
		progress.Update(i+1, "rows")
	}
	return nil
}

// score adds the result of a row, which it takes from an earlier one if that had the same samples.
func (s *sweep) score(ctx context.Context, row sampling.Settings, labels []int) error {
	canonical := canonicalize(row)
	for _, earlier := range s.results {
		if other := canonicalize(earlier.row); other.Guidance == canonical.Guidance && other.W == canonical.W && other.Solver == canonical.Solver && other.Steps == canonical.Steps {
			s.results = append(s.results, result{row, earlier.measurement})
			return nil
		}
	}
	sampler, err := canonical.Sampler(s.modelOf(row), s.Helpers)
	if err != nil {
		return err
	}
	sampler.Seed = s.seed
	start := time.Now()
	samples, err := sampler.Sample(ctx, labels)
	if err != nil {
		return err
	}
	r := result{row, measurement{evaluations: samples.Evaluations, classifierEvaluations: samples.ClassifierEvaluations, seconds: time.Since(start).Seconds()}}
	if r.Scores, err = s.reference.Score(samples.X, labels); err != nil {
		return err
	}
	if len(s.results) == 0 || r.Copying.Close > s.closest.Copying.Close {
		n := min(len(labels), maxSearchedSamples)
		images, err := s.reference.Images(samples.X.Slice(0, 0, n), labels[:n])
		if err != nil {
			return err
		}
		if s.closest = (rowSamples{r, images}); len(s.results) == 0 {
			s.first = s.closest
		}
	}
	s.results = append(s.results, r)
	return nil
}

// skips lists the rows that were skipped, by reason.
type skips []skip

type skip struct {
	reason string
	rows   []string
}

func (s *skips) add(row string, reason error) {
	i := slices.IndexFunc(*s, func(k skip) bool { return k.reason == reason.Error() })
	if i < 0 {
		i, *s = len(*s), append(*s, skip{reason: reason.Error()})
	}
	(*s)[i].rows = append((*s)[i].rows, row)
}

func (s skips) String() string {
	var lines []string
	for _, k := range s {
		lines = append(lines, fmt.Sprintf("Skipped %s:\n  %s.", strings.Join(k.rows, ", "), k.reason))
	}
	return strings.Join(lines, "\n")
}

func (in *inputs) nameOf(row sampling.Settings) string {
	return fmt.Sprintf("%s at w = %v", in.methodOf(row), weightOf(row))
}
