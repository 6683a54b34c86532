package flow

import (
	"cmp"
	"context"
	"fmt"

	"github.com/flowgrad/flowgrad/tensor"
)

// A Sampler integrates a guided field from noise to data. Only Field is required.
// Its tensors and its results are in the data's own units.
type Sampler struct {
	Field    Field
	Guidance Guidance // Vanilla by default
	Solver   Solver   // DefaultSolver(Field) by default
	Steps    int      // DefaultSteps(Solver) by default
	// Seed determines the noise, so two calls with one seed return the same samples.
	Seed uint64
	// First is the index of the first sample. A sample depends on the seed and its index, and not on
	// the other samples or the number of workers, so a large set can be generated in chunks.
	First int
	// Start, of shape [len(labels), Dim], gives the points at t = 0, as Samples.Trajectory[0] does:
	// points of the model's Source, or else noise in the data's units. The default solver then adds
	// no noise, so they determine the samples.
	Start Tensor
	// Edit, if set, makes variations of given data (image-to-image), or inpaints a part of them.
	Edit Edit
	// Walk, if set, interpolates from one label and noise to another.
	Walk Walk
	// Trajectory records the points after every step.
	Trajectory bool
	// Precision is the quantization of the networks' matmuls. An adaptive solver raises it as its tolerance needs.
	Precision tensor.Precision

	keepsNormalized bool // whether the results stay in the coordinates of the path
}

// Samples are the result of Sample.
type Samples struct {
	X Tensor // [len(labels), Dim]
	// Evaluations is the number of function evaluations (NFE) per sample, with those of a weak model.
	Evaluations float64
	// ClassifierEvaluations counts a classifier's passes per sample, each forward and backward.
	ClassifierEvaluations float64

	// Trajectory, if it was requested, holds the points at each of the Times, which end in 1.
	Trajectory []Tensor
	Times      []float64
}

// Sample returns one sample for each label, which may be Null. A model of unlabeled data has the one label 0.
func (s Sampler) Sample(ctx context.Context, labels []int) (Samples, error) {
	if err := s.Validate(); err != nil {
		return Samples{}, err
	}
	s = s.WithDefaults()
	if err := s.validateRequest(labels); err != nil {
		return Samples{}, err
	}
	n, times := len(labels), s.Times()
	result := Samples{X: tensor.Zeros[float32](n, s.Field.Space().Dim)}
	for i := 0; s.Trajectory && i < len(times); i++ {
		result.Trajectory, result.Times = append(result.Trajectory, tensor.Zeros[float32](result.X.Shape()...)), times
	}

	s.Edit = s.Edit.clone()
	counts := make([]evaluationCounts, countChunks(n))
	err := forEachChunk(ctx, len(counts), func(ctx context.Context, chunk int) error {
		j := newJob(ctx, s)
		defer j.close()
		s.integrate(j, result, labels, times, chunk*n/len(counts), (chunk+1)*n/len(counts))
		counts[chunk] = j.evaluationCounts
		return j.err
	})
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return Samples{}, err
	}
	for _, count := range counts {
		result.Evaluations += float64(count.fieldRows)
		result.ClassifierEvaluations += float64(count.classifierRows)
	}
	result.Evaluations /= float64(max(n, 1))
	result.ClassifierEvaluations /= float64(max(n, 1))
	return result, nil
}

// WithDefaults returns the sampler with the guidance, solver, number of steps and precision that Sample uses.
func (s Sampler) WithDefaults() Sampler {
	if s.Solver == nil {
		s.Solver = DefaultSolver(s.Field)
		if churning, ok := s.Solver.(churningSolver); ok && s.needsODE() {
			s.Solver = churning.withoutNoise()
		}
	}
	if s.Guidance == nil {
		s.Guidance = Vanilla{}
	}
	traits := TraitsOf(s.Solver)
	s.Steps = cmp.Or(s.Steps, traits.DefaultSteps)
	// An adaptive solver would take quantization error for its own, and shorten its steps to no effect.
	isCoarse := traits.Tolerance > 0 && s.Precision.Backward() == tensor.I8
	switch {
	case traits.Tolerance > 0 && traits.Tolerance < DefaultTolerance, isCoarse && !tensor.I16.IsFaster():
		s.Precision = tensor.F32
	case isCoarse:
		s.Precision = tensor.I16
	}
	return s
}

// needsODE reports whether the points at t = 0 are such that a default solver must add no noise to them.
func (s Sampler) needsODE() bool { return !s.Start.IsZero() || s.Field.Space().Source != nil }

// Times returns the times at which the steps begin, and then 1.
func (s Sampler) Times() []float64 {
	s = s.WithDefaults()
	space := Space{Path: Linear}
	if s.Field != nil {
		space = s.Field.Space()
	}
	return TraitsOf(s.Solver).Grid(space, s.Edit.T, s.Steps)
}

// integrate computes the samples from lo up to hi.
func (s Sampler) integrate(j *job, result Samples, labels []int, times []float64, lo, hi int) {
	space := s.Field.Space()
	getRows := func(x Tensor) []float32 { return x.Data()[lo*space.Dim : hi*space.Dim] }
	r := &Run{X: tensor.New(getRows(result.X), hi-lo, space.Dim), job: j, labels: labels[lo:hi], guidanceState: map[string]Tensor{}}
	for i := lo; i < hi; i++ {
		r.sampleIndices = append(r.sampleIndices, s.First+i)
	}
	s.Walk.begin(r)
	for row, sampleIndex := range r.sampleIndices {
		if s.Start.IsZero() {
			j.fillNoise(sampleIndex, initialNoiseIndex, r.X.Row(row))
		} else {
			copy(r.X.Row(row), s.Start.Data()[(lo+row)*space.Dim:])
			space.normalizeStart(r.X.Row(row), tensor.NewRNG(s.Seed).Stream(sampleIndex))
		}
	}
	s.Edit.begin(r, lo)
	if s.keepsNormalized {
		space.Source, space.Normalization = nil, nil
	}
	for step := 0; step < s.Steps && j.err == nil; step++ {
		if s.Trajectory {
			copy(getRows(result.Trajectory[step]), r.X.Data())
			space.denormalizeAt(getRows(result.Trajectory[step]), times[step])
		}
		r.takeStep(s.Solver, times[step], times[step+1])
	}
	space.Normalization.denormalize(r.X.Data())
	s.Edit.restoreKept(r.X, lo)
	if s.Trajectory {
		copy(getRows(result.Trajectory[s.Steps]), r.X.Data())
	}
	if validateElements("samples", r.X) != nil {
		j.recordError(fmt.Errorf("%w; lower w or sigma, take more steps, and check that the model's weights are finite", ErrNotFinite))
	}
}

// normalizeStart transforms a point at t = 0 in place. Gaussian noise has the data's units.
func (s Space) normalizeStart(point []float32, rng *tensor.RNG) {
	if s.Source == nil {
		s.Normalization.normalize(point, nil)
	} else {
		s.SourceNormalization.normalize(point, rng)
	}
}

// denormalizeAt transforms points at time t in place. With a Source, it interpolates from that one's units to the data's.
func (s Space) denormalizeAt(rows []float32, t float64) {
	if s.Source == nil {
		s.Normalization.denormalize(rows)
		return
	}
	x, fraction := tensor.New(rows, len(rows)), float32(s.Path.At(t).Progress())
	x.SetMix(1-fraction, s.SourceNormalization.Denormalize(x), fraction, s.Normalization.Denormalize(x))
}
