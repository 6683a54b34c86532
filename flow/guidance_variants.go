package flow

import (
	"cmp"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
)

// The methods here reduce CFG's oversaturation at large w. In their formulas, c and n are the conditional and
// null predictions, and norms and products are per sample. At w = 1 each takes one pass.

// Rescale is CFG that restores the standard deviation of the conditional velocity (Lin et al. 2023).
type Rescale struct {
	W   float64
	Phi float64 // the fraction that is rescaled: positive, and typically 0.7
}

// Velocity returns φ·g·std(c)/std(g) + (1 − φ)·g, where g is CFG's. A constant g is left as it is.
func (r Rescale) Velocity(q *Query) Var {
	if r.W == 1 {
		return q.Conditional()
	}
	c, n := q.Both()
	g := extrapolate(r.W, n, c)
	target, actual, squaredNorm := sumSquaredDeviations(c), sumSquaredDeviations(g), computeSquaredNorms(g)
	return scaleRows(g, func(i int) float64 {
		if actual[i] <= 1e-10*squaredNorm[i] { // no more than the rounding of the mean
			return 1
		}
		return r.Phi*math.Sqrt(float64(target[i])/float64(actual[i])) + 1 - r.Phi
	})
}

// Validate returns an error unless W is finite, and Phi is positive and at most 1.
func (r Rescale) Validate() error {
	if r.Phi == 0 {
		return settingErrorf("Rescale.Phi", "is 0, which rescales nothing; give a positive value, such as 0.7, or use CFG")
	}
	return cmp.Or(validateFinite("Rescale.W", r.W), validateFraction("Rescale.Phi", r.Phi))
}

func (Rescale) validateSampler(s Sampler) error {
	if s.Field.Space().Dim == 1 {
		return settingErrorf("Sampler.Guidance", "rescales by the standard deviation within a sample, which is 0 in one dimension; use CFG")
	}
	return nil
}

// APG is adaptive projected guidance (Sadat et al. 2024). It damps the part of CFG's update that only
// amplifies the data estimate. With Parallel 1, and neither Momentum nor Radius, it is CFG.
type APG struct {
	W        float64
	Parallel float64 // κ, typically 0
	Momentum float64 // β, typically −0.5
	Radius   float64 // r, which bounds the update's norm; 0 for no bound
}

// Velocity works on data estimates: m ← (c − n) + β·m and d = m·min(1, r/‖m‖) give
// c + (w − 1)·(d⊥ + κ·d∥), where d∥ is the part of d along c.
func (g APG) Velocity(q *Query) Var {
	if g.W == 1 {
		return q.Conditional()
	}
	c, n := q.Both()
	c, n = q.Convert(c, Velocity, Data), q.Convert(n, Velocity, Data)
	d := c.Sub(n)
	if g.Momentum != 0 {
		d = autograd.Mix(1, d, float32(g.Momentum), q.Recall("APG momentum"))
		q.Remember("APG momentum", d)
	}
	if g.Radius > 0 {
		size := computeSquaredNorms(d)
		d = scaleRows(d, func(i int) float64 { return min(1, g.Radius/math.Sqrt(float64(size[i]))) })
	}
	update := autograd.Mix(1, d, float32(g.Parallel-1), project(d, c))
	return q.Convert(autograd.Mix(1, c, float32(g.W-1), update), Data, Velocity)
}

// Validate returns an error that names the first setting that is out of range.
func (g APG) Validate() error {
	switch {
	case !(math.Abs(g.Momentum) < 1):
		return settingErrorf("APG.Momentum", "is %v, but must be above −1 and below 1", g.Momentum)
	case !(g.Radius >= 0):
		return settingErrorf("APG.Radius", "is %v, but must be positive, or 0 for no bound", g.Radius)
	}
	return cmp.Or(validateFinite("APG.W", g.W), validateFraction("APG.Parallel", g.Parallel))
}

// ZeroStar is CFG-Zero* (Fan et al. 2025), which first scales the null velocity to fit the conditional one.
type ZeroStar struct {
	W float64
	// Rest is zero-init: the time before which the velocity is zero, typically 0.04.
	Rest float64
}

// Velocity returns s·n + w·(c − s·n), with s = ⟨c, n⟩/‖n‖², or zero in a step that begins before Rest.
func (g ZeroStar) Velocity(q *Query) Var {
	switch {
	case q.During(0, g.Rest):
		return q.newZeros(len(q.Labels))
	case g.W == 1:
		return q.Conditional()
	}
	c, n := q.Both()
	return extrapolate(g.W, project(c, n), c)
}

// Validate returns an error unless W is finite and Rest is at least 0 and below 1.
func (g ZeroStar) Validate() error {
	if !(g.Rest >= 0 && g.Rest < 1) {
		return settingErrorf("ZeroStar.Rest", "is %v, but must be at least 0 and below 1", g.Rest)
	}
	return validateFinite("ZeroStar.W", g.W)
}

func (g ZeroStar) validateSampler(s Sampler) error {
	if !s.beginsStepIn(g.Rest, 1) {
		return settingErrorf("Sampler.Steps", "is %d, and every step begins before t = %v, so nothing would move; take more steps", s.Steps, g.Rest)
	}
	return nil
}

// project returns onto·⟨v, onto⟩/‖onto‖², or zero where onto is zero.
func project(v, onto Var) Var {
	product, size := v.Dot(onto).View().Data(), computeSquaredNorms(onto)
	return scaleRows(onto, func(i int) float64 {
		if size[i] == 0 {
			return 0
		}
		return float64(product[i]) / float64(size[i])
	})
}

func computeSquaredNorms(v Var) []float32 { return v.Dot(v).View().Data() }

// sumSquaredDeviations returns ‖v − mean(v)‖² for each row.
func sumSquaredDeviations(v Var) []float32 { return computeSquaredNorms(v.Sub(v.Mean(1).Unsqueeze(1))) }

func scaleRows(v Var, factor func(row int) float64) Var {
	factors := v.Tape().Arena().Empty(v.Dim(0), 1)
	for i := range factors.Data() {
		factors.Data()[i] = float32(factor(i))
	}
	return v.Mul(v.Tape().Const(factors))
}
