package expression

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
)

// An estimate is a number with a bound on its error.
type estimate struct{ value, errorBound float64 }

// differsFrom reports whether two estimates are farther apart than their error bounds allow.
func (a estimate) differsFrom(b estimate) bool {
	return math.Abs(a.value-b.value) > a.errorBound+b.errorBound
}

// A curve is an expression as a function f of one variable, near the point x.
type curve struct {
	root   term
	values map[string]float64
	name   string
	x      float64
}

func newCurve(root term, values map[string]float64, name string) curve {
	return curve{removeStopGradients(root), maps.Collect(maps.All(values)), name, values[name]}
}

// removeStopGradients returns a term of the same value with no StopGradient operation.
func removeStopGradients(t term) term {
	if t.op.name == "StopGradient" {
		return removeStopGradients(t.inputs[0])
	}
	t.inputs = slices.Clone(t.inputs)
	for i, input := range t.inputs {
		t.inputs[i] = removeStopGradients(input)
	}
	return t
}

// evaluate returns f(x + h) and the tape's gradient there. Each node has a rounding error of about one ulp,
// which reaches the result multiplied by the node's gradient.
func (c curve) evaluate(h float64) (f estimate, gradient float64) {
	c.values[c.name] = c.x + h
	r := record(c.root, c.values)
	f.value = r.result.Item()
	nodes := slices.DeleteFunc(slices.Collect(r.tape.All()), func(v scalar) bool { return !v.Tracked() })
	for i, g := range autograd.Grad(r.result, nodes...) {
		if roundingError := 0x1p-52 * math.Abs(g.Item()*nodes[i].Item()); isFinite(roundingError) {
			f.errorBound += roundingError
		}
		if nodes[i] == r.variables[c.name] {
			gradient = g.Item()
		}
	}
	return f, gradient
}

// minStep returns the smallest finite-difference step, which is about 16 ulps of x.
func (c curve) minStep() float64 { return max(0x1p-48*cmp.Or(math.Abs(c.x), 0x1p-100), 0x1p-1060) }

// maxStep returns a bound on the finite-difference step.
func (c curve) maxStep() float64 { return max(math.Abs(c.x), 1) }

// A stencil is the two points of a finite difference, x + from·h and x + to·h.
type stencil struct{ from, to float64 }

var backwardStencil, centralStencil, forwardStencil = stencil{-1, 0}, stencil{-1, 1}, stencil{0, 1}

func (c curve) computeSecant(s stencil, h float64) estimate {
	a, _ := c.evaluate(s.from * h)
	b, _ := c.evaluate(s.to * h)
	width := (c.x + s.to*h) - (c.x + s.from*h)
	return estimate{(b.value - a.value) / width, (a.errorBound + b.errorBound) / width}
}

// estimateSlope returns a finite difference. A small step has a large rounding error, and a large step a large
// truncation error. So h grows from minStep until the secant is accurate, or changes by more than rounding explains.
func (c curve) estimateSlope(s stencil) estimate {
	best := c.computeSecant(s, c.minStep())
	for h := 4 * c.minStep(); h < c.maxStep() && best.errorBound > 1e-10*math.Abs(best.value); h *= 4 {
		next := c.computeSecant(s, h)
		if !isFinite(next.value) || next.differsFrom(best) {
			break
		}
		if next.errorBound <= best.errorBound {
			best = next
		}
		h *= max(1, next.errorBound/(1e3*(1+math.Abs(next.value)))) // skips the steps that are far too small
	}
	// Rounding may have hidden some truncation error, and even the smallest step may have some.
	shortest, longer := c.computeSecant(s, c.minStep()), c.computeSecant(s, 4*c.minStep())
	if best.errorBound *= 16; longer.differsFrom(shortest) {
		best.errorBound += math.Abs(longer.value - shortest.value)
	}
	return best
}
