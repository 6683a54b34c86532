package onnx

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// fitBatchSizes are those of the two traces that determine a graph.
var fitBatchSizes = [2]int{5, 7}

// A size is slope·n + offset, where n is the batch size.
type size struct{ slope, offset int }

func fixedSize(value int) size { return size{0, value} }

func (s size) isDynamic() bool { return s.slope != 0 }

func (s size) evaluate(batchSize int) int { return s.slope*batchSize + s.offset }

// fitSize returns the size that has these values at the fitBatchSizes, if its slope is an integer.
func fitSize(first, second int) (fitted size, ok bool) {
	fitted.slope = (second - first) / (fitBatchSizes[1] - fitBatchSizes[0])
	fitted.offset = first - fitted.slope*fitBatchSizes[0]
	return fitted, fitted.evaluate(fitBatchSizes[1]) == second
}

// String returns the name of a dynamic axis in the file.
func (s size) String() string {
	name := "n"
	if s.slope != 1 {
		name = fmt.Sprintf("%d*n", s.slope)
	}
	if s.offset != 0 {
		name += fmt.Sprintf("%+d", s.offset)
	}
	return name
}

// A node is an operation or a leaf for every batch size.
type node struct {
	step         *step // of the first trace
	inputs       []*node
	shape        []size
	dynamicSizes map[string]size // the int attributes that depend on the batch size
	constant     *constant
	indicesOf    *node // the input whose flattened elements it is, from Indices
}

// A graph is the part of a Function's traces that its outputs depend on.
type graph struct {
	inputs, outputs []*node
	nodes           []*node // in topological order
}

// generalize returns the graph of which both traces are instances.
func generalize(first, second trace) *graph {
	g, nodes := &graph{}, map[[2]*step]*node{}
	var visit func(a, b *step) *node
	visit = func(a, b *step) *node {
		if n, ok := nodes[[2]*step{a, b}]; ok {
			return n
		}
		if a.op != b.op || a.param != b.param || len(a.inputs) != len(b.inputs) || len(a.shape) != len(b.shape) {
			failOnDifferentOperations(a, b, second.batchSize)
		}
		n := &node{step: a}
		for i := range a.inputs {
			n.inputs = append(n.inputs, visit(a.inputs[i], b.inputs[i]))
		}
		n.fitSizes(b)
		if a.op == constantOp {
			for i, input := range g.inputs {
				if a.isIndices && haveSameBits(a.value, first.inputs[i].value) && haveSameBits(b.value, second.inputs[i].value) {
					n.indicesOf = input
				}
			}
			if n.indicesOf == nil {
				n.constant = fitConstant(a, b)
			}
		}
		nodes[[2]*step{a, b}], g.nodes = n, append(g.nodes, n)
		return n
	}
	for i := range first.inputs {
		g.inputs = append(g.inputs, visit(first.inputs[i], second.inputs[i]))
	}
	for i := range first.outputs {
		g.outputs = append(g.outputs, visit(first.outputs[i], second.outputs[i]))
	}
	return g
}

// uses reports whether the outputs depend on an input.
func (g *graph) uses(input *node) bool {
	return slices.Contains(g.outputs, input) ||
		slices.ContainsFunc(g.nodes, func(n *node) bool { return n.indicesOf == input || slices.Contains(n.inputs, input) })
}

// fitSizes sets the shape and the dynamic attributes, given the node's step in the second trace.
func (n *node) fitSizes(second *step) {
	for axis := range n.step.shape {
		fitted, ok := fitSize(n.step.shape[axis], second.shape[axis])
		if !ok || fitted.slope < 0 {
			failOnShape(n.step, second, fitBatchSizes[1])
		}
		n.shape = append(n.shape, fitted)
	}
	n.dynamicSizes = map[string]size{}
	for name, value := range n.step.attributes {
		firstValue, isInt := value.(int)
		if secondValue, ok := second.attributes[name].(int); isInt && ok && firstValue != secondValue {
			n.dynamicSizes[name], _ = fitSize(firstValue, secondValue)
		}
	}
	n.verifyAttributes(second, fitBatchSizes[1])
}

// verify fails unless the graph, at the trace's batch size, is the trace.
func (g *graph) verify(t trace) {
	type pair struct {
		*node
		*step
	}
	visited := map[pair]bool{}
	var visit func(n *node, s *step)
	visit = func(n *node, s *step) {
		// Go code often skips an operation that would do nothing, as a broadcast to one row does.
		shape := n.evaluateShape(t.batchSize)
		if !shape.Equal(s.shape) {
			failOnShape(n.step, s, t.batchSize)
		}
		for onlyChangesShape(n.step.op) && n.inputs[0].evaluateShape(t.batchSize).Size() == shape.Size() {
			n = n.inputs[0]
		}
		for onlyChangesShape(s.op) && s.inputs[0].shape.Size() == shape.Size() {
			s = s.inputs[0]
		}
		if visited[pair{n, s}] {
			return
		}
		visited[pair{n, s}] = true
		if n.step.op != s.op || n.step.param != s.param || len(n.inputs) != len(s.inputs) {
			failOnDifferentOperations(n.step, s, t.batchSize)
		}
		for i, input := range n.inputs {
			visit(input, s.inputs[i])
		}
		if !n.evaluateShape(t.batchSize).Equal(s.shape) {
			failOnShape(n.step, s, t.batchSize)
		}
		n.verifyAttributes(s, t.batchSize)
		if n.indicesOf != nil && !haveSameBits(s.value, t.inputs[slices.Index(g.inputs, n.indicesOf)].value) ||
			n.constant != nil && !haveSameBits(s.value, n.constant.evaluate(t.batchSize)) {
			failOnConstant(s)
		}
	}
	for i, output := range g.outputs {
		visit(output, t.outputs[i])
	}
}

// onlyChangesShape reports whether an operation keeps the elements and their order if it keeps their number.
func onlyChangesShape(op string) bool { return op == "Reshape" || op == "BroadcastTo" || op == "SumTo" }

func (n *node) evaluateShape(batchSize int) (shape tensor.Shape) {
	for _, s := range n.shape {
		shape = append(shape, s.evaluate(batchSize))
	}
	return shape
}

func (n *node) verifyAttributes(s *step, batchSize int) {
	expected := maps.Clone(n.step.attributes)
	for name, dynamic := range n.dynamicSizes {
		expected[name] = dynamic.evaluate(batchSize)
	}
	if len(expected)+len(s.attributes) > 0 && !reflect.DeepEqual(expected, s.attributes) {
		fail("%v has arguments %v at batch size %d and %v at batch size %d; only sizes of the form a·n + b can depend on the batch size n, "+
			"so use Mean instead of a factor 1/n", s, n.step.attributes, fitBatchSizes[0], s.attributes, batchSize)
	}
}

func failOnDifferentOperations(first, other *step, batchSize int) {
	fail("the control flow depends on the inputs: batch size %d runs %v with %d inputs, where batch size %d runs %v with %d",
		fitBatchSizes[0], first, len(first.inputs), batchSize, other, len(other.inputs))
}

func failOnShape(first, other *step, batchSize int) {
	fail("%v has shape %v at batch size %d and %v at batch size %d, but each size must be a·n + b for all batch sizes n, with a ≥ 0",
		first, first.shape, fitBatchSizes[0], other.shape, batchSize)
}
