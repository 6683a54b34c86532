package autograd_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// large is the size of a tensor whose memory is worth reusing.
const large = 1 << 13

func TestBackwardEachGivesTheGradientsOfBackward(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		steps, inputs := drawGraph(t, 1, 70, 2)
		if slices.ContainsFunc(inputs, func(x Tensor) bool { return x.Size() > 2*large }) {
			return
		}
		tape, params, vars := autograd.NewTape[float64](), []*autograd.Param[float64]{}, []Var{}
		for _, x := range inputs {
			params = append(params, autograd.NewParam(x))
			vars = append(vars, tape.Param(params[len(params)-1]))
		}
		loss := graph[float64](steps)(vars...).Sin().Sum()
		all, want := autograd.Backward(loss), map[*autograd.Param[float64]]Tensor{}
		for _, p := range params {
			if grad, ok := all.OfParam(p); ok {
				want[p] = grad.Clone()
			}
		}
		autograd.BackwardEach(loss, func(p *autograd.Param[float64], grad Tensor) {
			requireClose(t, "the gradient", grad, want[p], 0)
			delete(want, p)
			p.Set(tensor.Full(1e30, p.Shape()...)) // a later rule that read it would go wrong
		})
		if len(want) > 0 {
			t.Fatalf("%d parameters were not visited", len(want))
		}
	})
}

func TestBackwardEachReusesMemoryAndGuardsIt(t *testing.T) {
	tape, p := autograd.NewTape[float64](), autograd.NewParam(tensor.Full(1.0, large))
	y, places := tape.Param(p), map[*float64]bool{}
	for range 20 {
		// The rule's result shares g's elements behind the tape's back.
		y = autograd.Record("Alias", y.View(), []Var{y.Scale(2)}, func(g, _ Var, _ int) Var {
			places[&g.View().Data()[0]] = true
			return autograd.Record("Alias", tensor.New(g.View().Data()), []Var{g}, nil)
		})
	}
	loss, kept := y.Sum(), Tensor{}
	length := tape.Len()
	autograd.BackwardEach(loss, func(_ *autograd.Param[float64], grad Tensor) {
		requireClose(t, "the gradient", grad, tensor.Full[float64](1<<20, large), 0)
		kept = grad
	})
	if len(places) > 3 || tape.Len() != length || loss.Item() != large {
		t.Errorf("20 gradients took %d places, the tape grew from %d to %d, and the loss is %v", len(places), length, tape.Len(), loss.Item())
	}
	requirePanic(t, func() { kept.Data() }, "reset, or after Tidy freed it")
}

func TestTidyKeepsOnlyItsResult(t *testing.T) {
	tape, p := autograd.NewInferenceTape[float64](), autograd.NewParam(tensor.Full(2.0, large))
	x := tape.Const(tensor.Full(1.0, large))
	var inner Var
	var view Tensor
	y := tape.Tidy(func() Var {
		h := x
		for range 10 {
			h = tape.Tidy(func() Var {
				inner = h.Mul(tape.Param(p))
				view = inner.View()
				return inner.Shift(1).Reshape(-1)
			})
		}
		return tape.Tidy(func() Var { return h })
	})
	for range 20 { // takes every freed place
		x.Scale(-1)
	}
	requireClose(t, "the result", y.View(), tensor.Full[float64](1<<11-1, large), 0)
	requireClose(t, "the input", x.View(), tensor.Full(1.0, large), 0)
	if text := fmt.Sprint(x, inner); strings.Count(text, "<freed Var>") != 1 {
		t.Errorf("the input and a freed value print as %s", text)
	}
	if y.ID() != 1 {
		t.Errorf("the result is node %d, want 1", y.ID())
	}
	requirePanic(t, func() { inner.Neg() }, "reset, or after Tidy freed it")
	requirePanic(t, func() { view.Neg() }, "reset, or after Tidy freed it")
}

func TestTidyReusesWhatItFrees(t *testing.T) {
	tape := autograd.NewInferenceTape[float64]()
	x, places := tape.Const(tensor.Full(1.0, large)), map[*float64]bool{}
	for range 10 {
		tape.Tidy(func() Var {
			y := x.Exp()
			places[&y.View().Data()[0]] = true
			return y.Sum()
		})
	}
	if len(places) != 1 {
		t.Errorf("ten results took %d places", len(places))
	}
}

func TestTidyKeepsWhatAGradientNeeds(t *testing.T) {
	tape := autograd.NewTape[float64]()
	x := tape.Var(tensor.Full(3.0, large))
	y := tape.Tidy(func() Var { return x.Square().Square() })
	requireClose(t, "the gradient", autograd.Backward(y.Sum()).Of(x), tensor.Full[float64](4*27, large), 0)
}

func TestTidyKeepsAParameterThatItsResultViews(t *testing.T) {
	tape, p := autograd.NewTape[float64](), autograd.NewParam(vector(2))
	x := tape.Var(vector(1))
	loss := x.Mul(tape.Tidy(func() Var { return tape.Param(p).StopGradient() })).Sum()
	p.Set(vector(9))
	requirePanic(t, func() { autograd.Backward(loss) }, "a parameter has changed")
}

