package onnx

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

var reductionConverters = map[string]converter{
	"Sum": convertReduction("ReduceSum"), "Mean": convertReduction("ReduceMean"),
	"Max": convertReduction("ReduceMax"), "Min": convertReduction("ReduceMin"),
	"Prod": convertReduction("ReduceProd"),
	"L2Norm": func(c *conversion) value {
		return c.reduce("ReduceL2", c.apply("Abs", c.input(0)), false, c.reducedAxes()...)
	},
	"CumSum":    func(c *conversion) value { return c.apply("CumSum", c.input(0), c.intScalar(c.axis())) },
	"LogSumExp": convertLogSumExp,
	"Variance": func(c *conversion) value {
		x, axes := c.input(0), c.reducedAxes()
		return c.reduce("ReduceMean", c.square(c.apply("Sub", x, c.reduce("ReduceMean", x, true, axes...))), false, axes...)
	},
	"SumTo": convertSumTo,
	"Dot": func(c *conversion) value {
		return c.reduce("ReduceSum", c.apply("Mul", c.input(0), c.input(1)), true, c.inputRank(0)-1)
	},
	"SquaredDistance": func(c *conversion) value {
		return c.reduce("ReduceSum", c.square(c.apply("Sub", c.input(0), c.input(1))), true, c.inputRank(0)-1)
	},
	"Softmax":    convertAlongAxis("Softmax"),
	"LogSoftmax": convertAlongAxis("LogSoftmax"),

	"LayerNorm":     func(c *conversion) value { return c.layerNorm(c.input(0), c.inputDim(0, -1)) },
	"ModulatedNorm": func(c *conversion) value { return c.modulate(c.layerNorm(c.input(0), c.inputDim(0, -1)), c.input(1)) },
	"RMSNorm":       func(c *conversion) value { return c.divideByRMS(c.input(0), c.inputRank(0)-1) },
	"GroupNorm":     convertGroupNorm,
	"BatchNorm": func(c *conversion) value {
		axes := slices.Delete(listAxes(c.inputRank(0)), 1, 2)
		deviation := c.apply("Sub", c.input(0), c.reduce("ReduceMean", c.input(0), true, axes...))
		return c.scaleAndShiftChannels(c.divideByRMS(deviation, axes...))
	},
}

func convertReduction(opType string) converter {
	return func(c *conversion) value { return c.reduce(opType, c.input(0), false, c.reducedAxes()...) }
}

func convertAlongAxis(opType string) converter {
	return func(c *conversion) value { return c.applyWith(opType, attributes{"axis": c.axis()}, c.input(0)) }
}

// reducedAxes returns the attribute Axes as non-negative axes, or all axes if it is empty.
func (c *conversion) reducedAxes() []int {
	axes, rank := slices.Clone(c.attribute[[]int]("Axes")), c.inputRank(0)
	for i, axis := range axes {
		axes[i] = (axis + rank) % rank
	}
	if len(axes) == 0 {
		return listAxes(rank)
	}
	return axes
}

// convertLogSumExp subtracts a finite maximum itself, as ONNX leaves the overflow of ReduceLogSumExp to the runtime.
func convertLogSumExp(c *conversion) value {
	x, axes := c.input(0), c.reducedAxes()
	maximum := c.apply("Clip", c.reduce("ReduceMax", x, true, axes...), c.scalar(-math.MaxFloat32), c.scalar(math.MaxFloat32))
	sum := c.reduce("ReduceSum", c.apply("Exp", c.apply("Sub", x, maximum)), true, axes...)
	return c.reshape(c.apply("Add", c.apply("Log", sum), maximum), c.node.shape...)
}

func convertSumTo(c *conversion) value {
	var axes []int
	for axis, dim := range c.inputShape(0) {
		if resultAxis := axis - c.inputRank(0) + len(c.node.shape); resultAxis < 0 || c.node.shape[resultAxis] != dim {
			axes = append(axes, axis)
		}
	}
	return c.reshape(c.reduce("ReduceSum", c.input(0), true, axes...), c.node.shape...)
}

// layerNorm normalizes the last axis, of the given size, with the attribute Epsilon.
func (c *conversion) layerNorm(x value, width int) value {
	return c.applyWith("LayerNormalization", attributes{"epsilon": c.attribute[float32]("Epsilon")}, x, c.ones(width))
}

// divideByRMS returns x/√(mean(x²) + Epsilon).
func (c *conversion) divideByRMS(x value, axes ...int) value {
	meanSquare := c.reduce("ReduceMean", c.square(x), true, axes...)
	return c.apply("Div", x, c.apply("Sqrt", c.apply("Add", meanSquare, c.scalarAttribute("Epsilon"))))
}

func (b *builder) ones(count int) value { return b.floats("ones", tensor.Full[float32](1, count)) }

// convertGroupNorm treats each group as a channel of InstanceNormalization, which accepts any size of group.
func convertGroupNorm(c *conversion) value {
	groupCount, epsilon := c.attribute[int]("Groups"), attributes{"epsilon": c.attribute[float32]("Epsilon")}
	if groupCount == 1 && c.inputRank(0) == 2 { // as nn.LayerNorm records
		return c.applyWith("LayerNormalization", epsilon, c.inputsFrom(0)...)
	}
	groups := c.apply("Reshape", c.input(0), c.ints(0, groupCount, -1)) // 0 keeps the size of the axis
	zeros := c.floats("zeros", tensor.Zeros[float32](groupCount))
	return c.scaleAndShiftChannels(c.reshape(c.applyWith("InstanceNormalization", epsilon, groups, c.ones(groupCount), zeros), c.node.shape...))
}

// scaleAndShiftChannels applies the second input, a weight, and any third, a bias, along axis 1.
func (c *conversion) scaleAndShiftChannels(y value) value {
	channelShape := slices.Repeat([]size{fixedSize(1)}, c.inputRank(0)-1)
	channelShape[0] = c.inputShape(0)[1]
	y = c.apply("Mul", y, c.reshape(c.input(1), channelShape...))
	for _, bias := range c.inputsFrom(2) {
		y = c.apply("Add", y, c.reshape(bias, channelShape...))
	}
	return y
}
