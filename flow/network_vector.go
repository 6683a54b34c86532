package flow

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
)

// Vector is the default network for data that are not images. It is preconditioned as in Karras et
// al. (2022): it corrects the exact prediction for standard normal data, so its input and its target
// have unit variance at every time. With x scaled to unit variance, and v the condition's vector:
//
//	e = encoder(v), a residual MLP
//	c = SiLU(time(embedding of log(α/β)) + y + to_modulation(e))
//	h = trunk(in(x, v) + to_hidden(e))
//	prediction = mean·x + deviation·(out(h) + gates(LayerNorm(h))·x)
//
// Here mean·x and deviation are the conditional mean and standard deviation of the target for such data.
const Vector Architecture = "vector"

// EncoderDepth is a setting of the Vector network.
var EncoderDepth = Hyperparameter[int]{Key: "encoder_depth", Usage: "`N` residual blocks that encode a vector condition", Default: 4, Max: MaxDepth}

var vectorDesign = newBuiltInDesign(Design{
	Name: Vector, build: newVectorNetwork, Settings: []Setting{widthSetting, depthSetting, innerSetting, EncoderDepth},
	Defaults: func(c *Config, rowCount int) Plan {
		plan := setVectorSizes(c, rowCount)
		EncoderDepth.Set(c, 2*c.Depth/3)
		// The untrained network is the Gaussian fit, which is the best estimate from very few rows.
		plan.Steps = min(plan.Steps, max(3*rowCount, 1))
		return plan
	},
})

// setVectorSizes sizes a trunk, and returns its plan. The width follows the dimension, as far as the
// number of rows can support, and the depth follows the number of rows.
func setVectorSizes(c *Config, rowCount int) Plan {
	width := min(2*c.Dim+c.Condition, int(4*math.Sqrt(float64(rowCount))))
	c.Width = min(max(32*divideRoundingUp(width, 32), 64), 512)
	c.Depth, c.Inner = min(max(int(math.Round(1.5*math.Log10(float64(rowCount+1))-1.5)), 2), 6), c.Width
	return newVectorPlan(rowCount)
}

type vectorNetwork struct {
	path     Path
	predicts Prediction

	trunk
	in, out, gates         *nn.Linear[float32]
	encoder                nn.Sequential[float32] // this and the next two are nil without vector conditions
	toHidden, toModulation *nn.Linear[float32]
}

func newVectorNetwork(c Config, f *layerFactory) Network {
	n := &vectorNetwork{
		path: c.Path, predicts: c.Predicts, trunk: newTrunk(c, f),
		out: f.newZeroLinear(c.Width, c.Dim), gates: f.newZeroLinear(c.Width, c.Dim),
	}
	if c.Condition == 0 {
		n.in = f.newLinear(c.Dim, c.Width)
		return n
	}
	width := c.Width * 3 / 2
	n.in, n.encoder = f.newLinear(c.Dim+c.Condition+1, c.Width), nn.Sequential[float32]{f.newLinear(c.Condition+1, width)}
	for range EncoderDepth.Get(c) {
		n.encoder = append(n.encoder, nn.Residual[float32]{
			nn.RowFunc[float32](func(e Var) Var {
				return e.LayerNorm(normEpsilon)
			}),
			f.newLinear(width, 2*width), nn.RowFunc[float32](Var.SwiGLU), f.newLinear(width, width),
		})
	}
	n.toHidden, n.toModulation = f.newLinear(width, c.Width), f.newLinear(width, c.Embedding)
	return n
}

func (n *vectorNetwork) Forward(in Input) Var {
	x := in.X().Mul(in.Time(func(t float64) float64 { at := n.path.At(t); return 1 / math.Hypot(at.Alpha, at.Beta) }))
	distinct, expand := in.Distinct()
	y := distinct.Y()
	c := y.Add(n.time.Forward(nn.TimeFeatures[float32](y.Dim(1), 20).Forward(distinct.Time(n.getNoiseLevel))))
	var h Var
	if n.encoder == nil {
		h = n.in.Forward(x)
	} else {
		v := distinct.Vector()
		e := n.encoder.Forward(v)
		h, c = n.in.Forward(autograd.Concat(1, x, expand(v))).Add(expand(n.toHidden.Forward(e))), c.Add(n.toModulation.Forward(e))
	}
	c = c.SiLU()
	h = n.applyBlocks(h, func(layer *nn.Linear[float32]) Var { return expand(layer.Forward(c)) })

	correction := n.out.Forward(h).AddProduct(n.gates.Forward(h.LayerNorm(normEpsilon)), x)
	mean := in.Time(func(t float64) float64 { mean, _ := n.getGaussianMoments(t); return mean })
	deviation := in.Time(func(t float64) float64 { _, deviation := n.getGaussianMoments(t); return deviation })
	return correction.Mul(deviation).AddProduct(mean, x)
}

// getNoiseLevel returns a multiple of log(α/β) that saturates at both ends, where it would be infinite.
func (n *vectorNetwork) getNoiseLevel(t float64) float64 {
	s := n.path.At(t).Progress()
	return 0.15 * math.Log((s+0.02)/(1-s+5e-4))
}

// getGaussianMoments rotates the target a·z + b·ε into its components along x and across x, which
// are independent if z and ε are standard normal.
func (n *vectorNetwork) getGaussianMoments(t float64) (mean, deviation float64) {
	at := n.path.At(t)
	a, b := at.Target(n.predicts)
	norm := math.Hypot(at.Alpha, at.Beta)
	return (a*at.Alpha + b*at.Beta) / norm, (a*at.Beta - b*at.Alpha) / norm
}
