package onnx

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

var matMulConverters = map[string]converter{
	"MatMul": func(c *conversion) value {
		operands := c.inputsFrom(0)
		for i, name := range []string{"TransposeA", "TransposeB"} {
			if c.attribute[bool](name) {
				operands[i] = c.swapAxes(operands[i], c.inputRank(i), -2, -1)
			}
		}
		return c.apply("MatMul", operands...)
	},
	"Linear":      func(c *conversion) value { return c.linear(c.input(0), c.input(1), c.inputsFrom(2)...) },
	"FusedLinear": func(c *conversion) value { return c.applyFusion(c.linear) },
	"Attention":   convertAttention,
}

// linear returns x·weightᵀ plus each addend. A runtime transposes a constant weight once, when it loads the model.
func (b *builder) linear(x, weight value, addends ...value) value {
	y := b.apply("MatMul", x, b.permute(weight, 1, 0))
	for _, addend := range addends {
		y = b.apply("Add", y, addend)
	}
	return y
}

// applyFusion returns residual + product(activation(x), weight, bias), where all but x and weight are optional.
func (c *conversion) applyFusion(product func(x, weight value, bias ...value) value) value {
	x, bias := c.input(0), []value{}
	switch activation := c.attribute[tensor.Activation]("InputActivation"); activation {
	case tensor.NoActivation:
	case tensor.ReLU:
		x = c.apply("Relu", x)
	case tensor.SiLU:
		x = c.silu(x)
	case tensor.GELU:
		x = c.gelu(x)
	default:
		fail("%v has no ONNX equivalent with InputActivation=%v", c.node.step, activation)
	}
	if c.attribute[bool]("HasBias") {
		bias = append(bias, c.input(2))
	}
	y := product(x, c.input(1), bias...)
	if c.attribute[bool]("HasResidual") {
		y = c.apply("Add", y, c.input(2+len(bias)))
	}
	return y
}

func convertAttention(c *conversion) value {
	headCount, rank := c.attribute[int]("Heads"), c.inputRank(0)
	operands := []value{c.input(0), c.input(1), c.input(2)}
	if headCount > 0 {
		rank++
		for i, operand := range operands {
			shape := slices.Concat(c.inputShape(i)[:rank-2], []size{fixedSize(headCount), fixedSize(c.inputDim(i, -1) / headCount)})
			operands[i] = c.swapAxes(c.reshape(operand, shape...), rank, -3, -2)
		}
	}
	scale := 1 / math.Sqrt(float64(c.inputDim(0, -1)/max(headCount, 1)))
	scores := c.scale(c.apply("MatMul", operands[0], c.swapAxes(operands[1], rank, -2, -1)), float32(scale))
	masks := c.inputsFrom(3)
	if c.attribute[bool]("Causal") {
		shape := c.sizes(c.inputShape(0)[c.inputRank(0)-2], c.inputShape(1)[c.inputRank(1)-2])
		scores = c.apply("Add", scores, c.triangle(c.apply("Expand", c.infinity(-1), shape), true, 1))
	}
	for _, mask := range masks {
		scores = c.apply("Add", scores, mask)
	}
	weights := c.apply("Softmax", scores)
	if len(masks) > 0 { // a query whose keys are all masked gets zeros
		weights = c.apply("Where", c.apply("Equal", scores, c.infinity(-1)), c.scalar(0), weights)
	}
	y := c.apply("MatMul", weights, operands[2])
	if headCount > 0 {
		y = c.reshape(c.swapAxes(y, rank, -3, -2), c.node.shape...)
	}
	return y
}
