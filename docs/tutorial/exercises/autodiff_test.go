package exercises_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/inspect"
	"github.com/flowgrad/flowgrad/docs/tutorial/exercises"
	"github.com/flowgrad/flowgrad/docs/tutorial/solutions"
	"github.com/flowgrad/flowgrad/docs/tutorial/tiny"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestChapter1(t *testing.T) {
	checkExercise(t, exercises.Div, solutions.Div, func(t *testing.T, div func(a, b tiny.Var) tiny.Var) {
		var tape tiny.Tape
		a, b := tape.Var(3), tape.Var(4)
		q := div(a, b)
		expectNear(t, "3/4", q.Value, 0.75)
		grads := tiny.Backward(q.Mul(tape.Var(10)))
		expectNear(t, "∂(10·a/b)/∂a at (3, 4)", grads[a.ID], 2.5)
		expectNear(t, "∂(10·a/b)/∂b at (3, 4)", grads[b.ID], -30.0/16)
	})
	checkExercise(t, exercises.Power, solutions.Power, func(t *testing.T, power func(tiny.Var, int) tiny.Var) {
		for _, n := range []float64{1, 2, 7, 1000} {
			var tape tiny.Tape
			x := tape.Var(1.01)
			y := power(x, int(n))
			expectNear(t, fmt.Sprint("1.01 to the power ", n), y.Value, math.Pow(1.01, n))
			expectNear(t, "its derivative", tiny.Backward(y)[x.ID], n*math.Pow(1.01, n-1))
			if float64(y.ID) > 2*math.Log2(n) {
				t.Fatalf("the power %v took %d operations; square the power of n/2", n, y.ID)
			}
		}
	})
	checkExercise(t, exercises.Descend, solutions.Descend, func(t *testing.T, descend func(func(tiny.Var) tiny.Var, float64, float64, int) float64) {
		expectNear(t, "x after one step on sin x from 0, at learning rate 0.5", descend(tiny.Var.Sin, 0, 0.5, 1), -0.5)
		expectNear(t, "x after 100 steps", descend(tiny.Var.Sin, 0, 0.5, 100), -math.Pi/2)
	})
}

func TestChapter2(t *testing.T) {
	checkExercise(t, exercises.Reached, solutions.Reached, func(t *testing.T, reached func(V) []int) {
		x := newVariable(1, 2)
		tape := x.Tape()
		x.Exp().Neg() // not an ancestor of the loss
		loss := x.Mul(tape.Scalar(2)).Add(x.Sin().StopGradient()).Mul(x).Sum()
		loss.Neg() // recorded after the loss
		actual, expected := reached(loss), []int{}
		graph := inspect.TraceBackward(loss, nil).Graph
		for _, node := range graph {
			if node.Gradient != nil {
				expected = append(expected, node.ID)
			}
		}
		if !slices.Equal(actual, expected) {
			t.Fatalf("the IDs are %v, but the backward pass reaches %v of\n%v", actual, expected, graph)
		}
	})
	checkExercise(t, exercises.StraightThrough, solutions.StraightThrough, func(t *testing.T, f func(V) V) {
		x := newVariable(-3, 0.5)
		y := f(x)
		expectClose(t, "the value at [-3 0.5]", y.Value(), tensor.New([]float64{-1, 1}))
		expectClose(t, "the gradient of Sum(5·y)", autograd.Backward(y.Scale(5).Sum()).Of(x), tensor.Full(5.0, 2))
	})
}

