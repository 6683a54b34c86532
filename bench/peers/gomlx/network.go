package main

import (
	"fmt"
	"math"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/nn"
)

const patchSide = 4

// A network is flowgrad's default one, on images with their channels last.
type network struct {
	*fixture
	weights map[string]*Node
	unfolds bool // windows are concatenated slices, and not convolutions
}

// loadWeights returns the weights, with a matrix [inputs, outputs] for every layer.
func loadWeights(backend compute.Backend, f *fixture) map[string]*tensors.Tensor {
	weights := map[string]*tensors.Tensor{}
	for name, weight := range f.Weights {
		weights[name] = MustNewExec(backend, func(w *Node) *Node {
			if name == "label.weight" || w.Rank() == 1 {
				return w
			}
			return Transpose(Reshape(w, weight.Shape[0], -1), 0, 1)
		}).MustCall1(weight.toTensor())
	}
	return weights
}

func (n network) applyLinear(name string, x *Node, fused ...activation.Type) *Node {
	return nn.Dense(x, n.weights[name+".weight"], n.weights[name+".bias"], compute.DenseLayoutInputOutputs, fused...)
}

func padImages(x *Node, before, after int) *Node {
	padding := compute.PadAxis{Start: before, End: after}
	return Pad(x, ScalarZero(x.Graph(), dtypes.Float32), compute.PadAxis{}, padding, padding, compute.PadAxis{})
}

// unfoldWindows concatenates the four cells of every 2×2 window.
func unfoldWindows(x *Node) *Node {
	var cells []*Node
	for i := range 4 {
		side := x.Shape().Dim(1) - 1
		cells = append(cells, Slice(x, AxisRange(), AxisRange(i/2, i/2+side), AxisRange(i%2, i%2+side), AxisRange()))
	}
	return Concatenate(cells, 3)
}

func (n network) applyConv(name string, x *Node, side, stride, before, after int) *Node {
	kernel := Reshape(n.weights[name+".weight"], side, side, x.Shape().Dim(3), -1)
	y := Convolve(x, kernel).Strides(stride).PaddingPerDim([][2]int{{before, after}, {before, after}}).Done()
	return Add(y, Reshape(n.weights[name+".bias"], 1, 1, 1, -1))
}

func (n network) embedPatches(images *Node) *Node {
	side, grid := n.Weights["embed.weight"].Shape[1], images.Shape().Dim(1)/patchSide
	overlap := side - patchSide
	if !n.unfolds {
		return n.applyConv("embed", images, side, patchSide, overlap/2, overlap/2)
	}
	// Along each axis, a window is one block of pixels and the start of the next.
	extend := func(blocks *Node) *Node {
		return Concatenate([]*Node{Slice(blocks, AxisRange(), AxisRange(0, grid)), Slice(blocks, AxisRange(), AxisRange(1), AxisRange(0, overlap))}, 2)
	}
	rows := extend(Reshape(padImages(images, overlap/2, patchSide-overlap/2), -1, grid+1, patchSide, (grid+1)*patchSide))
	windows := Reshape(extend(Reshape(rows, -1, grid+1, patchSide)), -1, grid, side, grid, side)
	return n.applyLinear("embed", Reshape(Transpose(windows, 2, 3), -1, grid, grid, side*side))
}

// applyPatchBlock looks up and left if the parity is 0, and down and right if it is 1.
func (n network) applyPatchBlock(name string, u *Node, parity int) *Node {
	var hidden *Node
	if n.unfolds {
		hidden = n.applyLinear(name+".up", unfoldWindows(padImages(u, 1-parity, parity)), activation.TypeSwish)
	} else {
		hidden = activation.Swish(n.applyConv(name+".up", u, 2, 1, 1-parity, parity))
	}
	return Add(u, n.applyLinear(name+".down", hidden))
}

// modulate returns x·(1 + scale) + shift, from the halves of the last axis of modulation.
func modulate(x, modulation *Node) *Node {
	halves := Split(modulation, -1, 2)
	return Add(Mul(x, OnePlus(halves[0])), halves[1])
}

func (n network) embedTime(t *Node) *Node {
	frequencies := make([]float32, n.Weights["label.weight"].Shape[1]/2)
	for i := range frequencies {
		frequencies[i] = float32(math.Pow(100, float64(i)/float64(len(frequencies)-1)))
	}
	angles := Mul(t, Const(t.Graph(), [][]float32{frequencies}))
	return n.applyLinear("time", Concatenate([]*Node{Sin(angles), Cos(angles)}, 1))
}

