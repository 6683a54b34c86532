package autograd_test

import (
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestCheckpointReusesMemoryOfSmallAndLargeValues(t *testing.T) {
	for _, size := range []int{1000, 5000} {
		measureBytes := func(apply func(autograd.Func[float64], Var) Var) int {
			tape := autograd.NewTape[float64]()
			segment := func(x Var) Var {
				for range 16 {
					x = x.Tanh()
				}
				return x
			}
			return allocated(func() {
				x := tape.Var(tensor.Zeros[float64](size))
				for range 32 {
					x = apply(segment, x)
				}
				autograd.Backward(x.Sum())
			})
		}
		plain, checkpointed := measureBytes(func(f autograd.Func[float64], x Var) Var { return f(x) }), measureBytes(autograd.Checkpoint)
		if 3*checkpointed > plain {
			t.Errorf("size=%d: allocated %d bytes with checkpoints, and %d without", size, checkpointed, plain)
		}
	}
}

func TestCheckpointRejectsADifferentRecomputation(t *testing.T) {
	rng, tape := tensor.NewRNG(0), autograd.NewTape[float64]()
	x, factor := tape.Var(vector(1, 2)), 2.0
	reassigned := autograd.Checkpoint(func(x Var) Var { return x.Scale(factor) }, x)
	factor = 3
	unreplayed := autograd.Checkpoint(func(x Var) Var { return x.Scale(rng.Float64()) }, x)
	for _, y := range []Var{reassigned, unreplayed} {
		requirePanic(t, func() { autograd.Backward(y.Sum()) }, "Checkpoint", "differs", "ReplayRNG")
	}
	replayed := autograd.Checkpoint(func(x Var) Var { return x.Scale(tape.ReplayRNG(rng).Float64()) }, x)
	state, loss := *rng, replayed.Sum()
	for range 2 {
		requireClose(t, "gradient", autograd.Backward(loss).Of(x), replayed.Value().Div(x.Value()), 1e-15)
	}
	if *rng != state || tape.Recomputing() {
		t.Error("recomputation advanced the generator, or did not end")
	}
}

func TestCheckpointGivesGradientsOnlyToParametersThatTheResultDependsOn(t *testing.T) {
	tape, used, stopped := autograd.NewTape[float64](), autograd.NewParam(vector(2)), autograd.NewParam(vector(5))
	var intermediate Var
	y := autograd.Checkpoint(func(x Var) Var {
		intermediate = x.Mul(tape.Param(used))
		return intermediate.Mul(tape.Param(stopped).StopGradient())
	}, tape.Const(vector(3)))
	grads := autograd.Backward(y)
	requireClose(t, "gradient", grads.Of(tape.Param(used)), vector(15), 0)
	if _, ok := grads.View(stopped); ok || !intermediate.Freed() {
		t.Errorf("hasGradient=%v intermediate.Freed()=%v", ok, intermediate.Freed())
	}
	stopped.Set(vector(6))
	requirePanic(t, func() { autograd.Backward(y) }, "parameter has changed")
}

// A continuous normalizing flow differentiates inside the checkpointed function.
func TestCheckpointAroundGradAndTidy(t *testing.T) {
	f := func(x ...Var) Var {
		return autograd.Checkpoint(func(a Var) Var {
			constant := a.Tape().Tidy(func() Var { return a.Tape().Scalar(2).Exp() })
			return autograd.Gradient(func(b Var) Var { return b.Mul(x[1]).Sin().Sum() })(a).Mul(constant)
		}, x[0])
	}
	rng := tensor.NewRNG(0)
	if err := autograd.CheckGradients(f, 2, tensor.Normal[float64](rng, 17), tensor.Normal[float64](rng, 17)); err != nil {
		t.Error(err)
	}
}
