package tensor_test

import (
	"math"
	"testing"

	"github.com/flowgrad/flowgrad/tensor"
)

func TestNonFinitePixelReachesOnlyTheTapsThatReadIt(t *testing.T) {
	for _, stride := range []int{1, 2} {
		for _, channelsPerGroup := range []int{1, 2} { // 1 is depthwise
			options := tensor.ConvOptions{Stride: [2]int{stride, stride}, Groups: 2 / channelsPerGroup}
			x, w, g := normal(1, 2, 7, 7), normal(2, channelsPerGroup, 3, 3), normal(1, 2, 4/stride+1, 4/stride+1)
			computeWeightGrad := func(pixel float64) Tensor {
				x.Set(pixel, 0, 0, 3, 0)
				return computeVJP(w, g, func(w Var) Var { return w.Tape().Const(x).Conv2DWith(w, Var{}, options) })
			}
			finite, changed := computeWeightGrad(0), computeWeightGrad(1)
			for _, pixel := range []float64{math.NaN(), math.Inf(1)} {
				for i, actual := range computeWeightGrad(pixel).Data() {
					expected := finite.Data()[i]
					if reads := expected != changed.Data()[i]; reads == (math.Abs(actual-expected) < 1e-12) {
						t.Errorf("options=%+v pixel=%v: element %d is %v, and %v for pixel=0; reads=%v", options, pixel, i, actual, expected, reads)
					}
				}
			}
		}
	}
}
