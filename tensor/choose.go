package tensor

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// TopK returns the k largest elements along an axis, in descending order, and their indices in the layout that
// GatherAlong takes. As in ArgMax, a tie goes to the lower index, and NaN is greater than any number.
func (t Tensor[T]) TopK(axis, k int) (values Tensor[T], positions []int) {
	outer, n, inner := t.dims().around(t.axis("TopK", axis))
	if k < 0 || k > n {
		fail("TopK", "k=%d is out of range [0, %d] for axis %d of shape %v", k, n, axis, t.shape)
	}
	positions, best := make([]int, outer*k*inner), make([]int, 0, k+1)
	for at := 0; at < outer*inner && k > 0; at++ {
		line := t.elements()[at/inner*n*inner+at%inner:]
		beats := func(i, j int) bool { return cmp.Less(-line[i*inner], -line[j*inner]) } // which puts NaN first
		best = best[:0]
		for i := range n {
			if len(best) < k || beats(i, best[k-1]) {
				best = slices.Insert(best, sort.Search(len(best), func(rank int) bool { return beats(i, best[rank]) }), i)
				best = best[:min(len(best), k)]
			}
		}
		for rank, i := range best {
			positions[(at/inner*k+rank)*inner+at%inner] = i
		}
	}
	if len(positions) == 0 {
		return t.Slice(axis, 0, k), positions
	}
	return t.GatherAlong(axis, positions), positions
}

// Categorical samples an index on the last axis with the probabilities Softmax(logits), for each index on the
// other axes in row-major order. It never samples a logit of −∞.
func Categorical[T Float](r *RNG, logits Tensor[T]) []int {
	n := logits.width("Categorical")
	if n == 0 {
		fail("Categorical", "the last axis of shape %v is empty", logits.shape)
	}
	drawn := make([]int, 0, len(logits.data())/n)
	for row := range slices.Chunk(logits.Softmax(-1).elements(), n) {
		total := 0.0 // is 1 but for rounding
		for _, p := range row {
			total += float64(p)
		}
		if math.IsNaN(total) {
			fail("Categorical", "row %d of the logits contains NaN or +∞, or is all −∞", len(drawn))
		}
		i, target := 0, r.Float64()*total
		for sum := float64(row[0]); sum < target; sum += float64(row[i]) {
			i++
		}
		drawn = append(drawn, i)
	}
	return drawn
}
