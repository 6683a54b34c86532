package main

import "math"

func (f *function) add(a, b *vec) *vec { return f.apply(opAdd, a, b) }
func (f *function) sub(a, b *vec) *vec { return f.apply(opSub, a, b) }
func (f *function) mul(a, b *vec) *vec { return f.apply(opMul, a, b) }
func (f *function) div(a, b *vec) *vec { return f.apply(opDiv, a, b) }

// fmaIntoCopy is fma by an instruction that overwrites the sum.
func (f *function) fmaIntoCopy(a, b, c *vec) *vec {
	sum := f.copyOf(c)
	f.multiplyAdd(sum, a, b)
	return sum
}

func (f *function) signBit() *vec   { return f.bits(1 << (8*f.size - 1)) }
func (f *function) neg(x *vec) *vec { return f.apply(opXor, x, f.signBit()) }
func (f *function) absMask() *vec   { return f.bits(1<<(8*f.size-1) - 1) }
func (f *function) abs(x *vec) *vec { return f.apply(opAnd, x, f.absMask()) }

func (f *function) rotateByShifts(x *vec, bits int) *vec {
	return f.apply(opOr, f.shift(x, bits), f.shift(x, bits-32))
}

// extreme is opMax or opMin with NaN from either side.
func (f *function) extreme(o op, a, b *vec) *vec { return f.choose(a, equal, a, f.apply(o, a, b), a) }

func (f *function) clamp(x *vec, lo, hi float64) *vec {
	return f.apply(opMin, f.number(hi), f.apply(opMax, f.number(lo), x))
}

// roundBF16 keeps the top 16 bits of a float32, rounding ties to even.
func (f *function) roundBF16(x *vec) *vec {
	odd := f.apply(opAnd, f.shift(x, -16), f.bits(1))
	rounded := f.apply(opAddInt, f.apply(opAddInt, x, f.bits(0x7fff)), odd)
	return f.apply(opAnd, f.choose(x, equal, x, rounded, f.number(math.NaN())), f.bits(0xffff0000))
}

// series returns the sum of coefficient(i)·xⁱ for i < terms, by Horner's rule.
func (f *function) series(x *vec, terms int, coefficient func(i float64) float64) *vec {
	sum := f.number(coefficient(float64(terms - 1)))
	for i := terms - 2; i >= 0; i-- {
		sum = f.fma(sum, x, f.number(coefficient(float64(i))))
	}
	return sum
}

func factorial(n float64) float64 { return math.Round(math.Gamma(n + 1)) }

func (f *function) mantissaBits() int { return pick(f, 23, 52) }
func (f *function) exponentBits() int { return pick(f, 8, 11) }
func (f *function) bias() float64     { return pick(f, 127.0, 1023) }

// rounder is a number so large that adding it rounds to an integer, left in the low bits.
func (f *function) rounder() float64 { return math.Ldexp(1.5, f.mantissaBits()) }

// round returns x·scale rounded to an integer.
func (f *function) round(x *vec, scale float64) *vec {
	return f.sub(f.fma(x, f.number(scale), f.number(f.rounder())), f.number(f.rounder()))
}

// subtractMultiple returns x − n·(high + low), where low is what a float64 of the constant misses.
// With FMA, it splits the constant into fusedParts floats. Without, it uses Cody and Waite's method: all parts
// but the last are so short that their products with an n of nBits are exact.
func (f *function) subtractMultiple(x, n *vec, nBits int, high, low float64, fusedParts int) *vec {
	const guardBits = 7 // by which the last product's rounding error is below one ulp
	parts, partBits := fusedParts, f.mantissaBits()+1
	if !f.out.hasFMA() {
		partBits -= nBits
		parts = 1 + roundUp(nBits+guardBits, partBits)/partBits
	}
	for i := range parts {
		if i == parts-1 {
			partBits = f.mantissaBits() + 1
		}
		fraction, exponent := math.Frexp(high)
		part := math.Ldexp(math.RoundToEven(math.Ldexp(fraction, partBits)), exponent-partBits)
		x = f.fma(n, f.number(-part), x)
		high, low = high-part+low, 0
	}
	return x
}

// pow2 returns 2ⁿ by writing n into the exponent: 0 at n = −bias, +Inf at bias + 1.
func (f *function) pow2(n *vec) *vec {
	return f.shift(f.add(n, f.number(f.rounder()+f.bias())), f.mantissaBits())
}

