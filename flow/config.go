package flow

import (
	"cmp"
	"math"

	"github.com/flowgrad/flowgrad/tensor"
)

// A Config holds the hyperparameters of a Model: its architecture, its loss and its default solver.
// [Design.For] returns one that suits some data.
type Config struct {
	Space
	Image     ImageSize // of a point, if it is an image
	Condition int       // the size of the vector that conditions a point, or 0 if its label does
	// ConditionNormalization maps those vectors to the network's input. The first training run fits it if it is nil.
	ConditionNormalization *Normalization
	// AbsentLabels lists, in order, the classes that training has had no example of. NewTrainer maintains it.
	AbsentLabels []int

	// The network. Its design lists the settings that it reads.
	Architecture Architecture
	Embedding    int // the size of the condition's embedding, and in the built-in networks of the time's; even
	Width        int // of the hidden state
	Depth        int // the number of residual blocks or hidden layers
	Inner        int // the width inside a residual block
	// Bounded declares that the data lie in [−1, 1], so that the network clamps its data estimate to that range.
	Bounded bool
	// Hyperparameters holds the design's other settings by key. Use [Hyperparameter.Get] and [Hyperparameter.Set].
	Hyperparameters map[string]float64

	Predicts Prediction    // what the network outputs
	Eta      float64       // label dropout: the probability η that training replaces a condition by ∅
	Times    Times         // the distribution of t in training
	Stable   StableTargets // whether targets average over many examples
	Root     bool          // whether the loss is pseudo-Huber: the square root of each example's squared error

	Distilled Range // the guidance weights that a student has learned; zero for any other model

	Solver StandardSolver // for a Sampler that has none; Euler's method if empty
}

// Times is the logit-normal distribution logit t ~ N(Mean, Deviation²), or uniform if Deviation is 0.
// On a path of your own, a non-uniform t is the equivalent linear time, so it covers the same noise levels.
type Times struct {
	Mean, Deviation float64
	Uniform         float64 // the probability of a uniform t instead, so that training covers every time
}

func (d Times) sample(rng *tensor.RNG, path Path) float64 {
	t := d.sampleTime(rng)
	if _, isStandard := path.(StandardPath); isStandard || d.Deviation == 0 {
		return t
	}
	const margin = 1e-9 // from the ends, where α̇ or β̇ may be infinite
	return min(max(findTime(path, t), margin), 1-margin)
}

// sampleTime applies the inverse distribution function to a uniform number.
func (d Times) sampleTime(rng *tensor.RNG) float64 {
	u := rng.Float64()
	if d.Deviation == 0 {
		return u
	}
	if u < d.Uniform {
		return u / d.Uniform
	}
	u = (u - d.Uniform) / (1 - d.Uniform)
	return sigmoid(d.Mean + d.Deviation*math.Sqrt2*math.Erfinv(2*u-1))
}

// Limits on a Config, which keep a mistyped size from exhausting memory.
const (
	MaxDepth      = 1024
	MaxWidth      = 1 << 20
	MaxParameters = 1 << 29
)

// Validate is [Design.Validate] for a built-in design.
func (c Config) Validate() error {
	design, err := FindDesign(c.Architecture)
	if err != nil {
		return err
	}
	return design.Validate(c)
}

// Weights is [Design.CountWeights] for a built-in design.
func (c Config) Weights() float64 {
	design, _ := FindDesign(c.Architecture)
	return design.CountWeights(c)
}

// clampsEstimate reports whether Bounded applies, which it does only to a prediction of the data.
func (c Config) clampsEstimate() bool { return c.Bounded && c.Predicts == Data }

// validateCommon checks the settings that every design has.
func (c Config) validateCommon() error {
	switch {
	case c.Predicts != Velocity && c.Predicts != Noise && c.Predicts != Data && c.Predicts != Score:
		return settingErrorf("Config.Predicts", "is %.40q, but must be velocity, noise, data or score", string(c.Predicts))
	case c.Predicts == Score && c.Source != nil:
		return c.requireGaussianSource("Config.Predicts", "is the score −ε/β")
	case c.Embedding < 2 || c.Embedding%2 != 0 || c.Embedding > MaxWidth:
		return settingErrorf("Config.Embedding", "is %d, but must be an even number from 2 to %d", c.Embedding, MaxWidth)
	case c.Condition > 0 && c.Classes > 1:
		return settingErrorf("Config.Condition", "is %d, but there are also %d classes; append the class to the vector, one-hot", c.Condition, c.Classes)
	}
	return cmp.Or(
		c.validateForTraining(), c.Solver.Validate(), c.Image.Check(c.Dim), c.validateDistillation(), c.Stable.validate(),
		validateRange("Config.Condition", c.Condition, 0, MaxParameters), c.ConditionNormalization.validate("Config.ConditionNormalization", c.Condition),
		validateFraction("Config.Eta", c.Eta), validateFinite("Times.Mean", c.Times.Mean),
		validateNonNegative("Times.Deviation", c.Times.Deviation), validateFraction("Times.Uniform", c.Times.Uniform))
}

func validateWeightCount(weightCount float64) error {
	if weightCount > MaxParameters {
		return settingErrorf("the network", "has %.3g weights, above the limit of %d; reduce its sizes", weightCount, MaxParameters)
	}
	return nil
}
