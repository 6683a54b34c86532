package tensor_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/tensor"
)

// extractLine returns the elements of x along an axis through an index.
func extractLine(x Tensor, index []int, axis int) []float64 {
	line := make([]float64, x.Dim(axis))
	for i := range line {
		line[i] = x.At(with(index, axis, i)...)
	}
	return line
}

// The shapes include empty ones, and lines that are longer than a kernel's run or are split among workers.
func TestAxisOperationsMatchLoops(t *testing.T) {
	for _, shape := range [][]int{{1}, {0}, {3, 0, 2}, {2, 5, 3}, {130, 3}, {2, 2100}, {130, 131}} {
		x := normal(shape...)
		for axis, n := range shape {
			if testing.Short() && x.Size() > 1000 {
				continue
			}
			tabulateLines := func(transform func(line []float64) []float64) Tensor {
				result := tensor.Zeros[float64](shape...)
				for index := range positions(with(shape, axis, min(n, 1))...) {
					for i, value := range transform(extractLine(x, index, axis)) {
						result.Set(value, with(index, axis, i)...)
					}
				}
				return result
			}
			name := fmt.Sprintf(" along axis %d of %v", axis, shape)
			requireClose(t, "CumSum"+name, x.CumSum(axis), tabulateLines(func(line []float64) []float64 {
				for i := 1; i < n; i++ {
					line[i] += line[i-1]
				}
				return line
			}), 0)
			requireClose(t, "Flip"+name, x.Flip(axis), tabulateLines(func(line []float64) []float64 { slices.Reverse(line); return line }), 0)
			for _, shift := range []int{0, 1, -3, math.MinInt} {
				requireClose(t, "Roll"+name, x.Roll(axis, shift), tabulateLines(func(line []float64) []float64 {
					start := (n - shift%n) % n
					return slices.Concat(line[start:], line[:start])
				}), 0)
			}
			sorted, _ := x.Sort(axis, tensor.Ascending)
			requireClose(t, "Sort"+name, sorted, tabulateLines(func(line []float64) []float64 { slices.Sort(line); return line }), 0)
			factors := x.Scale(0.01).Exp()
			requireClose(t, "Prod"+name, factors.Prod(axis), x.Scale(0.01).Sum(axis).Exp(), 1e-12)
			if n > 0 {
				requireClose(t, "ArgMin"+name, x.GatherAlong(axis, x.ArgMin(axis)).Reshape(-1), x.Min(axis).Reshape(-1), 0)
			}
		}
	}
}

func testArgSort[T tensor.Float](t *testing.T) {
	values := []float64{math.Inf(-1), -1e30, -1, -1e-42, math.Copysign(0, -1), 0, 1e-42, 1, 1.0000001, math.Inf(1), math.NaN(), -math.NaN()}
	for _, n := range []int{12, 500} { // an insertion sort and a radix sort
		rng, x := tensor.NewRNG(1), make([]T, n)
		for i := range x {
			x[i] = T(values[rng.IntN(len(values))])
		}
		for order, sign := range map[tensor.SortOrder]int{tensor.Ascending: 1, tensor.Descending: -1} {
			expected := slices.Sorted(slices.Values(tensor.RandPerm(rng, n)))
			slices.SortStableFunc(expected, func(i, j int) int { return sign * cmp.Compare(-x[j], -x[i]) }) // cmp orders NaN first
			if actual := tensor.New(x).ArgSort(0, order); !slices.Equal(actual, expected) {
				t.Errorf("n=%d descending=%v: ArgSort=%v, expected %v", n, order, actual, expected)
			}
		}
	}
}

func TestArgSortIsStableAndOrdersNaNLast(t *testing.T) {
	t.Run("float32", testArgSort[float32])
	t.Run("float64", testArgSort[float64])
}