// splitExp returns n and q with eˣ = 2ⁿ·(1 + q), from Taylor's series on |r| ≤ ln(2)/2. Latency
// limits these loops, so the odd and even powers are summed side by side.
func (f *function) splitExp(x *vec) (n, q *vec) {
	n = f.round(x, math.Log2E)
	r := f.subtractMultiple(x, n, f.exponentBits(), math.Ln2, 2.3190468138462996e-17, 2)
	square, terms := f.mul(r, r), pick(f, 3, 6)
	even := f.series(square, terms, func(i float64) float64 { return 1 / factorial(2*i+2) })
	odd := f.series(square, terms, func(i float64) float64 { return 1 / factorial(2*i+3) })
	return n, f.fma(f.fma(odd, r, even), square, r)
}

// exp scales by 2ⁿ in two halves, which reaches the subnormals and the largest floats.
func (f *function) exp(x *vec) *vec {
	limit := pick(f, 110.0, 760)
	n, q := f.splitExp(f.clamp(x, -limit, limit))
	half := f.round(n, 0.5)
	scale := f.pow2(half)
	return f.mul(f.fma(q, scale, scale), f.pow2(f.sub(n, half)))
}

// quickExp returns e^(sign·x) + offset, where the power is 0 or +Inf in the last binade of either end.
// It takes fewer instructions than splitExp, for the activations that a network spends time in.
func (f *function) quickExp(x *vec, sign, offset float64) *vec {
	lo, hi := -f.bias()*math.Ln2*sign, (f.bias()+1)*math.Ln2*sign
	x = f.clamp(x, min(lo, hi), max(lo, hi))
	biased := f.fma(x, f.number(sign*math.Log2E), f.number(f.rounder()+f.bias()))
	r := f.subtractMultiple(x, f.sub(biased, f.number(f.rounder()+f.bias())), f.exponentBits(), sign*math.Ln2, sign*2.3190468138462996e-17, 2)
	power := f.series(r, pick(f, 8, 14), func(i float64) float64 { return math.Pow(sign, i) / factorial(i) })
	return f.fma(power, f.shift(biased, f.mantissaBits()), f.number(offset))
}

func (f *function) onePlusExpNeg(x *vec) *vec { return f.quickExp(x, -1, 1) }
func (f *function) sigmoid(x *vec) *vec       { return f.div(f.number(1), f.onePlusExpNeg(x)) }
func (f *function) silu(x *vec) *vec          { return f.div(x, f.onePlusExpNeg(x)) }

// roughOnePlusExpNeg is onePlusExpNeg in float32 with a relative error below 1e-4. It takes e⁻ˣ = 2ⁿ·2ʳ,
// with the minimax cubic for 2ʳ on |r| ≤ ½.
func (f *function) roughOnePlusExpNeg(x *vec) *vec {
	coefficients := []float64{0.999928074, 0.693260986, 0.242611122, 0.055171669}
	x = f.clamp(x, -(f.bias()+1)*math.Ln2, f.bias()*math.Ln2)
	biased := f.fma(x, f.number(-math.Log2E), f.number(f.rounder()+f.bias()))
	r := f.fma(x, f.number(-math.Log2E), f.sub(f.number(f.rounder()+f.bias()), biased))
	power := f.series(r, len(coefficients), func(i float64) float64 { return coefficients[int(i)] })
	return f.fma(power, f.shift(biased, f.mantissaBits()), f.number(1))
}

// siluSlope returns s + x·s·(1 − s), given s = sigmoid(x) and x·s.
func (f *function) siluSlope(s, xs *vec) *vec { return f.fma(xs, f.sub(f.number(1), s), s) }

// tanh is m/(m + 2) with m = e²ˣ − 1, which keeps its precision near zero.
func (f *function) tanh(x *vec) *vec {
	n, q := f.splitExp(f.clamp(f.add(x, x), -40, 40))
	scale := f.pow2(n)
	m := f.fma(q, scale, f.sub(scale, f.number(1)))
	return f.div(m, f.add(m, f.number(2)))
}

// log1p returns log(1 + u) = 2·atanh(s) with s = u/(2 + u), from so many terms of the series.
func (f *function) log1p(u *vec, terms int) *vec {
	return f.twiceAtanh(f.div(u, f.add(u, f.number(2))), terms)
}

func (f *function) twiceAtanh(s *vec, terms int) *vec {
	return f.mul(s, f.series(f.mul(s, s), terms, func(i float64) float64 { return 2 / (2*i + 1) }))
}

