package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Column describes what a model has learned of one column.
type Column struct {
	Name   string
	Type   Type
	Detail string // such as the range, or the number of categories
}

// A column encodes each cell as a level or a continuous value. The levels are the categories, the
// missing-value markers, and the spikes: numbers so frequent that they have a probability of their own.
type column struct {
	Name        string
	Type        Type
	Levels      []level    `json:",omitzero"`
	Quantiles   *quantiles `json:",omitzero"` // of the continuous values, for which the last level then stands
	Format      format     `json:",omitzero"`
	KeyDigits   int        `json:",omitzero"` // of the longest key, if an identifier is an integer
	RareCount   int        `json:",omitzero"` // of categories that occur once, and are not learned
	levelOffset int        // in a point, of the one-hot levels, if there are several
	valueOffset int        // among a point's continuous values
	indexByCell map[string]int
}

type level struct {
	Cell      string
	Count     int
	Value     *float64 `json:",omitzero"` // of a spike
	IsMissing bool     `json:",omitzero"`
}

// minLevelCount is the number of rows from which a number is worth a level, which loses its order among the others.
const minLevelCount = 50

// fitColumn learns the encoding of a column, whose type it infers unless one is given.
func fitColumn(t *Table, index int, given Type) (*column, *TypeError) {
	counts, c := countCells(t.Rows, index), &column{Name: t.Header[index], Type: given}
	f, isNumeric := counts.detectFormat(given, t.Delimiter)
	if given == "" {
		c.Type = counts.inferType(c.Name, f, isNumeric)
	}
	switch c.Type {
	case Text:
	case Identifier:
		if len(counts.distinct) > 0 && !slices.ContainsFunc(counts.distinct, func(cell string) bool { return strings.Trim(cell, "0123456789") != "" }) {
			c.KeyDigits = len(slices.MaxFunc(counts.distinct, func(a, b string) int { return len(a) - len(b) }))
		}
	case Category, Boolean:
		return c, c.fitCategories(counts)
	default:
		if f == (format{}) {
			return nil, &TypeError{c.Name, fmt.Sprintf("its cells, such as %s, are not of type %s", listCells(selectEvenly(counts.distinct, 3)), c.Type), Category}
		}
		c.Format = f.fit(counts.distinct)
		return c, cmp.Or(c.validateDateOrder(counts), c.fitNumbers(t, index, counts))
	}
	return c, nil
}

func (c *column) fitCategories(counts cellCounts) *TypeError {
	for _, cell := range counts.sorted {
		count, isAbsent := counts.byCell[cell], isMissing(cell)
		if cell == "NA" && counts.matchesMost(acronymPattern) && c.Type == Category { // such as North America, beside EU
			isAbsent = false
		}
		if count > 1 || isAbsent || c.Type == Boolean {
			c.Levels = append(c.Levels, level{Cell: cell, Count: count, IsMissing: isAbsent})
		} else {
			c.RareCount++
		}
	}
	slices.SortStableFunc(c.Levels, func(a, b level) int { return b.Count - a.Count })
	switch {
	case len(c.Levels) == 0:
		return &TypeError{c.Name, "no category occurs twice, so none can be learned", Text}
	case len(counts.distinct)-c.RareCount > MaxCategories:
		return &TypeError{c.Name, fmt.Sprintf("%d categories exceed the limit of %d", len(counts.distinct)-c.RareCount, MaxCategories), Text}
	case c.Type == Boolean && len(counts.distinct) > 2:
		return &TypeError{c.Name, fmt.Sprintf("a boolean has two values, but it has %s", listCells(counts.distinct)), Category}
	}
	return nil
}

// validateDateOrder rejects dates that are valid with the day first and with the month first.
func (c *column) validateDateOrder(counts cellCounts) *TypeError {
	for i, dayFirst := range dayFirstLayouts {
		if clock, ok := strings.CutPrefix(c.Format.Layout, dayFirst); ok && c.Type == Date {
			swapped := format{Layout: monthFirstLayouts[i] + clock}
			if !slices.ContainsFunc(counts.distinct, func(cell string) bool {
				_, isDate := c.Format.parse(cell)
				_, isSwappedDate := swapped.parse(cell)
				return isDate && !isSwappedDate
			}) {
				return &TypeError{c.Name, fmt.Sprintf("dates such as %s may have the day first (%s) or the month first (%s)",
					listCells(selectEvenly(counts.distinct, 1)), DayFirstDate, MonthFirstDate), DayFirstDate}
			}
		}
	}
	return nil
}

