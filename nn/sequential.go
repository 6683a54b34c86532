package nn

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Layer maps one tensor to another.
type Layer[T tensor.Float] interface {
	// Forward applies the layer.
	Forward(x autograd.Var[T]) autograd.Var[T]
}

// Sequential applies its layers in order. Their parameters are named by position, as in "2.weight".
type Sequential[T tensor.Float] []Layer[T]

// Forward applies the layers.
func (s Sequential[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	for _, layer := range s {
		x = layer.Forward(x)
	}
	return x
}

// Residual adds the result of a branch to its input. The branch's layers are named by position.
type Residual[T tensor.Float] []Layer[T]

// Forward returns x + Sequential(r).Forward(x).
func (r Residual[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	branch := Sequential[T](r).Forward(x)
	if !branch.Shape().Equal(x.Shape()) { // the sum might broadcast
		panic(tensor.Errorf("Residual", "the branch's input shape %v and output shape %v differ", x.Shape(), branch.Shape()))
	}
	return x.Add(branch)
}

// Func makes a Layer of a function that has no parameters. A layer with some is a struct that holds them.
type Func[T tensor.Float] func(x autograd.Var[T]) autograd.Var[T]

// Forward calls f.
func (f Func[T]) Forward(x autograd.Var[T]) autograd.Var[T] { return f(x) }

// RowFunc is Func for a function whose result has one row for each row of its input, along the first
// axis, that depends on no other. [Predict] can then process the rows in chunks.
type RowFunc[T tensor.Float] func(x autograd.Var[T]) autograd.Var[T]

// Forward calls f.
func (f RowFunc[T]) Forward(x autograd.Var[T]) autograd.Var[T] { return f(x) }

// ReLU returns [autograd.Var.ReLU] as a layer.
func ReLU[T tensor.Float]() RowFunc[T] { return autograd.Var[T].ReLU }

// SiLU returns [autograd.Var.SiLU] as a layer.
func SiLU[T tensor.Float]() RowFunc[T] { return autograd.Var[T].SiLU }

// GELU returns [autograd.Var.GELU] as a layer.
func GELU[T tensor.Float]() RowFunc[T] { return autograd.Var[T].GELU }

// Tanh returns [autograd.Var.Tanh] as a layer.
func Tanh[T tensor.Float]() RowFunc[T] { return autograd.Var[T].Tanh }

// Sigmoid returns [autograd.Var.Sigmoid] as a layer.
func Sigmoid[T tensor.Float]() RowFunc[T] { return autograd.Var[T].Sigmoid }

// MaxPool2D returns a layer that keeps the largest element of each size×size tile.
func MaxPool2D[T tensor.Float](size int) RowFunc[T] {
	return func(x autograd.Var[T]) autograd.Var[T] { return x.MaxPool2D(size, size) }
}

// AvgPool2D returns a layer that averages each size×size tile.
func AvgPool2D[T tensor.Float](size int) RowFunc[T] {
	return func(x autograd.Var[T]) autograd.Var[T] { return x.AvgPool2D(size, size) }
}

// Upsample returns [autograd.Var.Upsample] as a layer.
func Upsample[T tensor.Float](factor int) RowFunc[T] {
	return func(x autograd.Var[T]) autograd.Var[T] { return x.Upsample(factor) }
}

// UpsampleBilinear returns [autograd.Var.UpsampleBilinear] as a layer.
func UpsampleBilinear[T tensor.Float](factor int) RowFunc[T] {
	return func(x autograd.Var[T]) autograd.Var[T] { return x.UpsampleBilinear(factor) }
}

// Flatten returns a layer that merges all axes after the first.
func Flatten[T tensor.Float]() RowFunc[T] {
	return func(x autograd.Var[T]) autograd.Var[T] { return x.Reshape(x.Dim(0), x.Shape()[1:].Size()) }
}
