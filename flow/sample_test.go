package flow_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestSamplesDependOnNeitherWorkersNorPieces(t *testing.T) {
	model, labels := newRandomModel(newSmallConfig(19, 3)), cycleLabels(100, 3)
	classifier := must(flow.NewClassifier(flow.ClassifierConfig{Space: model.Space(), Widths: []int{16}}, 1))
	for name, solver := range solvers {
		for _, guidance := range []flow.Guidance{
			flow.CFG{W: 3},
			flow.Interval{Lo: 0.1, Hi: 0.7, Inside: flow.APG{W: 3, Momentum: -0.5}},
			flow.ClassifierGuidance{W: 3, Classifier: classifier},
		} {
			s := flow.Sampler{Field: model, Guidance: guidance, Solver: solver, Steps: 3, Seed: 5}
			what, expected := fmt.Sprintf("%s with %T", name, guidance), mustSample(t, s, labels)
			for _, workers := range []int{1, 3, 7} {
				withWorkers(workers, func() {
					got := mustSample(t, s, labels)
					expectSame(t, fmt.Sprint(what, " on ", workers, " workers"), got.X, expected.X)
					if got.Evaluations != expected.Evaluations {
						t.Errorf("%s: %v evaluations on %d workers, and %v before", what, got.Evaluations, workers, expected.Evaluations)
					}
				})
			}
			for _, piece := range [][2]int{{0, 1}, {1, 8}, {8, 61}, {61, 100}} {
				s.First = piece[0]
				expectSame(t, fmt.Sprint(what, ", piece ", piece), mustSample(t, s, labels[piece[0]:piece[1]]).X, expected.X.Slice(0, piece[0], piece[1]))
			}
		}
	}
}

func TestNoiseDiffersBySeedSampleAndStep(t *testing.T) {
	var seen []float32
	for seed := range uint64(2) {
		for _, frame := range mustSample(t, flow.Sampler{Field: three, Solver: noiseOnly{}, Steps: 3, Seed: seed, Trajectory: true}, cycleLabels(4, 3)).Trajectory {
			seen = append(seen, frame.Data()...)
		}
	}
	slices.Sort(seen)
	if distinct := len(slices.Compact(seen)); distinct != 2*4*4*2 {
		t.Errorf("only %d of the numbers differ", distinct)
	}
}

func TestDoubledBatchEqualsTwoPasses(t *testing.T) {
	plain := flow.PlainConfig(19, 3)
	plain.Width = 24
	for _, config := range []flow.Config{newSmallConfig(19, 3), plain} {
		model, labels := newRandomModel(config), cycleLabels(10, 3)
		expectSame(t, string(config.Architecture), mustSample(t, flow.Sampler{Field: model, Guidance: flow.CFG{W: 2}}, labels).X,
			mustSample(t, flow.Sampler{Field: model, Guidance: flow.CFG{W: 2, TwoPass: true}}, labels).X)

		// Training's form, with a time for each point, shares nothing between rows.
		x, both := normal(10, 19), slices.Concat(labels, newNullLabels(10))
		expectClose(t, "shared conditioning", model.Predict(constant(x), []float64{0.3}, both).View(),
			model.Predict(constant(tensor.Concat(0, x, x)), slices.Repeat([]float64{0.3}, 20), both).Value(), 1e-6)
	}
}

func TestEightGoroutinesShareOneModel(t *testing.T) {
	config, labels := newSmallConfig(19, 3), cycleLabels(30, 3)
	shared, results := newRandomModel(config), make([]flow.Samples, 8)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() {
			results[i] = must(flow.Sampler{Field: shared, Guidance: flow.CFG{W: 2}, Seed: uint64(i)}.Sample(t.Context(), labels))
		})
	}
	group.Wait()
	for i, got := range results {
		expectSame(t, fmt.Sprint("goroutine ", i), got.X, mustSample(t, flow.Sampler{Field: newRandomModel(config), Guidance: flow.CFG{W: 2}, Seed: uint64(i)}, labels).X)
	}
}

// newObservedField is the three Gaussians' field, with a call before each evaluation.
func newObservedField(before func(rows int)) flow.Field {
	return flow.ModelOf(three.Space(), flow.Velocity, func(x flow.Var, t float64, labels []int) flow.Var {
		before(len(labels))
		return three.Velocity(x, t, labels)
	})
}

