package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/tensor"
)

// SampleOptions adjust [Model.Sample]. The zero value samples the whole distribution.
type SampleOptions struct {
	// Where has conditions that every row meets, such as "churned=yes" or "age>=60". The model is conditioned on
	// those with =. It meets the others, with <, <=, >, >= or !=, by rejection sampling.
	Where []string
	// Weight is the w of classifier-free guidance on the conditions with =. At 1, the default, rows follow the
	// conditional distribution. Above that, they are more typical of the conditions and less varied.
	Weight float64
	Seed   uint64
	// Progress, if set, is called with the number of rows so far.
	Progress func(rowCount int)
}

// MaxWeight is the limit on SampleOptions.Weight.
const MaxWeight = 20

// chunkSize is the number of rows whose points are in memory at once.
const chunkSize = 4096

// Sample returns synthetic rows, in the dialect and with the header of the training table.
func (m *Model) Sample(ctx context.Context, rowCount int, options SampleOptions) (*Table, error) {
	s := m.learner.schema
	q, err := s.parseQuery(options.Where)
	switch w := options.Weight; {
	case err != nil:
		return nil, err
	case rowCount < 1:
		return nil, fmt.Errorf("the number of rows is %d, but must be positive", rowCount)
	case !(w >= 0 && w <= MaxWeight):
		return nil, fmt.Errorf("the guidance weight is %v, but must be positive and at most %d", w, MaxWeight)
	case w != 0 && w != 1 && len(q.fixedCells) == 0:
		return nil, fmt.Errorf("the guidance weight is %v, but there is no condition with = to guide toward", w)
	}
	if err := validateSize(rowCount, len(s.Columns)); err != nil {
		return nil, err
	}
	field, err := m.newField(q.conditions)
	if err != nil {
		return nil, err
	}
	sampler := flow.Sampler{Field: field, Guidance: flow.CFG{W: cmp.Or(options.Weight, 1)}, Seed: options.Seed}
	result := &Table{Header: s.getNames(), Dialect: s.Dialect}
	minRate := min(max(float64(rowCount)/1e6, 1e-4), 0.05) // of accepted rows, which limits the number of draws
	for drawCount := 0; len(result.Rows) < rowCount; {
		count := min(max(rowCount-len(result.Rows), drawCount-len(result.Rows)), chunkSize)
		sampler.First = drawCount
		rows, err := m.sampleRows(ctx, sampler, make([]int, count))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if len(result.Rows) < rowCount && q.apply(s, row) {
				result.Rows = append(result.Rows, s.addKeys(row, len(result.Rows)))
			}
		}
		// The 3 bounds the acceptance rate from above, even if no row has passed yet.
		if drawCount += count; float64(len(result.Rows)+3)/float64(drawCount) < minRate {
			return nil, fmt.Errorf("%w: %d of %d rows met them, below the limit of %.2g%% for %d rows", ErrTooRare, len(result.Rows), drawCount, 100*minRate, rowCount)
		}
		if options.Progress != nil {
			options.Progress(len(result.Rows))
		}
	}
	return result, nil
}

// ErrTooRare is wrapped by the error for conditions that rejection sampling meets too rarely, or that contradict each other.
var ErrTooRare = errors.New("the conditions are too rare")

// sampleRows returns a row for each label. The columns that are not learned stay empty.
func (m *Model) sampleRows(ctx context.Context, sampler flow.Sampler, labels []int) ([][]string, error) {
	sampler.Precision = tensor.SamplingPrecision()
	samples, err := sampler.Sample(ctx, labels)
	if err != nil {
		return nil, err
	}
	s, rows := m.learner.schema, make([][]string, len(labels))
	workerpool.Split(len(rows), 64, workerpool.Func(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			rows[i] = make([]string, len(s.Columns))
			for j, c := range s.Columns {
				if c.isLearned() {
					rows[i][j] = s.decode(c, samples.X.Row(i))
				}
			}
		}
	}))
	return rows, nil
}

func (s *schema) addKeys(row []string, rowIndex int) []string {
	for j, c := range s.Columns {
		if c.Type == Identifier {
			row[j] = c.getKey(rowIndex)
		}
	}
	return row
}
