package flow

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// Plain is an MLP without skip connections, with SiLU activations, on concat(x, time features, label embedding).
// To predict velocity it must pass every dimension of the noise through its Depth hidden layers, and
// does that badly. So on pixels it predicts the data, and ends in a tanh if it is Bounded.
const Plain Architecture = "plain"

var plainDesign = newBuiltInDesign(Design{
	Name: Plain, build: newPlainNetwork, Settings: []Setting{widthSetting, depthSetting, boundedSetting},
	Defaults: func(c *Config, rowCount int) Plan {
		if !c.Bounded {
			plan := setVectorSizes(c, rowCount)
			c.Width, c.Depth, c.Inner = 2*c.Width, 4, 0
			return plan
		}
		c.Width, c.Depth, c.Embedding, c.Stable = 512, 3, 64, imageStableTargets
		return c.setImageDefaults(newPlan(10_000, 256, 2e-3), rowCount)
	},
})

// PlainConfig returns the config of standard flow matching, sized for MNIST: a Plain network that predicts velocity at uniform times.
func PlainConfig(dim, classes int) Config {
	return Config{
		Dim: dim, Classes: classes, Path: Linear, Architecture: Plain, Width: 1024, Depth: 3, Embedding: 64,
		Predicts: Velocity, Eta: 0.1, Solver: EulerSolver,
	}
}

// PlainPlan returns the training config that suits PlainConfig on MNIST.
func PlainPlan() Plan { return newPlan(6400, 256, 1e-3) }

// The first layer is kept as two blocks of columns, in for x and condition for the rest, so that
// the backward pass computes no gradient for x.
type plainNetwork struct {
	in, condition *nn.Linear[float32]
	hidden        []*nn.Linear[float32]
	out           *nn.Linear[float32]
	bounded       bool
}

func newPlainNetwork(c Config, f *layerFactory) Network {
	inputs := c.Dim + 2*c.Embedding
	p := f.newLayer(func(rng *tensor.RNG) plainNetwork {
		first := nn.NewLinear[float32](rng, inputs, c.Width)
		blocks := first.Weight.Value().Split(1, c.Dim, 2*c.Embedding)
		if c.clampsEstimate() {
			blocks[0] = blocks[0].Scale(0.1) // most directions of an image hold only noise, which full-sized weights would take long to unlearn
		}
		return plainNetwork{
			in:        &nn.Linear[float32]{Weight: autograd.NewParam(blocks[0])},
			condition: &nn.Linear[float32]{Weight: autograd.NewParam(blocks[1]), Bias: first.Bias},
		}
	}, inputs, c.Width)
	for range c.Depth - 1 {
		p.hidden = append(p.hidden, f.newLinear(c.Width, c.Width))
	}
	if p.bounded = c.clampsEstimate(); p.bounded {
		p.out = f.newZeroLinear(c.Width, c.Dim)
	} else {
		p.out = f.newLinear(c.Width, c.Dim)
	}
	return &p
}

// Prepare makes an untrained bounded network estimate about the mean of the data, or its tanh would saturate on the way there.
func (p *plainNetwork) Prepare(data Dataset) {
	if p.bounded && p.out.Bias.Value().Abs().Max().Item() == 0 {
		p.out.Bias.Set(invertTanh(Mean(data)))
	}
}

func (p *plainNetwork) Forward(in Input) Var {
	y := in.Y()
	h := in.OfPoints(func(x, _ Var) Var { return p.in.Forward(x) })
	h = h.Add(p.condition.Forward(autograd.Concat(1, in.Clock(y.Dim(1)), y))).SiLU()
	for _, layer := range p.hidden {
		h = layer.Forward(h).SiLU()
	}
	if p.bounded {
		return p.out.Forward(h).Tanh()
	}
	return p.out.Forward(h)
}
