package flow

import (
	"math/bits"

	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// UNet is a convolutional U-Net. Each of its Depth levels halves the image and
// has Width more channels than the one above, to which it adds its result:
//
//	c = SiLU(time(embedding of t) + y)
//	level(x) = up(after(h + next level(h))), where h = before(down(x))
//	block(h) = h + second(first(h) + shift(c)), before and after
const UNet Architecture = "unet"

var unetDesign = newBuiltInDesign(Design{
	Name: UNet, build: newUNet, Check: requireImage, Settings: []Setting{widthSetting, depthSetting, boundedSetting},
	Defaults: func(c *Config, rowCount int) Plan {
		const maxLevels = 6                                                                      // deeper ones would have most of the weights, for a few pixels
		c.Depth = min(max(bits.Len(uint(max(c.Image.Height, c.Image.Width)-1))-2, 1), maxLevels) // down to about 4×4
		c.Width, c.Embedding = 24, 64
		return c.setImageDefaults(newPlan(12000, 32, 3e-3), rowCount)
	},
})

type unet struct {
	config Config
	time   *nn.Linear[float32]
	levels []unetLevel
}

type unetLevel struct {
	down, up      nn.Layer[float32]
	before, after *unetBlock // the last level has no block after
}

type unetBlock struct {
	first, second nn.Sequential[float32]
	shift         *nn.Linear[float32]
}

func newUNet(c Config, f *layerFactory) Network {
	u, above := &unet{config: c, time: f.newLinear(c.Embedding, c.Embedding)}, c.Image.Channels
	for i := range c.Depth {
		channels := (i + 1) * c.Width
		newConv := func() nn.Sequential[float32] {
			groups := min(channels&-channels, 4) // a power of two that divides them
			norm := f.newLayer(func(*tensor.RNG) nn.Layer[float32] { return nn.NewGroupNorm[float32](groups, channels) }, 0)
			return nn.Sequential[float32]{norm, nn.SiLU[float32](), f.newConvNCHW(channels, channels, 3, 1, 1)}
		}
		newBlock := func() *unetBlock { return &unetBlock{newConv(), newConv(), f.newLinear(c.Embedding, channels)} }
		level := unetLevel{down: f.newConvNCHW(above, channels, 4, 2, 1), before: newBlock()}
		level.up = f.newLayer(func(rng *tensor.RNG) nn.Layer[float32] {
			return nn.NewConvTranspose2D[float32](rng, channels, above, 2, 2, tensor.ConvOptions{Stride: [2]int{2, 2}})
		}, channels, above, 2, 2)
		if i < c.Depth-1 {
			level.after = newBlock()
		}
		u.levels, above = append(u.levels, level), channels
	}
	return u
}

func (u *unet) Forward(in Input) Var {
	y, size := in.Y(), u.config.Image
	c := u.time.Forward(in.Clock(y.Dim(1))).Add(y).SiLU()
	images := in.X().Reshape(-1, size.Height, size.Width, size.Channels).Permute(0, 3, 1, 2)
	return clampIfBounded(u.config, in, applyLevels(u.levels, images, c).Permute(0, 2, 3, 1).Reshape(y.Dim(0), -1))
}

// applyLevels applies the first of the levels, and through it the others.
func applyLevels(levels []unetLevel, x, c Var) Var {
	level := levels[0]
	h := level.before.apply(level.down.Forward(padImages(x, 2, 2, 2)), c)
	if len(levels) > 1 {
		h = level.after.apply(h.Add(applyLevels(levels[1:], h, c)), c)
	}
	return cropImages(level.up.Forward(h), 2, x.Dim(2), x.Dim(3))
}

func (b *unetBlock) apply(h, c Var) Var {
	return h.Tape().Tidy(func() Var {
		shift := b.shift.Forward(c).Reshape(h.Dim(0), -1, 1, 1)
		return h.Add(b.second.Forward(b.first.Forward(h).Add(shift)))
	})
}
