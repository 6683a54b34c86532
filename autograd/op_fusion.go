package autograd

import "github.com/flowgrad/flowgrad/tensor"

// A Fusion is the element-wise work that runs inside the kernel of a Linear or a WindowLinear:
//
//	y = Residual + layer(InputActivation(x))
//
// The activated input is never stored. The zero Fusion adds nothing.
type Fusion[T tensor.Float] struct {
	InputActivation tensor.Activation
	Residual        Var[T] // of exactly y's shape, or the zero Var
}

// LinearWith is Linear with a fused activation of its input and a fused residual connection.
func (x Var[T]) LinearWith(weight, bias Var[T], fusion Fusion[T]) Var[T] {
	if fusion == (Fusion[T]{}) {
		return x.Linear(weight, bias)
	}
	value := computeLinear(x, weight, bias, fusion)
	op := operator{name: "FusedLinear", flops: matMulFLOPs(value, x.Dim(-1)), attributes: struct {
		InputActivation      tensor.Activation
		HasBias, HasResidual bool
	}{fusion.InputActivation, !bias.IsZero(), !fusion.Residual.IsZero()}}
	return record(op, value, listPresent(x, weight, bias, fusion.Residual), newFusedLayerVJP(x, fusion.InputActivation, func(g, input Var[T], i int) Var[T] {
		return linearVJP(g, input, weight, i)
	})).withLinearKernels(bias, fusion.InputActivation)
}

// WindowLinearWith is WindowLinear with a padding for each side, and with the fusion of LinearWith.
func (x Var[T]) WindowLinearWith(weight, bias Var[T], stride int, padding tensor.Padding2D, fusion Fusion[T]) Var[T] {
	w := windowAttributes{stride, padding}
	if fusion == (Fusion[T]{}) {
		return x.convolveNHWC(weight, bias, w)
	}
	value := computeWindowLinear(x, weight, bias, w, fusion)
	op := convOperator("FusedWindowLinear", struct {
		Stride               int
		Padding              tensor.Padding2D
		InputActivation      tensor.Activation
		HasBias, HasResidual bool
	}{stride, padding, fusion.InputActivation, !bias.IsZero(), !fusion.Residual.IsZero()}, value, weight.Shape())
	return record(op, value, listPresent(x, weight, bias, fusion.Residual), newFusedLayerVJP(x, fusion.InputActivation, func(g, input Var[T], i int) Var[T] {
		return windowLinearVJP(g, input, weight, w, i)
	})).withWindowKernels(bias, fusion.InputActivation, w)
}

// newFusedLayerVJP applies the chain rule to an activation and the layer after it.
func newFusedLayerVJP[T tensor.Float](x Var[T], activation tensor.Activation, layerVJP func(g, input Var[T], i int) Var[T]) Rule[T] {
	return func(g, _ Var[T], i int) Var[T] {
		if i > 1 {
			return g // of the residual, or of the bias, which was broadcast
		}
		input := x.activate(activation)
		if g = layerVJP(g, input, i); i == 0 && input != x {
			return input.n.vjp(g, input, 0)
		}
		return g
	}
}

func (x Var[T]) activate(activation tensor.Activation) Var[T] {
	if activation == tensor.NoActivation {
		return x
	}
	return [...]func(Var[T]) Var[T]{tensor.ReLU: Var[T].ReLU, tensor.SiLU: Var[T].SiLU, tensor.GELU: Var[T].GELU}[activation](x)
}
