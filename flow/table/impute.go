package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// ImputeOptions adjust [Model.Impute]. The zero value gives the best estimate of each cell.
type ImputeOptions struct {
	// Random samples the cells from their conditional distribution instead, for multiple imputation.
	Random bool
	Seed   uint64
	// Progress, if set, is called with the number of rows so far.
	Progress func(rowCount int)
}

// Impute returns a copy of a table in which each missing cell of a learned column has its conditional
// median or, for a category, its mode. Columns are matched by name, and every other cell stays as it is.
func (m *Model) Impute(ctx context.Context, partial *Table, options ImputeOptions) (*Table, error) {
	s := m.learner.schema
	indices, err := s.matchColumns(partial)
	if err != nil {
		return nil, err
	}
	result := &Table{Header: slices.Clone(partial.Header), Dialect: partial.Dialect}
	for chunk := range slices.Chunk(partial.Rows, chunkSize) {
		var pending []*incompleteRow
		firstIndex := len(result.Rows)
		for _, cells := range chunk {
			row, err := s.newIncompleteRow(slices.Clone(cells), indices)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", partial.locateRow(len(result.Rows)), err)
			}
			pending, result.Rows = append(pending, row), append(result.Rows, row.cells)
		}
		if options.Random {
			err = m.fillRandomly(ctx, pending, indices, firstIndex, options.Seed)
		} else {
			err = m.fillGreedily(ctx, pending, indices)
		}
		if err != nil {
			return nil, err
		}
		for i, cells := range result.Rows[firstIndex:] {
			for _, d := range s.Dependencies {
				if source, target := indices[d.Source], indices[d.Target]; source >= 0 && target >= 0 && cells[target] != chunk[i][target] {
					cells[target] = s.resolveCell(d, cells[source], cells[target])
				}
			}
		}
		if options.Progress != nil {
			options.Progress(len(result.Rows))
		}
	}
	return result, nil
}

// matchColumns returns the index in a table of each of the schema's columns, or -1.
func (s *schema) matchColumns(t *Table) ([]int, error) {
	if err := t.validate(); err != nil {
		return nil, err
	}
	names := s.getNames()
	if t.NoHeader && len(t.Header) != len(names) {
		return nil, fmt.Errorf("the table has %d columns and no header, but the model has %d: %s", len(t.Header), len(names), listCells(names))
	}
	indices, isPositional := make([]int, len(names)), t.NoHeader || slices.Equal(t.Header, names)
	for j, name := range names {
		if indices[j] = j; !isPositional {
			indices[j] = slices.IndexFunc(t.Header, func(other string) bool { return strings.EqualFold(name, other) })
		}
	}
	if slices.Max(indices) < 0 {
		return nil, fmt.Errorf("the table has none of the model's columns, %s", listCells(names))
	}
	return indices, nil
}

// An incompleteRow is a row with what is known of it.
type incompleteRow struct {
	cells     []string
	condition []float32
	missing   []int // indices of the schema's columns
}

// newIncompleteRow ignores a category that the model has not learned.
func (s *schema) newIncompleteRow(cells []string, indices []int) (*incompleteRow, error) {
	row := &incompleteRow{cells: cells, condition: make([]float32, s.getConditionSize())}
	for j, c := range s.Columns {
		if indices[j] < 0 || !slices.ContainsFunc(c.Levels, func(l level) bool { return !l.IsMissing }) {
			continue
		}
		cell := cells[indices[j]]
		known := c.encode(cell)
		switch _, isNumber := c.Format.parse(cell); {
		case c.isPresent(known.level):
			s.observe(row.condition, c, known)
		case isMissing(cell) || c.isNumeric() && isMissingNumber(cell):
			row.missing = append(row.missing, j)
			for i := range c.getLevels(row.condition) {
				if c.Levels[i].IsMissing {
					row.condition[c.levelOffset+i] = excludedFlag
				}
			}
		case c.isNumeric() && !isNumber:
			return nil, fmt.Errorf("column %q has %.40q, which is not spelled as in the training table: %s", c.Name, cell, c.describe().Detail)
		}
	}
	return row, nil
}

