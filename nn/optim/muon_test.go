package optim_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

func isMatrix[T tensor.Float](p nn.NamedParam[T]) bool { return len(p.Shape()) == 2 }

// Muon trains the matrices at four times the learning rate, and AdamW the biases.
func ExampleGroups() {
	layer := nn.NewZeroLinear[float64](2, 2)
	matrices, biases := nn.ParamsOf[float64](layer).Partition(func(p nn.NamedParam[float64]) bool { return len(p.Shape()) == 2 })
	optimizer := optim.NewGroups(
		optim.Group[float64]{Optimizer: optim.NewMuon(matrices, 0), RateScale: 4},
		optim.Group[float64]{Optimizer: optim.NewAdamW(biases, 0), RateScale: 1},
	)
	optimizer.SetRate(0.25)

	tape := autograd.NewTape[float64]()
	y := layer.Forward(tape.Const(tensor.New([]float64{1, 0, 0, 1}, 2, 2)))
	optimizer.Step(autograd.Backward(y.Mul(tape.Const(tensor.New([]float64{-30, 0, 0, -1}, 2, 2))).Sum()))
	// One gradient is 30 times the other, yet their steps are alike.
	fmt.Printf("%.1f %.1f %.2f\n", layer.Weight.View().At(0, 0), layer.Weight.View().At(1, 1), layer.Bias.View())
	// Output: 0.7 1.1 [0.25 0.25]
}

func TestMuonBesideAdamWMatchesPyTorch(t *testing.T) {
	file, err := safetensors.ReadFile[float64]("testdata/muon.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	for name, tolerance := range map[string]float64{"default": 1e-9, "adjusted": 1e-9, "bfloat16": 5e-3} {
		rng, tape := tensor.NewRNG(0), autograd.NewTape[float64]()
		model := nn.Sequential[float64]{nn.NewLinear[float64](rng, 5, 9), nn.Tanh[float64](), nn.NewLinear[float64](rng, 9, 3)}
		params := nn.ParamsOf[float64](model)
		for _, p := range params {
			p.Set(file.Tensors["initial."+p.Name])
		}
		matrices, biases := params.Partition(isMatrix)
		muon := optim.NewMuon(matrices, 0)
		if name == "adjusted" {
			muon.WeightDecay, muon.Momentum, muon.Nesterov, muon.NewtonSchulzSteps, muon.MatchAdamRMS = 0.3, 0.8, false, 3, true
		}
		groups := optim.NewGroups(optim.Group[float64]{Optimizer: muon, RateScale: 2}, optim.Group[float64]{Optimizer: optim.NewAdamW(biases, 0), RateScale: 1})
		groups.SetRate(0.01)
		for step := range 10 {
			tape.Reset()
			computeLoss := func() autograd.Var[float64] {
				return nn.MSE(model.Forward(tape.Const(file.Tensors["inputs"])), tape.Const(file.Tensors["targets"]))
			}
			if step%2 == 0 {
				groups.Step(autograd.Backward(computeLoss()))
			} else {
				optim.TrainBatch(groups, tape, 16, computeLoss)
			}
		}
		var actual []float64
		for _, p := range params {
			actual = append(actual, p.Value().Data()...)
		}
		if difference := tensor.New(actual).Sub(file.Tensors[name]).Abs().Max().Item(); !(difference < tolerance) {
			t.Errorf("%s: the weights differ from PyTorch's by %g, with tolerance=%g", name, difference, tolerance)
		}
	}
}

func TestMuonStepIsBoundedForAnyGradientScale(t *testing.T) {
	for _, scale := range []float32{0, 1e-30, 1, 1e30} {
		weight := autograd.NewParam(tensor.Zeros[float32](6, 2, 2))
		var grads autograd.Gradients[float32]
		grads.Set(weight, tensor.Normal[float32](tensor.NewRNG(1), 6, 2, 2).Scale(scale))
		optim.NewMuon(nn.ParamsOf[float32](weight), 1).Step(grads)
		// Four singular values of about 1, times the scale √(6/4).
		norm, expected := math.Sqrt(float64(weight.View().Mul(weight.View()).Sum().Item())), 2*math.Sqrt(1.5)
		if !(norm < 1.25*expected) || scale >= 1 && norm < 0.65*expected {
			t.Errorf("scale=%g: the update has norm %g, expected about %g", scale, norm, expected)
		}
	}
}

func TestInvalidGroupsAreRejected(t *testing.T) {
	params := nn.ParamsOf[float32](nn.NewZeroLinear[float32](2, 2))
	adam := optim.Group[float32]{Optimizer: optim.NewAdam(params, 1), RateScale: 1}
	for expected, construct := range map[string]func(){
		`"bias" has shape [2]`: func() { optim.NewMuon(params, 1) },
		"RateScale=0":          func() { optim.NewGroups(optim.Group[float32]{Optimizer: adam.Optimizer}) },
		"weight": func() {
			optim.NewGroups(adam, optim.Group[float32]{Optimizer: optim.NewSGD(params, 1, 0), RateScale: 1})
		},
	} {
		func() {
			defer func() {
				if message := fmt.Sprint(recover()); !strings.Contains(message, expected) {
					t.Errorf("the panic is %q, expected it to contain %q", message, expected)
				}
			}()
			construct()
		}()
	}
}
