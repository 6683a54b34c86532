package exercises

import "github.com/flowgrad/flowgrad/docs/tutorial/handmade"

// Residual is the forward pass of an MLP with residual connections, whose hidden layers have one width. The first
// layer computes h from x. Each middle layer adds to it, as h ← h + layer(SiLU(h)). The last layer
// maps SiLU(h) to the result.
func Residual(m handmade.MLP, x handmade.Var) handmade.Var {
	panic(ErrUnwritten) // exercise 7.1
}

// Momentum is SGD with momentum. Each of n values has a buffer that starts at 0. A step sets
// buffer ← 0.9·buffer + gradient, and then value ← value − learningRate·buffer.
func Momentum(n int) handmade.Update {
	panic(ErrUnwritten) // exercise 7.2
}
