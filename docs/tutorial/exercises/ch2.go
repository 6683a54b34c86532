package exercises

// Reached returns, in ascending order, the IDs of the nodes that Backward(loss) gives a gradient,
// the loss included. Use Inputs and Tracked, and run no backward pass.
func Reached(loss V) []int {
	panic(ErrUnwritten) // exercise 2.1
}

// StraightThrough is the straight-through estimator: it has the value of x.Sign(), and the gradient of x.
// Use StopGradient, and write no VJP function.
func StraightThrough(x V) V {
	panic(ErrUnwritten) // exercise 2.2
}
