package main

import (
	"fmt"
	"math"
)

// copySign returns magnitude, whose sign bit is clear, with the sign of x.
func (f *function) copySign(magnitude, x *vec) *vec {
	return f.apply(opOr, magnitude, f.apply(opAnd, x, f.signBit()))
}

// roundToEven adds and subtracts the power of two from which every float is an integer.
func (f *function) roundToEven(x *vec) *vec {
	threshold, magnitude := math.Ldexp(1, f.mantissaBits()), f.abs(x)
	rounded := f.sub(f.add(magnitude, f.number(threshold)), f.number(threshold))
	return f.choose(magnitude, less, f.number(threshold), f.copySign(rounded, x), x)
}

func (f *function) floor(x *vec) *vec {
	rounded := f.roundToEven(x)
	return f.choose(x, less, rounded, f.sub(rounded, f.number(1)), rounded)
}

// logOnePlus returns log(u) + (x − (u − 1))/u with u = 1 + x. The second term corrects the rounding of u.
// Unlike log1p, it accepts any x.
func (f *function) logOnePlus(x *vec) *vec {
	u := f.add(x, f.number(1))
	y := f.add(f.logNormal(u), f.div(f.sub(x, f.sub(u, f.number(1))), u))
	y = f.choose(u, equal, f.number(1), x, y)
	y = f.choose(x, less, f.number(math.Inf(1)), y, x)
	y = f.choose(u, equal, f.zero(), f.number(math.Inf(-1)), y)
	return f.choose(u, less, f.zero(), f.number(math.NaN()), y)
}

// expm1 returns 2ⁿ·(1 + q) − 1 as 2ᵇ·(2ᵃ·q + (2ᵃ − 2⁻ᵇ)) with a + b = n, so that 2ⁿ cannot overflow early.
func (f *function) expm1(x *vec) *vec {
	n, q := f.splitExp(f.clamp(x, -40, pick(f, 110.0, 760)))
	a := f.round(n, 0.5)
	scale := f.pow2(a)
	return f.mul(f.fma(q, scale, f.sub(scale, f.pow2(f.sub(a, n)))), f.pow2(f.sub(n, a)))
}

// erf is 1 − 2·Φ(−√2·|x|) with the sign of x. Near zero that would cancel, so it uses the Taylor series.
func (f *function) erf(x *vec) *vec {
	tail, _ := f.normal(f.mul(f.abs(x), f.number(-math.Sqrt2)))
	asymptotic := f.copySign(f.fma(tail, f.number(-2), f.number(1)), x)
	taylor := f.series(f.mul(x, x), 11, func(i float64) float64 { return 2 / math.SqrtPi * math.Pow(-1, i) / factorial(i) / (2*i + 1) })
	return f.choose(f.abs(x), less, f.number(1), f.mul(x, taylor), asymptotic)
}

// atan2 reduces the angle to the first octant, and then to |angle| ≤ π/8 for the Taylor series.
func (f *function) atan2(y, x *vec) *vec {
	const tanPiOver8 = math.Sqrt2 - 1
	absX, absY := f.abs(x), f.abs(y)
	lo, hi := f.apply(opMin, absX, absY), f.apply(opMax, absY, absX) // one of them keeps a NaN
	ratio := f.choose(lo, equal, hi, f.choose(hi, equal, f.zero(), f.zero(), f.number(1)), f.div(lo, hi))
	rotated := f.div(f.sub(ratio, f.number(1)), f.add(ratio, f.number(1)))
	tangent := f.choose(f.number(tanPiOver8), less, ratio, rotated, ratio)
	offset := f.choose(f.number(tanPiOver8), less, ratio, f.number(math.Pi/4), f.zero())
	taylor := f.series(f.mul(tangent, tangent), pick(f, 9, 20), func(i float64) float64 { return math.Pow(-1, i) / (2*i + 1) })
	angle := f.fma(tangent, taylor, offset)
	angle = f.choose(absX, less, absY, f.sub(f.number(math.Pi/2), angle), angle)
	angle = f.choose(f.copySign(f.number(1), x), less, f.zero(), f.sub(f.number(math.Pi), angle), angle)
	return f.copySign(angle, y)
}

func polynomial(c *cursor) {
	x, sum := c.in("x"), c.parameter("c6")
	for _, coefficient := range []string{"c5", "c4", "c3", "c2", "c1", "c0"} {
		sum = c.fma(sum, x, c.parameter(coefficient))
	}
	c.set("dst", sum)
}

// reverseVectors copies one vector of each row, with its lanes reversed. The load reverses the pieces of
// 16 bytes, and the zips reverse each piece.
func reverseVectors(f *function) {
	f.declareMatrices("dst", "src")
	f.declare("int", 8, "rows")
	f.eachRow(func(dst, src gp) {
		var pieces []mem
		for offset := f.bytes - 16; offset >= 0; offset -= 16 {
			pieces = append(pieces, mem{src, offset})
		}
		v := f.loadPieces(pieces)
		high := f.apply(opZipHigh, v, v)
		if f.size == 4 { // a b c d becomes c c d d and a a b b, and then d b d b and c a c a
			low := f.apply(opZipLow, v, v)
			high, v = f.apply(opZipHigh, high, low), f.apply(opZipLow, high, low)
		}
		f.store(mem{dst, 0}, f.apply(opZipLow, high, v))
	})
	fmt.Fprintf(&f.out.installs, "s.reverseLanes = %d\n", f.lanes())
	f.finish("reverseVectors")
}