// logNormal returns log x for a positive normal x = 2ᵉ·m, √½ ≤ m < √2.
func (f *function) logNormal(x *vec) *vec {
	rootHalf, integers := f.bitsOf(math.Sqrt2/2), math.Ldexp(1, f.mantissaBits())
	shifted := f.apply(opAddInt, x, f.bits(f.bitsOf(1)-rootHalf))
	e := f.sub(f.apply(opOr, f.shift(shifted, -f.mantissaBits()), f.number(integers)), f.number(integers+f.bias()))
	m := f.apply(opAddInt, f.apply(opAnd, shifted, f.bits(1<<f.mantissaBits()-1)), f.bits(rootHalf))
	return f.fma(e, f.number(math.Ln2), f.log1p(f.sub(m, f.number(1)), pick(f, 5, 11)))
}

func (f *function) log(x *vec) *vec {
	const boost = 60 // binades, which lift any subnormal to a normal number
	tiny := f.number(math.Ldexp(1, 1-int(f.bias())))
	y := f.logNormal(f.choose(x, less, tiny, f.mul(x, f.number(1<<boost)), x))
	y = f.choose(x, less, tiny, f.sub(y, f.number(boost*math.Ln2)), y)
	y = f.choose(x, less, f.number(math.Inf(1)), y, x)
	y = f.choose(x, equal, f.zero(), f.number(math.Inf(-1)), y)
	return f.choose(x, less, f.zero(), f.number(math.NaN()), y)
}

// softplus is max(x, 0) + log(1 + e^−|x|).
func (f *function) softplus(x *vec) *vec {
	u := f.quickExp(f.abs(x), -1, 0)
	return f.add(f.apply(opMax, f.zero(), x), f.log1p(u, pick(f, 8, 17)))
}

// softClamp is 1 − (softplus(a) − softplus(b))/k with the sign of x, where a = k·(1 − |x|) and b = −k·(1 + |x|).
// With u = e^−|a| and v = eᵇ, the difference is max(a, 0) + log((1 + u)/(1 + v)).
func (f *function) softClamp(x, k *vec) *vec {
	v := f.quickExp(f.mul(k, f.add(f.abs(x), f.number(1))), -1, 0)
	a := f.mul(k, f.sub(f.number(1), f.abs(x)))
	u := f.quickExp(f.abs(a), -1, 0)
	logRatio := f.twiceAtanh(f.div(f.sub(u, v), f.add(f.add(u, v), f.number(2))), pick(f, 8, 17))
	magnitude := f.sub(f.number(1), f.div(f.add(f.apply(opMax, f.zero(), a), logRatio), k))
	return f.apply(opXor, magnitude, f.apply(opAnd, x, f.signBit()))
}

// sinCos reduces x to n·π/2 + r and turns Taylor's series at r by n quarters.
// It is accurate up to kernel.largeAngle.
func (f *function) sinCos(x *vec) (sin, cos *vec) {
	const quarterTurnBits = 16 // of n at that angle
	n := f.round(x, 2/math.Pi)
	r := f.subtractMultiple(x, n, quarterTurnBits, math.Pi/2, 6.123233995736766e-17, pick(f, 3, 2))
	square, terms := f.mul(r, r), pick(f, 5, 9)
	s := f.mul(r, f.series(square, terms, func(i float64) float64 { return math.Pow(-1, i) / factorial(2*i+1) }))
	c := f.series(square, terms+1, func(i float64) float64 { return math.Pow(-1, i) / factorial(2*i) })

	quarters := f.add(n, f.number(f.rounder()))
	// flip changes a sign if so many quarters lie in the second half turn.
	flip := func(v, quarters *vec) *vec {
		return f.apply(opXor, v, f.apply(opAnd, f.shift(quarters, 8*f.size-2), f.signBit()))
	}
	s, c = flip(s, f.add(quarters, f.number(1))), flip(c, quarters)
	odd := f.apply(opOr, f.shift(quarters, 8*f.size-1), f.number(1)) // −1 if n is odd
	return f.choose(odd, less, f.zero(), c, s), f.choose(odd, less, f.zero(), s, c)
}

// normal returns the standard normal distribution function and density. It uses formula 26.2.17 of
// Abramowitz and Stegun, whose error is below 7.5e-8.
func (f *function) normal(x *vec) (cdf, density *vec) {
	coefficients := []float64{0.319381530, -0.356563782, 1.781477937, -1.821255978, 1.330274429}
	t := f.div(f.number(1), f.fma(f.abs(x), f.number(0.2316419), f.number(1)))
	polynomial := f.series(t, 5, func(i float64) float64 { return coefficients[int(i)] })
	density = f.mul(f.quickExp(f.mul(f.mul(x, x), f.number(-0.5)), 1, 0), f.number(1/math.Sqrt(2*math.Pi)))
	tail := f.mul(f.mul(t, polynomial), density)
	return f.choose(x, less, f.zero(), tail, f.sub(f.number(1), tail)), density
}
