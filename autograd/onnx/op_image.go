package onnx

import (
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

var imageConverters = map[string]converter{
	"Conv2D": func(c *conversion) value {
		c.attribute[[2]int]("OutputPadding") // which Conv2D ignores
		return c.applyWith("Conv", c.convAttributes(), c.inputsFrom(0)...)
	},
	"ConvTranspose2D": func(c *conversion) value {
		attributes, outputPadding := c.convAttributes(), c.attribute[[2]int]("OutputPadding")
		attributes["output_padding"] = outputPadding[:]
		return c.applyWith("ConvTranspose", attributes, c.inputsFrom(0)...)
	},
	"WindowLinear":      func(c *conversion) value { return c.convNHWC(c.input(0), c.input(1), c.inputsFrom(2)...) },
	"FusedWindowLinear": func(c *conversion) value { return c.applyFusion(c.convNHWC) },
	"MaxPool2D":         convertPool("MaxPool"),
	"AvgPool2D":         convertPool("AveragePool"),
	"Upsample":          convertResize(attributes{"mode": "nearest"}),
	"UpsampleBilinear":  convertResize(attributes{"mode": "linear"}),
}

// convAttributes converts tensor.ConvOptions, in which 0 stands for 1.
func (c *conversion) convAttributes() attributes {
	stride, padding, dilation := c.attribute[[2]int]("Stride"), c.attribute[[2]int]("Padding"), c.attribute[[2]int]("Dilation")
	return attributes{
		"strides": []int{max(stride[0], 1), max(stride[1], 1)}, "dilations": []int{max(dilation[0], 1), max(dilation[1], 1)},
		"pads": slices.Repeat(padding[:], 2), "group": max(c.attribute[int]("Groups"), 1),
	}
}

// convNHWC transposes around Conv, which has its channels first. There may be no bias.
func (c *conversion) convNHWC(x, weight value, bias ...value) value {
	stride, padding := c.attribute[int]("Stride"), c.attribute[tensor.Padding2D]("Padding")
	if shape := c.inputShape(1); shape[1] == fixedSize(1) && shape[2] == fixedSize(1) && stride == 1 && padding == (tensor.Padding2D{}) {
		return c.linear(x, c.reshape(weight, shape[0], shape[3]), bias...) // which needs no transposes
	}
	attributes := attributes{"strides": []int{stride, stride}, "pads": []int{padding.Top, padding.Left, padding.Bottom, padding.Right}}
	return c.permute(c.applyWith("Conv", attributes, append([]value{c.permute(x, 0, 3, 1, 2), c.permute(weight, 0, 3, 1, 2)}, bias...)...), 0, 2, 3, 1)
}

func convertPool(opType string) converter {
	return func(c *conversion) value {
		side, stride := c.attribute[int]("Size"), c.attribute[int]("Stride")
		return c.applyToPlanes(opType, attributes{"kernel_shape": []int{side, side}, "strides": []int{stride, stride}})
	}
}

// convertResize relies on Resize's default of half-pixel coordinates.
func convertResize(mode attributes) converter {
	return func(c *conversion) value {
		factor := float32(c.attribute[int]("Factor"))
		return c.applyToPlanes("Resize", mode, "", c.floats("scales", tensor.New([]float32{1, 1, factor, factor})))
	}
}

// applyToPlanes applies an operator for NCHW images to the last two axes of the first input, of any rank.
func (c *conversion) applyToPlanes(opType string, attributes attributes, arguments ...value) value {
	if c.inputRank(0) == 4 {
		return c.applyWith(opType, attributes, append([]value{c.input(0)}, arguments...)...)
	}
	planes := c.apply("Reshape", c.input(0), c.sizes(slices.Concat([]size{fixedSize(-1), fixedSize(1)}, c.inputShape(0)[c.inputRank(0)-2:])...))
	return c.reshape(c.applyWith(opType, attributes, append([]value{planes}, arguments...)...), c.node.shape...)
}