func TestChapter3(t *testing.T) {
	type T = exercises.Tensor
	sampleNormal := func(shape ...int) T { return tensor.Normal[float64](tensor.NewRNG(uint64(shape[0])), shape...) }
	checkExercise(t, exercises.Unbroadcast, solutions.Unbroadcast, func(t *testing.T, unbroadcast func(T, tensor.Shape) T) {
		g := sampleNormal(2, 3, 3)
		for _, shape := range []tensor.Shape{{2, 3, 3}, {3}, {3, 1}, {2, 1, 3}, {1, 3, 1}, {}} {
			expectClose(t, fmt.Sprint("the sum of [2 3 3] to ", shape), unbroadcast(g, shape), g.SumTo(shape...))
		}
	})
	checkExercise(t, exercises.LayerGradients, solutions.LayerGradients, func(t *testing.T, gradients func(g, x, w T) (gx, gw, gb T)) {
		tape := autograd.NewTape[float64]()
		x, w, b, g := tape.Var(sampleNormal(2, 3)), tape.Var(sampleNormal(4, 3)), tape.Var(sampleNormal(4)), tape.Const(sampleNormal(2, 4))
		gx, gw, gb := gradients(g.Value(), x.Value(), w.Value())
		expected := autograd.VJP(x.Linear(w, b), g, x, w, b)
		expectClose(t, "the gradient of x", gx, expected[0].Value())
		expectClose(t, "the gradient of w", gw, expected[1].Value())
		expectClose(t, "the gradient of b", gb, expected[2].Value())
	})
	checkExercise(t, exercises.Distances, solutions.Distances, func(t *testing.T, distances func(a, b V) V) {
		a, b, tape := sampleNormal(3, 5), sampleNormal(4, 5), autograd.NewTape[float64]()
		differences := a.Unsqueeze(1).Sub(b)
		expectClose(t, "the result", distances(tape.Var(a), tape.Var(b)).Value(), differences.Mul(differences).Sum(2))
		for v := range tape.All() {
			if v.Shape().Size() >= differences.Size() {
				t.Fatalf("%s has shape %v; expand the square", v.Op(), v.Shape())
			}
		}
		expectDifferentiable(t, func(xs ...V) V { return distances(xs[0], xs[1]) }, 1, a, b)
	})
}

func expectOneOperation(t *testing.T, x V) {
	t.Helper()
	if n := x.Tape().Len() - 1; n != 1 {
		t.Fatalf("the operation recorded %d nodes, expected 1; compute the value from x.View(), and call Record once", n)
	}
}

func TestChapter4(t *testing.T) {
	checkExercise(t, exercises.RunningSum, solutions.RunningSum, func(t *testing.T, sum func(V, bool) V) {
		for i, expected := range [][]float64{{1, 3, 7}, {7, 6, 4}} {
			x, fromEnd := newVariable(1, 2, 4), i == 1
			expectClose(t, fmt.Sprint("the result for [1 2 4] with fromEnd ", fromEnd), sum(x, fromEnd).Value(), tensor.New(expected))
			expectClose(t, "the input, which must not change,", x.Value(), tensor.New([]float64{1, 2, 4}))
			expectOneOperation(t, x)
			expectDifferentiable(t, func(xs ...V) V { return sum(xs[0], fromEnd) }, 3, x.Value())
		}
	})
	checkExercise(t, exercises.Kepler, solutions.Kepler, func(t *testing.T, kepler func(V) V) {
		m := newVariable(-2, 0.3, 5)
		y := kepler(m).Value()
		expectClose(t, "y − ½·sin y", y.Sub(y.Sin().Scale(0.5)), m.Value())
		expectOneOperation(t, m)
		expectDifferentiable(t, func(xs ...V) V { return kepler(xs[0]) }, 3, m.Value())
	})
}

func TestChapter5(t *testing.T) {
	checkExercise(t, exercises.Taylor, solutions.Taylor, func(t *testing.T, taylor func(autograd.Func[float64], float64, int) []float64) {
		expectClose(t, "tanh at 0", tensor.New(taylor(V.Tanh, 0, 6)), tensor.New([]float64{0, 1, 0, -1.0 / 3, 0, 2.0 / 15}))
		expectClose(t, "log at 1", tensor.New(taylor(V.Log, 1, 4)), tensor.New([]float64{0, 1, -0.5, 1.0 / 3}))
	})
	checkExercise(t, exercises.Laplacian, solutions.Laplacian, func(t *testing.T, laplacian func(y, x V) V) {
		x := newVariable(1, 2, 3)
		actual := laplacian(x.Square().Sum().Square(), x) // in three dimensions, ∇²‖x‖⁴ = 20·‖x‖²
		expectNear(t, "the Laplacian of ‖x‖⁴ at [1 2 3]", actual.Item(), 280)
		expectClose(t, "its gradient", autograd.Backward(actual).Of(x), x.Value().Scale(40))
	})
}
