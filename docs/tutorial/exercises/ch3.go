package exercises

import "github.com/flowgrad/flowgrad/tensor"

// Unbroadcast sums g down to a shape that broadcasts to g's. Use Sum, and not SumTo.
func Unbroadcast(g Tensor, shape tensor.Shape) Tensor {
	panic(ErrUnwritten) // exercise 3.1
}

// LayerGradients returns the gradients of x, w and b, given the gradient g of x·wᵀ + b. The shapes
// are [n, in] for x, [out, in] for w, [out] for b and [n, out] for g. Use no tape.
func LayerGradients(g, x, w Tensor) (gx, gw, gb Tensor) {
	panic(ErrUnwritten) // exercise 3.2
}

// Distances returns the [n, m] squared distances between the rows of a, [n, d], and of b, [m, d].
// No node may have n·m·d elements.
func Distances(a, b V) V {
	panic(ErrUnwritten) // exercise 3.3
}
