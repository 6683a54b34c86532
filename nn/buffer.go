package nn

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Buffer is state that a layer updates itself, such as a running mean. [ParamsOf] lists it, so it
// is saved, loaded and averaged with the parameters, but it enters a tape only as a constant.
//
// It has the methods of an [autograd.Param], and its Frozen field. A layer must not update a frozen buffer.
type Buffer[T tensor.Float] struct{ *bufferStorage[T] }

// The alias makes the embedded field unexported, so a Buffer cannot be passed to Tape.Param.
type bufferStorage[T tensor.Float] = autograd.Param[T]

// NewBuffer returns a buffer that holds a copy of value.
func NewBuffer[T tensor.Float](value tensor.Tensor[T]) *Buffer[T] {
	return &Buffer[T]{autograd.NewParam(value)}
}