// estimateData takes times of shape [rows, 1] or [1, 1]. expand maps rows from one for each embedding
// to one for each result, and repeat from one for each x.
func (n network) estimateData(x, t, embeddings *Node, expand, repeat func(*Node) *Node) *Node {
	side, c := n.getInt("image_side"), activation.Swish(Add(n.embedTime(t), embeddings))
	grid, normalize := side/patchSide, func(h *Node) *Node { return nn.LayerNorm(h, []int{1}, 1e-5, nil, nil, nil) }
	deviation := Sqrt(Add(Square(MulScalar(t, 0.63)), Square(OneMinus(t))))
	u := repeat(n.embedPatches(Reshape(ClipScalar(Mul(Add(x, t), Reciprocal(deviation)), -8, 8), -1, side, side, 1)))
	rowCount, blockCount := u.Shape().Dim(0), 0
	u = modulate(u, Reshape(expand(n.applyLinear("mod", c)), rowCount, 1, 1, -1))
	var h, normalized *Node
	for i := 0; n.weights[fmt.Sprint("blocks.", i, ".up.bias")] != nil; i++ {
		stage, block := fmt.Sprint("stages.", i), fmt.Sprint("blocks.", i)
		if gathered := n.applyLinear(stage+".gather", Reshape(n.applyLinear(stage+".squeeze", activation.Swish(u)), rowCount, -1)); h == nil {
			h = gathered
		} else {
			h = Add(h, gathered)
		}
		hidden := n.applyLinear(block+".up", modulate(normalize(h), expand(n.applyLinear(block+".mod", c))))
		h = Add(h, n.applyLinear(block+".down", activation.SwiGLU(hidden)))
		normalized = normalize(h)
		u = Add(u, n.applyLinear(stage+".lift", Reshape(n.applyLinear(stage+".spread", normalized), rowCount, grid, grid, -1)))
		for j := 0; n.weights[fmt.Sprint(stage, ".blocks.", j, ".up.bias")] != nil; j++ {
			u, blockCount = n.applyPatchBlock(fmt.Sprint(stage, ".blocks.", j), u, blockCount%2), blockCount+1
		}
	}

	toPixels := func(name string) *Node {
		return Reshape(Transpose(Reshape(n.applyLinear(name, u), rowCount, grid, grid, patchSide, patchSide), 2, 3), rowCount, -1)
	}
	skipScale := Div(t, MulScalar(Add(Square(t), Square(OneMinus(t))), 0.7))
	skip := Mul(Softplus(Add(toPixels("gates"), expand(n.applyLinear("gate", c)))), repeat(Mul(x, skipScale)))
	v := Add(Mul(Add(toPixels("head"), n.applyLinear("out", normalized)), AddScalar(Neg(t), 1.05)), skip)
	k := AddScalar(Div(MulScalar(t, 2), AddScalar(Neg(t), 1.02)), 2)
	return MinusOne(Div(Sub(Softplus(Mul(OnePlus(v), k)), Softplus(Mul(MinusOne(v), k))), k))
}

// computeLoss takes times and labels of shape [rows, 1].
func (n network) computeLoss(x, t, labels, targets *Node) *Node {
	identity := func(v *Node) *Node { return v }
	residuals := Sub(n.estimateData(x, t, Gather(n.weights["label.weight"], labels), identity, identity), targets)
	losses := Div(ReduceAndKeep(Square(residuals), ReduceMean, 1), Square(MaxScalar(OneMinus(t), 0.05)))
	if n.Settings["root_loss"] != 0 {
		losses = Sqrt(AddScalar(losses, 0.01))
	}
	return ReduceAllMean(losses)
}

// estimateGuided takes the labels of both passes. As flowgrad does, it conditions once for each class, and embeds x once.
func (n network) estimateGuided(x, t, labels *Node) *Node {
	expand, repeat := func(v *Node) *Node { return Gather(v, labels) }, func(v *Node) *Node { return Concatenate([]*Node{v, v}, 0) }
	passes := Split(n.estimateData(x, t, n.weights["label.weight"], expand, repeat), 0, 2)
	return Add(passes[1], MulScalar(Sub(passes[0], passes[1]), n.Settings["guidance_weight"]))
}
