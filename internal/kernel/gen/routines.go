package main

import "math"

// routines lists every vector loop. kernel.Set documents what each computes.
var routines = []routine{
	unary("Abs", (*function).abs),
	unary("Sqrt", func(f *function, x *vec) *vec { return f.sqrt(x) }),
	unary("Exp", (*function).exp),
	unary("Log", (*function).log),
	unary("Sin", func(f *function, x *vec) *vec { sin, _ := f.sinCos(x); return sin }),
	unary("Cos", func(f *function, x *vec) *vec { _, cos := f.sinCos(x); return cos }),
	unary("Tanh", (*function).tanh),
	unary("Sigmoid", (*function).sigmoid),
	unary("Softplus", (*function).softplus),
	unary("SiLU", (*function).silu),
	unary("ReLU", func(f *function, x *vec) *vec { return f.apply(opMax, f.zero(), x) }),
	float32Only(unary("NormalCDF", func(f *function, x *vec) *vec { cdf, _ := f.normal(x); return cdf })),
	float32Only(unary("GELU", func(f *function, x *vec) *vec { cdf, _ := f.normal(x); return f.mul(x, cdf) })),

	unary("Log1p", (*function).logOnePlus),
	unary("Expm1", (*function).expm1),
	unary("Floor", (*function).floor),
	unary("Round", (*function).roundToEven),
	float32Only(unary("Erf", (*function).erf)),
	binary("Atan2", (*function).atan2),

	float32Only(unary("RoundBF16", (*function).roundBF16)),

	binary("Add", (*function).add),
	binary("Sub", (*function).sub),
	binary("Mul", (*function).mul),
	binary("Div", (*function).div),
	binary("Max", maximum.combine),
	binary("Min", minimum.combine),
	binary("Equal", func(f *function, a, b *vec) *vec { return f.choose(a, equal, b, f.number(1), f.zero()) }),
	binary("Less", func(f *function, a, b *vec) *vec { return f.choose(a, less, b, f.number(1), f.zero()) }),
	binary("SwiGLU", func(f *function, a, b *vec) *vec { return f.mul(f.silu(a), b) }),
	binary("TanhGrad", func(f *function, g, y *vec) *vec { return f.mul(g, f.fma(f.neg(y), y, f.number(1))) }),
	binary("SigmoidGrad", func(f *function, g, y *vec) *vec { return f.mul(f.mul(g, y), f.sub(f.number(1), y)) }),
	binary("SoftClamp", (*function).softClamp),
	float32Only(unary("roughSiLU", func(f *function, x *vec) *vec { return f.div(x, f.roughOnePlusExpNeg(x)) })),
	float32Only(binary("roughSiLUGrad", func(f *function, g, x *vec) *vec {
		s := f.div(f.number(1), f.roughOnePlusExpNeg(x))
		return f.mul(g, f.siluSlope(s, f.mul(x, s)))
	})),
	binary("ReLUGrad", func(f *function, g, x *vec) *vec {
		return f.choose(f.apply(opMax, f.zero(), x), equal, f.zero(), f.zero(), g)
	}),
	binary("SiLUGrad", func(f *function, g, x *vec) *vec {
		s := f.sigmoid(x)
		return f.mul(g, f.siluSlope(s, f.mul(x, s)))
	}),
	float32Only(binary("GELUGrad", func(f *function, g, x *vec) *vec {
		cdf, density := f.normal(x)
		return f.mul(g, f.fma(x, density, cdf))
	})),

	ternary("MulAdd", (*function).fma),
	ternary("Where", func(f *function, a, b, c *vec) *vec { return f.choose(a, equal, f.zero(), c, b) }),
	ternary("Modulate", func(f *function, a, b, c *vec) *vec { return f.fma(a, f.add(b, f.number(1)), c) }),

	{field: "AddRow", slices: "dst x row", rows: "row", each: func(c *cursor) { c.set("dst", c.add(c.in("x"), c.in("row"))) }},
	{field: "ModulateRows", slices: "dst x scale shift", rows: "scale shift", each: func(c *cursor) {
		c.set("dst", c.fma(c.in("x"), c.add(c.in("scale"), c.number(1)), c.in("shift")))
	}},
	{field: "SumRows", slices: "x sums", rows: "sums", each: func(c *cursor) { c.set("sums", c.add(c.in("sums"), c.in("x"))) }},
	{field: "ModulateRowsGrad", slices: "dx grad x scale scaleGrad shiftGrad", rows: "scale scaleGrad shiftGrad", each: func(c *cursor) {
		g := c.in("grad")
		c.set("scaleGrad", c.fma(g, c.in("x"), c.in("scaleGrad")))
		c.set("shiftGrad", c.add(g, c.in("shiftGrad")))
		c.set("dx", c.mul(g, c.add(c.in("scale"), c.number(1))))
	}},

	{field: "Fill", slices: "dst", numbers: "value", each: func(c *cursor) { c.set("dst", c.parameter("value")) }},
	{field: "Affine", slices: "dst x", numbers: "scale shift", each: func(c *cursor) {
		c.set("dst", c.fma(c.in("x"), c.parameter("scale"), c.parameter("shift")))
	}},
	{field: "Polynomial", slices: "dst x", numbers: "c0 c1 c2 c3 c4 c5 c6", each: polynomial},
	{field: "Clamp", slices: "dst x", numbers: "lo hi", each: func(c *cursor) {
		c.set("dst", c.apply(opMin, c.parameter("hi"), c.apply(opMax, c.parameter("lo"), c.in("x"))))
	}},
	{field: "Standardize", slices: "dst x", numbers: "mean scale", each: func(c *cursor) {
		c.set("dst", c.mul(c.sub(c.in("x"), c.parameter("mean")), c.parameter("scale")))
	}},
	{field: "Mix", slices: "dst x y", numbers: "a b shift", each: func(c *cursor) {
		c.set("dst", c.fma(c.in("x"), c.parameter("a"), c.fma(c.in("y"), c.parameter("b"), c.parameter("shift"))))
	}},
	{field: "AddThree", slices: "dst x y z", numbers: "a b c", each: func(c *cursor) {
		c.set("dst", c.fma(c.in("z"), c.parameter("c"), c.fma(c.in("y"), c.parameter("b"), c.fma(c.in("x"), c.parameter("a"), c.in("dst")))))
	}},
	{field: "SwiGLUGrad", slices: "da db grad a b", each: func(c *cursor) {
		g, a := c.in("grad"), c.in("a")
		s := c.sigmoid(a)
		silu := c.mul(a, s)
		c.set("da", c.mul(c.mul(g, c.in("b")), c.siluSlope(s, silu)))
		c.set("db", c.mul(g, silu))
	}},
	{field: "AddExp", slices: "x sums peaks", each: func(c *cursor) {
		power := c.quickExp(c.sub(c.in("x"), c.in("peaks")), 1, 0)
		c.set("x", power)
		c.set("sums", c.add(c.in("sums"), power))
	}},
	{field: "Adam", slices: "weight mean square average grad", numbers: "beta1 gain1 beta2 gain2 keep rate epsilon decay gain", each: adam},
	{field: "Normal", slices: "cos sin", words: "key0 key1 first", float32Only: true, each: normal, setup: func(c *cursor) {
		c.carried = c.apply(opAddInt, c.loadTable(laneIndexOffset), c.parameter("first"))
	}, advance: func(c *cursor) { c.move(c.carried, c.apply(opAddInt, c.carried, c.bits(uint64(c.step)))) }},

	{field: "Sum", slices: "x", reduce: sum, term: func(c *cursor) *vec { return c.in("x") }},
	{field: "Largest", slices: "x", reduce: maximum, term: func(c *cursor) *vec { return c.in("x") }},
	{field: "Smallest", slices: "x", reduce: minimum, term: func(c *cursor) *vec { return c.in("x") }},
	{field: "Dot", slices: "x y", reduce: sum, term: func(c *cursor) *vec { return c.mul(c.in("x"), c.in("y")) }},
	{field: "SquaredDistance", slices: "x y", reduce: sum, term: func(c *cursor) *vec {
		d := c.sub(c.in("x"), c.in("y"))
		return c.mul(d, d)
	}},
	{field: "SquaredDeviation", slices: "x", numbers: "mean", reduce: sum, term: func(c *cursor) *vec {
		d := c.sub(c.in("x"), c.parameter("mean"))
		return c.mul(d, d)
	}},
}

