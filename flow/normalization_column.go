package flow

import (
	"math"
	"sort"
)

// A ColumnTransform is the increasing function
//
//	y = (Tail·asinh((Upper(Lower(Knots(x))) − Center)/Tail) − Offset)/Scale
//
// The asinh is linear within Tail of Center, and logarithmic beyond. If Tail is 0 it is left out.
// If Scale is 0, the column is the constant Center, and y is independent standard normal noise.
type ColumnTransform struct {
	Knots  Knots   `json:"knots,omitzero"`
	Lower  Bound   `json:"lower,omitzero"`
	Upper  Bound   `json:"upper,omitzero"`
	Center float64 `json:"center,omitzero"`
	Tail   float64 `json:"tail,omitzero"`
	Offset float64 `json:"offset,omitzero"`
	Scale  float64 `json:"scale"`
}

// Knots are the points (x, y) of an increasing piecewise linear function, whose slope is 1 outside them.
// It shortens the empty intervals between distant clusters or outliers. No knots are the identity.
type Knots [][2]float64

// interpolate maps a value from one coordinate of the knots, 0 or 1, to the other, and returns the slope there.
func (k Knots) interpolate(value float64, from int) (result, slope float64) {
	if len(k) == 0 {
		return value, 1
	}
	to, next := 1-from, sort.Search(len(k), func(i int) bool { return k[i][from] > value })
	anchor, slope := k[max(next-1, 0)], 1.0
	if 0 < next && next < len(k) {
		slope = (k[next][to] - anchor[to]) / (k[next][from] - anchor[from])
	}
	return anchor[to] + slope*(value-anchor[from]), slope
}

// A Bound is a value at which a column's density drops to zero, as at the end of a uniform prior. It
// stretches that edge to infinity by an inverse softplus, so that no sample crosses it:
//
//	x ← Value + Width·log(exp((x − Value)/Width) − 1)
//
// Width is positive for a lower bound and negative for an upper one. The zero Bound is the identity.
type Bound struct {
	Value float64 `json:"value"`
	Width float64 `json:"width"`
}

// apply clamps a value that is beyond the bound to just inside it.
func (b Bound) apply[N number[N]](x N) N {
	if b.Width == 0 {
		return x
	}
	return x.shift(-b.Value).divide(b.Width).invertSoftplus().scale(b.Width).shift(b.Value)
}

func (b Bound) invert[N number[N]](y N) N {
	if b.Width == 0 {
		return y
	}
	return y.shift(-b.Value).divide(b.Width).softplus().scale(b.Width).shift(b.Value)
}

// logDerivative is −∞ beyond the bound, where the density is zero.
func (b Bound) logDerivative(x float64) float64 {
	if b.Width == 0 {
		return 0
	}
	if distance := (x - b.Value) / b.Width; distance > 0 {
		return -math.Log(-math.Expm1(-distance))
	}
	return math.Inf(-1)
}

var identityTransform = ColumnTransform{Scale: 1}

func (c ColumnTransform) isConstant() bool { return c.Scale == 0 }

func (c ColumnTransform) isAffine() bool {
	return len(c.Knots) == 0 && c.Lower.Width == 0 && c.Upper.Width == 0 && c.Tail == 0
}

func (c ColumnTransform) isIdentity() bool {
	return c.isAffine() && c.Center == 0 && c.Offset == 0 && c.Scale == 1
}

// covers reports whether the value is of the kind that the transform was fitted to.
func (c ColumnTransform) covers(x float64) bool {
	const maxNormalized = 50 // where the fitted values are within 10
	if c.isConstant() {
		return x == c.Center
	}
	return math.Abs(c.apply(x)) <= maxNormalized && isFinite(c.logDerivative(x))
}

func (c ColumnTransform) apply(x float64) float64 {
	if c.isAffine() { // without the indirect calls
		return (x - c.Center - c.Offset) / c.Scale
	}
	return float64(c.applyTo(scalar(x)))
}

func (c ColumnTransform) invert(y float64) float64 {
	if c.isAffine() {
		return y*c.Scale + c.Offset + c.Center
	}
	return float64(c.invertAt(scalar(y)))
}

func (c ColumnTransform) applyTo[N number[N]](x N) N {
	if x = c.Upper.apply(c.Lower.apply(x.interpolate(c.Knots, 0))).shift(-c.Center); c.Tail > 0 {
		x = x.divide(c.Tail).asinh().scale(c.Tail)
	}
	return x.shift(-c.Offset).divide(c.Scale)
}

func (c ColumnTransform) invertAt[N number[N]](y N) N {
	x := y.scale(c.Scale).shift(c.Offset)
	if c.Tail > 0 {
		x = x.divide(c.Tail).sinh().scale(c.Tail)
	}
	return c.Lower.invert(c.Upper.invert(x.shift(c.Center))).interpolate(c.Knots, 1)
}

// logDerivative returns log dy/dx.
func (c ColumnTransform) logDerivative(x float64) float64 {
	x, slope := c.Knots.interpolate(x, 0)
	sum := c.Lower.logDerivative(x) + c.Upper.logDerivative(float64(c.Lower.apply(scalar(x)))) + math.Log(slope/c.Scale)
	if c.Tail > 0 {
		sum -= math.Log(math.Hypot(1, (float64(c.Upper.apply(c.Lower.apply(scalar(x))))-c.Center)/c.Tail))
	}
	return sum
}
