package expression

import (
	"slices"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/autograd/inspect"
)

// A Trace is an expression's tape, and what its backward pass did.
type Trace struct {
	Nodes     []Node   `json:"nodes"` // in the tape's order, so the last is the result
	Steps     []Step   `json:"steps,omitempty"`
	Variables []Check  `json:"variables,omitempty"`
	Hints     []string `json:"hints,omitempty"` // as in Expression
}

// A Node is one entry of the tape.
type Node struct {
	Op string `json:"op"`
	// Name is a variable's or a constant's own. Operations are v₁, v₂ and so on, which no variable can be.
	Name         string `json:"name"`
	Source       string `json:"source"` // the part of the expression that it computes
	Inputs       []int  `json:"inputs,omitempty"`
	Value        Number `json:"value"`
	RequiresGrad bool   `json:"tracked"`
}

// A Step is the backward loop's visit to one node.
type Step struct {
	Node          int            `json:"node"`
	Call          string         `json:"call"`     // such as "v₁ = mul(x, y)"
	Bindings      []string       `json:"bindings"` // such as "x = 2", for each name in the formulas
	Contributions []Contribution `json:"shares"`
}

// A Contribution is the gradient that a VJP function returned for one input.
type Contribution struct {
	InputIndex  int    `json:"position"` // among the node's inputs
	Formula     string `json:"rule"`     // such as "∇v₁·y"
	Substituted string `json:"numbers"`  // the formula with values instead of names
	Amount      Number `json:"amount"`
	Total       Number `json:"total"` // the input's accumulated gradient
}

// Trace runs the forward and the backward pass at the variables' values.
func (e *Expression) Trace(values map[string]float64) Trace {
	r := record(e.root, values)
	backward := inspect.TraceBackward(r.result, nil)
	trace := Trace{Nodes: r.describeNodes(backward.Graph), Hints: e.Hints}
	trace.Steps = r.describeSteps(backward, trace.Nodes)
	for _, name := range e.Variables {
		gradient := getItem(backward.Graph[r.variables[name].ID()].Gradient)
		trace.Variables = append(trace.Variables, checkGradient(e.root, values, name, float64(gradient)))
	}
	return trace
}

// getItem returns a scalar's value, or 0 for a gradient that nothing reached.
func getItem(s *inspect.Summary) Number {
	if s == nil {
		return 0
	}
	return Number(s.Elements[0])
}

func (r recording) describeNodes(graph inspect.Graph) (nodes []Node) {
	operationCount := 0
	for _, n := range graph {
		t := r.terms[n.ID]
		name := asciiToTypographic.Replace(t.source)
		if t.isVariable {
			name = t.source
		} else if t.inputs != nil {
			operationCount++
			name = "v" + strings.Map(func(digit rune) rune { return digit - '0' + '₀' }, strconv.Itoa(operationCount))
		}
		nodes = append(nodes, Node{n.Op, name, t.source, n.Inputs, getItem(&n.Value), n.Tracked})
	}
	return nodes
}

// describeSteps groups the calls of each node's VJP function, and formats their formulas.
func (r recording) describeSteps(backward inspect.Trace, nodes []Node) (steps []Step) {
	var scope bindings
	inputIndex := 0
	for _, call := range backward.Steps {
		node, t := nodes[call.From], r.terms[call.From]
		if len(steps) == 0 || steps[len(steps)-1].Node != call.From {
			scope = newBindings(t, node, nodes, getItem(backward.Graph[call.From].Gradient))
			assignment := scope.substitute("y = "+t.op.signature(), binding.formatName)
			steps, inputIndex = append(steps, Step{Node: call.From, Call: assignment, Bindings: scope.formatEquations()}), 0
		}
		// In x*x both inputs are one node. The backward pass visits them in order.
		inputIndex += slices.Index(node.Inputs[inputIndex:], call.To)
		step, vjp := &steps[len(steps)-1], t.op.vjps[inputIndex]
		step.Contributions = append(step.Contributions, Contribution{
			inputIndex, scope.substitute(vjp, binding.formatName), scope.substitute(vjp, binding.formatValue), getItem(&call.Share), getItem(&call.Total),
		})
		inputIndex++
	}
	return steps
}
