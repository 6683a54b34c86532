package optim_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// examples/gaussianprocess compares the iterates with PyTorch's.

func computeRosenbrock[T tensor.Float](x autograd.Var[T]) autograd.Var[T] {
	current, next := x.Slice(0, 0, -1), x.Slice(0, 1, x.Dim(0))
	return next.Sub(current.Square()).Square().Scale(100).Add(current.Shift(-1).Square()).Sum()
}

func minimizeFunction[T tensor.Float](lbfgs *optim.LBFGS[T], x *autograd.Param[T], f func(autograd.Var[T]) autograd.Var[T]) (optim.LBFGSResult, error) {
	tape := autograd.NewTape[T]()
	return lbfgs.Minimize(tape, func() (autograd.Var[T], error) { return f(tape.Param(x)), nil })
}

func ExampleLBFGS() {
	tape, x := autograd.NewTape[float64](), autograd.NewParam(tensor.New([]float64{-1.2, 1}))
	lbfgs := optim.NewLBFGS(nn.ParamsOf[float64](x))
	lbfgs.MaxIterations = 100
	result, err := lbfgs.Minimize(tape, func() (autograd.Var[float64], error) {
		return computeRosenbrock(tape.Param(x)), nil
	})
	fmt.Printf("%.4f %v %v\n", x.View(), result.Converged, err)
	// Output: [1.0000 1.0000] true <nil>
}

func TestLBFGSConvergesWithShortHistoryInFloat32(t *testing.T) {
	x := autograd.NewParam(tensor.Zeros[float32](10))
	lbfgs := optim.NewLBFGS(nn.ParamsOf[float32](x))
	lbfgs.MaxIterations, lbfgs.HistorySize = 200, 4
	if result, err := minimizeFunction(lbfgs, x, computeRosenbrock); err != nil || !result.Converged || result.Loss > 1e-6 {
		t.Errorf("result=%+v err=%v, expected convergence to 0", result, err)
	}
}

// The first trial step is far too short for some scales, and far too long for others.
func TestLBFGSStepMeetsStrongWolfeConditions(t *testing.T) {
	f := func(x autograd.Var[float64]) autograd.Var[float64] { return x.PowScalar(4).Add(x.Scale(3).Sin()).Sum() }
	start := tensor.New([]float64{2, -3})
	startLoss, startGradient := f(autograd.NewTape[float64]().Const(start)).Item(), autograd.Gradient(f).At(start)
	for rate := 1e-6; rate < 1e7; rate *= 10 {
		x := autograd.NewParam(start)
		lbfgs := optim.NewLBFGS(nn.ParamsOf[float64](x))
		lbfgs.Rate, lbfgs.MaxIterations = rate, 1
		result, err := minimizeFunction(lbfgs, x, f)
		step := x.Value().Sub(start)
		startSlope, endSlope := step.Dot(startGradient).Item(), step.Dot(autograd.Gradient(f).At(x.Value())).Item()
		if err != nil || !(result.Loss < startLoss+1e-4*startSlope) || math.Abs(endSlope) > -0.9*startSlope {
			t.Errorf("rate=%v: loss %v to %v, slope %v to %v, err=%v", rate, startLoss, result.Loss, startSlope, endSlope, err)
		}
	}
}

func TestLBFGSBacksAwayFromNaN(t *testing.T) {
	f := func(x autograd.Var[float64]) autograd.Var[float64] { return x.Scale(100).Sub(x.Log()).Sum() }
	x := autograd.NewParam(tensor.Scalar(0.1))
	lbfgs := optim.NewLBFGS(nn.ParamsOf[float64](x))
	if _, err := minimizeFunction(lbfgs, x, f); err != nil || math.Abs(x.View().Item()-0.01) > 1e-6 {
		t.Errorf("x=%v err=%v, expected 0.01", x.View(), err)
	}
	x.Set(tensor.Scalar(-1.0))
	if _, err := minimizeFunction(lbfgs, x, f); err == nil || x.View().Item() != -1 {
		t.Errorf("from a NaN loss, x=%v and err=%v, expected -1 and an error", x.View(), err)
	}
}

func TestLBFGSRestoresLastIterateAfterError(t *testing.T) {
	errFailed, start := errors.New("failed"), tensor.New([]float64{-1.2, 1})
	for _, successCount := range []int{0, 1, 7} {
		tape, x, callCount := autograd.NewTape[float64](), autograd.NewParam(start), 0
		result, err := optim.NewLBFGS(nn.ParamsOf[float64](x)).Minimize(tape, func() (autograd.Var[float64], error) {
			if callCount++; callCount > successCount {
				return autograd.Var[float64]{}, errFailed
			}
			return computeRosenbrock(tape.Param(x)), nil
		})
		if !errors.Is(err, errFailed) || successCount <= 1 && !slices.Equal(x.Value().Data(), start.Data()) {
			t.Errorf("successCount=%d: x=%v err=%v", successCount, x.View(), err)
		}
		if loss := computeRosenbrock(tape.Param(x)).Item(); successCount > 0 && loss != result.Loss {
			t.Errorf("successCount=%d: the loss is %v, but result=%+v", successCount, loss, result)
		}
	}
}

func TestLBFGSKeepsFrozenParameters(t *testing.T) {
	tape, x := autograd.NewTape[float64](), []*autograd.Param[float64]{autograd.NewParam(tensor.Scalar(5.0)), autograd.NewParam(tensor.Scalar(1.0))}
	lbfgs := optim.NewLBFGS(nn.ParamsOf[float64](x))
	forward := func() (autograd.Var[float64], error) {
		return tape.Param(x[0]).Sub(tape.Param(x[1])).Square().Add(tape.Param(x[0]).Square()), nil
	}
	lbfgs.MaxIterations = 1
	_, firstErr := lbfgs.Minimize(tape, forward) // so that the history has a component for the frozen parameter
	x[0].Frozen, lbfgs.MaxIterations = true, 20
	expected := x[0].View().Item()
	if _, err := lbfgs.Minimize(tape, forward); errors.Join(firstErr, err) != nil || x[0].View().Item() != expected || math.Abs(x[1].View().Item()-expected) > 1e-4 {
		t.Errorf("x=[%v %v] err=%v, expected both to be %v", x[0].View(), x[1].View(), errors.Join(firstErr, err), expected)
	}
}
