package ops

import "github.com/flowgrad/flowgrad/internal/kernel"

// A ComparisonJob panics with Err if a range of A differs from that of B by more than rounding. It ignores NaN.
type ComparisonJob[T kernel.Float] struct {
	A, B []T
	Err  error
}

// Run compares elements [lo, hi).
func (j ComparisonJob[T]) Run(lo, hi int) {
	const tolerance = 1e-5 // relative to the Euclidean norm
	for k := kernel.For[T](); lo < hi; lo += MaxRunLength {
		a, b := j.A[lo:min(lo+MaxRunLength, hi)], j.B[lo:]
		if distance := k.SquaredDistance(a, b); distance > 0 && distance > tolerance*tolerance*k.Dot(a, a) {
			panic(j.Err)
		}
	}
}
