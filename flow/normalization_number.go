package flow

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
)

// A number is what a ColumnTransform computes with: a scalar, a columnVector, or in a trace a tracedColumn.
type number[N any] interface {
	shift(offset float64) N
	scale(factor float64) N
	divide(divisor float64) N
	sinh() N
	asinh() N
	softplus() N
	invertSoftplus() N // of at least minSoftplus
	interpolate(k Knots, from int) N
}

const minSoftplus = 1e-6

type scalar float64

func (x scalar) shift(offset float64) scalar   { return x + scalar(offset) }
func (x scalar) scale(factor float64) scalar   { return x * scalar(factor) }
func (x scalar) divide(divisor float64) scalar { return x / scalar(divisor) }
func (x scalar) sinh() scalar                  { return scalar(math.Sinh(float64(x))) }
func (x scalar) asinh() scalar                 { return scalar(math.Asinh(float64(x))) }

func (x scalar) softplus() scalar {
	return max(x, 0) + scalar(math.Log1p(math.Exp(-math.Abs(float64(x)))))
}

func (x scalar) invertSoftplus() scalar {
	x = max(x, minSoftplus)
	return x + scalar(math.Log(-math.Expm1(-float64(x))))
}

func (x scalar) interpolate(k Knots, from int) scalar {
	result, _ := k.interpolate(float64(x), from)
	return scalar(result)
}

// A tracedColumn computes in float32, by formulas that avoid cancellation.
type tracedColumn struct{ Var }

// shift adds the offset in two parts, as its rounding error may exceed the column's standard deviation.
func (x tracedColumn) shift(offset float64) tracedColumn {
	rounded := float32(offset)
	return tracedColumn{x.Shift(rounded).Shift(float32(offset - float64(rounded)))}
}

func (x tracedColumn) scale(factor float64) tracedColumn {
	return tracedColumn{x.Scale(float32(factor))}
}

func (x tracedColumn) divide(divisor float64) tracedColumn { return x.scale(1 / divisor) }
func (x tracedColumn) softplus() tracedColumn              { return tracedColumn{x.Softplus()} }

// sinh is tanh(x)·cosh(x).
func (x tracedColumn) sinh() tracedColumn {
	return tracedColumn{x.Tanh().Mul(autograd.Mix(0.5, x.Exp(), 0.5, x.Neg().Exp()))}
}

func (x tracedColumn) asinh() tracedColumn {
	return tracedColumn{x.Abs().Add(x.Square().Shift(1).Sqrt()).Log().Mul(x.Sign())}
}

// invertSoftplus uses 1 − e⁻ˣ = tanh(x/2)·(1 + e⁻ˣ).
func (x tracedColumn) invertSoftplus() tracedColumn {
	y := x.Clamp(minSoftplus, math.MaxFloat32)
	return tracedColumn{y.Add(y.Scale(0.5).Tanh().Mul(y.Neg().Exp().Shift(1)).Log())}
}

// interpolate selects among the segments' lines, each through the knot at which it starts.
func (x tracedColumn) interpolate(k Knots, from int) tracedColumn {
	if len(k) == 0 {
		return x
	}
	result := x.shift(-k[0][from]).shift(k[0][1-from]).Var
	for _, knot := range k {
		distance := x.shift(-knot[from])
		start, slope := k.interpolate(knot[from], from)
		result = autograd.Where(distance.GreaterEqual(x.Tape().Scalar(0)), distance.scale(slope).shift(start).Var, result)
	}
	return tracedColumn{result}
}
