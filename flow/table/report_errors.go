package table

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A series is one column of some rows.
type series struct {
	bins   []int
	values []float64 // from 0 to 1 over the range, or NaN for a cell that is not a number
}

// A binning has a bin for each level, equal bins for the central 98% of any continuous values, and a last bin for other cells.
type binning struct {
	*column
	edges []float64 // between the continuous bins
}

func (c *column) newBinning() binning {
	const binCount = 10
	b := binning{column: c}
	for i := 1; i < binCount && c.Quantiles != nil; i++ {
		low, high := c.Quantiles.getValue(0.01), c.Quantiles.getValue(0.99)
		edge, _ := c.Format.parse(c.Format.spell(roundToDigit(low+(high-low)*float64(i)/binCount, (high-low)/100)))
		b.edges = append(b.edges, edge)
	}
	b.edges = slices.Compact(b.edges)
	return b
}

// roundToDigit rounds a value to the leading digit of a resolution.
func roundToDigit(value, resolution float64) float64 {
	if resolution == 0 {
		return value
	}
	scale := math.Pow10(-int(math.Floor(math.Log10(resolution))))
	return math.Round(value*scale) / scale
}

func (b binning) countBins() int { return len(b.Levels) + len(b.edges) + 1 }

func (b binning) newSeries(rows [][]string, index int) (s series) {
	low, high := b.getRange()
	for _, row := range rows {
		bin := int(b.encode(row[index]).level)
		value, isNumber := b.Format.parse(row[index])
		if bin == unknownLevel {
			bin = b.countBins() - 1
		} else if b.isContinuous(bin) {
			offset, _ := slices.BinarySearch(b.edges, value)
			bin += offset
		}
		if !isNumber || !b.isNumeric() {
			value = math.NaN()
		}
		s.bins, s.values = append(s.bins, bin), append(s.values, (value-low)/max(high-low, math.SmallestNonzeroFloat64))
	}
	return s
}

func (b binning) getLabel(bin int) string {
	switch offset := bin - len(b.Levels) + 1; {
	case bin == b.countBins()-1:
		return "(occurs once)"
	case offset < 0 || b.Quantiles == nil:
		if b.Levels[bin].Cell == "" {
			return "(empty)"
		}
		return b.Levels[bin].Cell
	case offset == 0:
		return "≤ " + b.Format.spell(b.edges[0])
	case offset == len(b.edges):
		return "> " + b.Format.spell(b.edges[offset-1])
	default:
		return fmt.Sprintf("%s – %s", b.Format.spell(b.edges[offset-1]), b.Format.spell(b.edges[offset]))
	}
}

func (b binning) compare(actual, generated series) (bins []Bin, distance float64) {
	bins = make([]Bin, b.countBins())
	for _, bin := range actual.bins {
		bins[bin].Real += 1 / float64(len(actual.bins))
	}
	for _, bin := range generated.bins {
		bins[bin].Synthetic += 1 / float64(len(generated.bins))
	}
	for i := range bins {
		bins[i].Label = b.getLabel(i)
		distance += math.Abs(bins[i].Real-bins[i].Synthetic) / 2
	}
	if b.isNumeric() {
		distance = stat.KolmogorovSmirnov(actual.sortValues(), nil, generated.sortValues(), nil)
	}
	return slices.DeleteFunc(bins, func(bin Bin) bool { return bin.Real == 0 && bin.Synthetic == 0 }), distance
}

// sortValues returns the values in order, with -1 for each NaN.
func (s series) sortValues() []float64 {
	sorted := slices.Sorted(slices.Values(s.values))
	for i := 0; i < len(sorted) && math.IsNaN(sorted[i]); i++ {
		sorted[i] = -1
	}
	return sorted
}

// comparePairs returns the error between the real columns a and b, and the synthetic columns x and y.
func comparePairs(a, b, x, y series, areContinuous bool) float64 {
	if areContinuous {
		if difference := math.Abs(correlate(a, b)-correlate(x, y)) / 2; !math.IsNaN(difference) {
			return difference
		}
	}
	const binCount = 48 // the rarest categories share the last
	var differences [binCount * binCount]float64
	for i := range a.bins {
		differences[min(a.bins[i], binCount-1)*binCount+min(b.bins[i], binCount-1)] += 1 / float64(len(a.bins))
	}
	for i := range x.bins {
		differences[min(x.bins[i], binCount-1)*binCount+min(y.bins[i], binCount-1)] -= 1 / float64(len(x.bins))
	}
	return floats.Norm(differences[:], 1) / 2
}

// correlate returns Pearson's correlation over the rows in which both cells are numbers.
func correlate(a, b series) float64 {
	x, y := make([]float64, 0, len(a.values)), make([]float64, 0, len(a.values))
	for i, value := range a.values {
		if !math.IsNaN(value + b.values[i]) {
			x, y = append(x, value), append(y, b.values[i])
		}
	}
	return stat.Correlation(x, y, nil)
}
