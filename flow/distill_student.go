package flow

import (
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// A student is a Model that takes the guidance weight w as an input, and integrates a quarter, a half
// or all of the path in one pass. NewDistiller trains it, and the guidance method Distilled samples it.

// IsStudent reports whether the config is that of a distilled model.
func (c Config) IsStudent() bool { return c.Distilled != Range{} }

// Validate returns an error unless a student can learn the range: 0 < Least ≤ Most, and both are finite.
func (r Range) Validate() error {
	if !(0 < r.Least && r.Least <= r.Most) || !isFinite(r.Most) {
		return settingErrorf("Config.Distilled", "is from %v to %v, but a student's weights must be positive, finite and in order", r.Least, r.Most)
	}
	return nil
}

func (c Config) validateDistillation() error {
	switch {
	case !c.IsStudent():
		return nil
	case c.Predicts == Noise || c.Predicts == Score:
		return settingErrorf("Config.Predicts", "is %s, which gives a student no velocity at t = 0; choose velocity or data", c.Predicts)
	}
	return c.Distilled.Validate()
}

// Student returns an untrained student of the model for a range of w. It starts as a copy.
func (m *Model) Student(weights Range) (*Model, error) {
	if m.config.IsStudent() {
		return nil, errors.New("the model is a student already; distill its teacher")
	}
	if err := weights.Validate(); err != nil {
		return nil, err
	}
	config := m.Config()
	if config.Distilled = weights; config.Predicts == Noise || config.Predicts == Score {
		config.Predicts = Velocity
	}
	student, err := m.design.NewModel(config, 0)
	if err != nil {
		return nil, err
	}
	initial := student.params.Snapshot()
	maps.Copy(initial, m.params.Views())
	student.given = m.given
	return student, student.params.Assign(initial)
}

const quarterCount = 4

// A span is one step of a student, from the start of one quarter of the path to the start of a later one, or to the end.
type span struct{ from, to int }

// spans lists the steps of four-step, two-step and one-step sampling.
var spans = [...]span{{0, 1}, {1, 2}, {2, 3}, {3, 4}, {0, 2}, {2, 4}, {0, 4}}

// getQuarterTime places the quarters on the grid of Multistep.
func getQuarterTime(quarter int) float64 { return shiftTowardNoise(float64(quarter) / quarterCount) }

// stepFeatureCount is the size of the vector that tells a student which step to take.
const stepFeatureCount = 2 * len(spans)

// writeStepFeatures sets a zeroed row to 1 and log w in the two columns of a span. The factor 3 lets
// the weights that read it, from zero, keep up with the rest.
func writeStepFeatures(row []float32, spanIndex int, w float64) {
	row[2*spanIndex], row[2*spanIndex+1] = 3, 3*float32(math.Log(w))
}

// distillation is the objective of a student. Its weights start at zero.
type distillation struct {
	embedding *nn.Linear[float32] `nn:"jump.embedding"` // is added to that of the condition
	gain      *nn.Linear[float32] `nn:"jump.gain"`      // scales the output, since guidance overshoots any bounds that it has
	// stepFeatures has a row for all points or one for each. It is set only for the duration of a prediction.
	stepFeatures Tensor `nn:"-"`
	tracedWeight Var    `nn:"-"` // w, in a trace that has it as an input
}

func newObjective(c Config) objective {
	if !c.IsStudent() {
		return flowMatching{}
	}
	return distillation{embedding: nn.NewZeroLinear[float32](stepFeatureCount, c.Embedding), gain: nn.NewZeroLinear[float32](stepFeatureCount, 1)}
}

// withStepFeatures returns the student, with the same weights, set to take the given steps.
func (m *Model) withStepFeatures(features Tensor) *Model {
	student, objective := *m, m.objective.(distillation)
	objective.stepFeatures, objective.tracedWeight = features, m.traced.weight
	student.objective = objective
	return &student
}

// computeLoss is the mean over rows of √(mean squared error + c). Where a step is too hard to predict,
// the squared error would ask for the average of all its ends; the root asks for a likely one.
// The Conditions of a student's batch are its step features.
func (distillation) computeLoss(m *Model, tape *Tape, b Batch) Var {
	squaredError := m.withStepFeatures(b.Conditions).Predict(tape.Const(b.X), b.Times, b.Labels).SquaredDistance(tape.Const(b.Target))
	return averageRoots(squaredError.Scale(1/float32(m.config.Dim)), 1e-4)
}

func (d distillation) getStepFeatures(tape *Tape) Var {
	if d.stepFeatures.IsZero() {
		panic(tensor.Errorf("Predict", "a student predicts only within a Sampler or NewDistiller, which set its step"))
	}
	features := tape.Const(d.stepFeatures)
	if d.tracedWeight.IsZero() {
		return features
	}
	// They were written for the placeholderWeight, whose logarithm is 1.
	factors := autograd.Stack(0, tape.Scalar(1), d.tracedWeight.Log())
	return features.Reshape(len(spans), 2).Mul(factors).Reshape(1, stepFeatureCount)
}

func (d distillation) adjustEmbedding(embedding Var) Var {
	return embedding.Add(d.embedding.Forward(d.getStepFeatures(embedding.Tape())))
}

// adjustOutput scales the output by its gain. For bounded data it clamps the end of a last step to
// [−1, 1], so that the gain can make the background exactly black.
func (d distillation) adjustOutput(m *Model, output Var) Var {
	tape := output.Tape()
	output = output.AddProduct(output, d.gain.Forward(d.getStepFeatures(tape)).Scale(0.3))
	if !m.design.clampsEstimate(*m.config) {
		return output
	}
	bounds := tape.Arena().Full(math.MaxFloat32, d.stepFeatures.Dim(0), 1)
	for i := range bounds.Dim(0) {
		if spanIndex := slices.IndexFunc(d.stepFeatures.Row(i), func(x float32) bool { return x != 0 }) / 2; spans[spanIndex].to == quarterCount {
			bounds.Set(1, i, 0)
		}
	}
	return output.Minimum(tape.Const(bounds)).Maximum(tape.Const(bounds.Neg()))
}

func (distillation) validateTraining() error {
	return errors.New("a student learns from a teacher, and not from data; train its teacher, and distill that")
}
