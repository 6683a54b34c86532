package onnx

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// Var is a float32 tensor on a tape.
type Var = autograd.Var[float32]

const (
	// Batch is the size of the dynamic axis in an input's shape. It is named "n" in the file.
	Batch = -1
	// Opset is the version of the ONNX operator set that files use.
	Opset = 18
	// DefaultMaxTracedBatch is the default of Function.MaxTracedBatch.
	DefaultMaxTracedBatch = 131

	maxExactInteger = 1 << 24 // in float32
)

// A Function is what [Export] traces.
type Function struct {
	Inputs  []Input
	Outputs []string // their names
	// Forward gets a Var for each input, on an inference tape, and returns one for each output.
	// Export returns its error unchanged.
	Forward func(inputs []Var) ([]Var, error)

	// Params is optional, and names the weights in the file.
	Params nn.Params[float32]
	// Metadata is optional, and is stored as the model's metadata_props.
	Metadata map[string]string
	// MaxTracedBatch is the largest batch size at which the graph is compared with Forward.
	// Go code that takes another branch only for larger batches is not detected.
	MaxTracedBatch int
}

// An Input is one input of the exported model.
type Input struct {
	Name  string
	Shape []int // with Batch for the dynamic axis; empty for a scalar
	// Integer makes the input int64 instead of float32, and needs Min and Max. Forward gets it as
	// a Var of whole numbers, for [autograd.Var.GatherBy] or [Indices].
	Integer bool
	// Min and Max, unless both are 0, are the inclusive range of the elements. The model fails for others.
	Min, Max float64
}

func (in Input) hasRange() bool { return in.Integer || in.Min != 0 || in.Max != 0 }

// Export writes f as an ONNX model. It writes nothing if it cannot build a graph that equals f for all inputs.
func Export(w io.Writer, f Function) (err error) {
	if err := f.validate(); err != nil {
		return err
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case exportError:
			err = failure.error
		default:
			panic(failure)
		}
	}()
	g := generalize(f.trace(fitBatchSizes[0]), f.trace(fitBatchSizes[1]))
	model := buildModel(f, g)
	if f.MaxTracedBatch == 0 {
		f.MaxTracedBatch = DefaultMaxTracedBatch
	}
	for _, batchSize := range []int{1, 2, f.MaxTracedBatch} {
		g.verify(f.trace(batchSize))
	}
	_, err = w.Write(model)
	return err
}

// ExportLayer exports a layer whose input has the given shape. The model's input is "x" and its output is "y".
func ExportLayer(w io.Writer, layer nn.Layer[float32], shape ...int) error {
	return Export(w, Function{
		Inputs: []Input{{Name: "x", Shape: shape}}, Outputs: []string{"y"}, Params: nn.ParamsOf[float32](layer),
		Forward: func(inputs []Var) ([]Var, error) { return []Var{layer.Forward(inputs[0])}, nil },
	})
}

func (f Function) validate() error {
	if f.Forward == nil || len(f.Inputs) == 0 || len(f.Outputs) == 0 {
		return errors.New("onnx: a Function needs Forward, at least one input and at least one output")
	}
	if f.MaxTracedBatch < 0 {
		return fmt.Errorf("onnx: MaxTracedBatch=%d is negative", f.MaxTracedBatch)
	}
	names := slices.Clone(f.Outputs)
	for _, in := range f.Inputs {
		names = append(names, in.Name)
		switch {
		case slices.ContainsFunc(in.Shape, func(size int) bool { return size < Batch }):
			return fmt.Errorf("onnx: input %q has shape %v, but each size must be non-negative or Batch", in.Name, in.Shape)
		case !(in.Min <= in.Max):
			return fmt.Errorf("onnx: input %q has Min=%v above Max=%v", in.Name, in.Min, in.Max)
		case in.Integer && (max(-in.Min, in.Max) >= maxExactInteger || in.Min != float64(int(in.Min)) || in.Max != float64(int(in.Max))):
			return fmt.Errorf("onnx: integer input %q has Min=%v and Max=%v, but they must be whole numbers of magnitude below 2^24", in.Name, in.Min, in.Max)
		}
	}
	for i, name := range names {
		if name == "" || slices.Contains(names[:i], name) {
			return fmt.Errorf("onnx: the names of inputs and outputs must be distinct and not empty, but one is %q", name)
		}
	}
	return nil
}

// Indices returns the elements of an integer input, for an operation that takes a []int, such as
// Gather or Embedding.Lookup. The slice must reach that operation unchanged, and have no other use.
func Indices(input Var) []int {
	var indices []int
	for _, index := range input.View().Data() {
		indices = append(indices, int(index))
	}
	return indices
}

// requirePrefix starts the name of a Require operation, whose rest is the message.
const requirePrefix = "onnx.Require: "

// Require returns x, and makes the exported model fail unless every element of condition is nonzero.
// ONNX has no assertion, so the failure is an out-of-range index in a node whose name is the message.
// In Go, Require checks nothing, as traces run on random inputs.
func Require(x, condition Var, message string) Var {
	return autograd.Record(requirePrefix+message, x.View(), []Var{x, condition}, func(g, _ Var, i int) Var {
		if i == 1 {
			return g.Tape().Const(tensor.Zeros[float32](condition.Shape()...))
		}
		return g
	})
}

// An exportError is the value that this package panics with inside Export, which returns it.
type exportError struct{ error }

func fail(format string, args ...any) { panic(exportError{fmt.Errorf("onnx: "+format, args...)}) }
