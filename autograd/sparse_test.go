package autograd_test

import (
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// pieces are three ways to read position i along the last axis of a matrix.
var pieces = map[string]func(x Var, i int) Var{
	"Slice":       func(x Var, i int) Var { return x.Slice(-1, i, i+1) },
	"Gather":      func(x Var, i int) Var { return x.Gather(1, []int{i}) },
	"GatherAlong": func(x Var, i int) Var { return x.GatherAlong(1, slices.Repeat([]int{i}, x.Dim(0))) },
}

func TestReadingPieceByPieceTakesLinearMemory(t *testing.T) {
	const rows, steps = 64, 500
	value := tensor.Normal[float64](tensor.NewRNG(1), rows, steps)
	for name, piece := range pieces {
		for pass, gradient := range map[string]func(loss, x Var) Tensor{
			"Backward": func(loss, x Var) Tensor { return autograd.Backward(loss).Of(x) },
			"Grad":     func(loss, x Var) Tensor { return autograd.Grad(loss, x)[0].View() },
			"twice": func(loss, x Var) Tensor {
				return autograd.Grad(autograd.Grad(loss, x)[0].Square().Sum().Scale(0.25), x)[0].View()
			},
		} {
			t.Run(name+"/"+pass, func(t *testing.T) {
				x := autograd.NewTape[float64]().Var(value)
				loss := x.Tape().Scalar(0)
				for i := range steps {
					loss = loss.Add(piece(x, i).Square().Sum())
				}
				var got Tensor
				if copies := allocated(func() { got = gradient(loss, x) }) / (8 * rows * steps); copies > steps/5 {
					t.Errorf("%d pieces took %d copies of the whole", steps, copies)
				}
				requireClose(t, "the gradient", got, value.Scale(2), 1e-14)
			})
		}
	}
}

func TestLookupsShareOneTableOfGradients(t *testing.T) {
	const entries, width, lookups = 50000, 64, 50
	tape, table := autograd.NewTape[float32](), autograd.NewParam(tensor.Zeros[float32](entries, width))
	loss, want := tape.Scalar(0), tensor.Zeros[float64](entries, 1)
	for i := range lookups {
		loss = loss.Add(tape.Param(table).Gather(0, []int{i, 7}).Sum())
		want.Data()[i]++
		want.Data()[7]++
	}
	var grads autograd.Gradients[float32]
	if tables := float64(allocated(func() { grads = autograd.Backward(loss) })) / (4 * entries * width); tables > 1.5 {
		t.Errorf("the pass took %.1f tables", tables)
	}
	grad, _ := grads.View(table)
	requireClose(t, "the gradient", grad.Mean(1), want.Reshape(-1), 0)
}

// The whole tensor's share comes before, between and after those of its pieces, and one Var is the
// share of two inputs, so a piece added to a total that is not the pass's own would show.
func TestPiecesMatchFiniteDifferences(t *testing.T) {
	rng := tensor.NewRNG(1)
	a, b := tensor.Normal[float64](rng, 5, 13), tensor.Normal[float64](rng, 5, 13)
	for name, piece := range pieces {
		f := func(x ...Var) Var {
			early := x[0].Sin().Mul(piece(x[0], 2)).Mul(piece(x[1], 2)).Add(x[0].Split(0, 2, 3)[1].Sum(0))
			return early.Mul(piece(x[1], 5).Cos()).Add(x[0].Add(x[1])).Sum(0).Sin()
		}
		if err := autograd.CheckGradients(f, 3, a, b); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
