package flow

import "github.com/flowgrad/flowgrad/nn"

// Residual is an MLP of Depth gated blocks, modulated by the time and the condition. A skip connection
// joins each input to its own output, so that the hidden state need not encode the noise.
//
//	h = LayerNorm(trunk(in(x)))
//	ẑ = tanh(out(h) + softplus(gate(c))·α/(β² + 0.1)·x)
//
// An output that is not Bounded is out(h) + gate(c)·x. With ResidualGates, gates(h) is added to gate(c).
const Residual Architecture = "residual"

// ResidualGates gives each output of a Residual network its own gate on the skip connection. One
// gate for all leaves noise in the smooth gray parts of an image.
var ResidualGates = Hyperparameter[bool]{Key: "gates", Usage: "give each pixel its own gate on a residual network's skip connection", Default: true}

var residualDesign = newBuiltInDesign(Design{
	Name: Residual, build: newResidualNetwork, Settings: []Setting{widthSetting, depthSetting, innerSetting, boundedSetting, ResidualGates},
	Defaults: func(c *Config, rowCount int) Plan {
		if !c.Bounded {
			return setVectorSizes(c, rowCount)
		}
		c.Width, c.Depth, c.Inner, c.Predicts, c.Times = 256, 7, 256, Data, Times{Mean: -0.4, Deviation: 1}
		return scaleImagePlan(newPlan(6800, 512, 2e-3), c.Dim, rowCount)
	},
})

// ResidualConfig returns the config of a Residual network for pixels in [−1, 1], sized for MNIST.
func ResidualConfig(dim, classes int) Config { return residualDesign.newPixelConfig(dim, classes) }

type residualNetwork struct {
	path    Path
	bounded bool

	trunk
	in, out, gate *nn.Linear[float32]
	gates         *nn.Linear[float32] // or nil
}

func newResidualNetwork(c Config, f *layerFactory) Network {
	inputScale := float32(1)
	if c.clampsEstimate() {
		inputScale = 0.05 // most directions of an image hold only noise, which full-sized random weights would take long to unlearn
	}
	r := &residualNetwork{
		path: c.Path, bounded: c.clampsEstimate(), trunk: newTrunk(c, f),
		in: f.newScaledLinear(c.Dim, c.Width, inputScale), out: f.newZeroLinear(c.Width, c.Dim), gate: f.newLinear(c.Embedding, 1),
	}
	if ResidualGates.Get(c) {
		r.gates = f.newZeroLinear(c.Width, c.Dim)
	}
	return r
}

// Prepare makes an untrained bounded network estimate the mean of the data, which the bias would
// otherwise take many steps to reach.
func (r *residualNetwork) Prepare(data Dataset) {
	if r.bounded && r.out.Bias.Value().Abs().Max().Item() == 0 {
		r.out.Bias.Set(invertTanh(Mean(data)))
	}
}

func (r *residualNetwork) Forward(in Input) Var {
	condition := r.newConditioner(in)
	h := r.applyBlocks(in.OfPoints(func(x, _ Var) Var { return r.in.Forward(x) }), condition).LayerNorm(normEpsilon)
	out, gate := r.out.Forward(h), condition(r.gate)
	if r.gates != nil {
		gate = gate.Add(r.gates.Forward(h))
	}
	if !r.bounded {
		return out.AddProduct(gate, in.X())
	}
	skipScale := in.Time(func(t float64) float64 {
		at := r.path.At(t)
		return at.Alpha / (at.Beta*at.Beta + 0.1)
	})
	return out.AddProduct(gate.Softplus().Mul(skipScale), in.X()).Tanh()
}
