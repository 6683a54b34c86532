package autograd_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/tensor"
)

// attend returns Attention of three inputs, with a constant mask unless that is the zero Tensor.
func attend[T tensor.Float](mask Tensor, options tensor.AttentionOptions) operation[T] {
	return func(x ...autograd.Var[T]) autograd.Var[T] {
		var offsets autograd.Var[T]
		if !mask.IsZero() {
			offsets = x[0].Tape().Const(tensor.Convert[T](mask))
		}
		return x[0].Attention(x[1], x[2], offsets, options)
	}
}

// attendPlainly is attend from the formula, one head at a time. The mask has an axis for the heads.
func attendPlainly(mask Tensor, options tensor.AttentionOptions) operation[float64] {
	return func(x ...Var) Var {
		n, tape := options.Heads, x[0].Tape()
		q, k, v := x[0].Chunk(-1, n), x[1].Chunk(-1, n), x[2].Chunk(-1, n)
		offsets := tensor.Zeros[float64](x[0].Dim(0), n, x[0].Dim(1), x[1].Dim(1))
		if options.Causal {
			offsets = offsets.Shift(1).Tril(0).Log()
		}
		if !mask.IsZero() {
			offsets = offsets.Add(mask)
		}
		for i, offset := range tape.Const(offsets).Chunk(1, n) {
			v[i] = q[i].MatMul(k[i].Transpose()).Scale(1 / math.Sqrt(float64(q[i].Dim(-1)))).Add(offset.Squeeze(1)).Softmax(-1).MatMul(v[i])
		}
		return autograd.Concat(-1, v...)
	}
}

// The lengths are ragged, and take several blocks of queries.
func TestAttentionMatchesItsFormula(t *testing.T) {
	defer workerpool.OverrideCPUCount(3)()
	rng := tensor.NewRNG(1)
	for _, c := range []struct {
		queries, keys int
		causal        bool
		mask          []int
	}{{67, 67, true, nil}, {1, 70, false, []int{70}}, {66, 9, true, []int{2, 1, 66, 9}}, {65, 81, true, []int{3, 1, 81}}, {131, 33, false, []int{131, 33}}} {
		var mask Tensor
		if c.mask != nil {
			mask = tensor.Normal[float64](rng, c.mask...)
		}
		options := tensor.AttentionOptions{Heads: 3, Causal: c.causal}
		inputs := []Tensor{tensor.Normal[float64](rng, 2, c.queries, 15), tensor.Normal[float64](rng, 2, c.keys, 15), tensor.Normal[float64](rng, 2, c.keys, 9)}
		want := differentiate(autograd.NewTape[float64](), attendPlainly(mask, options), inputs)
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			got := differentiate(autograd.NewTape[float64](), attend[float64](mask, options), inputs)
			requireResults(t, got, want, 1e-11)
			requireResults(t, differentiate(autograd.NewTape[float32](), attend[float32](mask, options), inputs), want, 1e-4)
			defer tensor.SetWorkers(tensor.SetWorkers(1))
			requireResults(t, differentiate(autograd.NewTape[float64](), attend[float64](mask, options), inputs), got, 0)
		})
		if testing.Short() {
			break
		}
	}
}

func TestAttentionNeedsMemoryLinearInTheLength(t *testing.T) {
	if testing.Short() {
		t.Skip("a long sequence is slow to emulate")
	}
	const length = 4096
	x := tensor.Normal[float32](tensor.NewRNG(1), length, 4)
	bytes := allocated(func() {
		q := autograd.NewTape[float32]().Var(x)
		autograd.Backward(q.Attention(q, q, autograd.Var[float32]{}, tensor.AttentionOptions{Causal: true}).Sum())
	})
	if bytes > length*length*2 {
		t.Errorf("it allocated %d bytes, where all the scores take %d", bytes, 4*length*length)
	}
}

// Each gradient is off by about what its precision rounds away: not by nothing, and not by much more.
func TestGradientsOfAttentionAndConvolutionObeyThePrecision(t *testing.T) {
	type V = autograd.Var[float32]
	rng, strided := tensor.NewRNG(1), tensor.ConvOptions{Stride: [2]int{2, 2}, Padding: [2]int{1, 1}, Groups: 2}
	for name, c := range map[string]struct {
		f      operation[float32]
		shapes [][]int
	}{
		"Attention":  {attend[float32](Tensor{}, tensor.AttentionOptions{Heads: 2, Causal: true}), [][]int{{97, 86}, {97, 86}, {97, 70}}},
		"Conv2D":     {func(x ...V) V { return x[0].Conv2D(x[1], V{}, 1, 1) }, [][]int{{7, 45, 4, 11}, {13, 45, 3, 3}}},
		"Conv2DWith": {func(x ...V) V { return x[0].Conv2DWith(x[1], V{}, strided) }, [][]int{{9, 22, 5, 9}, {34, 11, 3, 3}}},
	} {
		var inputs []tensor.Tensor[float32]
		for _, shape := range c.shapes {
			inputs = append(inputs, tensor.Normal[float32](rng, shape...))
		}
		run := func(precision tensor.Precision) (all []tensor.Tensor[float32]) {
			tape, xs := autograd.NewTape[float32](), []V{}
			tape.SetPrecision(precision)
			for _, input := range inputs {
				xs = append(xs, tape.Var(input))
			}
			y := c.f(xs...)
			grads := autograd.Backward(y.Mul(tape.Const(tensor.Normal[float32](tensor.NewRNG(2), y.Shape()...))).Sum())
			for _, x := range xs {
				all = append(all, grads.Of(x))
			}
			return append(all, y.Value())
		}
		underEveryKernel(t, func(t *testing.T) {
			want := run(tensor.F32)
			for precision, most := range map[tensor.Precision]float64{tensor.BF16: 8e-3, tensor.I16: 8e-4, tensor.I8: 8e-2} {
				for i, got := range run(precision) {
					miss := got.Sub(want[i])
					if share := math.Sqrt(float64(miss.Mul(miss).Sum().Item() / want[i].Mul(want[i]).Sum().Item())); !(most/100 < share && share < most) {
						t.Errorf("%s in %v: result %d is off by %.2g of its size, want a little under %v", name, precision, i, share, most)
					}
				}
			}
		})
	}
}
