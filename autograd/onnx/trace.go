package onnx

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// The names of the leaves of a trace.
const (
	inputOp    = "Input"
	constantOp = "Const"
	paramOp    = "Param"
)

// A step is one operation or leaf of a trace.
type step struct {
	op         string
	attributes map[string]any
	inputs     []*step
	shape      tensor.Shape
	stack      *callStack

	dependsOnInput bool
	isIndices      bool                     // it is a constant made from a []int argument
	isSortResult   bool                     // those indices equal the result of an earlier TopK or Sort that depends on an input
	value          tensor.Tensor[float32]   // of a constant or an input
	param          *autograd.Param[float32] // of a parameter
}

func (s *step) String() string { return fmt.Sprintf("%s at %v", s.op, s.stack) }

// A trace is one run of a Function.
type trace struct {
	batchSize       int
	inputs, outputs []*step
}

// A tracer is the observer that records a trace.
type tracer struct {
	steps []*step // by the ID of their Var
	// producers has the step that computed each tensor. Tidy and the transforms put such a tensor back on the tape as a leaf.
	producers   map[tensor.Tensor[float32]]*step
	sortIndices [][]int // of each TopK and Sort that depends on an input
	latest      Var
	readers     map[callStack]bool // whether a call of View from there is a read by Go code
	firstRead   string             // the error for it, unless the read turns out to belong to an operation without a converter
}

// trace runs Forward on random inputs.
func (f Function) trace(batchSize int) trace {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *tensor.Error:
			fail("the function fails at batch size %d: %w", batchSize, failure)
		default:
			panic(failure)
		}
	}()
	t := &tracer{producers: map[tensor.Tensor[float32]]*step{}, readers: map[callStack]bool{}}
	tape, result, rng := autograd.NewInferenceTape[float32](), trace{batchSize: batchSize}, tensor.NewRNG(uint64(batchSize))
	tape.Observe(t)
	tape.ObserveViews(t.checkView)

	var inputs []Var
	for _, in := range f.Inputs {
		v := tape.Const(in.sample(rng, batchSize))
		s := t.steps[v.ID()]
		s.op, s.attributes, s.dependsOnInput, t.producers[v.View()] = inputOp, map[string]any{"Name": in.Name}, true, s
		inputs, result.inputs = append(inputs, v), append(result.inputs, s)
	}
	outputs, err := f.Forward(inputs)
	if err != nil {
		panic(exportError{err})
	}
	if t.firstRead != "" {
		fail("%s", t.firstRead)
	}
	if len(outputs) != len(f.Outputs) {
		fail("Forward returned %d outputs, expected %d", len(outputs), len(f.Outputs))
	}
	for i, v := range outputs {
		if v.Tape() != tape || v.Freed() {
			fail("output %q is not a Var on the tape of the inputs", f.Outputs[i])
		}
		result.outputs = append(result.outputs, t.steps[v.ID()])
	}
	return result
}

// sample returns random elements in the input's range. Integers start with both ends of it, and
// then take all of its values that fit, so that a trace reveals Go code which treats one of them specially.
func (in Input) sample(rng *tensor.RNG, batchSize int) tensor.Tensor[float32] {
	shape := slices.Clone(in.Shape)
	for i, size := range shape {
		if size == Batch {
			shape[i] = batchSize
		}
	}
	values := tensor.Normal[float32](rng, shape...)
	elements, valueCount := values.Data(), int(in.Max-in.Min)+1
	for i, normal := range elements {
		switch {
		case in.Integer && (i < 2 && batchSize > 2 || i < valueCount && valueCount <= len(elements)):
			elements[i] = float32(int(in.Min) + (i+valueCount-1)%valueCount)
		case in.Integer:
			elements[i] = float32(int(in.Min) + rng.IntN(valueCount))
		case in.hasRange():
			center := min(max(0, in.Min), in.Max)
			low, high := max(in.Min, center-4), min(in.Max, center+4) // finite, even if the range is not
			elements[i] = float32(low + (high-low)*math.Erfc(float64(normal)/math.Sqrt2)/2)
		}
	}
	return values
}

