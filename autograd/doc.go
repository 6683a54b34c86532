// Package autograd differentiates tensor code in reverse mode.
//
// An operation on a [Var] appends a node to a [Tape]. [Backward] and [Grad] then traverse the tape once
// from end to start, and apply each operation's VJP function, which is a [Rule]. VJP functions are
// written in these same operations, so a gradient can be differentiated again, to any order.
//
// To learn how it works, read tape.go, then backward.go, then any op_*.go, such as op_arithmetic.go.
// The rest of the engine makes those fast and safe, with one concern per file:
//
//	operator.go       what a built-in operation declares: attributes, FLOPs and a fused VJP
//	state.go          the rest of a Tape: its arena, and the recycling of nodes
//	pass.go           the state of one backward pass
//	prune.go          which VJP functions need to run
//	accumulate.go     gradient accumulation, in place where nothing aliases the sum
//	sparse.go         the gradient of a few elements of a large tensor
//	free.go           reusing memory before a Reset
//	checkpoint.go     freeing values that a backward pass recomputes
//	recompute.go      differentiating a node by repeating it in smaller operations
//	gradients.go      gradients as values
//	backward_each.go  updating parameters during a backward pass
//	parallel.go       sharding a batch across goroutines
//	validate.go       rejecting stale Vars and modified parameters
//	param.go          parameters and their version counters
//	packed.go         weights packed for inference
//	layer_kernels.go  launching the kernels of Linear and WindowLinear
package autograd
