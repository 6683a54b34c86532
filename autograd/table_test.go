package autograd_test

import (
	"fmt"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

type operation[T tensor.Float] = func(x ...autograd.Var[T]) autograd.Var[T]

// operations is the table that every check in operations_test.go runs over. A name is that of a
// function or method, then optionally a slash and a variant. testdata/reference.py has the same
// names, and gives each its inputs.
func operations[T tensor.Float]() map[string]operation[T] {
	type V = autograd.Var[T]
	along := []int{2, 0, -1, 1, 1, 1, 0, 2}
	options := tensor.ConvOptions{Stride: [2]int{2, 1}, Padding: [2]int{1, 0}, Dilation: [2]int{1, 2}, OutputPadding: [2]int{1, 0}, Groups: 2}
	table := map[string]operation[T]{
		"Scale":         func(x ...V) V { return x[0].Scale(-1.5) },
		"Shift":         func(x ...V) V { return x[0].Shift(0.75) },
		"Clamp":         func(x ...V) V { return x[0].Clamp(-0.5, 0.75) },
		"SoftClamp":     func(x ...V) V { return x[0].SoftClamp(x[1].Exp()) },
		"Mix":           func(x ...V) V { return autograd.Mix(0.5, x[0], -2, x[1]) },
		"Mix/broadcast": func(x ...V) V { return autograd.Mix(0.5, x[0], -2, x[1]) },
		"Where":         func(x ...V) V { return autograd.Where(x[0].ReLU(), x[1], x[2]) },

		"Sum/empty":         func(x ...V) V { return x[0].Sum(0) },
		"SumTo":             func(x ...V) V { return x[0].SumTo(3, 1) },
		"Softmax/last":      func(x ...V) V { return x[0].Softmax(-1) },
		"Softmax/middle":    func(x ...V) V { return x[0].Softmax(1) },
		"LogSoftmax/last":   func(x ...V) V { return x[0].LogSoftmax(-1) },
		"LogSoftmax/middle": func(x ...V) V { return x[0].LogSoftmax(1) },

		"Reshape":         func(x ...V) V { return x[0].Reshape(-1, 6) },
		"Unsqueeze":       func(x ...V) V { return x[0].Unsqueeze(-2) },
		"Squeeze":         func(x ...V) V { return x[0].Squeeze(1) },
		"BroadcastTo":     func(x ...V) V { return x[0].BroadcastTo(2, 3, 4) },
		"Permute/rotate":  func(x ...V) V { return x[0].Permute(-1, 0, 1) },
		"Permute/reverse": func(x ...V) V { return x[0].Permute(2, 1, 0) },
		"Slice":           func(x ...V) V { return x[0].Slice(1, -2, 9) },
		"Slice/rows":      func(x ...V) V { return x[0].Slice(0, 1, 9) },
		"Slice/empty":     func(x ...V) V { return x[0].Slice(1, 2, 1) },
		"Pad":             func(x ...V) V { return x[0].Pad(0, 1, 2) },
		"Concat":          func(x ...V) V { return autograd.Concat(-1, x[0], x[1], x[0]) },
		"Stack":           func(x ...V) V { return autograd.Stack(-2, x[0], x[1], x[0]) },
		"Split": func(x ...V) V {
			parts := x[0].Split(1, 1, 0, 3, 2, 1)
			slices.Reverse(parts)
			return autograd.Concat(1, parts...)
		},
		"Chunk": func(x ...V) V {
			parts := x[0].Chunk(-1, 3)
			return parts[0].Mul(parts[2]).Sub(parts[1])
		},
		"TopK": func(x ...V) V {
			values, _ := x[0].TopK(1, 2)
			return values
		},
		"Tril":            func(x ...V) V { return x[0].Tril(-1) },
		"Triu":            func(x ...V) V { return x[0].Triu(1) },
		"Gather":          func(x ...V) V { return x[0].Gather(1, []int{2, 0, -1, 2}) },
		"ScatterAdd":      func(x ...V) V { return x[0].ScatterAdd(1, []int{4, 0, -1}, 5) },
		"GatherAlong":     func(x ...V) V { return x[0].GatherAlong(1, along) },
		"ScatterAddAlong": func(x ...V) V { return x[0].ScatterAddAlong(1, along, 3) },

		"Linear":        func(x ...V) V { return x[0].Linear(x[1], x[2]) },
		"Linear/vector": func(x ...V) V { return x[0].Linear(x[1], V{}) },
		"LayerNorm":     func(x ...V) V { return x[0].LayerNorm(1e-3) },
		"ModulatedNorm": func(x ...V) V { return x[0].ModulatedNorm(x[1], 1e-3) },
		"AddProduct":    func(x ...V) V { return x[0].AddProduct(x[1], x[2]) },

		"Modulate": func(x ...V) V { return x[0].Modulate(x[1]) },
		"LinearWith/SiLU": func(x ...V) V {
			return x[0].LinearWith(x[1], x[2], autograd.Fusion[T]{InputActivation: tensor.SiLU, Residual: x[3]})
		},
		"LinearWith/ReLU": func(x ...V) V {
			return x[0].LinearWith(x[1], V{}, autograd.Fusion[T]{InputActivation: tensor.ReLU, Residual: x[0]})
		},
		"WindowLinearWith/asymmetric": func(x ...V) V {
			return x[0].WindowLinearWith(x[1], x[2], 1, tensor.Padding2D{Top: 1, Right: 1}, autograd.Fusion[T]{Residual: x[3]})
		},
		"WindowLinearWith/strided": func(x ...V) V {
			return x[0].WindowLinearWith(x[1], V{}, 2, tensor.Padding2D{Bottom: 3, Left: 2, Right: 1}, autograd.Fusion[T]{InputActivation: tensor.GELU})
		},

		"RMSNorm":          func(x ...V) V { return x[0].RMSNorm(1e-3) },
		"GroupNorm/images": func(x ...V) V { return x[0].GroupNorm(2, x[1], x[2], 1e-3) },
		"GroupNorm/rows":   func(x ...V) V { return x[0].GroupNorm(2, x[1], V{}, 1e-3) },
		"BatchNorm":        func(x ...V) V { return x[0].BatchNorm(x[1], x[2], 1e-3) },

		"Attention/plain": func(x ...V) V { return x[0].Attention(x[1], x[2], V{}, tensor.AttentionOptions{}) },
		"Attention/causal": func(x ...V) V {
			return x[0].Attention(x[1], x[2], V{}, tensor.AttentionOptions{Heads: 2, Causal: true})
		},
		"Attention/biased": func(x ...V) V { return x[0].Attention(x[1], x[2], x[3], tensor.AttentionOptions{Heads: 2}) },
		"Attention/masked": func(x ...V) V { // the first query sees no key
			return x[0].Attention(x[1], x[2], x[0].Tape().Const(tensor.Full[T](1, 3, 3).Tril(-1).Log()), tensor.AttentionOptions{})
		},

		"Upsample":              func(x ...V) V { return x[0].Upsample(2) },
		"UpsampleBilinear":      func(x ...V) V { return x[0].UpsampleBilinear(3) },
		"Conv2DWith":            func(x ...V) V { return x[0].Conv2DWith(x[1], x[2], options) },
		"ConvTranspose2D":       func(x ...V) V { return x[0].ConvTranspose2D(x[1], x[2], options) },
		"Conv2D/padded":         func(x ...V) V { return x[0].Conv2D(x[1], x[2], 1, 1) },
		"Conv2D/strided":        func(x ...V) V { return x[0].Conv2D(x[1], V{}, 2, 2) },
		"WindowLinear/same":     func(x ...V) V { return x[0].WindowLinear(x[1], x[2], 1, 1) },
		"WindowLinear/strided":  func(x ...V) V { return x[0].WindowLinear(x[1], V{}, 2, 2) },
		"MaxPool2D/tiles":       func(x ...V) V { return x[0].MaxPool2D(2, 2) },
		"MaxPool2D/overlapping": func(x ...V) V { return x[0].MaxPool2D(3, 1) },
		"AvgPool2D/tiles":       func(x ...V) V { return x[0].AvgPool2D(2, 2) },
		"AvgPool2D/overlapping": func(x ...V) V { return x[0].AvgPool2D(3, 1) },
	}
	for name, f := range map[string]func(V) V{
		"Neg": V.Neg, "Square": V.Square, "Abs": V.Abs, "Sign": V.Sign, "Exp": V.Exp, "Log": V.Log, "Sqrt": V.Sqrt,
		"Sin": V.Sin, "Cos": V.Cos, "Tanh": V.Tanh, "Sigmoid": V.Sigmoid, "Softplus": V.Softplus, "ReLU": V.ReLU,
		"SiLU": V.SiLU, "GELU": V.GELU, "NormalCDF": V.NormalCDF, "StopGradient": V.StopGradient,
		"Transpose": V.Transpose, "SwiGLU": V.SwiGLU,
	} {
		table[name] = func(x ...V) V { return f(x[0]) }
	}
	for name, f := range map[string]func(V, V) V{
		"Add": V.Add, "Sub": V.Sub, "Mul": V.Mul, "Mul/scalar": V.Mul, "Mul/empty": V.Mul, "Div": V.Div, "Pow": V.Pow,
		"Maximum": V.Maximum, "Minimum": V.Minimum, "Less": V.Less, "Greater": V.Greater, "Dot": V.Dot,
		"SquaredDistance": V.SquaredDistance,
	} {
		table[name] = func(x ...V) V { return f(x[0], x[1]) }
	}
	for name, f := range map[string]func(V, V) V{
		"Equal": V.Equal, "NotEqual": V.NotEqual, "LessEqual": V.LessEqual, "GreaterEqual": V.GreaterEqual,
	} {
		table[name] = func(x ...V) V { return f(x[0].Sign(), x[1].Sign()) } // signs are often equal
	}
	for name, f := range map[string]func(V, ...int) V{
		"Sum": V.Sum, "Mean": V.Mean, "Max": V.Max, "Min": V.Min, "LogSumExp": V.LogSumExp, "Variance": V.Variance,
		"Prod": V.Prod, "Std": V.Std, "SampleVariance": V.SampleVariance,
	} {
		for variant, axes := range map[string][]int{"all": nil, "middle": {1}, "ends": {-1, 0}} {
			table[name+"/"+variant] = func(x ...V) V { return f(x[0], axes...) }
		}
	}
	for _, exponent := range []T{0, 1, 2, 3, 4, 0.5, -1, -1.25} {
		table[fmt.Sprint("PowScalar/", exponent)] = func(x ...V) V { return x[0].PowScalar(exponent) }
	}
	for _, variant := range []string{"matrices", "vectors", "row", "column", "tall", "wide", "batches", "empty"} {
		table["MatMul/"+variant] = func(x ...V) V { return x[0].MatMul(x[1]) }
	}
	addElementwiseOperations(table)
	addAxisOperations(table)
	addLinalgOperations(table)
	addLosses(table)
	addLayerOperations(table)
	return table
}
