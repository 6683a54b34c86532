package autograd

import "github.com/flowgrad/flowgrad/tensor"

// backward is reverse-mode differentiation. Given seed, the gradient at y, it accumulates the gradient
// at each node. The pass p holds those sums, and knows which of them are needed.
//
// The tape is in topological order. So when a loop from the end reaches a node, every use of
// the node has added its contribution, and its gradient is complete.
func (p *pass[T]) backward(y, seed Var[T]) {
	end := p.begin(y, seed) // y's gradient is the seed, and no other node has one yet
	defer end()             // restores the tape's noGrad flag and precision

	for id := y.ID(); id >= p.firstID; id-- { // an ID is an index; no node before firstID is needed
		v := p.tape.nodes[id].asVar()
		g := p.gradient(v)
		if g.IsZero() {
			continue // g is unset, so y does not depend on v
		}
		for i, input := range v.n.inputs {
			if p.needsGrad(input) { // prune.go: skip constants, and gradients that were not requested
				contribution := p.applyVJP(g, v, i)  // v.n.vjp(g, v, i), or its fused kernel
				p.accumulate(v, input, contribution) // input's gradient += contribution; v is for errors
			}
		}
		p.freeTemporaries(v) // free.go: recycle the intermediate values of v's VJP function
	}
}

// Backward returns the gradient of loss, which has one element, with respect to every variable and
// every parameter, which is a variable that outlives the tape. Nothing is stored in them, so calling
// it twice gives the same result twice.
func Backward[T tensor.Float](loss Var[T]) Gradients[T] {
	p := newFullPass(loss) // runs with noGrad set, so the gradients are constants
	p.backward(loss, unitSeed("Backward", loss))
	return Gradients[T]{loss: loss, pass: p}
}

// Grad returns the gradient of y, which has one element, with respect to each of xs, and skips all
// work that they do not need. The results are on the tape, and can be differentiated in turn.
func Grad[T tensor.Float](y Var[T], xs ...Var[T]) []Var[T] { return VJP(y, unitSeed("Grad", y), xs...) }

// VJP is Grad for a y of any shape: it returns the vector-Jacobian products vᵀ·∂y/∂x, which are the
// gradients of Sum(v·y) with v held fixed.
func VJP[T tensor.Float](y, v Var[T], xs ...Var[T]) []Var[T] {
	p := newPrunedPass(xs, y) // does not set noGrad, so the gradients have VJP functions
	p.backward(y, v)
	grads := make([]Var[T], len(xs))
	for i, x := range xs {
		grads[i] = p.gradientOrZeros(x)
	}
	return grads
}

// unitSeed returns ∂y/∂y, where a backward pass starts.
func unitSeed[T tensor.Float](op string, y Var[T]) Var[T] {
	if y.View().Size() != 1 {
		panic(tensor.Errorf(op, "shape %v does not have exactly one element; take its Sum or Mean, or use VJP", y.Shape()))
	}
	return y.fullLike(1) // a constant of y's shape
}
