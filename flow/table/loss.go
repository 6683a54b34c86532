package table

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
)

// A learner trains a network by variational flow matching (Eijkelboom et al., 2024).
type learner struct {
	*flow.Model
	schema *schema `nn:"-"`
}

// Prepare does nothing, as the schema has normalized the data.
func (learner) Prepare(flow.Dataset) error { return nil }

// Loss is the cross-entropy of the levels, plus (ẑ − z)²/2σ² for each normal score, where σ² is the
// untrained posterior's variance. Both have their minimum at ẑ = E[z|x].
func (l learner) Loss(tape *flow.Tape, b flow.Batch) flow.Var {
	s, rowCount := l.schema, len(b.Times)
	targets, weights := tape.Arena().Empty(rowCount, s.valueCount), tape.Arena().Empty(rowCount, s.valueCount)
	for i := range rowCount {
		for _, c := range s.Columns {
			if c.Quantiles != nil {
				targets.Row(i)[c.valueOffset], weights.Row(i)[c.valueOffset] = s.getScoreTarget(b, i, c)
			}
		}
	}
	output := l.PredictBatch(tape, b)
	logLikelihood := s.normalizeLevels(output, flow.Var.LogSoftmax).Dot(tape.Const(b.Data).Slice(1, 0, s.levelCount))
	squaredError := output.Slice(1, s.levelCount, s.getDim()).Sub(tape.Const(targets)).Square().Dot(tape.Const(weights))
	return autograd.Mix(-1.0/oneHotScale, logLikelihood, 1, squaredError).Mean()
}

// getScoreTarget returns the target for a column's normal score in a row of a batch, and its weight 1/2σ².
func (s *schema) getScoreTarget(b flow.Batch, row int, c *column) (target, weight float32) {
	const minNoiseVariance = 0.04 * 0.04 // which keeps the rare last times from dominating the gradient
	index, t := s.levelCount+c.valueOffset, b.Times[row]
	switch flag := b.Conditions.Row(row)[index]; {
	case b.Labels[row] == flow.Null:
	case flag == knownFlag:
		return 0, 0
	case flag == hiddenFlag:
		t = 0
	}
	target, variance := b.Data.Row(row)[index], getNoiseVariance(t)+t*t
	if oneHot := c.getLevels(b.Data.Row(row)); oneHot != nil && oneHot[len(oneHot)-1] == 0 {
		target = b.X.Row(row)[index] * float32(t/variance) // the score is unused noise, so its mean is a target with less variance
	}
	return target, float32(variance / max(getNoiseVariance(t), minNoiseVariance) / 2)
}