func (c *column) fitNumbers(t *Table, index int, counts cellCounts) *TypeError {
	const maxWordCount = 32
	var numbers []level
	for _, cell := range counts.sorted {
		value, isNumber := c.Format.parse(cell)
		current := level{Cell: cell, Count: counts.byCell[cell], IsMissing: isMissingNumber(cell)}
		isWord := !isNumber && (strings.IndexAny(cell, "0123456789") != 0 || strings.HasSuffix(cell, "+")) // such as "<5" or "90+"
		switch {
		case isNumber && (c.Type != Integer || value == math.Round(value)):
			current.Value = &value
			numbers = append(numbers, current)
		case current.IsMissing || isWord && current.Count > 1 && len(c.Levels) < maxWordCount:
			c.Levels = append(c.Levels, current)
		default:
			row := slices.IndexFunc(t.Rows, func(row []string) bool { return row[index] == cell })
			return &TypeError{c.Name, fmt.Sprintf("%s has %.40q, which is not of type %s like %s; correct or clear the cell",
				t.locateRow(row), cell, c.Type, listCells(selectEvenly(counts.distinct, 1))), Text}
		}
	}
	slices.SortStableFunc(numbers, func(a, b level) int { return cmp.Or(cmp.Compare(*a.Value, *b.Value), b.Count-a.Count) })
	var distinct []level
	for _, number := range numbers {
		if last := len(distinct) - 1; last >= 0 && *distinct[last].Value == *number.Value { // as 0 and 0.0 are one value
			distinct[last].Count += number.Count
		} else {
			distinct = append(distinct, number)
		}
	}
	var continuous []float64
	spikes := findSpikes(distinct, len(t.Rows))
	for i, number := range distinct {
		if counts.hasFewValues() || slices.Contains(spikes, i) {
			c.Levels = append(c.Levels, number)
		} else {
			continuous = append(continuous, slices.Repeat([]float64{*number.Value}, number.Count)...)
		}
	}
	if len(continuous) > 0 {
		c.Levels, c.Quantiles = append(c.Levels, level{Count: len(continuous)}), fitQuantiles(continuous)
	}
	return nil
}

// findSpikes returns the indices of the most frequent of the sorted numbers that have a twentieth of
// the rows, or three times the median count of their neighbors.
func findSpikes(numbers []level, rowCount int) (indices []int) {
	const maxSpikeCount, radius = 16, 4
	for i, number := range numbers {
		if number.Count < minLevelCount {
			continue
		}
		var counts []int
		for _, neighbor := range numbers[max(i-radius, 0):min(i+radius+1, len(numbers))] {
			counts = append(counts, neighbor.Count)
		}
		if slices.Sort(counts); 20*number.Count >= rowCount || number.Count >= 3*counts[len(counts)/2] {
			indices = append(indices, i)
		}
	}
	slices.SortStableFunc(indices, func(a, b int) int { return numbers[b].Count - numbers[a].Count })
	return indices[:min(len(indices), maxSpikeCount)]
}

func (c *column) isLearned() bool { return len(c.Levels) > 0 }

func (c *column) isNumeric() bool { return c.Format != format{} }

func (c *column) isContinuous(level int) bool { return c.Quantiles != nil && level == len(c.Levels)-1 }

// sumLevelCounts returns the number of cells that have a level.
func (c *column) sumLevelCounts() (count int) {
	for _, l := range c.Levels {
		count += l.Count
	}
	return count
}

// getRange returns the least and the greatest value of a numeric column.
func (c *column) getRange() (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	if q := c.Quantiles; q != nil {
		low, high = q.Values[0], q.Values[len(q.Values)-1]
	}
	for _, l := range c.Levels {
		if l.Value != nil {
			low, high = min(low, *l.Value), max(high, *l.Value)
		}
	}
	return low, high
}

func (c *column) describe() Column {
	var details []string
	missingCount, categoryCount := 0, 0
	for _, l := range c.Levels {
		if l.IsMissing {
			missingCount += l.Count
		} else {
			categoryCount++
		}
	}
	switch low, high := c.getRange(); {
	case !c.isLearned():
		details = append(details, "not learned")
	case c.isNumeric():
		details = append(details, c.Format.spell(low)+" to "+c.Format.spell(high))
	default:
		details = append(details, fmt.Sprintf("%d values", categoryCount))
	}
	if c.RareCount > 0 {
		details = append(details, fmt.Sprintf("without %d that occur once", c.RareCount))
	}
	if missingCount > 0 {
		details = append(details, fmt.Sprintf("%.3g%% missing", 100*float64(missingCount)/float64(c.sumLevelCounts()+c.RareCount)))
	}
	return Column{c.Name, c.Type, strings.Join(details, ", ")}
}

// A code is an encoded cell: its level and, for a continuous value, the interval of probabilities whose quantile it is.
type code struct {
	level     int32 // or unknownLevel
	low, high float32
}

const unknownLevel = -1

// encode returns the code of a cell, whose level is unknownLevel if the column has not learned it.
func (c *column) encode(cell string) code {
	if index, ok := c.indexByCell[cell]; ok {
		return code{int32(index), 0, 1}
	}
	if value, ok := c.Format.parse(cell); ok && c.isNumeric() {
		if index := slices.IndexFunc(c.Levels, func(l level) bool { return l.Value != nil && *l.Value == value }); index >= 0 {
			return code{int32(index), 0, 1}
		}
		if c.Quantiles != nil {
			low, high := c.Quantiles.getProbabilities(value)
			return code{int32(len(c.Levels) - 1), float32(low), float32(high)}
		}
	}
	return code{unknownLevel, 0, 1}
}

// isPresent reports whether the level of a code is one that the column has learned, and is not missing.
func (c *column) isPresent(level int32) bool {
	return level != unknownLevel && !c.Levels[level].IsMissing
}

// decode returns the cell for a level and a normal score z, which only the continuous level reads.
func (c *column) decode(level int, z float32) string {
	if c.isContinuous(level) {
		return c.Format.spell(c.Quantiles.getValue(fromNormal(float64(z))))
	}
	return c.Levels[level].Cell
}

// getKey returns a unique identifier for a synthetic row. An integer one has more digits than any real one.
func (c *column) getKey(rowIndex int) string {
	if c.KeyDigits > 0 {
		return fmt.Sprintf("1%0*d", c.KeyDigits, rowIndex+1)
	}
	return fmt.Sprintf("synthetic-%d", rowIndex+1)
}