func TestCumSumAccumulatesInFloat64(t *testing.T) {
	x := tensor.New([]float32{1 << 24, 1, 1, 1, 1}).Unsqueeze(1)
	for _, input := range []tensor.Tensor[float32]{x, x.BroadcastTo(5, 2)} {
		if sum := input.CumSum(0).At(-1, 0); sum != 1<<24+4 {
			t.Errorf("shape %v: the last sum is %v, expected %v", input.Shape(), sum, 1<<24+4)
		}
	}
}

func TestNormsMatchClosedForms(t *testing.T) {
	x := tensor.New([]float64{3, 0, -4, 1, 2, -2}, 2, 3)
	for p, expected := range map[float64][]float64{
		0: {2, 3}, 1: {7, 5}, 2: {5, 3}, 3: {math.Cbrt(91), math.Cbrt(17)}, -1: {0, 0.5}, math.Inf(1): {4, 2}, math.Inf(-1): {0, 1},
	} {
		requireClose(t, fmt.Sprint("Norm with p=", p), x.Norm(p, 1), tensor.New(expected), 1e-14)
		requireClose(t, fmt.Sprint("Norm of columns with p=", p), x.Transpose().KeepDims().Norm(p, 0), tensor.New(expected, 1, 2), 1e-14)
	}
	requireClose(t, "Std", x.Std(1), tensor.New([]float64{math.Sqrt(37.0 / 3), math.Sqrt(13.0 / 3)}), 1e-14)
}

func TestLgammaInFloat32MatchesFloat64(t *testing.T) {
	inputs := []float32{1, 2, 1.0000001, 0.99999994, 2.0000002, 1.9999999, -0.5, -2.5, -1000.25}
	for x := 1e-44; x < 1e36; x *= 1.3 {
		inputs = append(inputs, float32(x))
	}
	for i, actual := range tensor.New(inputs).Lgamma().Data() {
		if expected, _ := math.Lgamma(float64(inputs[i])); !(math.Abs(float64(actual)-expected) <= 3e-7*math.Abs(expected)) {
			t.Errorf("Lgamma(%v)=%v, expected %v", inputs[i], actual, expected)
		}
	}
}

func TestPolygammaMatchesClosedForms(t *testing.T) {
	const eulerGamma, zeta3, pi2 = 0.57721566490153286, 1.2020569031595943, math.Pi * math.Pi
	for _, c := range []struct {
		order       int
		x, expected float64
	}{
		{0, 1, -eulerGamma}, {0, 0.5, -eulerGamma - 2*math.Ln2}, {0, -0.5, 2 - eulerGamma - 2*math.Ln2}, {0, 1e40, 40 * math.Ln10}, {0, 1e-200, -1e200},
		{1, 1, pi2 / 6}, {1, -0.5, pi2/2 + 4}, {1, 1e20, 1e-20}, {2, 1, -2 * zeta3}, {2, -0.5, 16 - 14*zeta3}, {3, -0.5, pi2*pi2 + 96},
		{64, 1, -math.Gamma(65)},
	} {
		if actual := tensor.Scalar(c.x).Polygamma(c.order).Item(); !(math.Abs(actual-c.expected) <= 1e-14*math.Abs(c.expected)+1e-14*min(1, 1/math.Abs(c.x))) {
			t.Errorf("Polygamma(%d) of %v is %v, expected %v", c.order, c.x, actual, c.expected)
		}
	}
}

func TestComposedOperations(t *testing.T) {
	x := tensor.New([]float64{3, 4, 0, 0}, 2, 1, 2)
	requireClose(t, "SwapAxes", x.SwapAxes(0, -1), tensor.New([]float64{3, 0, 4, 0}, 2, 1, 2), 0)
	requireClose(t, "Flatten", x.Flatten(1, -1), x.Reshape(2, 2), 0)
	requireClose(t, "Select", x.Select(2, -1), tensor.New([]float64{4, 0}, 2, 1), 0)
	requireClose(t, "Tile", x.Tile(-1, 2), tensor.Concat(2, x, x), 0)
	requireClose(t, "Tile with count=0", x.Tile(1, 0), tensor.Zeros[float64](2, 0, 2), 0)
	requireClose(t, "Normalize", x.Normalize(-1).Square(), tensor.New([]float64{0.36, 0.64, 0, 0}, 2, 1, 2), 1e-15)
	requireClose(t, "LogSigmoid", tensor.New([]float64{-1000, 0}).LogSigmoid(), tensor.New([]float64{-1000, -math.Ln2}), 1e-15)
}

