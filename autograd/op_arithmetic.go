package autograd

import "github.com/flowgrad/flowgrad/tensor"

// Add returns a + b.
func (a Var[T]) Add(b Var[T]) Var[T] {
	return record(operator{name: "Add"}, a.View().Add(b.View()), []Var[T]{a, b}, func(g, _ Var[T], _ int) Var[T] {
		return g
	})
}

// Sub returns a − b.
func (a Var[T]) Sub(b Var[T]) Var[T] {
	return record(operator{name: "Sub"}, a.View().Sub(b.View()), []Var[T]{a, b}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return g
		}
		return g.Neg()
	})
}

// Mul returns a·b, element by element.
func (a Var[T]) Mul(b Var[T]) Var[T] {
	return record(operator{name: "Mul"}, a.View().Mul(b.View()), []Var[T]{a, b}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return g.Mul(b)
		}
		return g.Mul(a)
	})
}

// Div returns a/b.
func (a Var[T]) Div(b Var[T]) Var[T] {
	return record(operator{name: "Div"}, a.View().Div(b.View()), []Var[T]{a, b}, func(g, y Var[T], i int) Var[T] {
		if i == 0 {
			return g.Div(b)
		}
		return g.Mul(y).Div(b).Neg() // −g·a/b²
	})
}

// Neg returns −a.
func (a Var[T]) Neg() Var[T] {
	return record(operator{name: "Neg"}, a.View().Neg(), []Var[T]{a}, func(g, _ Var[T], _ int) Var[T] {
		return g.Neg()
	})
}

// Scale returns factor·a.
func (a Var[T]) Scale(factor T) Var[T] {
	return record(operator{name: "Scale", attributes: struct{ Factor T }{factor}}, a.View().Scale(factor), []Var[T]{a}, func(g, _ Var[T], _ int) Var[T] {
		return g.Scale(factor)
	})
}

// Shift returns a + offset.
func (a Var[T]) Shift(offset T) Var[T] {
	return record(operator{name: "Shift", attributes: struct{ Offset T }{offset}}, a.View().Shift(offset), []Var[T]{a}, func(g, _ Var[T], _ int) Var[T] {
		return g
	})
}

// Square returns a².
func (a Var[T]) Square() Var[T] {
	return record(operator{name: "Square"}, a.View().Mul(a.View()), []Var[T]{a}, func(g, _ Var[T], _ int) Var[T] {
		return g.Scale(2).Mul(a)
	})
}

// oneMinus returns 1 − a.
func (a Var[T]) oneMinus() Var[T] { return a.Neg().Shift(1) }

// Mix returns a·x + b·y.
func Mix[T tensor.Float](a T, x Var[T], b T, y Var[T]) Var[T] {
	return record(operator{name: "Mix", attributes: struct{ A, B T }{a, b}}, tensor.Mix(a, x.View(), b, y.View()), []Var[T]{x, y}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return g.Scale(a)
		}
		return g.Scale(b)
	})
}
