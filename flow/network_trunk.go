package flow

import "github.com/flowgrad/flowgrad/nn"

// A trunk is the MLP inside the Vector, Residual and Patches networks:
//
//	c = SiLU(time(embedding of t) + y)
//	h += down(SwiGLU(up(LayerNorm(h)·(1 + scale) + shift))), with scale, shift = mod(c), in each block
type trunk struct {
	time   *nn.Linear[float32]
	blocks []block
}

type block struct{ mod, up, down *nn.Linear[float32] }

const normEpsilon = 1e-5

func newTrunk(c Config, f *layerFactory) trunk {
	t := trunk{time: f.newLinear(c.Embedding, c.Embedding)}
	for range c.Depth {
		t.blocks = append(t.blocks, block{
			mod:  f.newZeroLinear(c.Embedding, 2*c.Width),
			up:   f.newLinear(c.Width, 2*c.Inner),
			down: f.newLinear(c.Inner, c.Width),
		})
	}
	return t
}

// A conditioner returns layer(c), with a row for each point.
type conditioner func(layer *nn.Linear[float32]) Var

func (t trunk) newConditioner(in Input) conditioner {
	distinct, expand := in.Distinct()
	y := distinct.Y()
	c := t.time.Forward(distinct.Clock(y.Dim(1))).Add(y).SiLU()
	return func(layer *nn.Linear[float32]) Var { return expand(layer.Forward(c)) }
}

func (t trunk) applyBlocks(h Var, condition conditioner) Var {
	for _, b := range t.blocks {
		h = b.apply(h, condition)
	}
	return h
}

func (b block) apply(h Var, condition conditioner) Var {
	return h.Tape().Tidy(func() Var {
		return h.Add(b.down.Forward(b.up.Forward(h.ModulatedNorm(condition(b.mod), normEpsilon)).SwiGLU()))
	})
}
