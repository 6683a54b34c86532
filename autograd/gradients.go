package autograd

import (
	"iter"
	"maps"

	"github.com/flowgrad/flowgrad/tensor"
)

// Gradients map parameters to their gradients. The zero value has none.
//
// Those that [Backward] returns are on its tape, and are valid until that is reset. All others own their
// tensors and outlive any tape. As with a map, a copy of a Gradients refers to the same tensors.
type Gradients[T tensor.Float] struct {
	loss  Var[T]
	pass  *pass[T]                       // nil unless they are on a tape
	owned map[*Param[T]]tensor.Tensor[T] // otherwise
}

// Of returns a copy of the gradient with respect to v: zeros if the loss does not depend on it.
// The gradients must be on v's tape.
func (g Gradients[T]) Of(v Var[T]) tensor.Tensor[T] {
	if g.pass == nil {
		panic(tensor.Errorf("Gradients.Of", "the gradients are not on a tape, and so hold only those of parameters; use OfParam"))
	}
	requireVariable("Gradients.Of", v, g.Tape())
	return g.pass.gradientOrZeros(v).Value()
}

// OfParam returns a copy of the gradient with respect to p, if there is one and p is not frozen.
func (g Gradients[T]) OfParam(p *Param[T]) (grad tensor.Tensor[T], ok bool) {
	if grad, ok = g.View(p); ok {
		grad = grad.Clone()
	}
	return grad, ok
}

// View is OfParam without the copy, for an optimizer. The result must not be modified.
func (g Gradients[T]) View(p *Param[T]) (grad tensor.Tensor[T], ok bool) {
	if g.pass == nil {
		if grad, ok = g.owned[p]; !ok || p.Frozen {
			return tensor.Tensor[T]{}, false
		}
		return grad, true
	}
	t := g.Tape()
	b, ok := t.params[p]
	if !ok {
		return grad, false
	}
	return g.pass.paramGradient(t.nodes[b.id].asVar())
}

// All yields each parameter that has a gradient, with its [Gradients.View], in no fixed order.
func (g Gradients[T]) All() iter.Seq2[*Param[T], tensor.Tensor[T]] {
	return func(yield func(*Param[T], tensor.Tensor[T]) bool) {
		params := maps.Keys(g.owned)
		if g.pass != nil {
			params = g.Tape().Params()
		}
		for p := range params {
			if grad, ok := g.View(p); ok && !yield(p, grad) {
				return
			}
		}
	}
}

// Tape returns the tape that the gradients are on, or nil if they own their tensors.
func (g Gradients[T]) Tape() *Tape[T] {
	if g.pass == nil {
		return nil
	}
	return g.loss.node().tape // panics after a reset
}

// Clone returns a copy of the parameters' gradients that outlives the tape.
func (g Gradients[T]) Clone() Gradients[T] { return g.Scale(1) }

// Scale returns factor·g.
func (g Gradients[T]) Scale(factor T) (scaled Gradients[T]) {
	scaled.AddScaled(factor, g)
	return scaled
}

// Add returns g + other. A gradient that only one of them has counts as zeros in the other.
func (g Gradients[T]) Add(other Gradients[T]) Gradients[T] {
	sum := g.Clone()
	sum.AddScaled(1, other)
	return sum
}

// AddScaled adds factor·other to g in place, to accumulate micro-batches. If g is on a tape, it becomes a Clone first.
func (g *Gradients[T]) AddScaled(factor T, other Gradients[T]) {
	if tape := other.Tape(); tape != nil && tape.inference {
		panic(tensor.Errorf("Gradients", "parameters have no gradients on an inference tape; use one from NewTape"))
	}
	g.ensureOwned()
	for p, grad := range other.All() {
		if sum, ok := g.owned[p]; ok {
			sum.SetMix(1, sum, factor, grad)
		} else {
			g.owned[p] = tensor.Zeros[T](p.Shape()...)
			g.owned[p].SetMix(factor, grad, 1, g.owned[p])
		}
	}
}

// Set makes a copy of grad the gradient of p. If g is on a tape, it becomes a Clone first.
func (g *Gradients[T]) Set(p *Param[T], grad tensor.Tensor[T]) {
	if requireParam("Gradients.Set", p); !grad.SameShape(p.value) {
		panic(tensor.Errorf("Gradients.Set", "grad.shape=%v differs from param.shape=%v", grad.Shape(), p.Shape()))
	}
	g.ensureOwned()
	g.owned[p] = grad.Clone()
}

func (g *Gradients[T]) ensureOwned() {
	if g.pass != nil {
		*g = g.Clone()
	} else if g.owned == nil {
		g.owned = map[*Param[T]]tensor.Tensor[T]{}
	}
}

// paramGradient returns a view of v's gradient, if it has one and is a parameter that is not frozen.
func (p *pass[T]) paramGradient(v Var[T]) (grad tensor.Tensor[T], ok bool) {
	param, g := v.Param(), p.gradient(v)
	if param == nil || param.Frozen || g.IsZero() {
		return grad, false
	}
	return g.View(), true
}
