// Neuralode learns a vector field from trajectories, by backpropagation through an ODE solver. Checkpointing keeps
// one state for each observation, and not each value of the solver. testdata/train.py is the same program in PyTorch.
package main

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

const observationCount, stepsPerObservation, stepSize = 8, 3, 0.1

func newField(rng *tensor.RNG) nn.Sequential[float32] {
	return nn.Sequential[float32]{nn.NewLinear[float32](rng, 2, 32), nn.Tanh[float32](), nn.NewLinear[float32](rng, 32, 2)}
}

// integrateField takes y to the next observation with the classical Runge–Kutta method.
func integrateField(field nn.Layer[float32], y autograd.Var[float32]) autograd.Var[float32] {
	for range stepsPerObservation {
		k1 := field.Forward(y)
		k2 := field.Forward(y.Add(k1.Scale(stepSize / 2)))
		k3 := field.Forward(y.Add(k2.Scale(stepSize / 2)))
		k4 := field.Forward(y.Add(k3.Scale(stepSize)))
		y = y.Add(k1.Add(k2.Add(k3).Scale(2)).Add(k4).Scale(stepSize / 6))
	}
	return y
}

// trainField fits the field to spirals from the given points, and returns the loss of each step.
func trainField(field nn.Layer[float32], starts tensor.Tensor[float32], stepCount int) (losses []float32) {
	transition := tensor.New([]float32{0.9, 0.3, -0.3, 0.9}, 2, 2) // from one observation to the next
	adam, tape := optim.NewAdam(nn.ParamsOf[float32](field), 0.02), autograd.NewTape[float32]()
	for range stepCount {
		tape.Reset()
		y, target, loss := tape.Const(starts), starts, tape.Scalar(0)
		for range observationCount {
			y = autograd.Checkpoint(func(y autograd.Var[float32]) autograd.Var[float32] { return integrateField(field, y) }, y)
			target = target.MatMul(transition)
			loss = loss.Add(nn.MSE(y, tape.Const(target)))
		}
		losses = append(losses, loss.Item())
		adam.Minimize(loss)
	}
	return losses
}

func main() {
	rng := tensor.NewRNG(1)
	losses := trainField(newField(rng), tensor.Normal[float32](rng, 64, 2), 120)
	fmt.Printf("loss: %.0f at first, %.1f at last\n", losses[0], losses[len(losses)-1])
}
