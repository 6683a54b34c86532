package table

import (
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
)

// A field is a model as a [flow.Field], whose label i stands for row i of some conditions. The label ∅ stands
// for the last row, which for guidance hides the fixed columns. Their noisy coordinates would otherwise soon
// reveal the condition to the unconditional pass, and guidance would vanish.
type field struct {
	model  *flow.Model
	schema *schema
}

func (m *Model) newField(conditions flow.Tensor) (field, error) {
	model, err := m.learner.Given(conditions)
	return field{model, m.learner.schema}, err
}

func (f field) Space() flow.Space { return f.model.Space() }
func (field) Solver() flow.Solver { return solver{} }

// estimateData returns ẑ.
func (f field) estimateData(x flow.Var, t float64, labels []int) flow.Var {
	labels = slices.Clone(labels)
	for i, label := range labels {
		if label == flow.Null {
			labels[i] = f.Space().Classes - 1
		}
	}
	s, output := f.schema, f.model.Predict(x, []float64{t}, labels)
	return autograd.Concat(1, s.normalizeLevels(output, flow.Var.Softmax).Scale(oneHotScale), output.Slice(1, s.levelCount, s.getDim()))
}

// Velocity returns (ẑ − x)/(1 − t).
func (f field) Velocity(x flow.Var, t float64, labels []int) flow.Var {
	return autograd.Mix(float32(1/(1-t)), f.estimateData(x, t, labels), float32(-1/(1-t)), flow.Repeat(x, len(labels)))
}

// A solver is DPM-Solver++(2M) with a short last step. That step returns a posterior mean, which blurs detail finer than the noise left.
type solver struct{ flow.Multistep }

func (solver) Traits() flow.SolverTraits {
	return flow.SolverTraits{DefaultSteps: 15, Grid: func(space flow.Space, start float64, stepCount int) []float64 {
		times := flow.Multistep{}.Traits().Grid(space, start, stepCount-1)
		return slices.Insert(times, stepCount-1, 0.96)
	}}
}
