package autograd

import (
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/tensor"
)

// RecordPrimitive is [Record] for the built-in operations of this module's other packages, such as linalg.
// The VJP function must read no Var but the inputs and the result. Other programs call Record.
func RecordPrimitive[T tensor.Float](op ops.Primitive, value tensor.Tensor[T], inputs []Var[T], vjp Rule[T]) Var[T] {
	return record(operator{name: op.Name, attributes: op.Attributes, flops: op.FLOPs}, value, inputs, vjp)
}
