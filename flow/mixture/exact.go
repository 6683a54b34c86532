package mixture

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// Velocity returns u(x|y): the mean of α̇·μ + (α·α̇·s² + β·β̇)/v·(x − α·μ) over the components that x may be from.
func (m *Mixture) Velocity(x flow.Var, t float64, labels []int) flow.Var {
	at := m.space.Path.At(t)
	return m.expect(x, t, labels, func(c Component) (ofX, ofMean float64) {
		gain := (at.Alpha*at.DAlpha*c.Deviation*c.Deviation + at.Beta*at.DBeta) / c.variance(at)
		return gain, at.DAlpha - gain*at.Alpha
	})
}

// Score returns ∇log p(x|y): the mean of (α·μ − x)/v over the components that x may be from.
func (m *Mixture) Score(x flow.Var, t float64, labels []int) flow.Var {
	at := m.space.Path.At(t)
	return m.expect(x, t, labels, func(c Component) (ofX, ofMean float64) {
		return -1 / c.variance(at), at.Alpha / c.variance(at)
	})
}

// LogDensity returns log p(x|y) for each label, or log p(x) for flow.Null.
func (m *Mixture) LogDensity(x flow.Var, t float64, labels []int) flow.Var {
	return m.logJoint(x, t, labels).LogSumExp(1)
}

// LogTilted returns log(p(x|y)·p(y|x)^(w − 1)) up to a constant, as (1 − w)·log p(x) + w·log p(x|y).
// Its gradient is the guided score at time t. Guided samples do not follow it, since the tilted
// densities of different times are not noisy versions of one another.
func (m *Mixture) LogTilted(x flow.Var, t float64, labels []int, w float64) flow.Var {
	nulls := slices.Repeat([]int{flow.Null}, len(labels))
	return autograd.Mix(float32(1-w), m.LogDensity(x, t, nulls), float32(w), m.LogDensity(x, t, labels))
}

// Logits returns log p(x, y), of shape [n, Classes], whose softmax is the posterior p(y|x).
// There is one time for all points or one for each.
func (m *Mixture) Logits(x flow.Var, times []float64) flow.Var {
	priors := m.table(x.Tape(), m.space.Classes, func(class int, c Component) float64 { return c.logWeight(class, 1) })
	return m.logComponents(x, times).Unsqueeze(1).Add(priors).LogSumExp(2)
}

func (c Component) variance(at flow.Coefficients) float64 {
	return at.Alpha*at.Alpha*c.Deviation*c.Deviation + at.Beta*at.Beta
}

// logWeight returns log(Weight/total), or −∞ if the label rules the component out.
func (c Component) logWeight(label int, total float64) float64 {
	if label != flow.Null && label != c.Class {
		return math.Inf(-1)
	}
	return math.Log(c.Weight / total)
}

// expect returns Σ p(k|x, y)·(ofX·x + ofMean·μ) over the components k.
func (m *Mixture) expect(x flow.Var, t float64, labels []int, weights func(Component) (ofX, ofMean float64)) flow.Var {
	tape := x.Tape()
	gains, offsets := tape.Arena().Empty(len(m.components), 1), tape.Arena().Empty(len(m.components), m.space.Dim)
	for k, c := range m.components {
		ofX, ofMean := weights(c)
		gains.Data()[k] = float32(ofX)
		c.scaleMean(offsets.Row(k), ofMean)
	}
	shares := m.logJoint(x, t, labels).Softmax(1)
	return shares.MatMul(tape.Const(gains)).Mul(flow.Repeat(x, len(labels))).Add(shares.MatMul(tape.Const(offsets)))
}

func (c Component) scaleMean(dst []float32, factor float64) {
	for j, mean := range c.Mean {
		dst[j] = float32(factor * mean)
	}
}

// logJoint returns log p(x, k|y), with a row for each label and a column for each component k.
func (m *Mixture) logJoint(x flow.Var, t float64, labels []int) flow.Var {
	totals := make([]float64, 1+m.space.Classes) // p(y), from Null on
	for _, c := range m.components {
		totals[0], totals[1+c.Class] = 1, totals[1+c.Class]+c.Weight
	}
	priors := m.table(x.Tape(), len(totals), func(row int, c Component) float64 { return c.logWeight(row-1, totals[row]) })
	rows := make([]int, len(labels))
	for i, y := range labels {
		if y < flow.Null || y >= m.space.Classes {
			panic(tensor.Errorf("Mixture", "label %d is neither Null nor one of the %d classes", y, m.space.Classes))
		}
		rows[i] = 1 + y
	}
	return flow.Repeat(m.logComponents(x, []float64{t}), len(labels)).Add(priors.Gather(0, rows))
}

// logComponents returns log N(x; α·μ, v·I), with a column for each component.
func (m *Mixture) logComponents(x flow.Var, times []float64) flow.Var {
	tape, dim := x.Tape(), m.space.Dim
	if x.Rank() != 2 || x.Dim(1) != dim {
		panic(tensor.Errorf("Mixture", "x.shape=%v does not match the mixture's %d dimensions", x.Shape(), dim))
	}
	centres := tape.Arena().Empty(len(times), len(m.components), dim)
	for i, t := range times {
		for k, c := range m.components {
			c.scaleMean(centres.Row(i)[k*dim:], m.space.Path.At(t).Alpha)
		}
	}
	variances := m.table(tape, len(times), func(i int, c Component) float64 { return c.variance(m.space.Path.At(times[i])) })
	distances := x.Unsqueeze(1).Sub(tape.Const(centres)).Square().Sum(2)
	return distances.Div(variances).Add(variances.Scale(2 * math.Pi).Log().Scale(float32(dim))).Scale(-0.5)
}

// table returns a constant with a column for each component.
func (m *Mixture) table(tape *flow.Tape, rows int, entry func(row int, c Component) float64) flow.Var {
	values := tape.Arena().Empty(rows, len(m.components))
	for row := range rows {
		for k, c := range m.components {
			values.Row(row)[k] = float32(entry(row, c))
		}
	}
	return tape.Const(values)
}
