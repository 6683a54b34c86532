package flow

import (
	"cmp"

	"github.com/flowgrad/flowgrad/tensor"
)

// A Plan is the configuration of a training run: AdamW and Muon with a warmup-stable-decay schedule, and an
// exponential moving average (EMA) of the weights.
type Plan struct {
	Steps, Batch int
	Rate         float64 // the peak learning rate
	MuonScale    float64 // Muon's learning rate over Rate, up to MaxMuonRate, for the weights of a [MuonUser]; 0 leaves them to AdamW
	Warmup       int     // the number of steps over which the learning rate rises
	Cooldown     float64 // the final fraction of the steps, over which it decays to zero
	WeightDecay  float64
	MaxNorm      float64 // to which AdamW's gradients are clipped, or 0 for no clipping
	Averaging    float64 // the decay of the EMA
	Seed         uint64
	Precision    tensor.Precision
}

// DefaultPlan returns the training config of the default model for MNIST. [Design.For] returns one for your data.
func DefaultPlan() Plan {
	plan := newPlan(6000, 64, 3e-3)
	plan.Warmup, plan.Cooldown, plan.WeightDecay, plan.MuonScale = 50, 0.85, 0.03, 3
	return plan
}

func newPlan(steps, batchSize int, learningRate float64) Plan {
	return Plan{Steps: steps, Batch: batchSize, Rate: learningRate, Warmup: 100, Cooldown: 0.6, Averaging: 0.999, Seed: 1}
}

// Limits on a Plan.
const (
	MaxSteps = 1 << 24 // which float32 optimizer state counts exactly
	MaxBatch = 1 << 16
)

// Validate returns an error that names the first setting that is out of range.
func (p Plan) Validate() error {
	if err := cmp.Or(validateRange("Plan.Steps", p.Steps, 1, MaxSteps), validateRange("Plan.Batch", p.Batch, 1, MaxBatch)); err != nil {
		return err
	}
	switch {
	case !(p.Rate > 0) || !isFinite(p.Rate):
		return settingErrorf("Plan.Rate", "is %v, but the learning rate must be positive and finite", p.Rate)
	case !(p.Averaging >= 0 && p.Averaging < 1):
		return settingErrorf("Plan.Averaging", "is %v, but the EMA decay must be at least 0 and below 1", p.Averaging)
	}
	return cmp.Or(validateNonNegative("Plan.Warmup", float64(p.Warmup)), validateFraction("Plan.Cooldown", p.Cooldown),
		validateNonNegative("Plan.WeightDecay", p.WeightDecay), validateNonNegative("Plan.MaxNorm", p.MaxNorm), validateNonNegative("Plan.MuonScale", p.MuonScale))
}
