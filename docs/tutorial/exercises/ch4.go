package exercises

// RunningSum is the cumulative sum. It returns (x₀, x₀ + x₁, …) for a vector, or if fromEnd is set,
// (…, xₙ₋₂ + xₙ₋₁, xₙ₋₁). Record it as one operation that is differentiable to every order.
func RunningSum(x V, fromEnd bool) V {
	panic(ErrUnwritten) // exercise 4.1
}

// Kepler returns, for each element of m, the y that solves y − ½·sin y = m. Iterate off the tape,
// record one operation, and get its VJP function by implicit differentiation.
func Kepler(m V) V {
	panic(ErrUnwritten) // exercise 4.2
}
