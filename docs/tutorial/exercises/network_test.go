package exercises_test

import (
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/docs/tutorial/exercises"
	"github.com/flowgrad/flowgrad/docs/tutorial/handmade"
	"github.com/flowgrad/flowgrad/docs/tutorial/solutions"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestChapter7(t *testing.T) {
	checkExercise(t, exercises.Residual, solutions.Residual, func(t *testing.T, forward func(handmade.MLP, handmade.Var) handmade.Var) {
		rng := tensor.NewRNG(1)
		m, x := handmade.NewMLP(rng, 2, 4, 4, 4, 3), autograd.NewTape[float32]().Const(tensor.Normal[float32](rng, 5, 2))
		expectClose(t, "the result without middle layers", forward(handmade.MLP{m[0], m[3]}, x).Value(), handmade.MLP{m[0], m[3]}.Forward(x).Value())
		h := m[0].Forward(x)
		h = h.Add(m[1].Forward(h.SiLU()))
		h = h.Add(m[2].Forward(h.SiLU()))
		y := forward(m, x)
		expectClose(t, "the result with two middle layers", y.Value(), m[3].Forward(h.SiLU()).Value())
		grads := autograd.Backward(y.Sum())
		for i, layer := range m {
			if _, reached := grads.OfParam(layer.Weight); !reached {
				t.Fatalf("no gradient reaches layer %d; keep all the arithmetic on Vars", i)
			}
		}
	})
	checkExercise(t, exercises.Momentum, solutions.Momentum, func(t *testing.T, momentum func(int) handmade.Update) {
		values, update := []float32{1, 1}, momentum(2)
		update(values, []float32{1, -2}, 0.1)
		expectClose(t, "[1 1] after the gradient [1 −2] at the learning rate 0.1", tensor.New(values), tensor.New([]float32{0.9, 1.2}))
		update(values, []float32{0, 1}, 1)
		expectClose(t, "that, after the gradient [0 1] at the learning rate 1", tensor.New(values), tensor.New([]float32{0, 2}))
	})
}