func TestEvaluationsAreCounted(t *testing.T) {
	const n = 250
	var rows atomic.Int64
	field := newObservedField(func(more int) { rows.Add(int64(more)) })
	for solverName, solver := range solvers {
		for name, guidance := range listGuidances(2, three, field) {
			rows.Store(0)
			got := mustSample(t, flow.Sampler{Field: field, Guidance: guidance, Solver: solver, Steps: 9}, cycleLabels(n, 3))
			classified := 0.0
			if _, ok := guidance.(flow.ClassifierGuidance); ok {
				classified = got.Evaluations
			}
			if expected := float64(rows.Load()) / n; got.Evaluations != expected || got.ClassifierEvaluations != classified {
				t.Errorf("%s with %s: counted %v and %v, expected %v and %v", solverName, name, got.Evaluations, got.ClassifierEvaluations, expected, classified)
			}
		}
	}
}

func TestTrajectoryRunsFromTheStartToTheSamples(t *testing.T) {
	start, labels := normal(40, 2), cycleLabels(40, 3)
	for name, solver := range solvers {
		s := flow.Sampler{Field: three, Solver: solver, Steps: 4, Start: start}
		without := mustSample(t, s, labels)
		s.Trajectory = true
		got := mustSample(t, s, labels)
		expected := []float64{0, 0.25, 0.5, 0.75, 1}
		switch solver.(type) {
		case flow.Multistep:
			expected = []float64{0, 1.0 / 7, 1.0 / 3, 0.6, 1}
		case flow.DPMSolver:
			expected = s.Times()
		}
		if !slices.Equal(got.Times, expected) || len(got.Trajectory) != 5 || without.Trajectory != nil {
			t.Fatalf("%s: %d frames at %v", name, len(got.Trajectory), got.Times)
		}
		expectSame(t, name+", first frame", got.Trajectory[0], normal(40, 2))
		expectSame(t, name+", last frame", got.Trajectory[4], without.X)
	}
	expectSame(t, "the caller's points", start, normal(40, 2))
}

func TestCancellationStopsEverySolver(t *testing.T) {
	for name, solver := range solvers {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		field := newObservedField(func(int) {
			if calls++; calls == 3 {
				cancel()
			}
		})
		if _, err := (flow.Sampler{Field: field, Solver: solver}).Sample(ctx, []int{0}); !errors.Is(err, context.Canceled) || calls != 3 {
			t.Errorf("%s: %v after %d evaluations", name, err, calls)
		}
		cancel()
	}
}

func TestOverflowIsAnError(t *testing.T) {
	for _, guidance := range []flow.Guidance{flow.CFG{W: 1e30}, flow.CFG{W: 1e300}} {
		if _, err := (flow.Sampler{Field: three, Guidance: guidance}).Sample(t.Context(), cycleLabels(300, 3)); !errors.Is(err, flow.ErrNotFinite) {
			t.Errorf("%+v: got %v", guidance, err)
		}
	}
}

func TestNoLabelsGiveNoSamples(t *testing.T) {
	if got := mustSample(t, flow.Sampler{Field: three, Trajectory: true}, nil); !got.X.Shape().Equal(tensor.Shape{0, 2}) || got.Evaluations != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestBadSamplersAreRejected(t *testing.T) {
	backwards := flow.PathFunc(func(t float64) flow.Coefficients { return flow.Linear.At(1 - t) })
	huge := gaussian(flow.Linear, 1, make([]float64, 1<<16)...)
	for phrase, s := range map[string]flow.Sampler{
		"Field is nil":           {},
		"Steps is -1":            {Field: three, Steps: -1},
		"from 1 to 10000":        {Field: three, Steps: flow.MaxSamplerSteps + 1},
		"First is -1":            {Field: three, First: -1},
		"shape [2":               {Field: three, Start: normal(2, 2)},
		"row 0, column 0 is NaN": {Field: three, Start: tensor.Full(float32(math.NaN()), 1, 2)},
		"Sigma is 0":             {Field: three, Solver: flow.SDE{}},
		"Sigma is -1":            {Field: three, Solver: flow.SDE{Sigma: -1}},
		"V is 2":                 {Field: three, Solver: flow.Ancestral{V: 2}},
		"Tolerance is":           {Field: three, Solver: flow.DormandPrince{Tolerance: 1e-12}},
		"must run from":          {Field: flow.Along(backwards, three)},
		`Path is "spiral"`:       {Field: flow.Along(flow.StandardPath("spiral"), three)},
		"above the limit":        {Field: huge, Steps: flow.MaxSamplerSteps, Trajectory: true},
	} {
		_, err := s.Sample(t.Context(), []int{0})
		expectError(t, err, phrase)
	}
	for _, label := range []int{3, -2} {
		_, err := flow.Sampler{Field: three, Guidance: flow.CFG{}}.Sample(t.Context(), []int{label})
		expectError(t, err, "neither Null nor")
	}
}
