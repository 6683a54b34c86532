package metrics

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// Neighbours is the k of Kynkäänniemi et al. (2019), "Improved Precision and Recall Metric for
// Assessing Generative Models".
const Neighbours = 3

// A Manifold estimates the region that a set of points fills. It is the union of one ball around each
// point, whose radius is the distance to its k-th nearest neighbor.
type Manifold struct {
	center, points matrix    // the points have the center subtracted
	squaredRadii   []float32 // each ball's squared radius
}

// FitManifold returns the manifold of the rows of points. Its time grows with the square of their
// number, and its memory with their number.
func FitManifold(points tensor.Tensor[float32]) (*Manifold, error) {
	if err := checkPoints("FitManifold", points); err != nil {
		return nil, err
	}
	points = points.Clone() // out of any arena
	m := &Manifold{center: points.Mean(0), squaredRadii: make([]float32, points.Dim(0))}
	m.points = points.Sub(m.center)

	// Each point's smallest distances so far, in rising order. One of them is to itself.
	closest := make([][Neighbours + 1]float32, len(m.squaredRadii))
	for i := range closest {
		for k := range closest[i] {
			closest[i][k] = math.MaxFloat32
		}
	}
	m.distancesFrom(m.points, func(i, _ int, squared []float32) {
		best := &closest[i]
		for _, d := range squared {
			if d < best[Neighbours] {
				best[Neighbours] = d
				slices.Sort(best[:])
			}
		}
	})
	for i := range closest {
		m.squaredRadii[i] = max(closest[i][Neighbours], 0)
	}
	return m, nil
}

// PrecisionRecall returns the fraction of the samples that lie in the manifold of the data, which
// measures fidelity, and the fraction of the data that lie in that of the samples, which measures diversity.
func PrecisionRecall(data, samples *Manifold) (precision, recall float64) {
	requireSameDim("PrecisionRecall", data.points.Dim(1), samples.points.Dim(1))
	return data.covers(samples), samples.covers(data)
}

// covers returns the fraction of other's points that lie in m.
func (m *Manifold) covers(other *Manifold) float64 {
	inside := make([]bool, len(other.squaredRadii))
	m.distancesFrom(other.points.Add(other.center.Sub(m.center)), func(i, first int, squared []float32) {
		if inside[i] {
			return
		}
		for j, squaredRadii := range m.squaredRadii[first:][:len(squared)] {
			if squared[j] <= squaredRadii {
				inside[i] = true
				return
			}
		}
	})
	count := 0
	for _, in := range inside {
		if in {
			count++
		}
	}
	return float64(count) / float64(len(inside))
}

func (m *Manifold) distancesFrom(queries matrix, visit func(query, first int, squared []float32)) {
	eachDistance(queries, len(m.squaredRadii), func(lo, hi int) matrix { return rowsOf(m.points, lo, hi) }, visit)
}
