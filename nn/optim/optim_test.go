package optim_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// The comparison with PyTorch is in package nn, beside the network that it trains.

type optimizer interface {
	Step(autograd.Gradients[float32])
	State() map[string]tensor.Tensor[float32]
}

var optimizers = map[string]func(nn.Params[float32], float64) optimizer{
	"Adam": func(params nn.Params[float32], maxNorm float64) optimizer {
		a := optim.NewAdam(params, 0.1)
		a.MaxNorm = maxNorm
		return a
	},
	"SGD": func(params nn.Params[float32], maxNorm float64) optimizer {
		s := optim.NewSGD(params, 0.1, 0.9)
		s.MaxNorm = maxNorm
		return s
	},
}

func pair(size int) nn.Params[float32] {
	zeros := tensor.Zeros[float32](size)
	return nn.ParamsOf[float32]([]*autograd.Param[float32]{autograd.NewParam(zeros), autograd.NewParam(zeros)})
}

// gradients gives both parameters of a pair the gradient g, in one shared tensor.
func gradients(params nn.Params[float32], g tensor.Tensor[float32]) autograd.Gradients[float32] {
	tape := autograd.NewTape[float32]()
	return autograd.Backward(tape.Param(params[0].Param).Add(tape.Param(params[1].Param)).Mul(tape.Const(g)).Sum())
}

func TestClippingEqualsScalingTheGradient(t *testing.T) {
	direction := tensor.New([]float32{0.5, -0.5}) // the norm is 1 over the pair
	for name, build := range optimizers {
		for _, norm := range []float32{0.5, 100, 1e30} {
			clipped, scaled := pair(2), pair(2)
			grads := gradients(clipped, direction.Scale(norm))
			if got := optim.Norm(clipped, grads); math.Abs(got/float64(norm)-1) > 1e-6 {
				t.Errorf("the norm is %v, want %v", got, norm)
			}
			a, b := build(clipped, 2), build(scaled, 0)
			a.Step(grads)
			b.Step(gradients(scaled, direction.Scale(min(norm, 2))))
			a.Step(gradients(clipped, direction)) // Adam's first step does not depend on the scale
			b.Step(gradients(scaled, direction))
			for i, p := range clipped {
				if !(p.View().Sub(scaled[i].View()).Abs().Max().Item() < 1e-6) {
					t.Errorf("%s at norm %v: got %v, want %v", name, norm, p.View(), scaled[i].View())
				}
			}
		}
	}
}

func TestResumingOnOtherWorkersChangesNoBit(t *testing.T) {
	defer workerpool.OverrideCPUCount(3)()
	defer tensor.SetWorkers(tensor.SetWorkers(1))
	const size = 40003
	g := tensor.Normal[float32](tensor.NewRNG(1), size)
	for name, build := range optimizers {
		tensor.SetWorkers(1)
		original, resumed := pair(size), pair(size)
		first, second := build(original, 1), build(resumed, 1)
		first.Step(gradients(original, g))
		if err := resumed.Assign(original.Views()); err != nil {
			t.Fatal(err)
		}
		for key, value := range second.State() {
			value.CopyFrom(first.State()[key])
		}
		first.Step(gradients(original, g.Sin()))
		tensor.SetWorkers(3)
		second.Step(gradients(resumed, g.Sin()))
		if !slices.Equal(original[0].View().Data(), resumed[0].View().Data()) {
			t.Errorf("%s: the weights differ", name)
		}
	}
}

func TestStateNeverBecomesSubnormal(t *testing.T) {
	for name, build := range optimizers {
		params := pair(1)
		o := build(params, 0)
		o.Step(gradients(params, tensor.Full[float32](1e-3, 1)))
		for step := range 2000 {
			o.Step(gradients(params, tensor.Zeros[float32](1)))
			for key, value := range o.State() {
				if v := value.Abs().Item(); v != 0 && v < 0x1p-126 {
					t.Fatalf("%s: %s is %v after %d steps", name, key, v, step)
				}
			}
		}
	}
}

func TestAverageForgetsTheInitialWeights(t *testing.T) {
	params := pair(1)
	params[0].Set(tensor.Full[float32](1, 1))
	average := optim.NewAverage(params, 0.9999)
	params[0].Set(tensor.Zeros[float32](1))
	for step := 1; step <= 100; step++ {
		params[1].Set(tensor.Full(float32(step), 1))
		average.Update()
		if share := average.State()["0"].Item(); share >= 0.01 {
			t.Fatalf("their share is %v after %d steps", share, step)
		}
	}
	// Each update keeps n/(n + 9), so the average of the step number is 0.9·steps + 0.1.
	if got := average.State()["1"].Item(); math.Abs(float64(got)-90.1) > 1e-3 {
		t.Errorf("the average step is %v", got)
	}
}

func Example() {
	x := autograd.NewParam(tensor.Scalar(0.0))
	sgd, schedule := optim.NewSGD(nn.ParamsOf[float64](x), 0, 0.5), optim.Cosine(0.2, 0, 50)
	for step := range 50 {
		loss := autograd.NewTape[float64]().Param(x).Shift(-3).Square()
		sgd.Rate = schedule(step)
		sgd.Step(autograd.Backward(loss))
	}
	fmt.Printf("%.3f\n", x.Value())
	// Output: 3.000
}

func ExampleSchedule() {
	for _, schedule := range []optim.Schedule{optim.Trapezoid(8, 2, 4, 7), optim.Staircase(8, 0.5, 5).WithWarmup(4)} {
		var rates []float64
		for step := range 8 {
			rates = append(rates, schedule(step))
		}
		fmt.Println(rates)
	}
	// Output:
	// [4 8 8 8 6 4 2 0]
	// [2 4 6 8 8 4 4 4]
}

func TestMinimizeEqualsStepAndUpdate(t *testing.T) {
	for _, maxNorm := range []float64{0, 0.1} {
		train := func(step func(*optim.Adam[float32], *optim.Average[float32], autograd.Var[float32])) []map[string]tensor.Tensor[float32] {
			rng := tensor.NewRNG(1)
			shared, sometimes := nn.NewLinear[float32](rng, 130, 130), nn.NewLinear[float32](rng, 130, 130)
			params := nn.ParamsOf[float32]([]*nn.Linear[float32]{shared, sometimes})
			adam, average, tape := optim.NewAdamW(params, 0.01), optim.NewAverage(params, 0.5), autograd.NewTape[float32]()
			adam.MaxNorm = maxNorm
			for i := range 6 {
				tape.Reset()
				y := shared.Forward(shared.Forward(tape.Const(tensor.Normal[float32](rng, 70, 130))).Tanh())
				if i%2 == 0 {
					y = sometimes.Forward(y)
				}
				step(adam, average, y.Square().Mean())
			}
			return []map[string]tensor.Tensor[float32]{params.Views(), adam.State(), average.State()}
		}
		want := train(func(adam *optim.Adam[float32], average *optim.Average[float32], loss autograd.Var[float32]) {
			adam.Step(autograd.Backward(loss))
			average.Update()
		})
		got := train(func(adam *optim.Adam[float32], average *optim.Average[float32], loss autograd.Var[float32]) {
			adam.Average = average
			adam.Minimize(loss)
		})
		for part := range want {
			for name, value := range want[part] {
				if !slices.Equal(got[part][name].Data(), value.Data()) {
					t.Errorf("with MaxNorm %v, %s of part %d differs", maxNorm, name, part)
				}
			}
		}
	}
}
