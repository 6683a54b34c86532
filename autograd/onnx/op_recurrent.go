package onnx

import "slices"

var recurrentConverters = map[string]converter{
	"GRU": func(c *conversion) value {
		return c.recur("GRU", attributes{"linear_before_reset": true}, []int{1, 0, 2}, c.input(1)) // from r, z, n to z, r, n
	},
	"LSTM": convertLSTM,
}

// recur applies ONNX's GRU or LSTM, and returns the hidden vector after each step, batch first.
// gateOrder has the index of each of ONNX's gates among PyTorch's.
func (c *conversion) recur(opType string, attributes attributes, gateOrder []int, initialStates ...value) value {
	hiddenSize := c.inputDim(3, 1)
	reorder := func(weight value) value { // and add the axis of directions
		var gates []value
		for _, gate := range gateOrder {
			gates = append(gates, c.slice(weight, 0, fixedSize(gate*hiddenSize), fixedSize((gate+1)*hiddenSize)))
		}
		return c.apply("Unsqueeze", c.concat(0, gates...), c.ints(0))
	}
	inputs := []value{c.permute(c.input(0), 1, 0, 2), reorder(c.input(2)), reorder(c.input(3)), "", ""}
	if biases := c.inputsFrom(4); len(biases) > 0 {
		inputs[3] = c.concat(1, reorder(biases[0]), reorder(biases[1]))
	}
	for _, state := range initialStates {
		inputs = append(inputs, c.apply("Unsqueeze", state, c.ints(0)))
	}
	attributes["hidden_size"] = hiddenSize
	return c.permute(c.apply("Squeeze", c.applyWith(opType, attributes, inputs...), c.ints(1)), 1, 0, 2)
}

// convertLSTM recomputes the cell vectors if anything reads them, as ONNX's LSTM returns only the last.
func convertLSTM(c *conversion) value {
	initialHidden, initialCell := c.splitHalves(c.input(1))
	hidden := c.recur("LSTM", attributes{}, []int{0, 3, 1, 2}, initialHidden, initialCell) // from i, f, g, o to i, o, f, g
	if !c.readsCells() {
		return c.concat(2, hidden, hidden)
	}
	previous := c.concat(1, c.apply("Unsqueeze", initialHidden, c.ints(1)), c.slice(hidden, 1, fixedSize(0), fixedSize(-1)))
	sum := c.linear(c.input(0), c.input(2), append(c.inputsFrom(4), c.linear(previous, c.input(3)))...)
	gates := c.addNode("Split", 4, encodeNode("Split", attributes{"axis": -1, "num_outputs": 4}, []value{c.permute(sum, 1, 0, 2)}))
	increments := c.apply("Mul", c.apply("Sigmoid", gates[0]), c.apply("Tanh", gates[2]))
	cells := c.scanLinearRecurrence(initialCell, c.apply("Sigmoid", gates[1]), increments, []size{c.node.shape[0], fixedSize(c.inputDim(3, 1))})
	return c.concat(2, hidden, c.permute(cells, 1, 0, 2))
}

// readsCells reports whether the LSTM's result has any other use than a Slice of its hidden half.
func (c *conversion) readsCells() bool {
	return slices.Contains(c.source.outputs, c.node) || slices.ContainsFunc(c.source.nodes, func(n *node) bool {
		arguments := n.step.attributes
		isHiddenHalf := n.step.op == "Slice" && len(n.dynamicSizes) == 0 && (arguments["Axis"] == 2 || arguments["Axis"] == -1) &&
			arguments["Lo"] == 0 && arguments["Hi"] == c.inputDim(3, 1)
		return slices.Contains(n.inputs, c.node) && !isHiddenHalf
	})
}

// scanLinearRecurrence returns every state of state ← factor·state + increment, along the first axis.
func (b *builder) scanLinearRecurrence(initial, factors, increments value, stateShape []size) value {
	body := &builder{usedNames: b.usedNames, definitions: map[[32]byte][]value{}}
	state, factor, increment := b.newName("state"), b.newName("factor"), b.newName("increment")
	next := body.apply("Add", body.apply("Mul", factor, state), increment)
	for _, input := range []value{state, factor, increment} {
		body.graph = body.graph.withBytes(graphInput, encodeValueInfo(string(input), float32Type, stateShape))
	}
	for _, output := range []value{next, body.apply("Identity", next)} {
		body.graph = body.graph.withBytes(graphOutput, encodeValueInfo(string(output), float32Type, stateShape))
	}
	return b.addNode("Scan", 2, encodeNode("Scan", attributes{"body": body.graph, "num_scan_inputs": 2}, []value{initial, factors, increments}))[1]
}