func TestConstructors(t *testing.T) {
	requireClose(t, "Ones", tensor.Ones[float64](2, 1), tensor.New([]float64{1, 1}, 2, 1), 0)
	requireClose(t, "Arange", tensor.Arange[float64](1, 2.1, 0.5), tensor.New([]float64{1, 1.5, 2}), 0)
	requireClose(t, "a descending Arange", tensor.Arange[float64](2, 0, -1), tensor.New([]float64{2, 1}), 0)
	requireClose(t, "a long Arange", tensor.Arange[float64](5, -1995, -2), tensor.Linspace(5, -1993.0, 1000), 1e-12)
	requireClose(t, "an empty Arange", tensor.Arange[float64](2, 2, 1), tensor.Zeros[float64](0), 0)
	requireClose(t, "OneHot", tensor.OneHot[float64]([]int{2, 0}, 3), tensor.New([]float64{0, 0, 1, 1, 0, 0}, 2, 3), 0)
}

func TestRandPermIsUniform(t *testing.T) {
	const expectedCount = 1000 // with a standard deviation of 31
	rng, counts := tensor.NewRNG(1), map[[4]int]int{}
	for range 24 * expectedCount / 2 {
		counts[[4]int(tensor.RandPerm(rng, 4))]++
		counts[[4]int(slices.DeleteFunc(tensor.RandPerm(rng, 5), func(i int) bool { return i == 4 }))]++
	}
	for permutation, count := range counts {
		if !slices.Equal(slices.Sorted(slices.Values(permutation[:])), []int{0, 1, 2, 3}) || math.Abs(float64(count-expectedCount)) > 130 {
			t.Errorf("%v occurred %d times, expected a permutation about %d times", permutation, count, expectedCount)
		}
	}
}

func TestInvalidArgumentsOfMathOperationsPanic(t *testing.T) {
	x := tensor.Zeros[float64](2, 3)
	for message, call := range map[string]func(){
		"Arange: step=0":              func() { tensor.Arange[float64](0, 1, 0) },
		"Arange: step=-1":             func() { tensor.Arange[float64](0, 0.5, -1) },
		"Arange: step=1e-20":          func() { tensor.Arange[float64](0, 1, 1e-20) },
		"OneHot: labels[1]=3":         func() { tensor.OneHot[float64]([]int{0, 3}, 3) },
		"RandPerm: n=-1":              func() { tensor.RandPerm(tensor.NewRNG(1), -1) },
		"Polygamma: order -1":         func() { x.Polygamma(-1) },
		"Norm: p is NaN":              func() { x.Norm(math.NaN()) },
		"MaskedFill: mask.shape=[2 2": func() { x.MaskedFill(tensor.Zeros[float64](2, 2, 3), 1) },
		"Select: index 3":             func() { x.Select(1, 3) },
		"Flatten: first=1":            func() { x.Flatten(1, 0) },
		"Tile: count=-1":              func() { x.Tile(0, -1) },
		"Huber: delta=0":              func() { x.Huber(0) },
		"CumSum: ":                    func() { x.CumSum(2) },
	} {
		func() {
			defer func() {
				if err, ok := recover().(*tensor.Error); !ok || !strings.HasPrefix(err.Error(), message) {
					t.Errorf("the panic is %v, expected %q", err, message)
				}
			}()
			call()
		}()
	}
}

func ExampleTensor_KeepDims() {
	x := tensor.New([]float64{1, 3, 10, 20}, 2, 2)
	fmt.Println(x.Sub(x.KeepDims().Mean(1)))
	// Output:
	// [[-1  1]
	//  [-5  5]]
}
