package flow

import (
	"context"
	"math"
	"sync"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Run is a Solver's view of a batch of samples during integration.
type Run struct {
	// X holds the normalized points, with shape [n, Dim]. The solver changes it in place or assigns to it.
	X Tensor

	*job
	labels        []int
	sampleIndices []int
	noiseCount    int               // of calls to Noise so far
	velocityCount int               // of evaluations so far
	guidanceState map[string]Tensor // each with a row for each sample
	solverStates  []any             // a pointer for each type that State has been asked for
	step          stepState
}

// A job is what one worker needs for a run and its subsets, and what it has to report.
type job struct {
	ctx      context.Context
	field    Field
	guidance Guidance
	hasStart bool // whether the caller gave the points at t = 0
	// fillNoise writes a sample's noise for a call to Noise, or its initial noise for initialNoiseIndex.
	fillNoise func(sampleIndex, noiseIndex int, dst []float32)

	*workspace
	evaluationCounts
	err error
}

const initialNoiseIndex = -1

// A workspace is a job's memory. It is pooled, because fresh pages are slow to touch.
type workspace struct {
	tape    *Tape                 // lasts for one evaluation
	scratch tensor.Arena[float32] // lasts for one step
}

var workspaces = sync.Pool{New: func() any { return &workspace{tape: autograd.NewInferenceTape[float32]()} }}

// evaluationCounts are the rows that fields and classifiers have computed.
type evaluationCounts struct{ fieldRows, classifierRows int }

// A stepState is what the evaluations of one solver step have in common.
type stepState struct {
	from, to   float64
	stageCount int           // evaluations so far
	nextSwitch float64       // the first later time at which the guidance changes its method
	updates    []stateUpdate // of the guidance's state, pending until the step is accepted
}

type stateUpdate struct {
	name  string
	value Tensor
}

func newJob(ctx context.Context, s Sampler) *job {
	w, space := workspaces.Get().(*workspace), s.Field.Space()
	w.tape.SetPrecision(s.Precision)
	fillNoise := func(sampleIndex, noiseIndex int, dst []float32) {
		if rng := tensor.NewRNG(s.Seed).Stream(sampleIndex); noiseIndex == initialNoiseIndex {
			sampleNoise(space.Source, space.SourceNormalization, rng, dst)
		} else {
			tensor.FillNormal(rng.Stream(noiseIndex), dst)
		}
	}
	return &job{ctx: ctx, field: s.Field, guidance: s.Guidance, hasStart: !s.Start.IsZero(), fillNoise: fillNoise, workspace: w}
}

func (j *job) close() {
	j.tape.Reset()
	j.tape.SetDitherPhase(0)
	j.tape.Observe(nil) // a guidance method of the caller's may have set one
	j.scratch.Reset()
	workspaces.Put(j.workspace)
}

// recordError keeps the first error, and reports whether there is one.
func (j *job) recordError(err error) bool {
	if j.err == nil {
		j.err = err
	}
	return j.err != nil
}

// Path returns the path that the field follows.
func (r *Run) Path() Path { return r.field.Space().Path }

// State returns the solver's state of type S for these samples, which is zero at first. A tensor that
// is kept there beyond the current step must be a Clone.
func (r *Run) State[S any]() *S {
	for _, state := range r.solverStates {
		if state, ok := state.(*S); ok {
			return state
		}
	}
	state := new(S)
	r.solverStates = append(r.solverStates, state)
	return state
}

// Velocity returns the guided velocity at x, which has the shape of X. The result, and anything computed
// from it, lasts until the step ends. After a cancellation or any other error, which Sample returns, it is zero.
func (r *Run) Velocity(x Tensor, t float64) Tensor { return r.scratch.Copy(r.evaluateVelocity(x, t)) }

// evaluateVelocity is Velocity without the copy. Its result lasts until the next call.
func (r *Run) evaluateVelocity(x Tensor, t float64) Tensor {
	r.tape.Reset()
	r.tape.SetDitherPhase(r.velocityCount) // so that the rounding errors of I8 weights cancel along the trajectory
	r.velocityCount++
	q := &Query{X: r.tape.Const(x), T: regularizeTime(r.Path(), t), Labels: r.labels, Samples: r.sampleIndices, run: r}
	if r.recordError(r.ctx.Err()) {
		return q.newZeros(len(r.labels)).View()
	}
	u := r.guidance.Velocity(q).View()
	if !u.Shape().Equal(x.Shape()) {
		panic(tensor.Errorf("Velocity", "the guidance returned shape %v at points of shape %v", u.Shape(), x.Shape()))
	}
	r.step.stageCount++
	return u
}

// estimateData returns the guided data estimate ẑ at X, which lasts until the step ends.
func (r *Run) estimateData(t float64) Tensor {
	ofX, ofVelocity := r.Path().At(regularizeTime(r.Path(), t)).Convert(Velocity, Data)
	estimate := r.newScratch()
	estimate.SetMix(float32(ofX), r.X, float32(ofVelocity), r.evaluateVelocity(r.X, t))
	return estimate
}

// Noise returns standard normal numbers in the shape of X, which last until the step ends.
// They depend only on the seed, the sample's index and the number of earlier calls.
func (r *Run) Noise() Tensor {
	noise := r.newScratch()
	for row, sampleIndex := range r.sampleIndices {
		r.fillNoise(sampleIndex, r.noiseCount, noise.Row(row))
	}
	r.noiseCount++
	return noise
}

// mustKeepNoise reports whether X is the caller's Start. It is pure noise, so a stochastic step would
// replace all of it, and the sample would not depend on it.
func (r *Run) mustKeepNoise(at Coefficients) bool {
	return r.hasStart && r.step.from == 0 && at.Progress() < 1e-3
}

// newScratch returns an uninitialized tensor in the shape of X, which lasts until the step ends.
func (r *Run) newScratch() Tensor { return r.scratch.Empty(r.X.Shape()...) }

// beginStep frees the previous step's tensors, and discards its uncommitted updates.
func (r *Run) beginStep(from, to float64) {
	r.scratch.Reset()
	r.step = stepState{from: from, to: to, nextSwitch: math.Inf(1)}
}

// commitUpdates copies one row of each update to a row of the guidance's state.
func (r *Run) commitUpdates(updates []stateUpdate, updateRow, row int) {
	for _, update := range updates {
		if _, ok := r.guidanceState[update.name]; !ok {
			r.guidanceState[update.name] = tensor.Zeros[float32](r.X.Shape()...)
		}
		copy(r.guidanceState[update.name].Row(row), update.value.Row(updateRow))
	}
}

// takeStep runs one step of the solver. If that assigns to X, the values go back to X's own storage.
func (r *Run) takeStep(solver Solver, from, to float64) {
	storage := r.X
	r.beginStep(from, to)
	if solver.Step(r, from, to); r.X != storage {
		storage.CopyFrom(r.X)
		r.X = storage
	}
	for row := range r.labels {
		r.commitUpdates(r.step.updates, row, row)
	}
}

// newSubset returns a copy of some rows, on which a step can be attempted.
func (r *Run) newSubset(rows []int) *Run {
	subset := &Run{X: r.X.Gather(0, rows), job: r.job, guidanceState: map[string]Tensor{}}
	for _, i := range rows {
		subset.labels, subset.sampleIndices = append(subset.labels, r.labels[i]), append(subset.sampleIndices, r.sampleIndices[i])
	}
	for name, state := range r.guidanceState {
		subset.guidanceState[name] = state.Gather(0, rows)
	}
	return subset
}
