package exercises

import "github.com/flowgrad/flowgrad/flow"

// PosteriorGradient returns ∇log p(y|x) for every row of the variable x at time t, from one
// backward pass through the classifier.
func PosteriorGradient(classifier flow.Posterior, x flow.Var, t float64, y int) flow.Var {
	panic(ErrUnwritten) // exercise 9.1
}

// LateCFG is CFG with weight w from t = ½ on, and u(x|y) before. It uses the minimum
// number of function evaluations (NFE), at w = 0 and 1 too.
func LateCFG(q *flow.Query, w float32) flow.Var {
	panic(ErrUnwritten) // exercise 9.2
}
