package solutions

import "github.com/flowgrad/flowgrad/tensor"

// Unbroadcast solves exercise 3.1.
func Unbroadcast(g Tensor, shape tensor.Shape) Tensor {
	for g.Rank() > len(shape) {
		g = g.Sum(0)
	}
	for axis, size := range shape {
		if size == 1 {
			g = g.Sum(axis).Unsqueeze(axis)
		}
	}
	return g
}

// LayerGradients solves exercise 3.2.
func LayerGradients(g, x, w Tensor) (gx, gw, gb Tensor) {
	return g.MatMul(w), g.Transpose().MatMul(x), g.Sum(0)
}

// Distances solves exercise 3.3.
func Distances(a, b V) V {
	// ‖a − b‖² = ‖a‖² + ‖b‖² − 2·a·b: a column, a row and a product.
	column, row := a.Square().Sum(1).Unsqueeze(1), b.Square().Sum(1)
	return column.Add(row).Sub(a.MatMul(b.Transpose()).Scale(2))
}
