// Package tiny is reverse-mode differentiation of scalars, with the design of package autograd.
package tiny

import "math"

// A Tape is the list of operations that have run, in order.
type Tape struct{ nodes []node }

type node struct {
	inputs []Var
	vjp    Rule
}

// A Var is a number, and the index on a tape of the operation that computed it.
type Var struct {
	Value float64
	ID    int
	tape  *Tape
}

// A Rule is an operation's VJP function. Given the gradient g of the result, it returns the
// gradient contribution to input i.
type Rule func(g float64, i int) float64

// Var puts a number on the tape.
func (t *Tape) Var(value float64) Var {
	t.nodes = append(t.nodes, node{})
	return Var{value, len(t.nodes) - 1, t}
}

// Record appends an operation to the tape of its inputs.
func Record(value float64, inputs []Var, vjp Rule) Var {
	t := inputs[0].tape
	t.nodes = append(t.nodes, node{inputs, vjp})
	return Var{value, len(t.nodes) - 1, t}
}

// Add returns a + b.
func (a Var) Add(b Var) Var {
	return Record(a.Value+b.Value, []Var{a, b}, func(g float64, _ int) float64 { return g })
}

// Mul returns a·b.
func (a Var) Mul(b Var) Var {
	return Record(a.Value*b.Value, []Var{a, b}, func(g float64, i int) float64 {
		if i == 0 {
			return g * b.Value
		}
		return g * a.Value
	})
}

// Sin returns the sine of a.
func (a Var) Sin() Var {
	return Record(math.Sin(a.Value), []Var{a}, func(g float64, _ int) float64 { return g * math.Cos(a.Value) })
}

// Backward returns the derivative of y with respect to every Var on its tape, by ID.
func Backward(y Var) []float64 {
	nodes := y.tape.nodes
	grads := make([]float64, len(nodes))
	grads[y.ID] = 1
	for id := y.ID; id >= 0; id-- {
		for i, input := range nodes[id].inputs {
			grads[input.ID] += nodes[id].vjp(grads[id], i)
		}
	}
	return grads
}
