package metrics_test

import (
	"math"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/metrics"
	"github.com/flowgrad/flowgrad/flow/mixture"
)

func TestTonesAreRatiosByClass(t *testing.T) {
	images := func(labels []int, pixels ...uint8) *dataset.Images {
		return &dataset.Images{Pixels: pixels, Labels: labels, Height: 1, Width: 4, Channels: 1, ClassNames: []string{"a", "b", "absent"}}
	}
	reference := images([]int{0, 1, 1}, 26, 229, 3, 255, 100, 0, 25, 2, 100, 230, 0, 0)
	got := metrics.CompareTones(images([]int{0, 1}, 128, 0, 0, 255, 30, 40, 10, 20), reference)
	if expected := (metrics.Tones{LeastGrey: 0.5, MostGrey: 2, Haze: 4}); got != expected {
		t.Errorf("got %+v, expected %+v", got, expected)
	}
	binary := images([]int{0}, 0, 255, 0, 255)
	if got := metrics.CompareTones(binary, binary); got != (metrics.Tones{LeastGrey: 1, MostGrey: 1, Haze: 1}) {
		t.Errorf("images with no greys, against themselves: %+v", got)
	}
}

// For data of deviation s, the best velocity leaves the variance s²/(t²·s² + (1 − t)²).
func TestVelocityErrorOfTheTrueFieldIsItsClosedForm(t *testing.T) {
	for _, path := range []flow.Path{flow.Linear, flow.Cosine} {
		truth := mixture.ThreeGaussians(path)
		for _, time := range []float64{0.1, 0.5, 0.95} {
			got, expected := metrics.VelocityError(truth, truth.Draw(40_000, 1), time), 0.25/(time*time*0.25+(1-time)*(1-time))
			if math.Abs(got/expected-1) > 0.02 {
				t.Errorf("%v at t = %v: got %.4f, expected %.4f", path, time, got, expected)
			}
		}
	}
}
