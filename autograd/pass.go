package autograd

import "github.com/flowgrad/flowgrad/tensor"

// A pass is one reverse traversal of a tape.
type pass[T tensor.Float] struct {
	tape         *Tape[T]
	firstID      int              // of the earliest node that it needs
	accumulators []accumulator[T] // by node, from firstID on
	full         bool             // it needs every node that requires a gradient, and runs with noGrad set
	isMixed      bool             // the tape has the precision Mixed
	freeState[T]
}

// begin sets y's gradient and puts the tape in the pass's mode. It returns the function that ends the pass.
func (p *pass[T]) begin(y, seed Var[T]) (end func()) {
	t, noGrad, precision := p.tape, p.tape.noGrad, p.tape.arena.Precision
	if !seed.Shape().Equal(y.Shape()) || seed.Tape() != t {
		panic(tensor.Errorf("VJP", "v must be on y's tape and have y's shape: v.shape=%v, y.shape=%v", seed.Shape(), y.Shape()))
	}
	if t.passDepth == 0 { // otherwise an outer pass has checked them, and may since have updated some
		t.requireUnmodifiedParams()
	}
	if p.needsGrad(y) {
		p.accumulatorOf(y).sum = seed
	}
	t.passDepth, t.noGrad = t.passDepth+1, noGrad || p.full
	p.isMixed = precision == tensor.Mixed
	t.SetPrecision(precision.Backward())
	return func() {
		t.passDepth, t.noGrad = t.passDepth-1, noGrad
		t.SetPrecision(precision)
		p.releaseGradients()
	}
}

// contains reports whether v is in the range of the tape that the pass traverses.
func (p *pass[T]) contains(v Var[T]) bool { return uint(v.ID()-p.firstID) < uint(len(p.accumulators)) }

func (p *pass[T]) accumulatorOf(v Var[T]) *accumulator[T] { return &p.accumulators[v.ID()-p.firstID] }

// gradient returns the sum of the contributions that have reached v, or the zero Var if none has.
func (p *pass[T]) gradient(v Var[T]) Var[T] {
	if !p.contains(v) {
		return Var[T]{}
	}
	return p.accumulatorOf(v).sum
}

func (p *pass[T]) gradientOrZeros(v Var[T]) Var[T] {
	if g := p.gradient(v); !g.IsZero() {
		return g
	}
	return v.fullLike(0)
}
