package flow

import (
	"math"
	"slices"
)

// Recipe returns how the model's training batches are sampled.
func (m *Model) Recipe() Recipe {
	return Recipe{Space: m.config.Space, Times: m.config.Times, Eta: m.config.Eta, Target: m.config.Predicts, Stable: m.config.Stable}
}

// Loss is the guided flow-matching loss: the mean of ((prediction − target)/scale)².
//
// The scale is 1 for noise, and for a velocity except where a path of your own is faster than the built-in ones.
// For a score it is 1/β, which gives the error of the noise.
// For data it is max(β, 0.05), which on the linear path gives the error of the velocity, and keeps
// the last times from dominating.
//
// With Config.Root, it is the mean of the square root of each example's own loss.
func (m *Model) Loss(tape *Tape, b Batch) Var { return m.objective.computeLoss(m, tape, b) }

// PredictBatch is [Model.Predict] at the points, times and conditions of a batch, for a loss of your own.
func (m *Model) PredictBatch(tape *Tape, b Batch) Var {
	labels := b.Labels
	if !b.Conditions.IsZero() { // row i is conditioned on vector i
		m, labels = m.withVectors(b.Conditions), slices.Clone(labels)
		for i, y := range labels {
			if y != Null {
				labels[i] = i
			}
		}
	}
	return m.Predict(tape.Const(b.X), b.Times, labels)
}

// An objective is what a model is trained to compute, and so decides how it can be sampled.
// It is flowMatching, or else a student's.
type objective interface {
	computeLoss(m *Model, tape *Tape, b Batch) Var
	adjustEmbedding(embedding Var) Var
	adjustOutput(m *Model, output Var) Var

	getSolver(m *Model) Solver
	getGuidance(w float64) Guidance
	getGuidanceRange(m *Model) Range

	validateTraining() error
	validateLabels(m *Model, labels []int) error
	validateSampler(m *Model, s Sampler) error
}

// maxPathSpeed exceeds √(α̇² + β̇²) on every built-in path.
const maxPathSpeed = 1.6

// flowMatching regresses on the conditional target at each time, with labels dropped at the rate η.
type flowMatching struct{}

func (flowMatching) computeLoss(m *Model, tape *Tape, b Batch) Var {
	squaredError := m.PredictBatch(tape, b).SquaredDistance(tape.Const(b.Target))
	weight := newColumn(tape, b.Times, func(t float64) float64 {
		scale := 1.0
		switch m.config.Predicts {
		case Velocity:
			at := m.config.Path.At(t)
			scale = max(math.Hypot(at.DAlpha, at.DBeta)/maxPathSpeed, 1)
		case Data:
			scale = max(m.config.Path.At(t).Beta, 0.05)
		case Score:
			scale = 1 / m.config.Path.At(t).Beta
		}
		return 1 / (scale * scale * float64(b.X.Size()))
	})
	if m.config.Root {
		return averageRoots(squaredError.Mul(weight).Scale(float32(len(b.Times))), 0.01)
	}
	return squaredError.Mul(weight).Sum()
}

// averageRoots returns mean(√(loss + epsilon)), a pseudo-Huber loss that down-weights high-loss examples.
func averageRoots(losses Var, epsilon float32) Var { return losses.Shift(epsilon).Sqrt().Mean() }

func (flowMatching) adjustEmbedding(embedding Var) Var     { return embedding }
func (flowMatching) adjustOutput(_ *Model, output Var) Var { return output }
func (flowMatching) getSolver(m *Model) Solver             { return m.config.Solver.Solver() }
func (flowMatching) getGuidance(w float64) Guidance        { return CFG{W: w} }
func (flowMatching) validateTraining() error               { return nil }
func (flowMatching) validateSampler(*Model, Sampler) error { return nil }

func (flowMatching) getGuidanceRange(m *Model) Range {
	switch m.config.Eta {
	case 0:
		return Range{1, 1}
	case 1:
		return Range{0, 0}
	}
	return Range{0, math.Inf(1)}
}

func (flowMatching) validateLabels(m *Model, labels []int) error {
	if m.config.Eta == 0 && slices.Contains(labels, Null) {
		return &LabelError{Null, "was never trained, as the model has η = 0, and unconditional samples and this guidance need it; " +
			"sample a class at w = 1, or train with η above 0"}
	}
	if i := slices.IndexFunc(labels, isClass); m.config.Eta == 1 && i >= 0 {
		return &LabelError{labels[i], "was never trained, as the model has η = 1; sample at w = 0, guide with a classifier, or train with η below 1"}
	}
	return nil
}
