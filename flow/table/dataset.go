package table

import "github.com/flowgrad/flowgrad/tensor"

// A dataset is encoded rows as a [flow.Conditioned] data set. Each row is many examples, which differ in
// their dequantization noise and in the cells that their condition reveals.
type dataset struct {
	*schema
	codes        [][]code
	variantCount int // examples for each row
}

// encodeRows returns the codes of each row. A category that is too rare to learn takes that of the row before.
func (s *schema) encodeRows(rows [][]string) [][]code {
	codes := make([][]code, len(rows))
	for i, row := range rows {
		codes[i] = make([]code, len(row))
		for j, c := range s.Columns {
			if codes[i][j] = c.encode(row[j]); codes[i][j].level == unknownLevel {
				codes[i][j].level = max(codes[max(i-1, 0)][j].level, 0)
			}
		}
	}
	return codes
}

func (d dataset) Len() int           { return len(d.codes) * d.variantCount }
func (d dataset) Dim() int           { return d.getDim() }
func (d dataset) Classes() int       { return 1 }
func (d dataset) ConditionSize() int { return d.getConditionSize() }

// Example spreads tied values uniformly over their probabilities, so every normal score is standard normal.
func (d dataset) Example(i int, point []float32) (label int) {
	clear(point)
	rng := tensor.NewRNG(1).Stream(i)
	for j, c := range d.Columns {
		cell := d.codes[i/d.variantCount][j]
		if oneHot := c.getLevels(point); oneHot != nil {
			oneHot[cell.level] = oneHotScale
		}
		if c.Quantiles != nil {
			point[d.levelCount+c.valueOffset] = float32(toNormal(float64(cell.low) + float64(cell.high-cell.low)*rng.Float64()))
		}
	}
	return 0
}

// Condition is one of three kinds, so that one model learns every conditional distribution. Half reveal each cell with a uniform
// probability, as imputation does. A quarter reveal about one, and usually a discrete one, as a query does. The rest hide a few
// columns, as the unconditional pass of guidance does.
func (d dataset) Condition(i int, condition []float32) {
	clear(condition)
	rng := tensor.NewRNG(2).Stream(i)
	probability, kind := rng.Float64(), rng.IntN(4)
	discreteCount := len(d.Columns) - d.valueCount
	for j, c := range d.Columns {
		queryProbability := 0.3 / float64(d.valueCount)
		if c.Quantiles == nil {
			queryProbability = 1 / float64(discreteCount)
		}
		switch u := rng.Float64(); {
		case !c.isLearned():
		case kind == 0 && u < probability/2:
			d.hide(condition, c)
		case kind == 1 && u < queryProbability, kind > 1 && u < probability:
			d.observe(condition, c, d.codes[i/d.variantCount][j])
		}
	}
}
