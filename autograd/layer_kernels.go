package autograd

import (
	"github.com/flowgrad/flowgrad/internal/conv"
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/tensor"
)

// This file launches the kernels of Linear and WindowLinear, with or without a fusion.

// newOperands checks a layer's optional inputs, and allocates its result.
func newOperands[T tensor.Float](op string, shape tensor.Shape, x, weight, bias Var[T], fusion Fusion[T]) (tensor.Tensor[T], ops.Operands[T]) {
	if fusion.InputActivation > tensor.GELU {
		panic(tensor.Errorf(op, "InputActivation is unknown: %v", fusion.InputActivation))
	}
	out := x.arena().Empty(shape...)
	o := ops.Operands[T]{Pool: x.Tape().pool(), Out: viewOf(out), Input: viewOf(x.View()), Weight: viewOf(weight.View()), Activation: kernel.Activation(fusion.InputActivation)}
	if !bias.IsZero() {
		if o.Bias = viewOf(bias.View()); bias.Rank() != 1 || bias.Dim(0) != weight.Dim(0) {
			shapes.RequireBias(op, bias.Shape(), weight.Shape(), weight.Dim(0))
		}
	}
	if residual := fusion.Residual; !residual.IsZero() {
		if o.Residual = viewOf(residual.View()); !residual.View().SameShape(out) {
			panic(tensor.Errorf(op, "residual.shape=%v differs from result.shape=%v", residual.Shape(), out.Shape()))
		}
	}
	return out, o
}

// appendShape is Shape without an allocation.
func appendShape[T tensor.Float](shape tensor.Shape, v Var[T]) tensor.Shape {
	value := v.View()
	for axis := range value.Rank() {
		shape = append(shape, value.Dim(axis))
	}
	return shape
}

func computeLinear[T tensor.Float](x, weight, bias Var[T], fusion Fusion[T]) tensor.Tensor[T] {
	shape := appendShape(make(tensor.Shape, 0, tensor.MaxRank), x)
	shapes.RequireLinear(shape, appendShape(make(tensor.Shape, 0, tensor.MaxRank), weight))
	outputs, inputs, precision := weight.Dim(0), weight.Dim(1), kernel.Precision(x.arena().Precision)
	shape[len(shape)-1] = outputs
	out, operands := newOperands("Linear", shape, x, weight, bias, fusion)
	packed := loadPacked(weight, packKey{precision: precision}, func(data []T, precision kernel.Precision) packedWeight[T] {
		return packedWeight[T]{gemm: kernel.For[T]().Pack(kernel.Matrix[T]{Data: data, Stride: inputs, Transposed: true}, inputs, outputs, precision)}
	})
	ops.LaunchLinear(&operands, outputs, inputs, precision, packed.gemm)
	return out
}

func computeWindowLinear[T tensor.Float](x, weight, bias Var[T], w windowAttributes, fusion Fusion[T]) tensor.Tensor[T] {
	sizes, precision := w.newSizes(x.Shape(), weight.Shape()), kernel.Precision(x.arena().Precision)
	height, width := sizes.Result()
	out, operands := newOperands("WindowLinear", tensor.Shape{x.Dim(0), height, width, weight.Dim(0)}, x, weight, bias, fusion)
	plan := sizes.Plan[T](precision)
	plan.Packed = loadPacked(weight, packKey{precision, plan.IsDirect}, func(data []T, precision kernel.Precision) packedWeight[T] {
		return packedWeight[T]{conv: sizes.Plan[T](precision).Pack(data)}
	}).conv
	plan.Launch(&operands)
	return out
}

// newInputGradOperands allocates the gradient of x, which the kernel multiplies by the activation's slope.
func newInputGradOperands[T tensor.Float](g, weight Var[T], shape tensor.Shape, x Var[T], activation tensor.Activation) (tensor.Tensor[T], ops.Operands[T]) {
	out := g.arena().Empty(shape...)
	o := ops.Operands[T]{Pool: g.Tape().pool(), Out: viewOf(out), Input: viewOf(g.View()), Weight: viewOf(weight.View()), Activation: kernel.Activation(activation)}
	if activation != tensor.NoActivation {
		o.Preactivation = viewOf(x.View())
	}
	return out, o
}

