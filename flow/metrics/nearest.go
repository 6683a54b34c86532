package metrics

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Match is the image of a pool that lies nearest to some other image.
type Match struct {
	Index    int     // in the pool
	Distance float64 // Euclidean, with pixels from 0 to 1
}

// Nearest returns the match in pool of each of the queries. Of equally near images, the first wins.
func Nearest(queries, pool *dataset.Images) []Match {
	return nearest(queries, pool, slices.Repeat([]int{-1}, queries.Len()))
}

// NearestOther returns the match, among the rest of pool, of each of its images at the given indices.
func NearestOther(pool *dataset.Images, indices []int) []Match {
	queries := *pool
	queries.Pixels, queries.Labels = nil, make([]int, len(indices))
	for _, i := range indices {
		queries.Pixels = append(queries.Pixels, pixelsOf(pool, i)...)
	}
	return nearest(&queries, pool, indices)
}

// nearest never matches query i with image skip[i].
func nearest(queries, pool *dataset.Images, skip []int) []Match {
	requireSameDim("Nearest", queries.Dim(), pool.Dim())
	if pool.Len() == 0 || pool.Len() == 1 && slices.Contains(skip, 0) {
		panic(tensor.Errorf("Nearest", "the pool has no image to match"))
	}
	matches := slices.Repeat([]Match{{Distance: math.Inf(1)}}, queries.Len())
	var arena tensor.Arena[float32]
	block := func(lo, hi int) matrix {
		arena.Reset()
		return centerImages(&arena, pool, lo, hi)
	}
	eachDistance(centerImages(nil, queries, 0, queries.Len()), pool.Len(), block, func(i, first int, squared []float32) {
		best := float32(matches[i].Distance)
		for j, d := range squared {
			if d < best && first+j != skip[i] {
				best, matches[i] = d, Match{first + j, float64(d)}
			}
		}
	})
	// Measuring the winners again in integers puts an exact copy at exactly zero.
	for i, match := range matches {
		var sum int64
		for j, v := range pixelsOf(pool, match.Index) {
			d := int64(v) - int64(queries.Pixels[i*pool.Dim()+j])
			sum += d * d
		}
		matches[i].Distance = math.Sqrt(float64(sum)) / 255
	}
	return matches
}

func pixelsOf(images *dataset.Images, i int) []uint8 {
	return images.Pixels[i*images.Dim():][:images.Dim()]
}

// centerImages returns the images from lo up to hi as rows of integers centered on zero.
func centerImages(arena *tensor.Arena[float32], images *dataset.Images, lo, hi int) matrix {
	rows := arena.Empty(hi-lo, images.Dim())
	values := rows.Data()
	for i, v := range images.Pixels[lo*images.Dim():][:len(values)] {
		values[i] = float32(int(v) - 128)
	}
	return rows
}

// Copying measures memorization: whether samples lie closer to the training images than held-out images do.
type Copying struct {
	// Samples and HeldOut are the median distances to the nearest training image.
	// A model that memorizes its training set has Samples far below HeldOut.
	Samples, HeldOut float64
	// Close is the fraction of the samples that are as near as the nearest 1% of the held-out images.
	// It is about 0.01 for new real images, and shows copies that are too few to move the median.
	Close float64
}

// MeasureCopying compares the matches in the training set of samples and of held-out real images.
func MeasureCopying(samples, heldOut []Match) Copying {
	if len(samples) == 0 || len(heldOut) == 0 {
		panic(tensor.Errorf("MeasureCopying", "cannot compare %d samples with %d held-out images", len(samples), len(heldOut)))
	}
	sampled, held := sortedDistances(samples), sortedDistances(heldOut)
	return Copying{
		Samples: stat.Quantile(0.5, stat.Empirical, sampled, nil),
		HeldOut: stat.Quantile(0.5, stat.Empirical, held, nil),
		Close:   stat.CDF(stat.Quantile(0.01, stat.Empirical, held, nil), stat.Empirical, sampled, nil),
	}
}

func sortedDistances(matches []Match) []float64 {
	distances := make([]float64, len(matches))
	for i, match := range matches {
		distances[i] = match.Distance
	}
	slices.Sort(distances)
	return distances
}
