package solutions

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
)

// PosteriorGradient solves exercise 9.1.
func PosteriorGradient(classifier flow.Posterior, x flow.Var, t float64, y int) flow.Var {
	// Each row of the logits depends only on its own row of x, so the rows can be summed.
	logPosterior := classifier.Logits(x, []float64{t}).LogSoftmax(1).Slice(1, y, y+1)
	return autograd.Grad(logPosterior.Sum(), x)[0]
}

// LateCFG solves exercise 9.2.
func LateCFG(q *flow.Query, w float32) flow.Var {
	switch {
	case w == 1 || !q.During(0.5, 1):
		return q.Conditional()
	case w == 0:
		return q.Unconditional()
	}
	conditional, unconditional := q.Both()
	return autograd.Mix(1-w, unconditional, w, conditional)
}