var (
	sum     = reduction{0, (*function).add}
	maximum = reduction{math.Inf(-1), func(f *function, a, b *vec) *vec { return f.extreme(opMax, a, b) }}
	minimum = reduction{math.Inf(1), func(f *function, a, b *vec) *vec { return f.extreme(opMin, a, b) }}
)

func unary(field string, formula func(f *function, x *vec) *vec) routine {
	return routine{field: field, slices: "dst x", each: func(c *cursor) { c.set("dst", formula(c.function, c.in("x"))) }}
}

func binary(field string, formula func(f *function, a, b *vec) *vec) routine {
	return routine{field: field, slices: "dst a b", each: func(c *cursor) {
		c.set("dst", formula(c.function, c.in("a"), c.in("b")))
	}}
}

func ternary(field string, formula func(f *function, a, b, c *vec) *vec) routine {
	return routine{field: field, slices: "dst a b c", each: func(c *cursor) {
		c.set("dst", formula(c.function, c.in("a"), c.in("b"), c.in("c")))
	}}
}

func float32Only(r routine) routine {
	r.float32Only = true
	return r
}

func adam(c *cursor) {
	flush := func(x *vec, floor float64) *vec { return c.choose(c.abs(x), less, c.number(floor), c.zero(), x) }
	c.prefetchOutputs("weight", "mean", "square", "average")
	g := c.in("grad")
	mean := flush(c.fma(c.in("mean"), c.parameter("beta1"), c.mul(g, c.parameter("gain1"))), 1e-30)
	square := flush(c.fma(c.in("square"), c.parameter("beta2"), c.mul(c.mul(g, c.parameter("gain2")), g)), 1e-36)
	c.set("mean", mean)
	c.set("square", square)
	direction := c.div(mean, c.add(c.sqrt(square), c.parameter("epsilon")))
	weight := c.sub(c.mul(c.in("weight"), c.parameter("keep")), c.mul(direction, c.parameter("rate")))
	c.set("average", c.fma(c.in("average"), c.parameter("decay"), c.mul(weight, c.parameter("gain"))))
	c.set("weight", weight)
}

