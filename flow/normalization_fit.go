package flow

import (
	"cmp"
	"math"
	"slices"
)

// fitNormalization returns a transform for each column, or one identity for all if none needs another.
func (s columnSummary) fitNormalization() *Normalization {
	columns := make([]ColumnTransform, len(s.extremes))
	for j, e := range s.extremes {
		// Only samples can cross a bound, and conditions are not sampled.
		columns[j] = columnSample{s.getSortedColumn(j), float64(e.low.value), float64(e.high.value)}.fit(s.name != conditionsName)
	}
	if !slices.ContainsFunc(columns, func(c ColumnTransform) bool { return !c.isIdentity() }) {
		columns = columns[:min(len(columns), 1)]
	}
	return &Normalization{columns}
}

// A columnSample is sorted values of a column, with the extremes of the whole column.
type columnSample struct {
	values    []float64
	low, high float64
}

// fit returns the identity for a column that is already standardized, so that such data keep their coordinates.
func (s columnSample) fit(detectsBounds bool) ColumnTransform {
	if s.low == s.high {
		return ColumnTransform{Center: s.low}
	}
	knots := s.detectGaps()
	for i, x := range s.values {
		s.values[i], _ = knots.interpolate(x, 0)
	}
	s.low, _ = knots.interpolate(s.low, 0)
	s.high, _ = knots.interpolate(s.high, 0)

	c := s.selectTail()
	if detectsBounds {
		c.Lower, c.Upper = s.detectBound(false), s.detectBound(true)
	}
	c = s.standardize(c)
	if c.Knots = knots; c.isAffine() && math.Abs(c.Center+c.Offset) <= 0.2 && c.Scale >= 0.8 && c.Scale <= 1.25 {
		return identityTransform
	}
	return c
}

// detectGaps finds the empty intervals that are each over twice as long as all the others together,
// whose total is L. It returns knots that keep a margin of L/2 at both ends of each, and shorten the rest to L/2.
func (s columnSample) detectGaps() (knots Knots) {
	const maxGaps = 16
	values := slices.Concat([]float64{s.low}, s.values, []float64{s.high})
	lengths := make([]float64, len(values)-1)
	for i := range lengths {
		lengths[i] = values[i+1] - values[i]
	}
	var total, margin float64
	for rank, length := range slices.Sorted(slices.Values(lengths)) {
		if rank >= max(len(lengths)-maxGaps, len(lengths)/2) && total > 0 && length > 2*total {
			margin = total / 2
			break
		}
		total += length
	}
	y := 0.0
	for i, length := range lengths {
		if margin > 0 && length > 2*total {
			start, end := values[i]+margin, values[i+1]-margin
			if len(knots) > 0 {
				y += start - knots[len(knots)-1][0]
			}
			knots, y = append(knots, [2]float64{start, y}, [2]float64{end, y + margin}), y+margin
		}
	}
	return knots
}

// standardize sets Offset to the mean and Scale to the standard deviation. Scale is at least a tenth
// of the range, so that no normalized value exceeds 10.
func (s columnSample) standardize(c ColumnTransform) ColumnTransform {
	c.Offset, c.Scale = 0, 1
	var sum, sumOfSquares float64
	for _, x := range s.values {
		y := c.apply(x)
		sum, sumOfSquares = sum+y, sumOfSquares+y*y
	}
	mean, valueRange := sum/float64(len(s.values)), c.apply(s.high)-c.apply(s.low)
	c.Offset, c.Scale = mean, max(math.Sqrt(max(sumOfSquares/float64(len(s.values))-mean*mean, 0)), valueRange/10)
	return c
}

// detectBound returns a Bound if the density is still level at an extreme: if the 200 nearest values
// pass a Kolmogorov–Smirnov test for a uniform distribution. In a tail that decays, they are far from one.
func (s columnSample) detectBound(isUpper bool) Bound {
	const (
		minRows, testedRows = 1000, 200
		maxDeviation        = 0.125 // which a uniform sample exceeds with probability 0.004
		marginGaps          = 10    // mean gaps between values; the true bound is farther out with probability e^−10
	)
	n := len(s.values)
	if n < minRows {
		return Bound{}
	}
	extreme, getDistance := s.low, func(rank int) float64 { return s.values[rank] - s.low }
	if isUpper {
		extreme, getDistance = s.high, func(rank int) float64 { return s.values[n-1-rank] - s.high }
	}
	for rank := range testedRows {
		if !(math.Abs(getDistance(rank)/getDistance(testedRows)-float64(rank)/testedRows) <= maxDeviation) {
			return Bound{}
		}
	}
	return Bound{Value: extreme - marginGaps*getDistance(testedRows)/testedRows, Width: getDistance(n / 16)}
}

// selectTail returns the Center and Tail for a column. A heavy tail inflates the scale, until most rows
// lie in an interval too narrow for a network to resolve. But the inverse of a logarithm magnifies the
// network's error, so this takes the largest Tail that makes the density moderate, or else the best.
// The candidates are centered on the median and on each extreme.
func (s columnSample) selectTail() ColumnTransform {
	const (
		maxQuantiles, minRowsPerQuantile = 32, 16
		maxDensity                       = 3 // ten times that of the standard normal distribution
	)
	quantiles := columnSample{make([]float64, min(max(len(s.values)/minRowsPerQuantile, 4), maxQuantiles)), s.low, s.high}
	for i := range quantiles.values {
		quantiles.values[i] = s.values[(2*i+1)*len(s.values)/(2*len(quantiles.values))]
	}
	best := ColumnTransform{Center: s.values[len(s.values)/2]}
	var candidates []ColumnTransform
	for _, center := range [...]float64{best.Center, s.low, s.high} {
		for _, x := range quantiles.values {
			if x != center {
				candidates = append(candidates, ColumnTransform{Center: center, Tail: math.Abs(x - center)})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b ColumnTransform) int { return cmp.Compare(b.Tail, a.Tail) })
	bestDensity := quantiles.estimateDensity(best)
	for i := 0; i < len(candidates) && bestDensity > maxDensity; i++ {
		if density := quantiles.estimateDensity(candidates[i]); density < bestDensity/1.5 {
			best, bestDensity = candidates[i], density
		}
	}
	return best
}

// estimateDensity returns the root mean square of the standardized column's density, from the gaps between
// its quantiles. Ties stay ties under every transform, so they do not count.
func (s columnSample) estimateDensity(c ColumnTransform) float64 {
	c = s.standardize(c)
	sum, count := 0.0, float64(len(s.values))
	for i := 1; i < len(s.values); i++ {
		if s.values[i] > s.values[i-1] {
			sum += 1 / square(count*(c.apply(s.values[i])-c.apply(s.values[i-1])))
		}
	}
	return math.Sqrt(sum / count)
}
