package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/shapes"
)

// Prod multiplies along the given axes, or along all if none is given, and drops them. Its derivatives
// of every order are exact at zeros.
func (x Var[T]) Prod(axes ...int) Var[T] {
	for axis, isReduced := range slices.Backward(new(shapes.AxisSet("Prod", x.Shape(), axes))[:]) {
		if isReduced {
			x = x.prodAlong(axis)
		}
	}
	return x
}

func (x Var[T]) prodAlong(axis int) Var[T] {
	y := record(reductionOperator("Prod", []int{axis}), x.View().Prod(axis), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return x.multiplyOthers(axis, g.Unsqueeze(axis))
	})
	if axis != x.Rank()-1 {
		return y
	}
	return y.withFusedVJP(func(g, y Var[T], _ int) Var[T] {
		return mapRows("ProdGrad", ops.ProductGrad[T]{}, x.Shape(), g, x, y)
	})
}

// multiplyOthers returns, for each element, g times the product of the other elements along an axis.
// It pairs the two halves of the axis, and recurses on the products of the pairs.
func (x Var[T]) multiplyOthers(axis int, g Var[T]) Var[T] {
	n := x.Dim(axis)
	switch {
	case n <= 1:
		return g.BroadcastTo(x.Shape()...)
	case n%2 == 1:
		first, rest := x.Slice(axis, 0, 1), x.Slice(axis, 1, n)
		return Concat(axis, g.Mul(rest.KeepDims().Prod(axis)), rest.multiplyOthers(axis, g.Mul(first)))
	}
	a, b := x.Slice(axis, 0, n/2), x.Slice(axis, n/2, n)
	otherPairs := a.Mul(b).multiplyOthers(axis, g)
	return Concat(axis, otherPairs.Mul(b), otherPairs.Mul(a))
}
