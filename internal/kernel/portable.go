package kernel

import (
	"math"
	"math/bits"
)

// portable returns the routines in plain Go: the fallback, and the truth that assembly is tested against.
func portable[T Float]() *Set[T] {
	return &Set[T]{
		Abs:       unary[T](math.Abs),
		Sqrt:      unary[T](math.Sqrt),
		Exp:       unary[T](math.Exp),
		Log:       unary[T](math.Log),
		Sin:       unary[T](math.Sin),
		Cos:       unary[T](math.Cos),
		Tanh:      unary[T](math.Tanh),
		Sigmoid:   unary[T](sigmoid),
		Softplus:  unary[T](func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }),
		SiLU:      unary[T](silu),
		ReLU:      unary[T](func(x float64) float64 { return max(x, 0) }),
		NormalCDF: unary[T](normalCDF),
		GELU:      unary[T](func(x float64) float64 { return x * normalCDF(x) }),

		Log1p: unary[T](math.Log1p),
		Expm1: unary[T](math.Expm1),
		Erf:   unary[T](math.Erf),
		Floor: unary[T](math.Floor),
		Round: unary[T](math.RoundToEven),
		Atan2: binary(func(y, x T) T { return T(math.Atan2(float64(y), float64(x))) }),

		Add:      binary(func(a, b T) T { return a + b }),
		Sub:      binary(func(a, b T) T { return a - b }),
		Mul:      binary(func(a, b T) T { return a * b }),
		Div:      binary(func(a, b T) T { return a / b }),
		Max:      binary(func(a, b T) T { return max(a, b) }),
		Min:      binary(func(a, b T) T { return min(a, b) }),
		Equal:    binary(func(a, b T) T { return pick[T](a == b, 1, 0) }),
		Less:     binary(func(a, b T) T { return pick[T](a < b, 1, 0) }),
		SwiGLU:   binary(func(a, b T) T { return T(silu(float64(a))) * b }),
		SiLUGrad: binary(func(g, x T) T { return g * T(siluSlope(float64(x))) }),
		GELUGrad: binary(func(g, x T) T { return g * T(geluSlope(float64(x))) }),
		TanhGrad: binary(func(g, y T) T { return g * (1 - y*y) }),
		SwiGLUGrad: func(da, db, g, a, b []T) {
			for i := range da {
				da[i], db[i] = g[i]*b[i]*T(siluSlope(float64(a[i]))), g[i]*T(silu(float64(a[i])))
			}
		},
		SigmoidGrad: binary(func(g, y T) T { return g * y * (1 - y) }),
		AddExp: func(x, sums, peaks []T) {
			for i := range x {
				x[i] = T(math.Exp(float64(x[i] - peaks[i])))
				sums[i] += x[i]
			}
		},

		MulAdd:   ternary(func(a, b, c T) T { return a*b + c }),
		Modulate: ternary(func(a, b, c T) T { return a*(1+b) + c }),
		Where:    ternary(func(a, b, c T) T { return pick(a != 0, b, c) }),

		SoftClamp: binary(func(x, k T) T { // by |x|, where the two terms shrink and do not cancel
			softplus := func(y float64) float64 { return max(y, 0) + math.Log1p(math.Exp(-math.Abs(y))) }
			size, sharpness := math.Abs(float64(x)), float64(k)
			return T((1 - (softplus(sharpness*(1-size))-softplus(-sharpness*(1+size)))/sharpness) * math.Copysign(1, float64(x)))
		}),
		ReLUGrad: binary(func(g, x T) T {
			if x <= 0 {
				return 0
			}
			return g
		}),
		AddRow: func(dst, x, row []T) {
			forEachElement(len(dst), len(row), func(i, column int) { dst[i] = x[i] + row[column] })
		},
		SumRows: func(x, sums []T) { forEachElement(len(x), len(sums), func(i, column int) { sums[column] += x[i] }) },
		ModulateRows: func(dst, x, scale, shift []T) {
			forEachElement(len(dst), len(scale), func(i, column int) { dst[i] = x[i]*(1+scale[column]) + shift[column] })
		},
		ModulateRowsGrad: func(dx, grad, x, scale, scaleGrad, shiftGrad []T) {
			forEachElement(len(dx), len(scale), func(i, column int) {
				scaleGrad[column] += grad[i] * x[i]
				shiftGrad[column] += grad[i]
				dx[i] = grad[i] * (1 + scale[column])
			})
		},

		Fill: func(dst []T, value T) {
			for i := range dst {
				dst[i] = value
			}
		},
		Affine: func(dst, x []T, scale, shift T) {
			for i := range dst {
				dst[i] = scale*x[i] + shift
			}
		},
		Polynomial: func(dst, x []T, c0, c1, c2, c3, c4, c5, c6 T) {
			for i := range dst {
				sum := c6
				for _, c := range [...]T{c5, c4, c3, c2, c1, c0} {
					sum = T(math.FMA(float64(sum), float64(x[i]), float64(c)))
				}
				dst[i] = sum
			}
		},
		Clamp: func(dst, x []T, lo, hi T) {
			for i := range dst {
				dst[i] = min(max(x[i], lo), hi)
			}
		},
		Standardize: func(dst, x []T, mean, scale T) {
			for i := range dst {
				dst[i] = (x[i] - mean) * scale
			}
		},
		AddThree: func(dst, x, y, z []T, a, b, c T) {
			for i := range dst {
				dst[i] += a*x[i] + b*y[i] + c*z[i]
			}
		},
		Mix: func(dst, x, y []T, a, b, shift T) {
			for i := range dst {
				dst[i] = a*x[i] + (b*y[i] + shift)
			}
		},

		Sum:      func(x []T) T { return sum(len(x), func(i int) T { return x[i] }) },
		Dot:      func(x, y []T) T { return sum(len(x), func(i int) T { return x[i] * y[i] }) },
		Largest:  extreme(T(math.Inf(-1)), func(a, b T) T { return max(a, b) }),
		Smallest: extreme(T(math.Inf(1)), func(a, b T) T { return min(a, b) }),
		SquaredDistance: func(x, y []T) T {
			return sum(len(x), func(i int) T { return (x[i] - y[i]) * (x[i] - y[i]) })
		},
		SquaredDeviation: func(x []T, mean T) T {
			return sum(len(x), func(i int) T { return (x[i] - mean) * (x[i] - mean) })
		},

		RoundBF16: unary[T](func(x float64) float64 { return float64(math.Float32frombits(bfloat16(float32(x)) << 16)) }),

		Adam:          adam[T],
		Normal:        normal[T],
		matmulKernels: portableMatMul[T](),
		imageKernels:  newPortableImageKernels[T](),
		int16:         portableIntegers[T](),
		int8:          portableIntegers[T]().withInt8Range(),
	}
}