// Computed implements [autograd.Observer].
func (t *tracer) Computed(v Var) {
	stack := captureStack()
	s := &step{op: v.Op(), attributes: v.Attributes(), shape: v.Shape(), param: v.Param(), stack: &stack}
	for _, input := range v.Inputs() {
		s.inputs = append(s.inputs, t.steps[input.ID()])
		s.dependsOnInput = s.dependsOnInput || t.steps[input.ID()].dependsOnInput
	}
	switch message, isRequire := strings.CutPrefix(s.op, requirePrefix); {
	case isRequire:
		s.op, s.attributes = requireOp, map[string]any{"Message": message}
	case s.param != nil || converters[s.op] != nil && !v.Custom():
	case !s.dependsOnInput:
		s = t.recordLeaf(v, s)
	case v.Custom():
		fail("the custom operation %v has no ONNX equivalent; write it with built-in operations", s)
	default:
		fail("%v has no ONNX equivalent", s)
	}
	t.recordSortIndices(v, s)
	t.moveIndicesToInputs(s)
	if len(s.inputs) > 0 {
		t.producers[v.View()] = s
	}
	t.steps, t.latest = append(t.steps[:v.ID()], s), v
}

// recordLeaf returns the step of a leaf, or of an operation on constants that has no converter.
func (t *tracer) recordLeaf(v Var, s *step) *step {
	if producer, ok := t.producers[v.View()]; ok && len(s.inputs) == 0 {
		return producer
	}
	return &step{op: constantOp, shape: s.shape, value: v.Value(), stack: s.stack}
}

// recordSortIndices keeps the indices that a TopK or a Sort returns. Random inputs may all give the same ones,
// so a comparison of traces does not show that they depend on the inputs.
func (t *tracer) recordSortIndices(v Var, s *step) {
	if !s.dependsOnInput || s.op != "TopK" && s.op != "Sort" {
		return
	}
	x, axis := v.Inputs()[0].View(), s.attributes["Axis"].(int)
	var indices []int
	if order, ok := s.attributes["Order"].(tensor.SortOrder); ok {
		indices = x.ArgSort(axis, order)
	} else {
		_, indices = x.TopK(axis, v.Dim(axis))
	}
	t.sortIndices = append(t.sortIndices, indices)
}

// moveIndicesToInputs turns the attribute Indices into a last input, so that it is generalized as constants are.
func (t *tracer) moveIndicesToInputs(s *step) {
	indices, ok := s.attributes["Indices"].([]int)
	if !ok {
		return
	}
	values := tensor.Zeros[float32](len(indices))
	for i, index := range indices {
		if max(index, -index) > maxExactInteger {
			fail("%v has index %d, above the limit of 2^24", s, index)
		}
		values.Data()[i] = float32(index)
	}
	delete(s.attributes, "Indices")
	isSortResult := slices.ContainsFunc(t.sortIndices, func(other []int) bool { return slices.Equal(indices, other) })
	s.inputs = append(s.inputs, &step{op: constantOp, shape: values.Shape(), value: values, isIndices: true, isSortResult: isSortResult, stack: s.stack})
}

// Propagated implements [autograd.Observer]. It rejects a sum that was changed in place, which no operation records.
func (t *tracer) Propagated(y, _, contribution, sum Var) {
	if sum != contribution && sum != t.latest {
		fail("Backward accumulates the gradient of %v in place; use Grad or VJP", t.steps[y.ID()])
	}
}

// checkView records the first call of View that hands an input-dependent value to Go code. The graph
// would hold the outcome of that code for one input, be it a constant or a branch.
func (t *tracer) checkView(id int) {
	if id >= len(t.steps) || !t.steps[id].dependsOnInput || t.firstRead != "" {
		return
	}
	stack := captureStack()
	if isRead, ok := t.readers[stack]; ok && !isRead {
		return
	}
	entry, caller := stack.findEntry()
	if t.readers[stack] = returnsElements(entry) && !isOwnFunction(caller); !t.readers[stack] {
		return
	}
	t.firstRead = fmt.Sprintf("%s at %v reads a value that depends on the inputs, so the graph would be wrong for other inputs; "+
		"compute with operations of Var, and branch with Where", strings.Replace(entry, "[...]", "", 1), &stack)
	if layer, ok := strings.CutPrefix(caller, layersPrefix); ok { // stop before it updates its state, as BatchNormTrain does
		fail("nn.%s at %v reads its input in Go, as a layer in training mode does", strings.Replace(layer, "[...]", "", 1), &stack)
	}
}
