package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// Equal returns a constant that is 1 where a = b and 0 elsewhere.
func (a Var[T]) Equal(b Var[T]) Var[T] { return constant("Equal", a.View().Equal(b.View()), a, b) }

// NotEqual returns a constant that is 1 where a ≠ b and 0 elsewhere.
func (a Var[T]) NotEqual(b Var[T]) Var[T] {
	return constant("NotEqual", a.View().NotEqual(b.View()), a, b)
}

// Less returns a constant that is 1 where a < b and 0 elsewhere.
func (a Var[T]) Less(b Var[T]) Var[T] { return constant("Less", a.View().Less(b.View()), a, b) }

// LessEqual returns a constant that is 1 where a ≤ b and 0 elsewhere.
func (a Var[T]) LessEqual(b Var[T]) Var[T] {
	return constant("LessEqual", a.View().LessEqual(b.View()), a, b)
}

// Greater returns a constant that is 1 where a > b and 0 elsewhere.
func (a Var[T]) Greater(b Var[T]) Var[T] {
	return constant("Greater", a.View().Greater(b.View()), a, b)
}

// GreaterEqual returns a constant that is 1 where a ≥ b and 0 elsewhere.
func (a Var[T]) GreaterEqual(b Var[T]) Var[T] {
	return constant("GreaterEqual", a.View().GreaterEqual(b.View()), a, b)
}

// Sign returns a constant that is 1 where a is positive, −1 where it is negative, and 0 elsewhere.
func (a Var[T]) Sign() Var[T] { return constant("Sign", a.View().Sign(), a) }

// Abs returns |a|. Its derivative at 0 is 0.
func (a Var[T]) Abs() Var[T] {
	return record(operator{name: "Abs"}, a.View().Abs(), []Var[T]{a}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(a.Sign())
	})
}

// Where returns a where the condition is not zero, and b elsewhere. All three broadcast together.
func Where[T tensor.Float](condition, a, b Var[T]) Var[T] {
	if condition.Tracked() {
		condition = condition.StopGradient()
	}
	value := tensor.Where(condition.View(), a.View(), b.View())
	return record(operator{name: "Where"}, value, []Var[T]{condition, a, b}, func(g, _ Var[T], i int) Var[T] {
		if i == 1 {
			return g.masked(condition)
		}
		return Where(condition, g.Tape().Scalar(0), g)
	})
}

// MaskedFill returns a with value wherever the mask, which broadcasts to a's shape, is not zero.
func (a Var[T]) MaskedFill(mask Var[T], value T) Var[T] {
	if !mask.Shape().StretchesTo(a.Shape()) {
		panic(tensor.Errorf("MaskedFill", "mask.shape=%v does not broadcast to shape %v", mask.Shape(), a.Shape()))
	}
	return Where(mask, a.Tape().Scalar(value), a)
}

// replaceZeros returns a with value in place of each zero. No gradient flows through those.
func (a Var[T]) replaceZeros(value T) Var[T] { return Where(a, a, a.Tape().Scalar(value)) }

// masked returns a where the mask is not zero, and 0 elsewhere. Unlike a product, it stops an infinite a.
func (a Var[T]) masked(mask Var[T]) Var[T] { return Where(mask, a, a.Tape().Scalar(0)) }

// Clamp returns min(max(a, lo), hi). Its derivative is 1 from lo to hi inclusive.
func (a Var[T]) Clamp(lo, hi T) Var[T] {
	return record(operator{name: "Clamp", attributes: struct{ Lo, Hi T }{lo, hi}}, a.View().Clamp(lo, hi), []Var[T]{a}, func(g, y Var[T], _ int) Var[T] {
		return g.masked(y.Equal(a))
	})
}

// Maximum returns the larger of a and b. Where they are equal, each gets half of the gradient.
// Where either is NaN, each gets all of it.
func (a Var[T]) Maximum(b Var[T]) Var[T] {
	return record(operator{name: "Maximum"}, a.View().Maximum(b.View()), []Var[T]{a, b}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return g.splitTies(a.Less(b), a.Equal(b))
		}
		return g.splitTies(b.Less(a), a.Equal(b))
	})
}

