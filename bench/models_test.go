package bench_test

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// These are the networks of BenchmarkModelStep. peers/models.py has the same, with the same names.

type (
	variable = autograd.Var[float32]
	tape     = autograd.Tape[float32]
	sequence = nn.Sequential[float32]
)

// A task is a network's parameters, and its loss on one fixed batch.
type task struct {
	params    nn.Params[float32]
	batchSize int
	loss      func(t *tape) variable
}

var models = []struct {
	name  string
	batch int
	build func(rng *tensor.RNG, batch int) task
}{
	{"unet", 32, unetTask},
	{"transformer64", 12, func(rng *tensor.RNG, batch int) task { return transformerTask(rng, batch, 64) }},
	{"transformer512", 4, func(rng *tensor.RNG, batch int) task { return transformerTask(rng, batch, 512) }},
}

type residual struct {
	first, second sequence
	shift         *nn.Linear[float32]
}

func (r residual) forward(x, condition variable) variable {
	shift := r.shift.Forward(condition).Reshape(x.Dim(0), -1, 1, 1)
	return x.Add(r.second.Forward(r.first.Forward(x).Add(shift)))
}

type unet struct {
	time   sequence
	label  *nn.Embedding[float32]
	convs  []*nn.Conv2D[float32]
	blocks []residual
}

func (u *unet) forward(x, t variable, labels []int) variable {
	c := u.time.Forward(t).Add(u.label.Lookup(x.Tape(), labels)).SiLU()
	fine := u.blocks[0].forward(u.convs[0].Forward(x), c)
	middle := u.blocks[1].forward(u.convs[1].Forward(fine), c)
	h := u.blocks[2].forward(u.convs[2].Forward(middle), c)
	h = u.blocks[3].forward(u.convs[3].Forward(h.Upsample(2)).Add(middle), c)
	h = u.blocks[4].forward(u.convs[4].Forward(h.Upsample(2)).Add(fine), c)
	return u.convs[5].Forward(h)
}

func unetTask(rng *tensor.RNG, batch int) task {
	conv := func(inputs, outputs, stride int) *nn.Conv2D[float32] {
		return nn.NewConv2D[float32](rng, inputs, outputs, 3, stride, 1)
	}
	u := &unet{
		time:  sequence{nn.TimeFeatures[float32](32, 100), nn.NewLinear[float32](rng, 32, 64)},
		label: nn.NewEmbedding[float32](rng, 11, 64),
		convs: []*nn.Conv2D[float32]{conv(1, 16, 1), conv(16, 32, 2), conv(32, 64, 2), conv(64, 32, 1), conv(32, 16, 1), conv(16, 1, 1)},
	}
	for _, channels := range []int{16, 32, 64, 32, 16} {
		half := func() sequence {
			return sequence{nn.NewGroupNorm[float32](4, channels), nn.SiLU[float32](), conv(channels, channels, 1)}
		}
		u.blocks = append(u.blocks, residual{half(), half(), nn.NewLinear[float32](rng, 64, channels)})
	}
	x, target, times, labels := scattered(1, batch, 1, 28, 28), scattered(2, batch, 1, 28, 28), scattered(3, batch, 1).Abs(), cycle(batch, 11)
	return task{nn.ParamsOf[float32](u), batch, func(t *tape) variable {
		return nn.MSE(u.forward(t.Const(x), t.Const(times), labels), t.Const(target))
	}}
}

func transformerTask(rng *tensor.RNG, batch, length int) task {
	const symbols, width = 128, 128
	net := struct {
		token, position *nn.Embedding[float32]
		body            sequence
	}{token: nn.NewEmbedding[float32](rng, symbols, width), position: nn.NewEmbedding[float32](rng, length, width)}
	for range 4 {
		net.body = append(net.body,
			nn.Residual[float32]{nn.NewLayerNorm[float32](width), nn.NewMultiheadAttention[float32](rng, width, 4, true)},
			nn.Residual[float32]{nn.NewLayerNorm[float32](width), nn.NewLinear[float32](rng, width, 4*width), nn.GELU[float32](), nn.NewLinear[float32](rng, 4*width, width)},
		)
	}
	net.body = append(net.body, nn.NewLayerNorm[float32](width), nn.NewLinear[float32](rng, width, symbols))
	var text []int
	for _, v := range scattered(1, batch*length+1).Data() {
		text = append(text, int((v+1)*symbols/2))
	}
	return task{nn.ParamsOf[float32](net), batch, func(t *tape) variable {
		x := net.token.Lookup(t, text[:batch*length]).Reshape(batch, length, width).Add(t.Param(net.position.Weight))
		return nn.CrossEntropy(net.body.Forward(x), text[1:])
	}}
}

// scattered returns numbers from −1 up to 1 that look random, and that Python can compute too.
func scattered(seed int, shape ...int) tensor.Tensor[float32] {
	const prime = 65521
	values := tensor.Zeros[float32](shape...)
	for i := range values.Data() {
		n := int64(i + 7919*seed)
		values.Data()[i] = float32((n*n%prime*n+n*n/prime)%prime)/32768 - 1
	}
	return values
}