// normal applies the Box–Muller transform to the two words of Threefry-2x32-20 at each counter.
func normal(c *cursor) {
	keys := [3]*vec{c.parameter("key0"), c.parameter("key1")}
	keys[2] = c.apply(opXor, c.apply(opXor, keys[0], keys[1]), c.bits(0x1bd11bda))
	counter := c.apply(opAddInt, c.carried, c.bits(uint64(c.offset/c.size)))
	x, y := c.apply(opAddInt, counter, keys[0]), keys[1]
	for round := range 20 {
		rotation := [8]int{13, 15, 26, 6, 17, 29, 16, 24}[round%8]
		x = c.apply(opAddInt, x, y)
		y = c.apply(opXor, c.rotate(y, rotation), x)
		if i := round/4 + 1; round%4 == 3 {
			x = c.apply(opAddInt, x, keys[i%3])
			y = c.apply(opAddInt, y, c.apply(opAddInt, keys[(i+1)%3], c.bits(uint64(i))))
		}
	}
	oneToTwo := func(word *vec) *vec { return c.apply(opOr, c.shift(word, -9), c.number(1)) }
	radius := c.sqrt(c.mul(c.logNormal(c.sub(c.number(2), oneToTwo(x))), c.number(-2)))
	sin, cos := c.sinCos(c.mul(c.sub(oneToTwo(y), c.number(1.5)), c.number(2*math.Pi)))
	c.set("cos", c.mul(radius, cos))
	c.set("sin", c.mul(radius, sin))
}
