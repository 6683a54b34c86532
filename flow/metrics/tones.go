package metrics

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/flow/dataset"
)

// Tones compare samples with real images by their numbers of pixels between black and white, class
// by class. Each ratio is 1 for a perfect model. A classifier's features are insensitive to either kind of pixel.
type Tones struct {
	// LeastGrey and MostGrey are the extremes of the ratio for values from 26 to 229. Jagged edges lower it.
	LeastGrey, MostGrey float64
	// Haze is the greatest ratio for values from 3 to 25. A background that is not quite black raises it.
	Haze float64
}

// CompareTones returns the Tones of the classes that both sets hold, or NaN if there are none.
func CompareTones(samples, reference *dataset.Images) Tones {
	ratios := func(lo, hi uint8) (ratios []float64) {
		got, expected := meanCounts(samples, lo, hi), meanCounts(reference, lo, hi)
		for class := range min(len(got), len(expected)) {
			if got[class] == expected[class] { // even if neither has any
				ratios = append(ratios, 1)
			} else if ratio := got[class] / expected[class]; !math.IsNaN(ratio) {
				ratios = append(ratios, ratio)
			}
		}
		if ratios == nil {
			return []float64{math.NaN()}
		}
		return ratios
	}
	gray := ratios(26, 229)
	return Tones{slices.Min(gray), slices.Max(gray), slices.Max(ratios(3, 25))}
}

// meanCounts returns how many values from lo to hi an image of each class has: NaN for a class with no images.
func meanCounts(images *dataset.Images, lo, hi uint8) []float64 {
	counts, sizes, dim := make([]float64, images.Classes()), make([]float64, images.Classes()), images.Dim()
	for i, class := range images.Labels {
		count := 0
		for _, value := range images.Pixels[i*dim:][:dim] {
			if value-lo <= hi-lo {
				count++
			}
		}
		counts[class], sizes[class] = counts[class]+float64(count), sizes[class]+1
	}
	for class := range counts {
		counts[class] /= sizes[class]
	}
	return counts
}
