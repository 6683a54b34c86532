package tensor_test

import (
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/tensor"
)

func TestTopKPrefersNaNAndThenTheFirstOfEquals(t *testing.T) {
	values, positions := tensor.New([]float64{1, 5, math.Inf(-1), 5, math.NaN(), 7, 5}).TopK(0, 4)
	if !slices.Equal(positions, []int{4, 5, 1, 3}) || values.At(1) != 7 {
		t.Errorf("got %v at %v", values, positions)
	}
	if none, _ := normal(0, 3).TopK(1, 2); !none.Shape().Equal(tensor.Shape{0, 2}) {
		t.Errorf("the top of no rows has shape %v", none.Shape())
	}
}

func TestCategoricalFollowsTheSoftmax(t *testing.T) {
	const n = 20_000
	probabilities, counts := []float64{0, 0.1, 0.6, 0, 0.3, 0}, make([]float64, 6)
	for _, i := range tensor.Categorical(tensor.NewRNG(1), tensor.New(probabilities).Log().Shift(1000).BroadcastTo(n, 6)) {
		counts[i]++
	}
	for i, p := range probabilities {
		if math.Abs(counts[i]-n*p) > 4*math.Sqrt(n*p*(1-p)) {
			t.Errorf("position %d was drawn %v times, want about %v", i, counts[i], n*p)
		}
	}
}
