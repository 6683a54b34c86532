package tensor

import (
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// Add returns t + u.
func (t Tensor[T]) Add(u Tensor[T]) Tensor[T] { return binary("Add", kernels[T]().Add, t, u) }

// Sub returns t − u.
func (t Tensor[T]) Sub(u Tensor[T]) Tensor[T] { return binary("Sub", kernels[T]().Sub, t, u) }

// Mul returns t·u, element by element.
func (t Tensor[T]) Mul(u Tensor[T]) Tensor[T] { return binary("Mul", kernels[T]().Mul, t, u) }

// Div returns t/u.
func (t Tensor[T]) Div(u Tensor[T]) Tensor[T] { return binary("Div", kernels[T]().Div, t, u) }

// Maximum returns the larger of t and u, or NaN if either is NaN.
func (t Tensor[T]) Maximum(u Tensor[T]) Tensor[T] { return binary("Maximum", kernels[T]().Max, t, u) }

// Minimum returns the smaller of t and u, or NaN if either is NaN.
func (t Tensor[T]) Minimum(u Tensor[T]) Tensor[T] { return binary("Minimum", kernels[T]().Min, t, u) }

// Equal returns 1 where t = u and 0 elsewhere.
func (t Tensor[T]) Equal(u Tensor[T]) Tensor[T] { return binary("Equal", kernels[T]().Equal, t, u) }

// Less returns 1 where t < u and 0 elsewhere.
func (t Tensor[T]) Less(u Tensor[T]) Tensor[T] { return binary("Less", kernels[T]().Less, t, u) }

// Neg returns −t.
func (t Tensor[T]) Neg() Tensor[T] { return t.Scale(-1) }

// Scale returns factor·t.
func (t Tensor[T]) Scale(factor T) Tensor[T] { return t.Affine(factor, negativeZero[T]()) }

// Shift returns t + offset.
func (t Tensor[T]) Shift(offset T) Tensor[T] { return t.Affine(1, offset) }

// negativeZero is the identity of addition: adding +0 would turn −0 into +0.
func negativeZero[T Float]() (zero T) { return -zero }

// Affine returns scale·t + shift.
func (t Tensor[T]) Affine(scale, shift T) Tensor[T] {
	t.check("Affine")
	out := t.arena.like(t)
	if len(out.data()) <= maxRun && !t.arena.recording() {
		kernels[T]().Affine(out.data(), t.data(), scale, shift)
	} else {
		job := mixJob[T]{dst: out.data(), x: t.data(), a: scale, b: shift}
		stream.Split(out.rowCount(), len(out.data()), grain, job, out.operand(writeRows), t.operand(readRows))
	}
	return out
}

// Mix returns a·x + b·y.
func Mix[T Float](a T, x Tensor[T], b T, y Tensor[T]) Tensor[T] {
	arena := resultArena("Mix", x, y)
	if !x.shape.Equal(y.shape) {
		return binary("Mix", func(dst, x, y []T) { kernels[T]().Mix(dst, x, y, a, b, 0) }, x, y)
	}
	out := arena.like(x)
	out.SetMix(a, x, b, y)
	return out
}

// SetMix overwrites t with a·x + b·y, for tensors of one shape. Either of x and y may be t.
func (t Tensor[T]) SetMix(a T, x Tensor[T], b T, y Tensor[T]) {
	requireSameShape("Mix", x, y)
	requireSameShape("Mix", t, x)
	if shifted(t.data(), x.data()) || shifted(t.data(), y.data()) {
		fail("Mix", "the destination partially overlaps an operand")
	}
	if t.incrementVersion(); len(t.data()) <= maxRun && !t.arena.recording() {
		kernels[T]().Mix(t.data(), x.elements(), y.elements(), a, b, 0)
	} else {
		job := mixJob[T]{t.data(), x.data(), y.data(), a, b}
		stream.Split(t.rowCount(), len(t.data()), grain, job, t.operand(writeRows), x.operand(readRows), y.operand(readRows))
	}
}

// shifted reports whether two slices of one length share some elements, but not all.
func shifted[T Float](a, b []T) bool { return len(a) > 0 && &a[0] != &b[0] && storage.Overlap(a, b) }

// mixJob computes a·x + b·y, or a·x + b without y.
type mixJob[T Float] struct {
	dst, x, y []T
	a, b      T
}

func (j mixJob[T]) Run(lo, hi int) {
	for k := kernels[T](); lo < hi; lo += maxRun {
		if dst := j.dst[lo:min(lo+maxRun, hi)]; j.y == nil {
			k.Affine(dst, j.x[lo:], j.a, j.b)
		} else {
			k.Mix(dst, j.x[lo:], j.y[lo:], j.a, j.b, 0)
		}
	}
}

// Abs returns |t|.
func (t Tensor[T]) Abs() Tensor[T] { return unary("Abs", kernels[T]().Abs, t) }

// Sqrt returns √t.
func (t Tensor[T]) Sqrt() Tensor[T] { return unary("Sqrt", kernels[T]().Sqrt, t) }

// Exp returns eᵗ.
func (t Tensor[T]) Exp() Tensor[T] { return unary("Exp", kernels[T]().Exp, t) }

// Log returns the natural logarithm of t.
func (t Tensor[T]) Log() Tensor[T] { return unary("Log", kernels[T]().Log, t) }

// Sin returns the sine of t.
func (t Tensor[T]) Sin() Tensor[T] { return unary("Sin", kernels[T]().Sin, t) }

// Cos returns the cosine of t.
func (t Tensor[T]) Cos() Tensor[T] { return unary("Cos", kernels[T]().Cos, t) }

// Tanh returns the hyperbolic tangent of t.
func (t Tensor[T]) Tanh() Tensor[T] { return unary("Tanh", kernels[T]().Tanh, t) }

// Sigmoid returns 1/(1 + e⁻ᵗ).
func (t Tensor[T]) Sigmoid() Tensor[T] { return unary("Sigmoid", kernels[T]().Sigmoid, t) }

// Softplus returns log(1 + eᵗ), without overflow.
func (t Tensor[T]) Softplus() Tensor[T] { return unary("Softplus", kernels[T]().Softplus, t) }

// ReLU returns max(t, 0).
func (t Tensor[T]) ReLU() Tensor[T] { return unary("ReLU", kernels[T]().ReLU, t) }

// SiLU returns t·Sigmoid(t).
func (t Tensor[T]) SiLU() Tensor[T] { return unary("SiLU", kernels[T]().SiLU, t) }

// unary applies a kernel to every element.
func unary[T Float](op string, f func(dst, x []T), x Tensor[T]) Tensor[T] {
	x.check(op)
	out := x.arena.like(x)
	if len(out.data()) <= maxRun && !x.arena.recording() {
		f(out.data(), x.data())
	} else {
		stream.Split(out.rowCount(), len(out.data()), grain/2, unaryJob[T]{f, out.data(), x.data()}, out.operand(writeRows), x.operand(readRows))
	}
	return out
}

type unaryJob[T Float] struct {
	f      func(dst, x []T)
	dst, x []T
}

func (j unaryJob[T]) Run(lo, hi int) {
	for ; lo < hi; lo += maxRun {
		j.f(j.dst[lo:min(lo+maxRun, hi)], j.x[lo:])
	}
}
