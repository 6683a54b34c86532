package onnx

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

var layoutConverters = map[string]converter{
	"Reshape":     func(c *conversion) value { return c.reshape(c.input(0), c.node.shape...) },
	"BroadcastTo": func(c *conversion) value { return c.apply("Expand", c.input(0), c.sizes(c.node.shape...)) },
	"Transpose":   func(c *conversion) value { return c.swapAxes(c.input(0), c.inputRank(0), -2, -1) },
	"Permute":     convertPermute,
	"Slice":       convertSlice,
	"Pad":         convertPad,
	"Concat": func(c *conversion) value {
		return c.concat(c.axis(), c.inputsFrom(0)...)
	},
	"Stack": func(c *conversion) value {
		axis, parts := c.attribute[int]("Axis"), c.inputsFrom(0)
		for i, part := range parts {
			parts[i] = c.apply("Unsqueeze", part, c.ints(axis))
		}
		return c.concat(axis, parts...)
	},
	"Tril": func(c *conversion) value { return c.triangle(c.input(0), false, c.attribute[int]("Diagonal")) },
	"Triu": func(c *conversion) value { return c.triangle(c.input(0), true, c.attribute[int]("Diagonal")) },

	"Flip": func(c *conversion) value {
		x := c.input(0)
		for _, axis := range c.reducedAxes() {
			x = c.apply("Slice", x, c.ints(-1), c.ints(math.MinInt), c.ints(axis), c.ints(-1))
		}
		return x
	},
	"Roll": func(c *conversion) value {
		length := c.sizes(c.inputShape(0)[c.axis()])
		indices := c.apply("Range", c.intScalar(0), c.apply("Squeeze", length), c.intScalar(1))
		indices = c.apply("Mod", c.apply("Sub", indices, c.sizes(c.sizeAttribute("Shift"))), length)
		return c.applyWith("Gather", attributes{"axis": c.axis()}, c.input(0), indices)
	},
	"TopK": func(c *conversion) value { return c.topK(true) },
	"Sort": func(c *conversion) value { return c.topK(c.attribute[tensor.SortOrder]("Order") == tensor.Descending) },

	"Gather": convertGather, "GatherBy": convertGather,
	"GatherAlong": func(c *conversion) value {
		return c.applyWith("GatherElements", attributes{"axis": c.axis()}, c.input(0), c.reshape(c.cast(c.input(1), int64Type), c.node.shape...))
	},
	"ScatterAdd": func(c *conversion) value {
		shape := slices.Repeat([]size{fixedSize(1)}, c.inputRank(0))
		shape[c.axis()] = c.inputShape(1)[0]
		return c.scatterAdd(c.apply("Expand", c.reshape(c.input(1), shape...), c.sizes(c.inputShape(0)...)))
	},
	"ScatterAddAlong": func(c *conversion) value { return c.scatterAdd(c.reshape(c.input(1), c.inputShape(0)...)) },
}

func convertPermute(c *conversion) value {
	axes := slices.Clone(c.attribute[[]int]("Axes"))
	if len(axes) == 0 {
		return c.input(0)
	}
	for i, axis := range axes {
		axes[i] = (axis + len(axes)) % len(axes)
	}
	return c.permute(c.input(0), axes...)
}

// convertSlice rejects a bound that every trace clamped, but that a larger batch would not.
// The shapes of the graph would be wrong from there on.
func convertSlice(c *conversion) value {
	axis, start, end := c.axis(), c.sizeAttribute("Lo"), c.sizeAttribute("Hi")
	dim := c.inputShape(0)[axis]
	resolve := func(bound size, batchSize int) int {
		index, length := bound.evaluate(batchSize), dim.evaluate(batchSize)
		if index < 0 {
			index += length
		}
		return min(max(index, 0), length)
	}
	// No batch is larger, as a tensor's size is limited.
	batchSize := math.MaxInt32 / max(dim.slope, start.slope, -start.slope, end.slope, -end.slope, 1) / 2
	if max(resolve(end, batchSize)-resolve(start, batchSize), 0) != c.node.shape[axis].evaluate(batchSize) {
		fail("%v has a bound past the end of an axis for only some batch sizes; compute the bounds from Dim", c.node.step)
	}
	return c.slice(c.input(0), axis, start, end)
}

func convertPad(c *conversion) value {
	before, after, rank := c.sizeAttribute("Before"), c.sizeAttribute("After"), c.inputRank(0)
	if min(before.slope, after.slope) < 0 {
		fail("%v pads less as the batch grows, and so fails for large batches", c.node.step)
	}
	pads := make([]size, 2*rank)
	pads[c.axis()], pads[rank+c.axis()] = before, after
	return c.apply("Pad", c.input(0), c.sizes(pads...))
}

// topK returns as many of the largest or the smallest elements, in order, as the result has along the axis.
func (c *conversion) topK(isLargest bool) value {
	inputs := []value{c.input(0), c.sizes(c.node.shape[c.axis()])}
	return c.addNode("TopK", 2, encodeNode("TopK", attributes{"axis": c.axis(), "largest": isLargest}, inputs))[0]
}

func convertGather(c *conversion) value {
	return c.applyWith("Gather", attributes{"axis": c.axis()}, c.input(0), c.cast(c.input(1), int64Type))
}

// scatterAdd adds the elements of the first input to zeros, at indices of that input's shape.
func (c *conversion) scatterAdd(indices value) value {
	zeros := c.apply("Expand", c.scalar(0), c.sizes(c.node.shape...))
	return c.applyWith("ScatterElements", attributes{"axis": c.axis(), "reduction": "add"}, zeros, c.cast(indices, int64Type), c.input(0))
}

func (b *builder) triangle(x value, isUpper bool, diagonal int) value {
	return b.applyWith("Trilu", attributes{"upper": isUpper}, x, b.intScalar(diagonal))
}