func TestRuleMayUseATransformAfterAnUpdate(t *testing.T) {
	tape, p, q := autograd.NewTape[float64](), autograd.NewParam(vector(3)), autograd.NewParam(vector(5))
	x, slope := tape.Param(p), autograd.Gradient(func(x Var) Var { return x.Square().Sum() })
	y := autograd.Record("Square", x.View().Mul(x.View()), []Var{x}, func(g, _ Var, _ int) Var { return g.Mul(slope(x)) })
	autograd.BackwardEach(y.Mul(tape.Param(q)).Sum(), (*autograd.Param[float64]).Set)
	requireClose(t, "the gradients", tensor.Concat(0, p.View(), q.View()), vector(2*3*5, 3*3), 0)
}

func TestDetectedNaNReachesNoParameter(t *testing.T) {
	tape, p := autograd.NewTape[float64](), autograd.NewParam(vector(1))
	tape.DetectNaN()
	loss := tape.Param(p).Scale(0).Sqrt().Sum()
	requirePanic(t, func() {
		autograd.BackwardEach(loss, func(*autograd.Param[float64], Tensor) { t.Error("the parameter was visited") })
	}, "NaN")
}

func TestBackwardEachWaitsForARuleThatCapturedAParameter(t *testing.T) {
	tape, p, q := autograd.NewTape[float64](), autograd.NewParam(tensor.Full(3.0, large)), autograd.NewParam(tensor.Full(5.0, large))
	x, captured := tape.Param(p), q.View()
	y := autograd.Record("TimesQ", x.View().Mul(captured), []Var{x}, func(g, _ Var, _ int) Var { return g.Mul(tape.Const(captured)) })
	autograd.BackwardEach(y.Exp().Log().Mul(tape.Param(q)).Sum(), (*autograd.Param[float64]).Set)
	requireClose(t, "p's gradient", p.View(), tensor.Full(25.0, large), 1e-12)
	requireClose(t, "q's gradient", q.View(), tensor.Full(15.0, large), 1e-12)
}

// A spy notes where each gradient lies.
type spy struct{ places map[*float64]bool }

func (spy) Computed(Var)                    {}
func (s spy) Propagated(_, _, _, total Var) { s.places[&total.View().Data()[0]] = true }

func TestAnObserverChangesNothing(t *testing.T) {
	var nodes, bytes [2]int
	watcher := spy{map[*float64]bool{}}
	for i, observer := range []autograd.Observer[float64]{nil, watcher} {
		tape, p := autograd.NewTape[float64](), autograd.NewParam(tensor.Full(1.0, 64*large))
		tape.Observe(observer)
		bytes[i] = allocated(func() {
			y := tape.Tidy(func() Var { return tape.Param(p).StopGradient().Exp().Log() })
			for range 10 {
				y = y.Mul(tape.Param(p))
			}
			autograd.Backward(y.Sum())
			nodes[i] = tape.Len()
			autograd.BackwardEach(y.Sum(), func(*autograd.Param[float64], Tensor) {})
		})
	}
	if nodes[0] != nodes[1] || bytes[1]-bytes[0] > 1<<20 || len(watcher.places) == 0 {
		t.Errorf("without and with an observer, which saw %d gradients, there are %v nodes in %v bytes", len(watcher.places), nodes, bytes)
	}
}

func TestBackwardFreesTheSharesOfAMuchUsedWeight(t *testing.T) {
	if testing.Short() {
		t.Skip("short runs use the race detector, which empties the pools of scratch memory at random")
	}
	const width, steps = 256, 200
	tape, weight := autograd.NewTape[float64](), autograd.NewParam(tensor.Eye[float64](width))
	h := tape.Const(tensor.Full(1.0, 1, width))
	for range steps {
		h = h.Linear(tape.Param(weight), Var{})
	}
	var grad Tensor
	if bytes := allocated(func() { grad, _ = autograd.Backward(h.Sum()).OfParam(weight) }); bytes > steps/5*8*width*width {
		t.Errorf("the pass took %d copies of the weight", bytes/(8*width*width))
	}
	requireClose(t, "the gradient", grad, tensor.Full[float64](steps, width, width), 0)
}

// An operation that BackwardEach took for a caller's would hold back every later parameter's gradient.
func TestNoOperationDelaysAVisit(t *testing.T) {
	table := operations[float64]()
	forEachOperation(t, func(t *testing.T, name string, inputs []Tensor, _ results[float64]) {
		tape, xs := autograd.NewTape[float64](), []Var{}
		for _, input := range inputs {
			xs = append(xs, tape.Var(input))
		}
		y := table[name](xs...).Sin().Sum()
		y = y.Add(autograd.Grad(y, xs...)[0].Sum())
		loss := y.Add(tape.Param(autograd.NewParam(tensor.Scalar(1.0))))
		length := tape.Len()
		autograd.BackwardEach(loss, func(*autograd.Param[float64], Tensor) { length = tape.Len() - length })
		if length != 1 {
			t.Errorf("the visit came after %d operations, and needed only the seed", length)
		}
	})
}
