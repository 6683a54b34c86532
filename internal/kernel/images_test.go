package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestImageKernelsMatchGo(t *testing.T) {
	forEachSet(t, checkImageKernels[float32], checkImageKernels[float64])
}

func checkImageKernels[T Float](t *testing.T, s *Set[T]) {
	rng, twin := rand.New(rand.NewPCG(1, 2)), portable[T]()
	newIntegers := func(length int) []T { // whose sums are exact, and whose maxima often tie
		values := fenced[T](t, length)
		for i := range values {
			values[i] = T(rng.IntN(5) - 2)
		}
		return values
	}
	requireSame := func(name string, length int, run func(s *Set[T], dst []T)) {
		actual := newIntegers(length)
		expected := slices.Clone(actual)
		run(s, actual)
		if run(twin, expected); slices.Compare(actual, expected) != 0 {
			t.Errorf("%s: got %v, expected %v", name, actual, expected)
		}
	}
	length, offsets := 2*tapVectors*s.lanes, []int{0, 1, 7, 30}
	src, weights := newIntegers(length+30), newIntegers(len(offsets))
	requireSame("sumTaps", length, func(s *Set[T], dst []T) {
		s.sumTaps(0.5, &dst[0], &src[0], &weights[0], &src[length], &dst[length-1], &offsets[0], len(offsets), length)
	})
	grads := newIntegers(length)
	requireSame("dotTaps", len(offsets), func(s *Set[T], dst []T) {
		sums := fenced[T](t, len(offsets)*s.lanes)
		s.dotTaps(&grads[0], &src[0], &sums[0], &src[length], &grads[length-1], &offsets[0], len(offsets), length)
		for tap := range dst {
			dst[tap] = s.Sum(sums[tap*s.lanes:][:s.lanes])
		}
	})
	for _, size := range [][2]int{{2, 8}, {5, 11}, {6, 28}} {
		height, width := size[0], size[1]
		x, grad := newIntegers(height*width), newIntegers(height/2*(width/2))
		requireSame("MaxPool2x2Grad", len(x), func(s *Set[T], dst []T) { s.MaxPool2x2Grad(dst, x, grad, height, width) })
		for _, index := range []int{0, 3, width + 4, width + 7} { // each position in a window
			x[index] = T(math.NaN())
		}
		requireSame("MaxPool2x2", len(grad), func(s *Set[T], dst []T) { s.MaxPool2x2(dst, x, height, width) })
	}
}
