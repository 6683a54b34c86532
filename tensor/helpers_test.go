package tensor_test

import (
	"iter"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/tensor"
)

type Tensor = tensor.Tensor[float64]

// TestMain allows more workers than the machine may have cores.
func TestMain(m *testing.M) {
	workerpool.OverrideCPUCount(5)
	m.Run()
}

func normal(shape ...int) Tensor {
	return tensor.Normal[float64](tensor.NewRNG(uint64(tensor.Shape(shape).Size()+len(shape))), shape...)
}

// positions yields every index of a shape, in row-major order.
func positions(shape ...int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		index := make([]int, len(shape))
		for range tensor.Shape(shape).Size() {
			if !yield(index) {
				return
			}
			for axis := len(shape) - 1; axis >= 0; axis-- {
				if index[axis]++; index[axis] < shape[axis] {
					break
				}
				index[axis] = 0
			}
		}
	}
}

// tabulate builds a tensor one element at a time: the slow and plain truth that tests compare with.
func tabulate(shape []int, element func(index []int) float64) Tensor {
	t := tensor.Zeros[float64](shape...)
	for index := range positions(shape...) {
		t.Set(element(index), index...)
	}
	return t
}

// stretched reads t at an index of a shape that t broadcasts to.
func stretched(t Tensor, index []int) float64 {
	offset := 0
	for axis, n := range t.Shape() {
		offset = offset*n + min(index[len(index)-t.Rank()+axis], n-1)
	}
	return t.Data()[offset]
}

func with(s []int, axis, value int) []int {
	s = slices.Clone(s)
	s[axis] = value
	return s
}

func requireClose(t *testing.T, what string, got, want Tensor, tolerance float64) {
	t.Helper()
	if !got.Shape().Equal(want.Shape()) {
		t.Fatalf("%s has shape %v, want %v", what, got.Shape(), want.Shape())
	}
	for i, w := range want.Data() {
		g := got.Data()[i]
		if g != w && !(math.Abs(g-w) <= tolerance*max(math.Abs(w), 1) && !math.IsInf(w, 0)) && !(math.IsNaN(g) && math.IsNaN(w)) {
			t.Fatalf("element %d of %s, of shape %v, is %v, want %v", i, what, got.Shape(), g, w)
		}
	}
}

// check compares f(x) with want, and requires the same bits from any number of workers and in an
// arena whose recycled memory is full of NaN.
func check(t *testing.T, what string, x, want Tensor, f func(x Tensor) Tensor) {
	t.Helper()
	defer tensor.SetWorkers(tensor.SetWorkers(1))
	before, alone := x.Clone(), f(x)
	requireClose(t, what, alone, want, 1e-11)
	var arena tensor.Arena[float64]
	arena.Full(math.NaN(), 4*(x.Size()+want.Size())+1024)
	for _, workers := range []int{2, 5} {
		tensor.SetWorkers(workers)
		arena.Reset()
		requireClose(t, what+" on several workers", f(x.In(&arena)), alone, 0)
	}
	requireClose(t, what+"'s operand", x, before, 0)
}

// shapes are ragged, and the later ones are long enough for several runs, blocks and workers.
func shapes() [][]int {
	all := [][]int{{1}, {0, 3}, {2, 0, 2}, {3, 1, 5}, {2, 3, 2, 5}, {7, 67, 37}}
	if testing.Short() {
		return all
	}
	return append(all, []int{20011}, []int{3, 6151}, []int{4111, 5})
}
