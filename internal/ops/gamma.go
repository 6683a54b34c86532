package ops

import (
	"math"
	"slices"
	"unsafe"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// The asymptotic series of log Γ and of its derivative ψ are accurate to float64 from gammaShift on.
// Γ(x) = Γ(x + gammaShift)/p(x), with p(x) = x·(x + 1)⋯(x + 9), moves any x > 0 there without a branch.
const (
	gammaShift      = 10
	maxShiftedInput = 1e30 // beyond which p overflows
	gammaRunLength  = 256  // keeps a gammaRun in the L1 cache
)

// A gammaRun holds the terms that log Γ and ψ share, in float64.
type gammaRun struct {
	x, w, p          []float64 // w = x·(x + 9), in which p is a polynomial of degree 5
	logZ, r, rSquare []float64 // of z = x + gammaShift, with r = 1/z
}

// forEachGammaRun calls finish on runs of dst and x, with the terms for x, or for 1 − x where x < 0.
func forEachGammaRun[T kernel.Float](dst, x []T, finish func(dst, x []T, run gammaRun)) {
	k, scratch := kernel.Float64Loops(), kernel.GetScratch[float64](6*gammaRunLength)
	defer scratch.Release()
	for lo := 0; lo < len(dst); lo += gammaRunLength {
		n := min(gammaRunLength, len(dst)-lo)
		part := func(i int) []float64 { return scratch.Data[i*gammaRunLength:][:n] }
		run := gammaRun{part(0), part(1), part(2), part(3), part(4), part(5)}
		for i, input := range x[lo : lo+n] {
			if run.x[i] = float64(input); input < 0 {
				run.x[i] = 1 - float64(input)
			}
		}
		k.Affine(run.logZ, run.x, 1, gammaShift)
		k.Fill(run.r, 1)
		k.Div(run.r, run.r, run.logZ)
		k.Mul(run.rSquare, run.r, run.r)
		k.Log(run.logZ, run.logZ)
		k.Fill(run.w, maxShiftedInput)
		k.Min(run.x, run.x, run.w)
		k.Affine(run.w, run.x, 1, 9)
		k.Mul(run.w, run.w, run.x)
		k.Polynomial(run.p, run.w, 40320, 12176, 1308, 60, 1, 0, 0)
		k.Mul(run.p, run.p, run.w)
		finish(dst[lo:lo+n], x[lo:lo+n], run)
	}
}

// Lgamma computes log |Γ(x)|. For float32 it uses Stirling's series. That cancels near the zeros at 1 and 2,
// so float64 uses math.Lgamma.
func Lgamma[T kernel.Float](dst, x []T) {
	if unsafe.Sizeof(T(0)) == 8 {
		for i := range dst {
			dst[i] = T(computeExactLgamma(float64(x[i])))
		}
		return
	}
	forEachGammaRun(dst, x, func(dst, x []T, run gammaRun) {
		const logSqrt2Pi = 0.91893853320467274178
		k, y, series := kernel.Float64Loops(), run.w, run.rSquare
		k.Polynomial(series, run.rSquare, 1.0/12, -1.0/360, 1.0/1260, -1.0/1680, 1.0/1188, -691.0/360360, 1.0/156) // B₂ⱼ/(2j·(2j − 1))
		k.Mul(series, series, run.r)
		k.Log(run.p, run.p)
		k.Affine(y, run.x, 1, gammaShift-0.5)
		k.Mul(y, y, run.logZ)
		k.AddThree(y, run.x, run.p, series, -1, -1, 1)
		for i, input := range x {
			if 0 < input && input < maxShiftedInput && input != 1 && input != 2 {
				dst[i] = T(y[i] + (logSqrt2Pi - gammaShift))
			} else {
				dst[i] = T(computeExactLgamma(float64(input)))
			}
		}
	})
}

func computeExactLgamma(x float64) float64 {
	y, _ := math.Lgamma(max(x, -math.MaxFloat64)) // a pole, so that −∞ gives +∞ as in C
	return y
}

// MaxPolygammaOrder keeps the factorials and powers in Polygamma within the range of float64.
const MaxPolygammaOrder = 64

// Polygamma has the kernel of ψ⁽ⁿ⁾, the derivative of order n + 1 of log |Γ|, with n = Order.
type Polygamma[T kernel.Float] struct{ Order int }

// Forward computes ψ⁽ⁿ⁾(x), which for n > 0 is (−1)ⁿ⁺¹·n!·ζ(n + 1, x).
func (p Polygamma[T]) Forward(dst, x []T) {
	if p.Order == 0 {
		forEachGammaRun(dst, x, finishDigamma[T])
		return
	}
	s := float64(p.Order + 1)
	factor := math.Pow(-1, s) * math.Gamma(s)
	for i := range dst {
		if input := float64(x[i]); input < 0 {
			dst[i] = T(reflectPolygamma(p.Order, input, factor*hurwitzZeta(s, 1-input)))
		} else {
			dst[i] = T(factor * hurwitzZeta(s, input))
		}
	}
}

// finishDigamma computes ψ(x) = log z − r/2 − Σ B₂ⱼ·r²ʲ/(2j) − p′(x)/p(x).
func finishDigamma[T kernel.Float](dst, x []T, run gammaRun) {
	k, y, ratio, series := kernel.Float64Loops(), run.logZ, run.w, run.x
	k.Polynomial(ratio, run.w, 40320, 2*12176, 3*1308, 4*60, 5, 0, 0)
	k.Affine(run.x, run.x, 2, 9)
	k.Mul(ratio, ratio, run.x)
	k.Div(ratio, ratio, run.p)
	k.Polynomial(series, run.rSquare, 1.0/12, -1.0/120, 1.0/252, -1.0/240, 1.0/132, -691.0/32760, 1.0/12)
	k.Mul(series, series, run.rSquare)
	k.AddThree(y, run.r, series, ratio, -0.5, -1, -1)
	for i, input := range x {
		if dst[i] = T(y[i]); input < 0 {
			dst[i] = T(reflectPolygamma(0, float64(input), y[i]))
		}
	}
}

// reflectPolygamma returns ψ⁽ⁿ⁾(x) for x < 0 from ψ⁽ⁿ⁾(1 − x), by the derivatives of ψ(x) = ψ(1 − x) − π·cot(πx).
func reflectPolygamma(order int, x, reflected float64) float64 {
	if x == math.Floor(x) { // a pole, whose sides have opposite signs at an even order
		if order%2 == 0 {
			return math.NaN()
		}
		return math.Inf(1)
	}
	cotangent := 1 / math.Tan(math.Pi*(x-math.Round(x)))
	return float64(1-2*(order%2))*reflected - math.Pow(math.Pi, float64(order+1))*differentiateCotangent(order, cotangent)
}

// bernoulliNumbers holds B₂, B₄, …, B₁₆.
var bernoulliNumbers = [...]float64{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6, -3617.0 / 510}

// hurwitzZeta returns Σ (x + k)⁻ˢ over k ≥ 0 by the Euler–Maclaurin formula. It requires x ≥ 0 and s > 1.
func hurwitzZeta(s, x float64) float64 {
	sum := 0.0
	for ; x < 10+2*s; x++ {
		sum += math.Pow(x, -s)
	}
	series, factor := 1/(s-1)+1/(2*x), s/(2*x*x) // factor is s·(s + 1)⋯(s + 2j − 2)/((2j)!·x²ʲ)
	for i, bernoulli := range bernoulliNumbers {
		series += bernoulli * factor
		twoJ := float64(2*i + 2)
		factor *= (s + twoJ - 1) * (s + twoJ) / ((twoJ + 1) * (twoJ + 2) * x * x)
	}
	return sum + series*math.Pow(x, 1-s)
}

// differentiateCotangent returns a derivative of cot at the angle whose cotangent is c. Each one is a
// polynomial in c, because cot′ = −(1 + c²).
func differentiateCotangent(order int, c float64) (value float64) {
	if order == 0 {
		return c
	}
	coefficients := []float64{0, 1}
	for range order {
		next := make([]float64, len(coefficients)+1)
		for degree := 1; degree < len(coefficients); degree++ {
			next[degree-1] -= float64(degree) * coefficients[degree]
			next[degree+1] -= float64(degree) * coefficients[degree]
		}
		coefficients = next
	}
	for _, coefficient := range slices.Backward(coefficients) {
		value = value*c + coefficient
	}
	return value
}
