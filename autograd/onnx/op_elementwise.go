package onnx

import (
	"math"
	"slices"
)

const requireOp = "Require"

var elementwiseConverters = map[string]converter{
	"Add": convertTo("Add"), "Sub": convertTo("Sub"), "Mul": convertTo("Mul"), "Div": convertTo("Div"), "Pow": convertTo("Pow"),
	"Neg": convertTo("Neg"), "Abs": convertTo("Abs"), "Sign": convertTo("Sign"), "Maximum": convertTo("Max"), "Minimum": convertTo("Min"),
	"Exp": convertTo("Exp"), "Log": convertTo("Log"), "Sqrt": convertTo("Sqrt"), "Sin": convertTo("Sin"), "Cos": convertTo("Cos"),
	"Tanh": convertTo("Tanh"), "Sigmoid": convertTo("Sigmoid"), "Softplus": convertTo("Softplus"), "ReLU": convertTo("Relu"),
	"Erf": convertTo("Erf"), "Floor": convertTo("Floor"), "Round": convertTo("Round"),

	"Equal": convertComparison("Equal"), "Less": convertComparison("Less"), "LessEqual": convertComparison("LessOrEqual"),
	"Greater": convertComparison("Greater"), "GreaterEqual": convertComparison("GreaterOrEqual"),
	"NotEqual": func(c *conversion) value {
		return c.cast(c.apply("Not", c.apply("Equal", c.input(0), c.input(1))), float32Type)
	},
	"Where": func(c *conversion) value {
		return c.apply("Where", c.cast(c.input(0), boolType), c.input(1), c.input(2))
	},
	requireOp: func(c *conversion) value {
		return c.apply("Mul", c.input(0), c.assert(c.cast(c.input(1), boolType), c.attribute[string]("Message")))
	},

	"StopGradient": convertIdentity, "Argument": convertIdentity,

	"Scale":     func(c *conversion) value { return c.scale(c.input(0), c.attribute[float32]("Factor")) },
	"Shift":     func(c *conversion) value { return c.apply("Add", c.input(0), c.scalarAttribute("Offset")) },
	"PowScalar": func(c *conversion) value { return c.apply("Pow", c.input(0), c.scalarAttribute("Exponent")) },
	"Square":    func(c *conversion) value { return c.square(c.input(0)) },
	"SiLU":      func(c *conversion) value { return c.silu(c.input(0)) },
	"NormalCDF": func(c *conversion) value { return c.scale(c.doubleNormalCDF(c.input(0)), 0.5) },
	"GELU":      func(c *conversion) value { return c.gelu(c.input(0)) },
	"Clamp": func(c *conversion) value {
		return c.apply("Clip", c.input(0), c.scalarAttribute("Lo"), c.scalarAttribute("Hi"))
	},
	"Mix": func(c *conversion) value {
		return c.apply("Add", c.scale(c.input(0), c.attribute[float32]("A")), c.scale(c.input(1), c.attribute[float32]("B")))
	},
	"AddProduct": func(c *conversion) value { return c.apply("Add", c.input(0), c.apply("Mul", c.input(1), c.input(2))) },
	"SwiGLU": func(c *conversion) value {
		gate, linear := c.splitHalves(c.input(0))
		return c.apply("Mul", c.silu(gate), linear)
	},
	"Modulate": func(c *conversion) value {
		shape := slices.Repeat([]size{fixedSize(1)}, c.inputRank(0))
		shape[0], shape[len(shape)-1] = c.inputShape(1)[0], c.inputShape(1)[1]
		return c.modulate(c.input(0), c.reshape(c.input(1), shape...))
	},
	"LeakyReLU": func(c *conversion) value {
		return c.applyWith("LeakyRelu", attributes{"alpha": c.attribute[float32]("Slope")}, c.input(0))
	},
	"ELU": func(c *conversion) value {
		return c.applyWith("Elu", attributes{"alpha": c.attribute[float32]("Alpha")}, c.input(0))
	},
	"Huber": func(c *conversion) value {
		delta := c.attribute[float32]("Delta")
		clamped := c.apply("Clip", c.input(0), c.scalar(-delta), c.scalar(delta))
		return c.apply("Mul", clamped, c.apply("Sub", c.input(0), c.scale(clamped, 0.5)))
	},
	"Expm1": func(c *conversion) value { // tanh(x/2)·(eˣ + 1)
		return c.apply("Mul", c.apply("Tanh", c.scale(c.input(0), 0.5)), c.apply("Add", c.apply("Exp", c.input(0)), c.scalar(1)))
	},
	"Log1p":     convertLog1p,
	"Atan2":     convertAtan2,
	"SoftClamp": convertSoftClamp,
}

