package flow

import (
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// An encoder holds the weights that map a condition to its embedding.
type encoder struct {
	label  *nn.Embedding[float32] // the last row is ∅'s
	vector *nn.Linear[float32]    // or nil, if the conditions are labels
}

func newEncoder(c Config, rng *tensor.RNG) encoder {
	e := encoder{label: nn.NewEmbedding[float32](rng, c.Classes+1, c.Embedding)}
	if c.Condition > 0 {
		e.vector = &nn.Linear[float32]{Weight: nn.NewLinear[float32](rng, c.Condition, c.Embedding).Weight}
	}
	return e
}

// embed returns the table's row for each label. A vector v has the embedding W·v plus the row of the
// only class, and ∅ has its own row alone.
func (m *Model) embed(tape *Tape, labels []int) Var {
	embeddings := m.objective.adjustEmbedding(m.lookUpLabels(tape, labels))
	if m.given.IsZero() {
		return embeddings
	}
	return embeddings.Add(m.encoder.vector.Forward(m.getVectors(tape, labels)))
}

func (m *Model) lookUpLabels(tape *Tape, labels []int) Var {
	if m.traced.hasLabels() {
		return tape.Param(m.encoder.label.Weight).GatherBy(0, m.traced.selectConditions(labels, Null))
	}
	rows := make([]int, len(labels))
	for i, y := range labels {
		if y == Null {
			rows[i] = m.config.Classes
		} else if m.given.IsZero() {
			rows[i] = y
		}
	}
	return m.encoder.label.Lookup(tape, rows)
}

// getVectors returns the normalized vector of each label, and zeros for ∅.
func (m *Model) getVectors(tape *Tape, labels []int) Var {
	if m.config.Condition > 0 && !m.traced.conditions.IsZero() {
		return m.traced.selectConditions(labels, 0)
	}
	vectors := tape.Arena().Full(0, len(labels), m.config.Condition)
	for i, y := range labels {
		if y != Null {
			copy(vectors.Row(i), m.given.Row(y))
			m.config.ConditionNormalization.normalize(vectors.Row(i), nil)
		}
	}
	return tape.Const(vectors)
}

// Given is for a model whose conditions are vectors. It returns that model, with the same weights,
// as one whose label i stands for row i of vectors. They have shape [count, Config.Condition] and the
// units of the training data. Null is still ∅, so every guidance method and solver applies.
func (m *Model) Given(vectors Tensor) (*Model, error) {
	switch {
	case m.config.Condition == 0:
		return nil, settingErrorf("Config.Condition", "is 0, so the model's conditions are labels; for vectors, train on data that have Conditions")
	case vectors.IsZero() || vectors.Rank() != 2 || vectors.Dim(0) == 0 || vectors.Dim(1) != m.config.Condition:
		return nil, settingErrorf("vectors", "must be a matrix with a row of %d values for each condition", m.config.Condition)
	}
	if err := validateElements(conditionsName, vectors); err != nil {
		return nil, err
	}
	for i, value := range vectors.Data() {
		if !m.config.ConditionNormalization.covers(i, float64(value)) {
			return nil, &DataError{conditionsName, i / vectors.Dim(1), i % vectors.Dim(1), value, outsideRange}
		}
	}
	return m.withVectors(vectors.Clone()), nil
}

func (m *Model) withVectors(vectors Tensor) *Model {
	given := *m
	given.given = vectors
	return &given
}
