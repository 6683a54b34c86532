// Package export writes a flow model's guided sampler, or its velocity field, as an ONNX model. Both
// are traces of the code that samples in Go, so a [flow.Network] of your own needs no further code.
//
// Both have these inputs, and fail at run time for a value that the model was not trained on:
//
//	labels       int64 [n], with −1 for ∅; or, for a model whose conditions are vectors,
//	conditions   float32 [n, Config.Condition], in the units of the training data
//	w            float32 scalar: the guidance weight
package export

import (
	"fmt"
	"io"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/onnx"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// Sampler writes the whole sampler, within the limits of [flow.Sampler.Trace]. The first input is "noise",
// float32 [n, Dim]: standard normal numbers, or points of the model's Source. The output is "samples",
// float32 [n, Dim], in the units of the training data. The metadata may be nil.
func Sampler(w io.Writer, s flow.Sampler, metadata map[string]string) error {
	model, ok := s.Field.(*flow.Model)
	if !ok || model == nil {
		return fmt.Errorf("the sampler's Field is a %T, but only a Model can be exported", s.Field)
	}
	// A trace keeps the points and the velocity of every step, so its batch shrinks as those grow.
	const maxTracedElements, minTracedBatch = 1 << 24, 11
	stepCount := max(s.WithDefaults().Steps, 1)
	f := onnx.Function{
		Inputs: []onnx.Input{{Name: "noise", Shape: []int{onnx.Batch, model.Space().Dim}}}, Outputs: []string{"samples"}, Metadata: metadata,
		MaxTracedBatch: min(max(maxTracedElements/model.Space().Dim/stepCount, minTracedBatch), onnx.DefaultMaxTracedBatch),
	}
	return exportGuided(w, model, f, func(inputs []flow.Var, conditions, weight flow.Var) ([]flow.Var, error) {
		samples, err := s.Trace(inputs[0], conditions, weight)
		return []flow.Var{samples}, err
	})
}

// Velocity writes the guided field, for a solver of your own. The first inputs are "x", float32 [n, Dim],
// in normalized coordinates, and "t", a float32 scalar from 0 to 1. The outputs are "velocity", which is
// dx/dt, and "denormalized", which is x in the units of the training data. The metadata may be nil.
func Velocity(w io.Writer, model *flow.Model, metadata map[string]string) error {
	f := onnx.Function{
		Inputs:  []onnx.Input{{Name: "x", Shape: []int{onnx.Batch, model.Space().Dim}}, {Name: "t", Max: 1}},
		Outputs: []string{"velocity", "denormalized"}, Metadata: metadata,
	}
	return exportGuided(w, model, f, func(inputs []flow.Var, conditions, weight flow.Var) ([]flow.Var, error) {
		velocity, denormalized, err := model.TraceVelocity(inputs[0], inputs[1], conditions, weight)
		return []flow.Var{velocity, denormalized}, err
	})
}

// exportGuided appends the conditions and w to f's inputs, and exports it with trace as its Forward.
func exportGuided(w io.Writer, model *flow.Model, f onnx.Function, trace func(inputs []flow.Var, conditions, weight flow.Var) ([]flow.Var, error)) error {
	config, weights := model.Config(), model.GuidanceRange()
	conditions := onnx.Input{Name: "labels", Shape: []int{onnx.Batch}, Integer: true, Max: float64(config.Classes - 1)}
	if config.Condition > 0 {
		conditions = onnx.Input{Name: "conditions", Shape: []int{onnx.Batch, config.Condition}}
	} else if weights.Least == 0 {
		conditions.Min = flow.Null
	}
	weight := onnx.Input{Name: "w"}
	if math.IsInf(weights.Most, 1) { // CFG takes any finite weight
		weight.Min, weight.Max = -math.MaxFloat32, math.MaxFloat32
	} else {
		weight.Min, weight.Max = weights.Least, max(weights.Most, math.SmallestNonzeroFloat64) // as two zeros mean no range
	}
	f.Inputs, f.Params = append(f.Inputs, conditions, weight), model.Params()
	f.Forward = func(inputs []flow.Var) ([]flow.Var, error) {
		conditions, weight := inputs[len(inputs)-2], inputs[len(inputs)-1]
		return trace(inputs, requireTrainedConditions(model, conditions), weight)
	}
	return onnx.Export(w, f)
}

// requireTrainedConditions makes the graph reject the labels and the vectors that sampling in Go rejects.
func requireTrainedConditions(model *flow.Model, conditions flow.Var) flow.Var {
	config, tape := model.Config(), conditions.Tape()
	switch {
	case config.Condition > 0:
		lowest, highest := model.ConditionLimits()
		isInRange := autograd.Stack(0, conditions.GreaterEqual(tape.Const(lowest)), conditions.LessEqual(tape.Const(highest)))
		return onnx.Require(conditions, isInRange, "conditions must be within the range of the training data")
	case len(config.AbsentLabels) > 0:
		isTrained := tensor.Full[float32](1, config.Classes+1) // with ∅ last
		for _, label := range config.AbsentLabels {
			isTrained.Set(0, label)
		}
		return onnx.Require(conditions, tape.Const(isTrained).GatherBy(0, conditions), "labels must have examples in the training data")
	}
	return conditions
}
