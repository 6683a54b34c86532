package tensor

import "github.com/flowgrad/flowgrad/internal/ops"

// Log1p returns log(1 + t), and is accurate near zero.
func (t Tensor[T]) Log1p() Tensor[T] { return unary("Log1p", kernels[T]().Log1p, t) }

// Expm1 returns eᵗ − 1, and is accurate near zero.
func (t Tensor[T]) Expm1() Tensor[T] { return unary("Expm1", kernels[T]().Expm1, t) }

// Erf returns the error function of t.
func (t Tensor[T]) Erf() Tensor[T] { return unary("Erf", kernels[T]().Erf, t) }

// Lgamma returns log |Γ(t)|.
func (t Tensor[T]) Lgamma() Tensor[T] { return unary("Lgamma", ops.Lgamma[T], t) }

// Digamma returns the derivative of Lgamma.
func (t Tensor[T]) Digamma() Tensor[T] { return t.Polygamma(0) }

// Polygamma returns the derivative of Digamma of the given order, from 0 to 64.
func (t Tensor[T]) Polygamma(order int) Tensor[T] {
	if order < 0 || order > ops.MaxPolygammaOrder {
		fail("Polygamma", "order %d is out of range [0, %d]", order, ops.MaxPolygammaOrder)
	}
	return unary("Polygamma", ops.Polygamma[T]{Order: order}.Forward, t)
}

// Atan2 returns the angle of the point (x, t), in [−π, π], with the special cases of math.Atan2.
func (t Tensor[T]) Atan2(x Tensor[T]) Tensor[T] { return binary("Atan2", kernels[T]().Atan2, t, x) }

// Floor returns the largest integer that is at most t.
func (t Tensor[T]) Floor() Tensor[T] { return unary("Floor", kernels[T]().Floor, t) }

// Round returns the nearest integer, and at a tie the even one.
func (t Tensor[T]) Round() Tensor[T] { return unary("Round", kernels[T]().Round, t) }

// LeakyReLU returns t where it is positive, and slope·t elsewhere.
func (t Tensor[T]) LeakyReLU(slope T) Tensor[T] {
	return unary("LeakyReLU", ops.LeakyReLU[T]{Slope: slope}.Forward, t)
}

// ELU returns t where it is positive, and alpha·(eᵗ − 1) elsewhere.
func (t Tensor[T]) ELU(alpha T) Tensor[T] { return unary("ELU", ops.ELU[T]{Alpha: alpha}.Forward, t) }

// Huber returns t²/2 where |t| ≤ delta, and delta·(|t| − delta/2) elsewhere.
func (t Tensor[T]) Huber(delta T) Tensor[T] {
	if !(delta > 0) {
		fail("Huber", "delta=%v is not positive", delta)
	}
	return unary("Huber", ops.Huber[T]{Delta: delta}.Forward, t)
}