// forEachElement visits the elements of a row-major matrix of the given size and width.
func forEachElement(size, width int, visit func(i, column int)) {
	for first := 0; first < size; first += width {
		for column := range width {
			visit(first+column, column)
		}
	}
}

func unary[T Float](f func(x float64) float64) func(dst, x []T) {
	return func(dst, x []T) {
		for i := range dst {
			dst[i] = T(f(float64(x[i])))
		}
	}
}

func binary[T Float](f func(a, b T) T) func(dst, a, b []T) {
	return func(dst, a, b []T) {
		for i := range dst {
			dst[i] = f(a[i], b[i])
		}
	}
}

func ternary[T Float](f func(a, b, c T) T) func(dst, a, b, c []T) {
	return func(dst, a, b, c []T) {
		for i := range dst {
			dst[i] = f(a[i], b[i], c[i])
		}
	}
}

func sum[T Float](n int, term func(i int) T) T {
	total := 0.0
	for i := range n {
		total += float64(term(i))
	}
	return T(total)
}

func extreme[T Float](identity T, better func(a, b T) T) func(x []T) T {
	return func(x []T) T {
		best := identity
		for _, v := range x {
			best = better(best, v)
		}
		return best
	}
}

func pick[T Float](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
func silu(x float64) float64    { return x * sigmoid(x) }

func siluSlope(x float64) float64 {
	s := sigmoid(x)
	return s + x*s*(1-s)
}

func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
func geluSlope(x float64) float64 { return normalCDF(x) + x*math.Exp(-x*x/2)/(math.Sqrt2*math.SqrtPi) }

func adam[T Float](weight, mean, square, average, grad []T, beta1, gain1, beta2, gain2, keep, rate, epsilon, decay, gain T) {
	flush := func(x, floor T) T { return pick(-floor < x && x < floor, 0, x) }
	for i := range weight {
		mean[i] = flush(beta1*mean[i]+gain1*grad[i], 1e-30)
		square[i] = flush(beta2*square[i]+gain2*grad[i]*grad[i], 1e-36)
		updated := keep*weight[i] - rate*(mean[i]/(T(math.Sqrt(float64(square[i])))+epsilon))
		average[i] = decay*average[i] + gain*updated
		weight[i] = updated
	}
}

// normal is the Box–Muller transform of two uniform numbers of 23 bits.
func normal[T Float](cos, sin []T, key0, key1, first uint32) {
	for i := range cos {
		x, y := threefry(key0, key1, first+uint32(i), 0)
		radius := math.Sqrt(-2 * math.Log(1-float64(x>>9)/(1<<23)))
		s, c := math.Sincos(2 * math.Pi * (float64(y>>9)/(1<<23) - 0.5))
		cos[i], sin[i] = T(radius*c), T(radius*s)
	}
}

// threefry is the counter-based generator Threefry-2x32-20 of Salmon, Moraes, Dror and Shaw (2011).
func threefry(key0, key1, x, y uint32) (uint32, uint32) {
	keys := [3]uint32{key0, key1, key0 ^ key1 ^ 0x1bd11bda}
	rotations := [2][4]int{{13, 15, 26, 6}, {17, 29, 16, 24}}
	x, y = x+key0, y+key1
	for i := range uint32(5) {
		for _, rotation := range rotations[i%2] {
			x += y
			y = bits.RotateLeft32(y, rotation) ^ x
		}
		x, y = x+keys[(i+1)%3], y+keys[(i+2)%3]+i+1
	}
	return x, y
}