// convertTo returns the converter of an operation that is one ONNX operator of the same inputs.
func convertTo(opType string) converter {
	return func(c *conversion) value { return c.apply(opType, c.inputsFrom(0)...) }
}

func convertComparison(opType string) converter {
	return func(c *conversion) value { return c.cast(c.apply(opType, c.input(0), c.input(1)), float32Type) }
}

func convertIdentity(c *conversion) value { return c.input(0) }

// convertSoftClamp uses Softplus(u) = max(u, 0) + log(1 + e^−|u|), so that no large terms cancel:
//
//	clamp(x) + log((1 + e^−k|x + 1|)/(1 + e^−k|x − 1|))/k
func convertSoftClamp(c *conversion) value {
	x, k, one := c.input(0), c.input(1), c.scalar(1)
	getTail := func(distance value) value {
		return c.apply("Add", c.apply("Exp", c.apply("Mul", c.apply("Abs", distance), c.apply("Neg", k))), one)
	}
	ratio := c.apply("Div", getTail(c.apply("Add", x, one)), getTail(c.apply("Sub", x, one)))
	return c.apply("Add", c.apply("Clip", x, c.scalar(-1), one), c.apply("Div", c.apply("Log", ratio), k))
}

// convertLog1p corrects log(u) for the rounding of u = 1 + x, to first order, where x is small.
func convertLog1p(c *conversion) value {
	x, one := c.input(0), c.scalar(1)
	u := c.apply("Add", x, one)
	correction := c.apply("Div", c.apply("Sub", x, c.apply("Sub", u, one)), u)
	return c.apply("Add", c.apply("Log", u), c.apply("Where", c.apply("Less", c.apply("Abs", x), c.scalar(0.5)), correction, c.scalar(0)))
}

// convertAtan2 adds ±π to atan(y/x) in the left half-plane.
func convertAtan2(c *conversion) value {
	y, x := c.input(0), c.input(1)
	hasSignBit := func(v value) value { return c.apply("Less", c.apply("Add", v, c.apply("Reciprocal", v)), c.scalar(0)) }
	isDiagonal := c.apply("Equal", c.apply("Abs", y), c.apply("Abs", x)) // where y/x may be 0/0 or ∞/∞
	slope := c.apply("Where", isDiagonal, c.apply("Mul", c.apply("Sign", y), c.apply("Sign", x)), c.apply("Div", y, x))
	halfTurn := c.apply("Where", hasSignBit(y), c.scalar(-math.Pi), c.scalar(math.Pi))
	return c.apply("Add", c.apply("Atan", slope), c.apply("Where", hasSignBit(x), halfTurn, c.scalar(0)))
}

func (b *builder) scale(x value, factor float32) value {
	if factor == 1 {
		return x
	}
	return b.apply("Mul", x, b.scalar(factor))
}

func (b *builder) square(x value) value { return b.apply("Mul", x, x) }

func (b *builder) silu(x value) value { return b.apply("Mul", x, b.apply("Sigmoid", x)) }

// gelu has the form that runtimes recognize and fuse.
func (b *builder) gelu(x value) value { return b.scale(b.apply("Mul", x, b.doubleNormalCDF(x)), 0.5) }

// doubleNormalCDF returns erf(x/√2) + 1.
func (b *builder) doubleNormalCDF(x value) value {
	return b.apply("Add", b.apply("Erf", b.apply("Div", x, b.scalar(math.Sqrt2))), b.scalar(1))
}

// modulate returns x·(1 + scale) + shift, where scale and shift are the halves of modulation's last axis.
func (b *builder) modulate(x, modulation value) value {
	scale, shift := b.splitHalves(modulation)
	return b.apply("Add", b.apply("Mul", x, b.apply("Add", scale, b.scalar(1))), shift)
}

// splitHalves splits the last axis.
func (b *builder) splitHalves(x value) (first, second value) {
	halves := b.addNode("Split", 2, encodeNode("Split", attributes{"axis": -1, "num_outputs": 2}, []value{x}))
	return halves[0], halves[1]
}
