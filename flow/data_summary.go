package flow

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

const (
	maxScannedValues = 1 << 30 // a larger data set, such as a simulator's, is subsampled
	maxSampledValues = 1 << 22 // that are kept for quantiles
	maxSampledRows   = 1 << 14
	pixelTolerance   = 1e-3 // beyond [−1, 1], for rounding error
)

const conditionsName = "conditions"

// A dataSummary is the result of one pass over a data set.
type dataSummary struct {
	points, conditions columnSummary
	// isPixels is whether the points are images that lie in [−1, 1] and reach black or white.
	isPixels bool
}

// A columnSummary has the extremes of each column of a matrix, and a random sample of its rows.
// The columns of images are their channels.
type columnSummary struct {
	name     string
	extremes []extremes
	sample   []float32 // row by row
}

// The extremes of a column, with the positions of their first occurrences.
type extremes struct{ low, high element }

type element struct {
	value       float32
	row, column int
}

// summarizeValues reads the points and conditions, and returns a *DataError for one that is not finite.
func summarizeValues(data Dataset) (s dataSummary, err error) {
	image := getImageSize(data)
	if err := cmp.Or(validateOptional(data), image.Check(data.Dim())); err != nil {
		return s, err
	}
	if size := getConditionSize(data); size > 0 {
		if s.conditions, err = summarizeColumns(conditionsName, data.Len(), size, size, data.(Conditioned).Condition); err != nil {
			return s, err
		}
	}
	if ranged, ok := data.(RangedDataset); ok && image != (ImageSize{}) {
		if low, high := ranged.ValueRange(); low == -1 && high == 1 {
			s.isPixels = true
			return s, nil
		}
	}
	readPoint := func(i int, dst []float32) { data.Example(i, dst) }
	if s.points, err = summarizeColumns("points", data.Len(), data.Dim(), cmp.Or(image.Channels, data.Dim()), readPoint); err != nil {
		return s, err
	}
	const nearlyWhite = 0.98
	s.isPixels = image != (ImageSize{}) && s.points.validateBounded() == nil &&
		slices.ContainsFunc(s.points.extremes, func(e extremes) bool { return max(e.high.value, -e.low.value) >= nearlyWhite })
	return s, nil
}

// fitNormalization returns the identity for pixels, and otherwise a normalization of the points.
func (s dataSummary) fitNormalization() *Normalization {
	if s.isPixels {
		return new(Normalization)
	}
	return s.points.fitNormalization()
}

// summarizeColumns reads rows of dim values, of which value j belongs to column j mod columnCount.
func summarizeColumns(name string, rowCount, dim, columnCount int, readRow func(i int, dst []float32)) (columnSummary, error) {
	infinity := float32(math.Inf(1))
	s := columnSummary{name: name}
	if rowCount == 0 || dim == 0 {
		return s, nil
	}
	s.extremes = slices.Repeat([]extremes{{element{value: infinity}, element{value: -infinity}}}, columnCount)
	row := make([]float32, dim)
	for i := range sampleIndices(rowCount, maxScannedValues/dim) {
		readRow(i, row)
		for first := 0; first < dim; first += columnCount {
			for j, value := range row[first : first+columnCount] {
				e := &s.extremes[j]
				if e.low.value <= value && value <= e.high.value {
					continue
				}
				if !isFinite(float64(value)) {
					return s, &DataError{name, i, first + j, value, "must be finite"}
				}
				if value < e.low.value {
					e.low = element{value, i, first + j}
				}
				if value > e.high.value {
					e.high = element{value, i, first + j}
				}
			}
		}
	}
	for i := range sampleIndices(rowCount, min(max(maxSampledValues/dim, 32), maxSampledRows)) {
		readRow(i, row)
		s.sample = append(s.sample, row...)
	}
	return s, nil
}

// sampleIndices yields every index below count or, past the limit, a random one from each of limit equal strata.
func sampleIndices(count, limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		strata, rng := min(count, max(limit, 1)), tensor.NewRNG(0)
		for i := range strata {
			index := i
			if strata < count {
				index = min(int((float64(i)+rng.Float64())*float64(count)/float64(strata)), count-1)
			}
			if !yield(index) {
				return
			}
		}
	}
}

// getSortedColumn returns the sampled values of a column, in order.
func (s columnSummary) getSortedColumn(column int) []float64 {
	values := make([]float64, 0, len(s.sample)/len(s.extremes))
	for i := column; i < len(s.sample); i += len(s.extremes) {
		values = append(values, float64(s.sample[i]))
	}
	slices.Sort(values)
	return values
}

// validateExtremes returns a *DataError for the first extreme of a column for which isValid is false.
func (s columnSummary) validateExtremes(problem string, isValid func(column int, value float64) bool) error {
	for column, e := range s.extremes {
		for _, extreme := range [...]element{e.low, e.high} {
			if !isValid(column, float64(extreme.value)) {
				return &DataError{s.name, extreme.row, extreme.column, extreme.value, problem}
			}
		}
	}
	return nil
}

func (s columnSummary) validateBounded() error {
	return s.validateExtremes("the model is Bounded to [−1, 1]; clear Config.Bounded, or scale the data",
		func(_ int, value float64) bool { return math.Abs(value) <= 1+pixelTolerance })
}

// findAbsentLabels returns those of the candidates that no row of the data has. They are sorted.
func findAbsentLabels(data Dataset, candidates []int) (absent []int) {
	isAbsent, point := make(map[int]bool, len(candidates)), make([]float32, data.Dim())
	for _, y := range candidates {
		isAbsent[y] = true
	}
	for i := range sampleIndices(data.Len(), maxScannedValues/data.Dim()) {
		if len(isAbsent) == 0 {
			return nil
		}
		delete(isAbsent, data.Example(i, point))
	}
	for _, y := range candidates {
		if isAbsent[y] {
			absent = append(absent, y)
		}
	}
	return absent
}
