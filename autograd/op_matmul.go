package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// MatMul returns the matrix product, like NumPy's @. The last two axes are matrices, any others
// broadcast, and a vector is a row on the left and a column on the right.
func (a Var[T]) MatMul(b Var[T]) Var[T] {
	value := a.View().MatMul(b.View())
	return record(operator{name: "MatMul", flops: matMulFLOPs(value, a.Dim(-1))}, value, []Var[T]{a, b}, func(g, _ Var[T], i int) Var[T] {
		left, right := a, b
		if b.Rank() == 1 {
			right, g = b.Unsqueeze(1), g.Unsqueeze(-1)
		}
		if a.Rank() == 1 {
			left, g = a.Unsqueeze(0), g.Unsqueeze(-2)
		}
		switch {
		case i == 0:
			return g.matMulWith(right, tensor.TransposeB) // g·bᵀ
		case b.Rank() <= 2: // one product sums over the batch too
			return left.flattenRows().matMulWith(g.flattenRows(), tensor.TransposeA).Reshape(b.Shape()...)
		default:
			return left.matMulWith(g, tensor.TransposeA) // aᵀ·g
		}
	})
}

// matMulWith is MatMul with transposes that copy nothing. With A and B for the operands as multiplied,
// the gradients are g·Bᵀ and Aᵀ·g, and the transposes of those for a transposed operand.
func (a Var[T]) matMulWith(b Var[T], flags tensor.MatMulFlags) Var[T] {
	value, depth := a.View().MatMulWith(b.View(), flags), a.Dim(-1)
	transposedA, transposedB := flags&tensor.TransposeA != 0, flags&tensor.TransposeB != 0
	if transposedA {
		depth = a.Dim(-2)
	}
	op := operator{name: "MatMul", flops: matMulFLOPs(value, depth), attributes: struct{ TransposeA, TransposeB bool }{transposedA, transposedB}}
	return record(op, value, []Var[T]{a, b}, func(g, _ Var[T], i int) Var[T] {
		switch {
		case i == 0 && !transposedA:
			return g.matMulWith(b, flags^tensor.TransposeB)
		case i == 0:
			return b.matMulWith(g, flagIf(transposedB, tensor.TransposeA)|tensor.TransposeB)
		case !transposedB:
			return a.matMulWith(g, flags^tensor.TransposeA)
		default:
			return g.matMulWith(a, tensor.TransposeA|flagIf(transposedA, tensor.TransposeB))
		}
	})
}

func flagIf(condition bool, flag tensor.MatMulFlags) tensor.MatMulFlags {
	if condition {
		return flag
	}
	return 0
}

// flattenRows returns a as a matrix, by merging all axes but the last.
func (a Var[T]) flattenRows() Var[T] {
	if a.Rank() == 2 {
		return a
	}
	return a.Reshape(a.Shape()[:a.Rank()-1].Size(), a.Dim(-1))
}

// Linear returns a·weightᵀ + bias along a's last axis. The weight has shape [outputs, inputs], as
// in PyTorch. The bias has shape [outputs], or is the zero Var.
func (a Var[T]) Linear(weight, bias Var[T]) Var[T] {
	value := computeLinear(a, weight, bias, Fusion[T]{})
	return record(operator{name: "Linear", flops: matMulFLOPs(value, a.Dim(-1))}, value, listPresent(a, weight, bias), func(g, _ Var[T], i int) Var[T] {
		return linearVJP(g, a, weight, i)
	}).withLinearKernels(bias, tensor.NoActivation)
}

func linearVJP[T tensor.Float](g, a, weight Var[T], i int) Var[T] {
	switch i {
	case 0:
		return g.MatMul(weight)
	case 1:
		return g.flattenRows().matMulWith(a.flattenRows(), tensor.TransposeA)
	default:
		return g // the bias was broadcast
	}
}

// listPresent returns the inputs that are not the zero Var.
func listPresent[T tensor.Float](inputs ...Var[T]) []Var[T] {
	return slices.DeleteFunc(inputs, Var[T].IsZero)
}

// splitOptional takes inputs whose last is optional, such as a bias. It returns them and its value, or if it is zero, the others.
func splitOptional[T tensor.Float](inputs []Var[T]) ([]Var[T], tensor.Tensor[T]) {
	last := len(inputs) - 1
	if inputs[last].IsZero() {
		return inputs[:last], tensor.Tensor[T]{}
	}
	return inputs, inputs[last].View()
}
