package table

import (
	"math"
	"slices"
)

// quantiles is a piecewise linear quantile function, through the knots (Probabilities[i], Values[i]).
// A repeated value has two knots, between which the function is constant.
type quantiles struct {
	Probabilities, Values []float64
	Step                  float64 `json:",omitzero"` // the greatest common divisor of the differences between integer values
}

// fitQuantiles returns the quantile function of some values, which it sorts. If most are repeats,
// as prices and weekdays are, it is a step function that gives no other value.
func fitQuantiles(values []float64) *quantiles {
	const maxDiscreteCount, minKnotDistance = 4096, 0.01 // the distance is in standard deviations, which resolves the tails
	slices.Sort(values)
	q, total := new(quantiles), float64(len(values))
	distinctCount := len(slices.Compact(slices.Clone(values)))
	margin := 0.5 // of a rank, over which the function rises to the next value
	if distinctCount <= min(len(values)/2, maxDiscreteCount) {
		margin = 0
	}
	for lo, hi := 0, 0; lo < len(values); lo = hi {
		for hi < len(values) && values[hi] == values[lo] {
			hi++
		}
		low, high := (float64(lo)+margin)/total, (float64(hi)-margin)/total
		if margin == 0 || lo == 0 || hi == len(values) || toNormal(high)-toNormal(q.Probabilities[len(q.Values)-1]) > minKnotDistance {
			q.Probabilities, q.Values = append(q.Probabilities, low, high), append(q.Values, values[lo], values[lo])
		}
	}
	if margin > 0 && !slices.ContainsFunc(values, func(value float64) bool { return value != math.Round(value) || math.Abs(value) > 1<<52 }) {
		for _, value := range values {
			for remainder := value - values[0]; remainder > 0; {
				q.Step, remainder = remainder, math.Mod(q.Step, remainder)
			}
		}
	}
	return q
}

// getValue returns the quantile at probability p.
func (q *quantiles) getValue(p float64) float64 {
	value := interpolate(q.Probabilities, q.Values, p)
	if q.Step > 0 {
		return q.Values[0] + q.Step*math.Round((value-q.Values[0])/q.Step)
	}
	return value
}

// getProbabilities returns the interval of probabilities whose quantile is the value, or is nearest to it.
func (q *quantiles) getProbabilities(value float64) (low, high float64) {
	value = min(max(value, q.Values[0]), q.Values[len(q.Values)-1])
	if i, isKnot := slices.BinarySearch(q.Values, value); isKnot {
		return q.Probabilities[i], q.Probabilities[i+1]
	}
	p := interpolate(q.Values, q.Probabilities, value)
	return p, p
}

// interpolate evaluates the polyline through (xs[i], ys[i]), which is constant beyond its ends.
func interpolate(xs, ys []float64, x float64) float64 {
	i, _ := slices.BinarySearch(xs, x)
	if i == 0 || i == len(xs) {
		return ys[min(i, len(xs)-1)]
	}
	return min(ys[i-1]+(ys[i]-ys[i-1])*((x-xs[i-1])/(xs[i]-xs[i-1])), ys[i])
}

// toNormal returns Φ⁻¹(p), kept finite.
func toNormal(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*min(max(p, 1e-7), 1-1e-7)-1) }

// fromNormal returns Φ(z).
func fromNormal(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }
