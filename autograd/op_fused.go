package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/tensor"
)

// Each operation here stands for a few others, and makes one pass over memory in their place.

// LayerNorm returns (x − mean)/√(variance + epsilon) along the last axis.
func (x Var[T]) LayerNorm(epsilon T) Var[T] {
	return record(operator{name: "LayerNorm", attributes: struct{ Epsilon T }{epsilon}}, x.View().LayerNorm(epsilon), []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		return layerNormGrad(g, x, y, epsilon)
	}).withFusedVJP(func(g, _ Var[T], _ int) Var[T] {
		return mapRows("LayerNormGrad", ops.LayerNormGrad[T]{Epsilon: epsilon}, x.Shape(), g, x)
	})
}

func layerNormGrad[T tensor.Float](g, x, y Var[T], epsilon T) Var[T] {
	mean := func(v Var[T]) Var[T] { return v.Mean(-1).Unsqueeze(-1) }
	deviation := x.Variance(-1).Unsqueeze(-1).Shift(epsilon).Sqrt()
	return g.Sub(mean(g)).Sub(y.Mul(mean(g.Mul(y)))).Div(deviation)
}

// SwiGLU returns SiLU(a)·b, where a and b are the halves of x's last axis.
func (x Var[T]) SwiGLU() Var[T] {
	return record(operator{name: "SwiGLU"}, x.View().SwiGLU(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		a, b := x.halves()
		return Concat(-1, g.Mul(b).Mul(a.siluSlope()), g.Mul(a.SiLU()))
	}).withFusedVJP(func(g, _ Var[T], _ int) Var[T] {
		return mapRows("SwiGLUGrad", ops.SwiGLUGrad[T]{}, x.Shape(), g, x)
	})
}

// ModulatedNorm returns x.LayerNorm(epsilon)·(1 + scale) + shift, where scale and shift are the
// halves of by's last axis.
func (x Var[T]) ModulatedNorm(by Var[T], epsilon T) Var[T] {
	return record(operator{name: "ModulatedNorm", attributes: struct{ Epsilon T }{epsilon}}, x.View().ModulatedNorm(by.View(), epsilon), []Var[T]{x, by}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			scale, _ := by.halves()
			return layerNormGrad(g.Mul(scale.Shift(1)), x, x.LayerNorm(epsilon), epsilon)
		}
		return Concat(-1, g.Mul(x.LayerNorm(epsilon)), g)
	}).withFusedVJP(func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return mapRows("ModulatedNormGrad", ops.ModulatedNormInputGrad[T]{Epsilon: epsilon}, x.Shape(), g, x, by)
		}
		return mapRows("ModulatedNormGrad", ops.ModulationGrad[T]{Epsilon: epsilon}, by.Shape(), g, x)
	})
}

func (x Var[T]) halves() (first, second Var[T]) {
	half := x.Dim(-1) / 2
	return x.Slice(-1, 0, half), x.Slice(-1, half, 2*half)
}

// Dot returns the sum of x·u along the last axis, which it keeps with size 1.
func (x Var[T]) Dot(u Var[T]) Var[T] {
	return record(operator{name: "Dot", flops: matMulFLOPs(x.View(), 1)}, x.View().Dot(u.View()), []Var[T]{x, u}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return g.Mul(u)
		}
		return g.Mul(x)
	})
}

// SquaredDistance returns the sum of (x − u)² along the last axis, which it keeps with size 1.
func (x Var[T]) SquaredDistance(u Var[T]) Var[T] {
	return record(operator{name: "SquaredDistance", flops: matMulFLOPs(x.View(), 1)}, x.View().SquaredDistance(u.View()), []Var[T]{x, u}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return g.Scale(2).Mul(x.Sub(u))
		}
		return g.Scale(2).Mul(u.Sub(x))
	}).withFusedVJP(func(g, y Var[T], i int) Var[T] {
		return mapRows("SquaredDistanceGrad", ops.SquaredDistanceGrad[T]{}, x.Shape(), g, y.n.inputs[i], y.n.inputs[1-i])
	})
}

// AddProduct returns x + a·b, where a·b broadcasts to exactly x's shape.
func (x Var[T]) AddProduct(a, b Var[T]) Var[T] {
	return record(operator{name: "AddProduct"}, x.View().AddProduct(a.View(), b.View()), []Var[T]{x, a, b}, func(g, _ Var[T], i int) Var[T] {
		switch i {
		case 0:
			return g
		case 1:
			return g.Mul(b)
		default:
			return g.Mul(a)
		}
	})
}

// Modulate returns x·(1 + scale) + shift, as FiLM does. The shape of x is [examples, ..., channels], and that
// of by is [examples, 2·channels]: an example's scale and shift, which all its positions share.
func (x Var[T]) Modulate(by Var[T]) Var[T] {
	return record(operator{name: "Modulate"}, x.View().Modulate(by.View()), []Var[T]{x, by}, func(g, _ Var[T], i int) Var[T] {
		shape := slices.Repeat([]int{1}, x.Rank()) // of the scale and of the shift, for broadcasting
		shape[0], shape[x.Rank()-1] = x.Dim(0), x.Dim(-1)
		if i == 0 {
			scale, _ := by.halves()
			return g.Mul(scale.Reshape(shape...).Shift(1))
		}
		return Concat(-1, g.Mul(x).SumTo(shape...), g.SumTo(shape...)).Reshape(by.Shape()...)
	}).withJointVJP("ModulateGrad", func(g Var[T]) [3]tensor.Tensor[T] {
		xGrad := g.arena().Empty(x.Shape()...)
		if xGrad.Size() == 0 {
			return [3]tensor.Tensor[T]{xGrad, g.arena().Full(0, by.Shape()...)}
		}
		byGrad := g.arena().Empty(by.Shape()...)
		ops.ModulateGrad(x.Dim(0), viewOf(xGrad), viewOf(byGrad), viewOf(g.View()), viewOf(x.View()), viewOf(by.View()))
		return [3]tensor.Tensor[T]{xGrad, byGrad}
	})
}