// Minimum is Maximum for the smaller of a and b.
func (a Var[T]) Minimum(b Var[T]) Var[T] {
	return record(operator{name: "Minimum"}, a.View().Minimum(b.View()), []Var[T]{a, b}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return g.splitTies(b.Less(a), a.Equal(b))
		}
		return g.splitTies(a.Less(b), a.Equal(b))
	})
}

// splitTies returns 0 where an input lost, half of a where it tied, and a elsewhere.
func (a Var[T]) splitTies(lost, tied Var[T]) Var[T] {
	fraction := Mix(-1, lost, -0.5, tied).Shift(1)
	return a.masked(fraction).Mul(fraction)
}

// GatherAlong selects elements along an axis, like NumPy's take_along_axis and PyTorch's gather. indices holds, in
// row-major order, one index for each element of the result, whose shape differs from the input's only on that
// axis. So m.GatherAlong(1, columns) selects one column in each row of m.
func (a Var[T]) GatherAlong(axis int, indices []int) Var[T] {
	indices = slices.Clone(indices)
	return a.gatherAlong(operator{name: "GatherAlong", movesData: true, attributes: indexAttributes{axis, indices}}, axis, indices)
}

// gatherAlong keeps indices, which must not change afterwards.
func (a Var[T]) gatherAlong(op operator, axis int, indices []int) Var[T] {
	return record(op, a.View().GatherAlong(axis, indices), []Var[T]{a}, func(g, _ Var[T], _ int) Var[T] {
		return g.ScatterAddAlong(axis, indices, a.Dim(axis))
	}).withSparseVJP(
		func(whole Var[T]) Var[T] { return whole.GatherAlong(axis, indices) },
		func(whole, part tensor.Tensor[T]) { whole.AddAlong(axis, indices, part) },
	)
}

// ScatterAddAlong is the transpose of GatherAlong. It returns a tensor of the given size along the
// axis, in which each element of a has been added at its index.
func (a Var[T]) ScatterAddAlong(axis int, indices []int, size int) Var[T] {
	indices = slices.Clone(indices)
	return record(operator{name: "ScatterAddAlong", attributes: indexAttributes{axis, indices}}, a.View().ScatterAddAlong(axis, indices, size), []Var[T]{a}, func(g, _ Var[T], _ int) Var[T] {
		return g.GatherAlong(axis, indices).Reshape(a.Shape()...) // no indices tell the size of an empty input
	})
}

// TopK returns the k largest elements along an axis, and their indices, as [tensor.Tensor.TopK] does.
func (a Var[T]) TopK(axis, k int) (values Var[T], positions []int) {
	if _, positions = a.View().TopK(axis, k); len(positions) == 0 {
		return a.Slice(axis, 0, k), positions
	}
	return a.gatherAlong(operator{name: "TopK", attributes: struct{ Axis int }{axis}}, axis, positions), slices.Clone(positions)
}

// Tril returns a with zeros above a diagonal of its last two axes: 0 is the main one, and 1 the next above.
func (a Var[T]) Tril(diagonal int) Var[T] {
	return record(operator{name: "Tril", movesData: true, attributes: struct{ Diagonal int }{diagonal}}, a.View().Tril(diagonal), []Var[T]{a}, func(g, _ Var[T], _ int) Var[T] {
		return g.Tril(diagonal)
	})
}

// Triu is Tril for zeros below the diagonal.
func (a Var[T]) Triu(diagonal int) Var[T] {
	return record(operator{name: "Triu", movesData: true, attributes: struct{ Diagonal int }{diagonal}}, a.View().Triu(diagonal), []Var[T]{a}, func(g, _ Var[T], _ int) Var[T] {
		return g.Triu(diagonal)
	})
}
