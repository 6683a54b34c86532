package flow

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// DiT is the diffusion transformer of Peebles and Xie (2023). Each 4×4 patch is a token of Width
// values, and each of the Depth blocks has a branch of attention and then one that is an MLP:
//
//	c = SiLU(time(embedding of t) + y)
//	h = embed(patches) + position
//	h += gate·branch(LayerNorm(h)·(1 + scale) + shift), with scale, shift, gate = mod(c)
//	patches = the same as a last branch, which is one Linear and is not added
const DiT Architecture = "dit"

var ditDesign = newBuiltInDesign(Design{
	Name: DiT, build: newDiT, Check: requireImage, Settings: []Setting{widthSetting, depthSetting, innerSetting, boundedSetting},
	Defaults: func(c *Config, rowCount int) Plan {
		c.Width, c.Depth, c.Inner, c.Embedding = 64, 4, 128, 64
		return c.setImageDefaults(newPlan(12000, 32, 3e-3), rowCount)
	},
})

type dit struct {
	config   Config
	time     *nn.Linear[float32]
	embed    *nn.WindowLinear[float32]
	position *autograd.Param[float32]
	branches []ditBranch
	head     ditBranch
}

type ditBranch struct {
	mod, gate *nn.Linear[float32] // which start at zero, so that the blocks start as the identity
	layer     nn.Layer[float32]
}

func newDiT(c Config, f *layerFactory) Network {
	heads := max(c.Width/32, 1)
	for c.Width%heads != 0 {
		heads--
	}
	tokenCount := divideRoundingUp(c.Image.Height, patchSide) * divideRoundingUp(c.Image.Width, patchSide)
	d := &dit{
		config: c, time: f.newLinear(c.Embedding, c.Embedding),
		embed: f.newConvNHWC(c.Image.Channels, c.Width, 2*patchSide, patchSide, patchSide/2),
		position: f.newLayer(func(rng *tensor.RNG) *autograd.Param[float32] {
			return autograd.NewParam(tensor.Normal[float32](rng, tokenCount, c.Width).Scale(0.3))
		}, tokenCount, c.Width),
		head: ditBranch{mod: f.newZeroLinear(c.Embedding, 2*c.Width), layer: f.newZeroLinear(c.Width, patchArea*c.Image.Channels)},
	}
	for range c.Depth {
		attention := f.newLayer(func(rng *tensor.RNG) nn.Layer[float32] {
			return nn.NewMultiheadAttention[float32](rng, c.Width, heads, false)
		}, 4, c.Width, c.Width)
		mlp := nn.Sequential[float32]{f.newLinear(c.Width, c.Inner), nn.GELU[float32](), f.newLinear(c.Inner, c.Width)}
		for _, layer := range []nn.Layer[float32]{attention, mlp} {
			d.branches = append(d.branches, ditBranch{f.newZeroLinear(c.Embedding, 2*c.Width), f.newZeroLinear(c.Embedding, c.Width), layer})
		}
	}
	return d
}

func (d *dit) Forward(in Input) Var {
	y, size := in.Y(), d.config.Image
	n, c := y.Dim(0), d.time.Forward(in.Clock(y.Dim(1))).Add(y).SiLU()
	patches := d.embed.Forward(padImages(in.X().Reshape(n, size.Height, size.Width, size.Channels), 1, patchSide, patchSide))
	rows, columns := patches.Dim(1), patches.Dim(2)
	h := patches.Reshape(n, rows*columns, -1).Add(y.Tape().Param(d.position))
	for _, branch := range d.branches {
		h = h.Tape().Tidy(func() Var { return h.AddProduct(branch.gate.Forward(c).Unsqueeze(1), branch.apply(h, c)) })
	}
	images := depthToSpace(d.head.apply(h, c).Reshape(n, rows, columns, -1), patchSide, patchSide)
	return clampIfBounded(d.config, in, cropImages(images, 1, size.Height, size.Width).Reshape(n, -1))
}

func (b ditBranch) apply(h, c Var) Var {
	return b.layer.Forward(h.LayerNorm(normEpsilon).Modulate(b.mod.Forward(c)))
}
