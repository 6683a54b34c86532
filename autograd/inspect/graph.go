package inspect

import (
	"fmt"
	"strings"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Node is one leaf or operation of a tape.
type Node struct {
	ID      int    // its position on the tape
	Op      string // "Var", "Const", "Param" or an operation
	Name    string // as given to Names, or empty
	Inputs  []int  // the IDs of its operands
	Tracked bool   // a gradient can flow through it
	Value   Summary
	// Gradient is nil unless the node is in a Trace and the backward pass reached it.
	Gradient *Summary
}

// A Graph is consecutive nodes of a tape, in order. In a whole one, a node's index is its ID.
// Slice it to show a part.
type Graph []Node

// NewGraph returns everything on a tape, without gradients. After a backward pass that includes the
// operations that the VJP functions ran. For a graph with gradients, use [TraceBackward].
func NewGraph[T tensor.Float](tape *autograd.Tape[T], names *Names[T]) Graph {
	return firstNodes(tape, tape.Len(), names)
}

func firstNodes[T tensor.Float](tape *autograd.Tape[T], count int, names *Names[T]) Graph {
	g := make(Graph, 0, count)
	for v := range tape.All() {
		if len(g) == count {
			break
		}
		n := Node{ID: v.ID(), Op: v.Op(), Name: names.of(v), Tracked: v.Tracked(), Value: Summary{Freed: true}}
		if !v.Freed() {
			n.Value = summarize(v.View())
		}
		for _, input := range v.Inputs() {
			n.Inputs = append(n.Inputs, input.ID())
		}
		g = append(g, n)
	}
	return g
}

// has reports whether the node with the given ID is in g.
func (g Graph) has(id int) bool { return len(g) > 0 && g[0].ID <= id && id < g[0].ID+len(g) }

// An escaper makes a user's printable text mean nothing but itself in some format.
type escaper func(text string) string

func plain(text string) string { return text }

// name returns what a node is called: its own name, or v and its ID.
func (g Graph) name(id int, escape escaper) string {
	if g.has(id) && g[id-g[0].ID].Name != "" {
		return escape(visible(g[id-g[0].ID].Name))
	}
	return fmt.Sprint("v", id)
}

const maxOperands = 6 // listed in a formula; Concat may have thousands

// formula returns a node as an assignment, such as "y = Mul(x, v1)".
func (g Graph) formula(n Node, escape escaper) string {
	text := g.name(n.ID, escape) + " = " + escape(visible(n.Op))
	if len(n.Inputs) == 0 {
		return text
	}
	var operands []string
	for _, id := range n.Inputs[:min(len(n.Inputs), maxOperands)] {
		operands = append(operands, g.name(id, escape))
	}
	if more := len(n.Inputs) - maxOperands; more > 0 {
		operands = append(operands, fmt.Sprint(more, " more"))
	}
	return text + "(" + strings.Join(operands, ", ") + ")"
}

// String lists the nodes in a table, one to a line, up to MaxLines.
func (g Graph) String() string {
	return table("id\tnode\tshape\ttracked\tvalue", len(g), func(i int) string {
		n := g[i]
		return fmt.Sprintf("%d\t%s\t%v\t%t\t%v", n.ID, g.formula(n, plain), n.Value.shape(), n.Tracked, n.Value)
	})
}