// withLinearKernels gives y, the result of a Linear, its fused VJP.
func (y Var[T]) withLinearKernels(bias Var[T], activation tensor.Activation) Var[T] {
	if !y.n.requiresGrad {
		return y
	}
	x, weight := y.n.inputs[0], y.n.inputs[1]
	outputs, inputs := weight.Dim(0), weight.Dim(1)
	rowCount := x.View().Size() / max(inputs, 1)
	// The gradient of a small weight over many rows is fastest as partial sums over blocks of rows (split-K).
	const minSplitRows, maxSplitWeights = 1024, 1 << 15
	splitsRows := rowCount >= minSplitRows && outputs*inputs <= maxSplitWeights
	if !splitsRows && activation == tensor.NoActivation {
		return y
	}
	parameterVJP := Rule[T](func(g, _ Var[T], i int) Var[T] {
		if i == 1 {
			return linearVJP(g, x.activate(activation), weight, 1)
		}
		return g
	})
	if splitsRows {
		sizes := windowAttributes{Stride: 1}.newSizes(tensor.Shape{rowCount, 1, 1, inputs}, tensor.Shape{outputs, 1, 1, inputs})
		parameterVJP = newParameterVJP(sizes, x, weight, bias, activation)
	}
	return y.withFusedVJP(func(g, y Var[T], i int) Var[T] {
		if i > 0 {
			return parameterVJP(g, y, i)
		}
		out, operands := newInputGradOperands(g, weight, x.Shape(), x, activation)
		ops.LaunchGEMM(&kernel.GEMM[T]{
			M: rowCount, K: outputs, N: inputs, A: kernel.Matrix[T]{Stride: outputs}, B: kernel.Matrix[T]{Stride: inputs}, Precision: kernel.Precision(g.arena().Precision),
		}, &operands)
		return record(operator{name: "LinearGradInput", flops: matMulFLOPs(out, outputs)}, out, []Var[T]{g, weight}, nil)
	})
}

// withWindowKernels gives y, the result of a WindowLinear, its fused VJP.
func (y Var[T]) withWindowKernels(bias Var[T], activation tensor.Activation, w windowAttributes) Var[T] {
	if !y.n.requiresGrad {
		return y
	}
	x, weight := y.n.inputs[0], y.n.inputs[1]
	parameterVJP := newParameterVJP(w.newSizes(x.Shape(), weight.Shape()), x, weight, bias, activation)
	return y.withFusedVJP(func(g, y Var[T], i int) Var[T] {
		if i > 0 {
			return parameterVJP(g, y, i)
		}
		value := computeWindowInputGrad(g, weight, x.Shape(), w, x, activation)
		return record(convOperator("WindowLinearGradInput", w, g.View(), weight.Shape()), value, []Var[T]{g, weight}, nil)
	})
}

// newParameterVJP returns the fused VJP for a layer's inputs after x. One kernel computes the gradients of the weight and the bias.
func newParameterVJP[T tensor.Float](sizes conv.NHWC, x, weight, bias Var[T], activation tensor.Activation) Rule[T] {
	joint := jointVJP(func(g Var[T]) []Var[T] {
		weightGrad, biasGrad := computeParameterGrads(sizes, g, x, weight.Shape(), activation)
		op := convOperator("WindowLinearGradWeight", nil, g.View(), weight.Shape())
		if weight.Rank() == 2 {
			op.name = "LinearGradWeight"
		}
		return []Var[T]{record(op, weightGrad, []Var[T]{g, x}, nil), constant("BiasGrad", biasGrad, g)}
	})
	return func(g, y Var[T], i int) Var[T] {
		if i == 1 || i == 2 && !bias.IsZero() && weight.Tracked() {
			return joint(g, y, i-1)
		}
		return g
	}
}

// computeWindowInputGrad returns the gradient of images of the given shape. x is needed only for an activation.
func computeWindowInputGrad[T tensor.Float](g, weight Var[T], shape tensor.Shape, w windowAttributes, x Var[T], activation tensor.Activation) tensor.Tensor[T] {
	if shape.Size() == 0 || g.View().Size() == 0 {
		return g.arena().Full(0, shape...)
	}
	out, operands := newInputGradOperands(g, weight, shape, x, activation)
	w.newSizes(shape, weight.Shape()).TransposedPlan[T](kernel.Precision(g.arena().Precision)).Launch(&operands)
	return out
}

func computeParameterGrads[T tensor.Float](sizes conv.NHWC, g, x Var[T], shape tensor.Shape, activation tensor.Activation) (weightGrad, biasGrad tensor.Tensor[T]) {
	arena, weightSize, size := g.arena(), shape.Size(), shape.Size()+shape[0]
	var total tensor.Tensor[T]
	if g.View().Size() == 0 {
		total = arena.Full(0, size)
	} else {
		precision := kernel.Precision(arena.Precision)
		sums := arena.Empty(sizes.PartialSumCount(), size)
		sizes.LaunchParameterGrads(precision, kernel.Activation(activation), viewOf(sums), viewOf(x.View()), viewOf(g.View()))
		total = sums.Sum(0)
	}
	return total.Rows(0, weightSize).Reshape(shape...), total.Rows(weightSize, size)
}
