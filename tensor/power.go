package tensor

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// Pow returns t raised to the power u, with the special cases of math.Pow.
func (t Tensor[T]) Pow(u Tensor[T]) Tensor[T] { return binary("Pow", power[T], t, u) }

// PowScalar returns t raised to one power.
func (t Tensor[T]) PowScalar(exponent T) Tensor[T] {
	switch t.check("PowScalar"); exponent {
	case 0:
		return t.arena.Full(1, t.shape...)
	case 1:
		return t.Scale(1)
	case 2:
		return t.Mul(t)
	case 3:
		return t.Mul(t).Mul(t)
	case 0.5:
		return t.Sqrt()
	case -0.5:
		return t.arena.Full(1).Div(t.Sqrt())
	case -1:
		return t.arena.Full(1).Div(t)
	}
	return t.Pow(t.arena.Full(exponent))
}

// power computes exp(b·log|a|) on the float64 kernels, which leaves a float32 all of its digits.
// math.Pow takes the special cases, and whole powers in float64, which it often gets exactly.
func power[T Float](dst, a, b []T) {
	k, buffer := kernel.Float64Loops(), kernel.GetScratch[float64](2*len(dst))
	defer buffer.Release()
	results, exponents := buffer.Data[:len(dst)], buffer.Data[len(dst):]
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		results[i], exponents[i] = float64(a[i]), float64(b[i])
	}
	k.Abs(results, results)
	k.Log(results, results)
	k.Mul(results, results, exponents)
	k.Exp(results, results)
	_, double := any(T(0)).(float64)
	if !double && kernels[T]().Smallest(a) > 0 && !math.IsNaN(k.Sum(results)) { // there are no special cases
		for i, result := range results {
			dst[i] = T(result)
		}
		return
	}
	for i, result := range results {
		exponent := exponents[i]
		whole := float64(int32(exponent)) == exponent
		switch {
		case !(0x1p-1000 < result && result < 0x1p1000), whole && double, !whole && a[i] < 0:
			result = math.Pow(float64(a[i]), exponent)
		case whole && int32(exponent)%2 != 0:
			result = math.Copysign(result, float64(a[i]))
		}
		dst[i] = T(result)
	}
}

// NormalCDF returns the probability that a standard normal number is below t.
func (t Tensor[T]) NormalCDF() Tensor[T] { return unary("NormalCDF", kernels[T]().NormalCDF, t) }

// GELU returns t·NormalCDF(t): the exact form, not the approximation by Tanh.
func (t Tensor[T]) GELU() Tensor[T] { return unary("GELU", kernels[T]().GELU, t) }
