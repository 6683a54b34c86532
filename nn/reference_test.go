package nn_test

import (
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

// A reference is the network of testdata/reference.py, with its batch and PyTorch's results.
type reference[T tensor.Float] struct {
	network nn.Sequential[T]
	params  nn.Params[T]
	want    map[string]tensor.Tensor[T]
	labels  []int
}

func loadReference[T tensor.Float](t *testing.T) reference[T] {
	rng := tensor.NewRNG(0)
	r := reference[T]{network: nn.Sequential[T]{
		nn.NewConv2D[T](rng, 1, 2, 3, 1, 1), nn.MaxPool2D[T](2), nn.GELU[T](), nn.NewConv2D[T](rng, 2, 2, 2, 2, 1), nn.SiLU[T](), nn.AvgPool2D[T](2),
		nn.Flatten[T](), nn.NewLinear[T](rng, 2, 4), nn.Tanh[T](), nn.NewLayerNorm[T](4), nn.NewLinear[T](rng, 4, 3),
	}}
	r.params = nn.ParamsOf[T](r.network)
	if err := r.params.Load("testdata/network.safetensors"); err != nil {
		t.Fatal(err)
	}
	file, err := safetensors.ReadFile[T]("testdata/reference.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	r.want = file.Tensors
	for _, label := range r.want["labels"].Data() {
		r.labels = append(r.labels, int(label))
	}
	return r
}

func (r reference[T]) logits(tape *autograd.Tape[T]) autograd.Var[T] {
	return r.network.Forward(tape.Const(r.want["images"]))
}

// flat joins one tensor for each parameter.
func (r reference[T]) flat(of func(*autograd.Param[T]) tensor.Tensor[T]) tensor.Tensor[T] {
	var parts []tensor.Tensor[T]
	for _, p := range r.params {
		parts = append(parts, of(p.Param).Reshape(-1))
	}
	return tensor.Concat(0, parts...)
}

func requireClose[T tensor.Float](t *testing.T, what string, got, want tensor.Tensor[T], tolerance T) {
	t.Helper()
	if !got.Shape().Equal(want.Shape()) || !(got.Sub(want).Abs().Max().Item() <= tolerance) {
		t.Fatalf("%s is\n%v\nwant\n%v", what, got, want)
	}
}

func checkLosses[T tensor.Float](t *testing.T, tolerance T) {
	r, tape := loadReference[T](t), autograd.NewTape[T]()
	for name, loss := range map[string]autograd.Var[T]{
		"CrossEntropy": nn.CrossEntropy(r.logits(tape), r.labels),
		"MSE":          nn.MSE(r.logits(tape), tape.Const(tensor.Full[T](1, 5, 3))),
	} {
		requireClose(t, name, loss.View(), r.want[name], tolerance)
		grads := autograd.Backward(loss)
		got := r.flat(func(p *autograd.Param[T]) tensor.Tensor[T] { return grads.Of(tape.Param(p)) })
		requireClose(t, name+"'s gradient", got, r.want[name+":gradient"], tolerance)
	}
}

func TestLayersAndLossesMatchPyTorch(t *testing.T) {
	checkLosses[float32](t, 1e-5)
	checkLosses[float64](t, 1e-13)
}

func checkOptimizers[T tensor.Float](t *testing.T, tolerance T) {
	type step = func(autograd.Gradients[T])
	for name, build := range map[string]func(nn.Params[T]) step{
		"SGD": func(p nn.Params[T]) step { return optim.NewSGD(p, 0.02, 0).Step },
		"SGD/momentum": func(p nn.Params[T]) step {
			s := optim.NewSGD(p, 0.02, 0.9)
			s.WeightDecay = 0.1
			return s.Step
		},
		"SGD/Nesterov/clipped": func(p nn.Params[T]) step {
			s := optim.NewSGD(p, 0.02, 0.9)
			s.WeightDecay, s.Nesterov, s.MaxNorm = 0.1, true, 0.5
			return s.Step
		},
		"SGD/switched": func(p nn.Params[T]) step {
			s, steps := optim.NewSGD(p, 0.02, 0), 0
			s.WeightDecay = 0.1
			return func(grads autograd.Gradients[T]) {
				s.Momentum, steps = 0.9*float64(steps/3%2), steps+1
				s.Step(grads)
			}
		},
		"Adam": func(p nn.Params[T]) step { return optim.NewAdam(p, 0.01).Step },
		"Adam/clipped": func(p nn.Params[T]) step {
			a := optim.NewAdam(p, 0.01)
			a.Beta1, a.Beta2, a.Epsilon, a.MaxNorm = 0.8, 0.9, 1e-3, 0.5
			return a.Step
		},
		"AdamW": func(p nn.Params[T]) step { return optim.NewAdamW(p, 0.01).Step },
	} {
		r, tape := loadReference[T](t), autograd.NewTape[T]()
		update := build(r.params)
		for range 20 {
			tape.Reset()
			update(autograd.Backward(nn.CrossEntropy(r.logits(tape), r.labels)))
		}
		requireClose(t, name, r.flat((*autograd.Param[T]).View), r.want[name], tolerance)
	}
}

func TestTwentyStepsOfEachOptimizerMatchPyTorch(t *testing.T) {
	checkOptimizers[float32](t, 2e-5)
	checkOptimizers[float64](t, 1e-12)
}

func TestSchedulesMatchPyTorch(t *testing.T) {
	want := loadReference[float64](t).want
	for name, schedule := range map[string]optim.Schedule{"Cosine": optim.Cosine(2, 0.1, 10), "Staircase": optim.Staircase(2, 0.5, 3)} {
		rates := make([]float64, 11)
		for step := range rates {
			rates[step] = schedule(step)
		}
		requireClose(t, name, tensor.New(rates), want[name], 1e-14)
	}
}