// newRowField returns the field whose labels stand for the rows' conditions, and those labels.
func (m *Model) newRowField(rows []*incompleteRow) (field, []int, error) {
	conditions, labels := tensor.Zeros[float32](len(rows), m.learner.schema.getConditionSize()), make([]int, len(rows))
	for i, row := range rows {
		copy(conditions.Row(i), row.condition)
		labels[i] = i
	}
	f, err := m.newField(conditions)
	return f, labels, err
}

func (m *Model) fillRandomly(ctx context.Context, rows []*incompleteRow, indices []int, firstIndex int, seed uint64) error {
	field, labels, err := m.newRowField(rows)
	if err != nil {
		return err
	}
	samples, err := m.sampleRows(ctx, flow.Sampler{Field: field, Seed: seed, First: firstIndex}, labels)
	for i, sample := range samples {
		for _, j := range rows[i].missing {
			rows[i].cells[indices[j]] = sample[j]
		}
	}
	return err
}

// fillGreedily fills one cell of each row in each pass, the most certain first, so that the cells agree with each other.
// At t = 0 the network's estimate is E[z | condition], and needs no sampling.
func (m *Model) fillGreedily(ctx context.Context, rows []*incompleteRow, indices []int) error {
	s, tape := m.learner.schema, autograd.NewInferenceTape[float32]()
	for ctx.Err() == nil {
		if rows = slices.DeleteFunc(rows, func(row *incompleteRow) bool { return len(row.missing) == 0 }); len(rows) == 0 {
			return nil
		}
		field, labels, err := m.newRowField(rows)
		if err != nil {
			return err
		}
		tape.Reset()
		estimates := field.estimateData(tape.Const(tape.Arena().Full(0, len(rows), s.getDim())), 0, labels).View()
		for i, row := range rows {
			best, bestCell, bestCertainty := 0, "", float32(-1)
			for k, j := range row.missing {
				if cell, certainty := s.estimateCell(s.Columns[j], estimates.Row(i)); certainty > bestCertainty {
					best, bestCell, bestCertainty = k, cell, certainty
				}
			}
			c := s.Columns[row.missing[best]]
			s.observe(row.condition, c, c.encode(bestCell))
			row.cells[indices[row.missing[best]]] = bestCell
			row.missing = slices.Delete(row.missing, best, best+1)
		}
	}
	return context.Cause(ctx)
}

// estimateCell returns the mode of a category or the median of a number, with its level's probability, or 0 if it is continuous.
func (s *schema) estimateCell(c *column, estimate []float32) (cell string, certainty float32) {
	probabilities := c.getLevels(estimate)
	if probabilities == nil {
		return s.decode(c, estimate), 0
	}
	chosen := slices.Index(probabilities, slices.Max(probabilities))
	if !c.isNumeric() || c.Levels[chosen].Value == nil && !c.isContinuous(chosen) {
		return c.Levels[chosen].Cell, probabilities[chosen]
	}
	type outcome struct {
		level       int
		value       float64
		probability float32
	}
	var outcomes []outcome
	var remaining, z float32
	for i, l := range c.Levels {
		if c.isContinuous(i) {
			// The score is 0 on average at the other levels, so this is its mean at this one.
			z = estimate[s.levelCount+c.valueOffset] * oneHotScale / max(probabilities[i], 1e-3)
			l.Value = new(c.Quantiles.getValue(fromNormal(float64(z))))
		}
		if l.Value != nil {
			outcomes, remaining = append(outcomes, outcome{i, *l.Value, probabilities[i]}), remaining+probabilities[i]/2
		}
	}
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.value, b.value) })
	median := outcomes[slices.IndexFunc(outcomes, func(o outcome) bool { remaining -= o.probability; return remaining <= 0 })]
	if c.isContinuous(median.level) {
		median.probability = 0
	}
	return c.decode(median.level, z), median.probability
}
