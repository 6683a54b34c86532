package tensor_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/tensor"
)

func truth(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func TestElementwise(t *testing.T) {
	for name, c := range map[string]struct {
		f    func(Tensor) Tensor
		want func(float64) float64
	}{
		"Exp":       {Tensor.Exp, math.Exp},
		"Log":       {Tensor.Log, math.Log},
		"Sin":       {Tensor.Sin, math.Sin},
		"Sign":      {Tensor.Sign, func(x float64) float64 { return truth(x > 0) - truth(x < 0) }},
		"GELU":      {Tensor.GELU, func(x float64) float64 { return x * (1 + math.Erf(x/math.Sqrt2)) / 2 }},
		"Clamp":     {func(x Tensor) Tensor { return x.Clamp(-1, 0.5) }, func(x float64) float64 { return min(max(x, -1), 0.5) }},
		"Affine":    {func(x Tensor) Tensor { return x.Affine(2, 3) }, func(x float64) float64 { return 2*x + 3 }},
		"PowScalar": {func(x Tensor) Tensor { return x.PowScalar(1.7) }, func(x float64) float64 { return math.Pow(x, 1.7) }},
	} {
		for _, shape := range append(shapes(), nil) {
			x := normal(shape...)
			check(t, name, x, tabulate(shape, func(i []int) float64 { return c.want(x.At(i...)) }), c.f)
		}
	}
}

func TestBroadcasting(t *testing.T) {
	for _, shape := range shapes() {
		for ones := range 1 << len(shape) { // the axes of a, and then of b, that are stretched
			left, right := slices.Clone(shape), slices.Clone(shape)
			for axis := range shape {
				if ones>>axis&1 == 1 {
					left[axis] = 1
				} else if axis%2 == 0 {
					right[axis] = 1
				}
			}
			for len(right) > 0 && right[0] == 1 {
				right = right[1:]
			}
			a, b := normal(left...), normal(right...).Shift(0.5)
			want := tabulate(shape, func(i []int) float64 { return stretched(a, i) - stretched(b, i) })
			check(t, "Sub", a, want, func(a Tensor) Tensor { return a.Sub(b) })
			check(t, "Sub reversed", a, want.Neg(), b.Sub)
			want = tabulate(shape, func(i []int) float64 { return stretched(a, i) })
			check(t, "BroadcastTo", a, want, func(a Tensor) Tensor { return a.BroadcastTo(shape...) })
			want = tabulate(shape, func(i []int) float64 { return truth(stretched(a, i) > 0) * stretched(b, i) })
			check(t, "Where", a, want, func(a Tensor) Tensor { return tensor.Where(a.ReLU(), b, tensor.Scalar(0.0)) })
		}
	}
}

func TestSpecialValues(t *testing.T) {
	values := tensor.New([]float64{math.Inf(-1), -3, -2, -1, -0.5, math.Copysign(0, -1), 0, 0.5, 1, 2, 3, 1 << 40, math.Inf(1), math.NaN()})
	column := values.Unsqueeze(1)
	table := func(f func(a, b float64) float64) Tensor {
		return tabulate([]int{values.Size(), values.Size()}, func(i []int) float64 { return f(values.At(i[0]), values.At(i[1])) })
	}
	requireClose(t, "Pow", column.Pow(values), table(math.Pow), 1e-14)
	single := tensor.Convert[float32](column).Pow(tensor.Convert[float32](values))
	requireClose(t, "float32 Pow", tensor.Convert[float64](single), table(func(a, b float64) float64 { return float64(float32(math.Pow(a, b))) }), 0)
	for _, a := range values.Data() { // one pair at a time, since a run with no special case takes a shortcut
		for _, b := range values.Data() {
			got := tensor.Convert[float64](tensor.Scalar(float32(a)).Pow(tensor.Scalar(float32(b))))
			requireClose(t, fmt.Sprint("float32 Pow of ", a, b), got, tensor.Scalar(float64(float32(math.Pow(a, b)))), 0)
		}
	}
	requireClose(t, "Maximum", column.Maximum(values), table(func(a, b float64) float64 { return max(a, b) }), 0)
	requireClose(t, "Greater", column.Greater(values), table(func(a, b float64) float64 { return truth(a > b) }), 0)
	requireClose(t, "LessEqual", column.LessEqual(values), table(func(a, b float64) float64 { return truth(a <= b) }), 0)
	requireClose(t, "GreaterEqual", column.GreaterEqual(values), table(func(a, b float64) float64 { return truth(a >= b) }), 0)
	requireClose(t, "NotEqual", column.NotEqual(values), table(func(a, b float64) float64 { return truth(a != b) }), 0)
	if got := tensor.New([]float64{1, 3, 3, 5, math.NaN(), 9}, 2, 3).ArgMax(-1); !slices.Equal(got, []int{1, 1}) {
		t.Errorf("ArgMax with a tie and with NaN is %v", got)
	}
	requireClose(t, "an empty Mean", tensor.Zeros[float64](0).Mean(), tensor.Scalar(math.NaN()), 0)
	requireClose(t, "an empty LogSumExp", tensor.Zeros[float64](0).LogSumExp(), tensor.Scalar(math.Inf(-1)), 0)
}

func TestReductions(t *testing.T) {
	for _, shape := range shapes() {
		x := normal(shape...)
		for set := 1; set < 1<<len(shape); set++ {
			var axes, rest []int
			for axis, n := range shape {
				if set>>axis&1 == 1 {
					axes = append(axes, axis-len(shape)*(axis%2))
				} else {
					rest = append(rest, n)
				}
			}
			kept := x.Shape()
			for axis := range kept {
				if len(axes) == 0 || slices.Contains(axes, axis) || slices.Contains(axes, axis-len(kept)) {
					kept[axis] = 1
				}
			}
			fold := func(start float64, f func(sofar, v float64) float64) Tensor {
				out, at := tensor.Full(start, kept...), make([]int, len(shape))
				for index := range positions(shape...) {
					for axis := range at {
						at[axis] = min(index[axis], kept[axis]-1)
					}
					out.Set(f(out.At(at...), x.At(index...)), at...)
				}
				return out.Reshape(rest...)
			}
			sum := fold(0, func(s, v float64) float64 { return s + v })
			check(t, "Sum", x, sum, func(x Tensor) Tensor { return x.Sum(axes...) })
			check(t, "SumTo", x, sum.Reshape(kept...), func(x Tensor) Tensor { return x.SumTo(kept...) })
			powers := fold(0, func(s, v float64) float64 { return s + math.Exp(v) })
			check(t, "LogSumExp", x, powers.Log(), func(x Tensor) Tensor { return x.LogSumExp(axes...) })
			if x.Size() == 0 {
				continue
			}
			share := float64(sum.Size()) / float64(x.Size())
			mean, square := sum.Scale(share), fold(0, func(s, v float64) float64 { return s + v*v*share })
			check(t, "Mean", x, mean, func(x Tensor) Tensor { return x.Mean(axes...) })
			check(t, "Variance", x, square.Sub(mean.Mul(mean)), func(x Tensor) Tensor { return x.Variance(axes...) })
			check(t, "Min", x, fold(math.Inf(1), math.Min), func(x Tensor) Tensor { return x.Min(axes...) })
			if axis := axes[0]; len(axes) == 1 {
				check(t, "ArgMax", x, fold(math.Inf(-1), math.Max), func(x Tensor) Tensor { return x.GatherAlong(axis, x.ArgMax(axis)).Squeeze(axis) })
				softmax := x.Exp().Div(powers.Unsqueeze(axis))
				check(t, "Softmax", x, softmax, func(x Tensor) Tensor { return x.Softmax(axis) })
				check(t, "LogSoftmax", x, softmax.Log(), func(x Tensor) Tensor { return x.LogSoftmax(axis) })
			}
		}
	}
}

// Added one by one in float32, ones stop counting at 2²⁴.
func TestMeanOfManyOnes(t *testing.T) {
	if testing.Short() {
		t.Skip("takes 256 MB")
	}
	const n = 1 << 25
	ones := tensor.Full[float32](1, 2*n)
	for _, mean := range []tensor.Tensor[float32]{ones.Mean(), ones.Reshape(2, n).Mean(1), ones.Reshape(n, 2).Mean(0)} {
		if mean.Min().Item() != 1 || mean.Max().Item() != 1 {
			t.Errorf("the mean is %v", mean)
		}
	}
}

func TestLayout(t *testing.T) {
	for _, shape := range shapes() {
		x, rng := normal(shape...), tensor.NewRNG(1)
		for axis, n := range shape {
			part := tabulate(with(shape, axis, n-n/3), func(i []int) float64 { return x.At(with(i, axis, i[axis]+n/3)...) })
			check(t, "Slice", x, part, func(x Tensor) Tensor { return x.Slice(axis, n/3, n+5) })
			check(t, "Split and Concat", x, x, func(x Tensor) Tensor { return tensor.Concat(axis, x.Split(axis, n/3, 0, n-n/3)...) })
			padded := tabulate(with(shape, axis, n+3), func(i []int) float64 {
				if i[axis] < 1 || i[axis] > n {
					return 0
				}
				return x.At(with(i, axis, i[axis]-1)...)
			})
			check(t, "Pad", x, padded, func(x Tensor) Tensor { return x.Pad(axis, 1, 2) })
			stacked := tabulate(slices.Insert(slices.Clone(shape), axis, 2), func(i []int) float64 {
				return float64(1-2*i[axis]) * x.At(slices.Concat(i[:axis], i[axis+1:])...)
			})
			check(t, "Stack", x, stacked, func(x Tensor) Tensor { return tensor.Stack(axis, x, x.Neg()) })

			indices, scattered := make([]int, n), tensor.Zeros[float64](shape...)
			for i := range indices {
				indices[i] = rng.IntN(2*n) - n
			}
			var each []int
			gathered := tabulate(shape, func(i []int) float64 {
				at := with(i, axis, indices[i[axis]])
				scattered.Set(scattered.At(at...)+x.At(i...), at...)
				each = append(each, at[axis])
				return x.At(at...)
			})
			check(t, "Gather", x, gathered, func(x Tensor) Tensor { return x.Gather(axis, indices) })
			check(t, "ScatterAdd", x, scattered, func(x Tensor) Tensor { return x.ScatterAdd(axis, indices, n) })
			check(t, "ScatterAddAlong", x, scattered, func(x Tensor) Tensor { return x.ScatterAddAlong(axis, each, n) })
			if x.Size() > 0 {
				check(t, "GatherAlong", x, gathered, func(x Tensor) Tensor { return x.GatherAlong(axis, each) })
			}
		}
	}
}

func TestEveryPermutation(t *testing.T) {
	for _, shape := range shapes() {
		x := normal(shape...)
		for axes := range positions(slices.Repeat([]int{len(shape)}, len(shape))...) {
			if len(slices.Compact(slices.Sorted(slices.Values(axes)))) < len(axes) {
				continue
			}
			permuted, at := make([]int, len(axes)), make([]int, len(axes))
			for i, axis := range axes {
				permuted[i] = shape[axis]
			}
			want := tabulate(permuted, func(index []int) float64 {
				for i, axis := range axes {
					at[axis] = index[i]
				}
				return x.At(at...)
			})
			check(t, fmt.Sprint("Permute", axes), x, want, func(x Tensor) Tensor { return x.Permute(axes...) })
		}
	}
}

func TestBatchedMatMul(t *testing.T) {
	for _, c := range [][3][]int{
		{{37, 30}, {30, 19}, {37, 19}}, {{3, 1, 13, 21}, {4, 21, 17}, {3, 4, 13, 17}}, {{5, 7, 9}, {1, 9, 3}, {5, 7, 3}},
		{{7, 9}, {40, 9, 33}, {40, 7, 33}}, {{2, 3, 0}, {2, 0, 4}, {2, 3, 4}}, {{0, 3, 2}, {2, 4}, {0, 3, 4}},
	} {
		a, b := normal(c[0]...), normal(c[1]...)
		want := tabulate(c[2], func(i []int) (sum float64) {
			for k := range a.Dim(-1) {
				sum += stretched(a, with(i, len(i)-1, k)) * stretched(b, with(i, len(i)-2, k))
			}
			return sum
		})
		check(t, "MatMul", a, want, func(a Tensor) Tensor { return a.MatMul(b) })
		check(t, "MatMulWith", a, want, func(a Tensor) Tensor {
			return a.Transpose().MatMulWith(b.Transpose(), tensor.TransposeA|tensor.TransposeB)
		})
	}
}

func TestAddingInPlaceEqualsSpreadingAndAdding(t *testing.T) {
	for _, shape := range shapes() {
		for axis, n := range shape {
			if n == 0 {
				continue
			}
			x, part, indices := normal(shape...), normal(with(shape, axis, n-n/3)...), make([]int, n-n/3)
			for i := range indices {
				indices[i] = i*i%n - n*(i%2) // some repeat, and some count from the end
			}
			each := slices.Repeat([]int{n / 2}, part.Size())
			inPlace := func(add func(sum Tensor)) func(Tensor) Tensor {
				return func(x Tensor) Tensor { sum := x.Scale(1); add(sum); return sum }
			}
			check(t, "AddSlice", x, x.Add(part.Pad(axis, n/3, 0)), inPlace(func(sum Tensor) { sum.AddSlice(axis, n/3, part) }))
			check(t, "AddAt", x, x.Add(part.ScatterAdd(axis, indices, n)), inPlace(func(sum Tensor) { sum.AddAt(axis, indices, part) }))
			check(t, "AddAlong", x, x.Add(part.ScatterAddAlong(axis, each, n)), inPlace(func(sum Tensor) { sum.AddAlong(axis, each, part) }))
		}
	}
}
