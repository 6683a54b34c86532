package table

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// measureProximity takes the real columns, whose first r.HeldOutRows rows are held out.
func (r *Report) measureProximity(actual, generated []series) {
	const queryCount = 1000
	heldOutCount, realCount := r.HeldOutRows, len(actual[0].bins)
	// measure returns each row's distance to the training rows, and how often as many of those as there are held-out rows come nearer.
	measure := func(rows []series, rowCount int) (Proximity, float64) {
		nearest, wins := make([]float64, rowCount), make([]float64, rowCount)
		workerpool.Split(rowCount, 1, workerpool.Func(func(lo, hi int) {
			distances := make([]float64, realCount)
			for i := lo; i < hi; i++ {
				clear(distances)
				for k, column := range actual {
					column.addDistances(distances, rows[k].bins[i], rows[k].values[i])
				}
				nearest[i] = slices.Min(distances[heldOutCount:]) / float64(len(actual))
				toHeldOut, groupCount := slices.Min(distances[:heldOutCount]), realCount/heldOutCount-1
				for group := 1; group <= groupCount; group++ { // a tie counts half
					wins[i] += float64(1+cmp.Compare(toHeldOut, slices.Min(distances[group*heldOutCount:][:heldOutCount]))) / float64(2*groupCount)
				}
			}
		}))
		slices.Sort(nearest)
		copyCount, _ := slices.BinarySearch(nearest, math.SmallestNonzeroFloat64)
		return Proximity{nearest[rowCount/2], nearest[rowCount/20], float64(copyCount) / float64(rowCount)}, stat.Mean(wins, nil)
	}
	r.HeldOut, _ = measure(actual, min(heldOutCount, queryCount))
	r.Synthetic, r.NearerToTraining = measure(generated, min(r.SyntheticRows, queryCount))
}

func (s series) addDistances(distances []float64, bin int, value float64) {
	for i, other := range s.values {
		if difference := math.Abs(other - value); !math.IsNaN(difference) {
			distances[i] += difference
		} else if s.bins[i] != bin {
			distances[i]++
		}
	}
}
