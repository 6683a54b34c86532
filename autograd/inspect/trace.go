package inspect

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Step is one call of node From's VJP function, for its input To. Share is the gradient contribution
// that it returned, and Total is To's accumulated gradient after that.
type Step struct {
	From, To     int
	Share, Total Summary
}

// A Trace is the record of a backward pass.
type Trace struct {
	// Graph has the nodes up to the loss, which is the last, with their final gradients.
	Graph Graph
	// Steps are in the order in which they ran. Before the first, the loss has a gradient of 1.
	Steps []Step
}

// TraceBackward runs [autograd.Backward] on loss, which has one element, and records each step.
func TraceBackward[T tensor.Float](loss autograd.Var[T], names *Names[T]) Trace {
	seed := summarize(tensor.Full[T](1, loss.Shape()...))
	t := tracer[T]{last: loss.ID()}
	loss.Tape().ObserveDuring(&t, func() { autograd.Backward(loss) })

	graph := firstNodes(loss.Tape(), loss.ID()+1, names)
	if loss.Tracked() {
		graph[loss.ID()].Gradient = &seed
	}
	for _, step := range t.steps {
		graph[step.To].Gradient = &step.Total
	}
	return Trace{graph, t.steps}
}

type tracer[T tensor.Float] struct {
	last  int // the loss; a later node belongs to a VJP function that runs a backward pass of its own
	steps []Step
}

func (*tracer[T]) Computed(autograd.Var[T]) {}

func (t *tracer[T]) Propagated(y, input, contribution, total autograd.Var[T]) {
	if y.ID() <= t.last {
		t.steps = append(t.steps, Step{y.ID(), input.ID(), summarize(contribution.View()), summarize(total.View())})
	}
}

// String lists the steps in a table, one to a line, up to MaxLines.
func (t Trace) String() string {
	return table("step\tVJP of\tinput\tVJP result\taccumulated gradient", len(t.Steps), func(i int) string {
		s := t.Steps[i]
		return fmt.Sprintf("%d\t%s\t%s\t%v\t%v", i+1, t.Graph.formula(t.Graph[s.From], plain), t.Graph.name(s.To, plain), s.Share, s.Total)
	})
}
