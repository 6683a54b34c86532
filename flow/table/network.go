package table

import (
	"fmt"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// oneHotScale is the s of a level's vector s·e. At this size, noise masks a level for about as long as it masks a normal score.
const oneHotScale = 2

// A network estimates ẑ = E[z|x] on the linear path x = t·z + (1 − t)·ε. Each column's own coordinates have a known likelihood,
// so an MLP learns only the prior that the other columns imply, and Bayes' rule does the rest:
//
//	levels:  ẑ = s·softmax(logits + log frequency + t·s·x/(1 − t)²)
//	scores:  ẑ = (λ·(1 − t)²·μ + t·x)/(λ·(1 − t)² + t²), for the prior N(μ, 1/λ)
//
// The MLP's input is the same posteriors at logits = 0, μ = 0 and λ = 1, which are sufficient statistics of x.
// Untrained, the network samples each column's own distribution. It returns the levels before their softmax.
type network struct {
	schema       *schema     `nn:"-"`
	logFrequency flow.Tensor `nn:"-"` // of each level
	mlp          nn.Sequential[float32]
}

// newDesign returns the design of the network for a schema, which loading a file fills in.
func newDesign(s *schema) flow.Design {
	return flow.Design{Name: "table", Settings: append(flow.CommonSettings(), s), New: s.newNetwork, Check: s.validateWeightCount}
}

func (s *schema) validateWeightCount(c flow.Config) error {
	const maxWeightCount = 1 << 25
	if count := float64(c.Width) * (4*float64(s.getDim()) + 3*float64(c.Depth)*float64(c.Inner)); count > maxWeightCount {
		return fmt.Errorf("the network has %.3g weights, which exceeds the limit of %d; reduce its width", count, maxWeightCount)
	}
	return nil
}

func (s *schema) newNetwork(c flow.Config, rng *tensor.RNG) flow.Network {
	n := &network{schema: s, logFrequency: tensor.Zeros[float32](s.levelCount)}
	for _, column := range s.Columns {
		logs, cellCount := column.getLevels(n.logFrequency.Data()), float64(column.sumLevelCounts())
		for i := range logs {
			logs[i] = float32(math.Log(float64(column.Levels[i].Count) / cellCount))
		}
	}
	const timeFeatureCount = 2
	n.mlp = nn.Sequential[float32]{nn.NewLinear[float32](rng, 2*s.getDim()+timeFeatureCount, c.Width)}
	for range c.Depth {
		n.mlp = append(n.mlp, nn.Residual[float32]{
			nn.RowFunc[float32](func(h flow.Var) flow.Var { return h.LayerNorm(1e-5) }),
			nn.NewLinear[float32](rng, c.Width, 2*c.Inner), nn.RowFunc[float32](flow.Var.SwiGLU), nn.NewLinear[float32](rng, c.Inner, c.Width),
		})
	}
	n.mlp = append(n.mlp, nn.NewZeroLinear[float32](c.Width, s.getDim()+s.valueCount))
	return n
}

func (n *network) Forward(in flow.Input) flow.Var {
	const excludedLogit, minProbability, maxLogPrecision = -1e30, 1e-5, 10
	levelCount, valueCount := n.schema.levelCount, n.schema.valueCount
	x := in.X().Split(1, levelCount, valueCount)
	noisyLevels, noisyScores, tape := x[0], x[1], x[0].Tape()

	distinct, expand := in.Distinct()
	condition := distinct.Vector().Split(1, levelCount, valueCount, valueCount, 1)
	levelFlags, scoreFlags, knownScores := condition[0], condition[1], expand(condition[2])
	time, noiseVariance := distinct.Time(func(t float64) float64 { return t }), distinct.Time(getNoiseVariance)
	// A hidden coordinate has t = 0, where x says nothing of z.
	maskTime := func(flags flow.Var) flow.Var { return flags.Clamp(hiddenFlag, 0).Shift(1).Mul(time) }

	logFrequency := tape.Const(n.logFrequency)
	evidence := expand(levelFlags.ReLU().Scale(excludedLogit).Add(logFrequency)).
		AddProduct(noisyLevels, expand(maskTime(levelFlags).Div(noiseVariance).Scale(oneHotScale)))
	scoreTime, isKnown, variance := expand(maskTime(scoreFlags)), expand(scoreFlags.ReLU()), expand(noiseVariance)
	estimateScores := func(mean, precision flow.Var) flow.Var {
		weight := precision.Mul(variance)
		return autograd.Where(isKnown, knownScores, noisyScores.Mul(scoreTime).Add(weight.Mul(mean)).Div(weight.Add(scoreTime.Square())))
	}

	// A weak dependence between two columns is linear in the posteriors, and a strict one in their logarithms.
	posteriors := n.schema.normalizeLevels(evidence, flow.Var.Softmax)
	features := autograd.Concat(1, posteriors.Scale(2), posteriors.Shift(minProbability).Log().Sub(logFrequency).Scale(0.5),
		estimateScores(tape.Scalar(0), tape.Scalar(1)).Scale(3),
		expand(autograd.Concat(1, scoreFlags, time.Scale(2).Shift(-1), time.Neg().Shift(1.02).Log().Scale(0.5))))
	prior := n.mlp.Forward(features).Split(1, levelCount, valueCount, valueCount)
	logits, mean, precision := prior[0], prior[1], prior[2].Scale(1.0/maxLogPrecision).Tanh().Scale(maxLogPrecision).Exp()
	return autograd.Concat(1, evidence.Add(logits), estimateScores(mean, precision))
}

// getNoiseVariance returns (1 − t)², kept positive.
func getNoiseVariance(t float64) float64 { return max((1-t)*(1-t), 1e-8) }

// normalizeLevels applies Softmax or LogSoftmax to each column's logits, which are the first of a row.
func (s *schema) normalizeLevels(logits flow.Var, normalize func(logits flow.Var, axis int) flow.Var) flow.Var {
	parts := []flow.Var{logits.Slice(1, 0, 0)} // as a table may have no levels
	for _, c := range s.Columns {
		if len(c.Levels) > 1 {
			parts = append(parts, normalize(logits.Slice(1, c.levelOffset, c.levelOffset+len(c.Levels)), 1))
		}
	}
	return autograd.Concat(1, parts...)
}
