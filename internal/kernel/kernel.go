// Package kernel holds the numeric inner loops: slices in, slices out.
//
// Every routine has a portable Go version, and the gen directory writes AVX2, AVX-512, NEON and SIMD128 twins
// with the same signature. One Set of them is chosen at start-up. Assembly checks no bounds: every
// slice must be at least as long as the first.
package kernel

//go:generate go run ./gen

import "unsafe"

// Float is the set of element types.
type Float interface{ float32 | float64 }

// Loops are the element-wise routines and reductions of a Set. Unless noted, dst may be one of the inputs.
// An element's result does not depend on its position, so loops may be split anywhere.
type Loops[T Float] struct {
	Abs, Sqrt, Exp, Log, Tanh, Sigmoid, Softplus, SiLU, ReLU, NormalCDF, GELU func(dst, x []T)
	// Round rounds ties to even.
	Log1p, Expm1, Erf, Floor, Round func(dst, x []T)
	Atan2                           func(dst, y, x []T)
	// Sin and Cos need dst apart from x.
	Sin, Cos func(dst, x []T)

	// Max and Min return NaN if either operand is NaN. Equal and Less return 1 or 0.
	Add, Sub, Mul, Div, Max, Min, Equal, Less func(dst, a, b []T)
	// SwiGLU computes SiLU(a)·b.
	SwiGLU func(dst, a, b []T)
	// These multiply grad by an activation's slope: at its input x, or for Tanh and Sigmoid at its output.
	ReLUGrad, SiLUGrad, GELUGrad, TanhGrad, SigmoidGrad func(dst, grad, x []T)
	// roughSiLU and roughSiLUGrad may have a relative error of 1e-4, which is less than that of rounding to I16. They may be nil.
	roughSiLU     func(dst, x []T)
	roughSiLUGrad func(dst, grad, x []T)
	// SoftClamp computes (Softplus(k·(x + 1)) − Softplus(k·(x − 1)))/k − 1, for k > 0.
	SoftClamp func(dst, x, k []T)
	// SwiGLUGrad computes both of SwiGLU's gradients.
	SwiGLUGrad func(da, db, grad, a, b []T)

	// AddExp sets x to exp(x − peaks) and adds it to sums. A subnormal power may become 0.
	AddExp func(x, sums, peaks []T)

	// MulAdd computes a·b + c, Modulate a·(1 + b) + c, and Where picks b if a ≠ 0 and otherwise c.
	MulAdd, Modulate, Where func(dst, a, b, c []T)

	// These work on matrices, whose rows have the length of the operands that are broadcast over them.
	// AddRow adds row to each row of x, and SumRows adds each row of x to sums.
	AddRow  func(dst, x, row []T)
	SumRows func(x, sums []T)
	// ModulateRows computes x·(1 + scale) + shift. ModulateRowsGrad sets dx, and adds to the other two gradients.
	ModulateRows     func(dst, x, scale, shift []T)
	ModulateRowsGrad func(dx, grad, x, scale, scaleGrad, shiftGrad []T)

	Fill func(dst []T, value T)
	// Affine computes scale·x + shift.
	Affine func(dst, x []T, scale, shift T)
	// Polynomial computes c0 + c1·x + … + c6·x⁶ by Horner's rule.
	Polynomial func(dst, x []T, c0, c1, c2, c3, c4, c5, c6 T)
	// Clamp computes min(max(x, lo), hi), for bounds that are not NaN.
	Clamp func(dst, x []T, lo, hi T)
	// Standardize computes (x − mean)·scale.
	Standardize func(dst, x []T, mean, scale T)
	// Mix computes a·x + b·y + shift.
	Mix func(dst, x, y []T, a, b, shift T)
	// AddThree adds a·x + b·y + c·z to dst.
	AddThree func(dst, x, y, z []T, a, b, c T)

	Sum, Largest, Smallest func(x []T) T
	Dot                    func(x, y []T) T
	// SquaredDistance sums (x − y)², and SquaredDeviation (x − mean)².
	SquaredDistance  func(x, y []T) T
	SquaredDeviation func(x []T, mean T) T

	// Adam updates its first four slices:
	//
	//	mean = beta1·mean + gain1·grad
	//	square = beta2·square + gain2·grad²
	//	weight = keep·weight − rate·mean/(√square + epsilon)
	//	average = decay·average + gain·weight
	//
	// To keep no average, pass weight in its place. Moments are flushed to zero before they become subnormal, which would be slow.
	Adam func(weight, mean, square, average, grad []T, beta1, gain1, beta2, gain2, keep, rate, epsilon, decay, gain T)
	// Normal sets cos[i] and sin[i] to two independent standard normal numbers, determined by the
	// key and the counter first + i.
	Normal func(cos, sin []T, key0, key1, first uint32)

	// RoundBF16 rounds float32s to the nearest bfloat16.
	RoundBF16 func(dst, x []T)
}

// A Set is one implementation of every routine.
type Set[T Float] struct {
	Loops[T]
	matmulKernels[T]
	imageKernels[T]
	pairs       *pairKernels[T] // nil if the CPU cannot multiply bfloat16
	int16, int8 integerKernels[T]
	faster      [precisions]bool // than F32
}

// activeSets has a *Set[float32] and a *Set[float64]. Go compiles a generic type's methods again in every package
// whose generic code names it, so For and Float64Loops name neither: that would slow each build by a seventh.
var activeSets [2]unsafe.Pointer

// For returns the Set in use. It panics with the error of Err, if there is one.
func For[T Float]() *Set[T] {
	if selectionErr != nil {
		panic(selectionErr)
	}
	return (*Set[T])(activeSets[sizeOf[T]()/8])
}

// Float64Loops returns the Loops of For[float64], for code that computes in float64 whatever its own type.
func Float64Loops() *Loops[float64] { return (*Loops[float64])(activeSets[1]) } // the Set's first field

func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }
