// Gaussianprocess fits the hyperparameters of a Gaussian process by L-BFGS on its marginal likelihood,
// and predicts with it. testdata/reference.py is the same program in PyTorch.
package main

import (
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/linalg"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

type Var = autograd.Var[float64]

const pointCount = 200

// computeCovariance is the RBF kernel. logScales holds the logarithms of the length, signal and noise scales.
func computeCovariance(logScales []Var, a, b Var) Var {
	distances := a.Unsqueeze(1).Sub(b).Div(logScales[0].Exp())
	return autograd.Mix(2, logScales[1], -0.5, distances.Square()).Exp()
}

// solveWeights returns K⁻¹·y and log det K, where K is the covariance of the noisy observations.
func solveWeights(logScales []Var, x, y Var) (weights, logDet Var, err error) {
	noise := linalg.Diag(logScales[2].Scale(2).Exp().BroadcastTo(pointCount))
	factor, err := linalg.Cholesky(computeCovariance(logScales, x, x).Add(noise))
	if err != nil {
		return weights, logDet, err
	}
	weights, err = linalg.CholeskySolve(factor, y)
	return weights, linalg.Diag(factor).Log().Sum().Scale(2), err
}

func fitAndPredict(output io.Writer) error {
	x, indices := tensor.Linspace(0, 10.0, pointCount), tensor.Arange[float64](0, pointCount, 1)
	y := tensor.Mix(1, x.Sin(), 0.2, indices.Square().Sin()) // the second term is like noise
	tape, logScales := autograd.NewTape[float64](), autograd.NewParam(tensor.Zeros[float64](3))
	lbfgs := optim.NewLBFGS(nn.ParamsOf[float64](logScales))
	lbfgs.MaxIterations = 2
	for range 6 {
		result, err := lbfgs.Minimize(tape, func() (Var, error) {
			weights, logDet, err := solveWeights(tape.Param(logScales).Chunk(0, 3), tape.Const(x), tape.Const(y))
			if err != nil {
				return Var{}, err
			}
			return weights.MatMul(tape.Const(y)).Add(logDet).Shift(pointCount * math.Log(2*math.Pi)).Scale(0.5), nil
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(output, "loss %.6f\n", result.Loss)
	}
	fitted, queries := tape.Param(logScales).Chunk(0, 3), tape.Const(tensor.New([]float64{2.5, 5, 7.5}))
	weights, _, err := solveWeights(fitted, tape.Const(x), tape.Const(y))
	if err == nil {
		fmt.Fprintf(output, "scales %.6f\nmeans %.6f\n", logScales.View().Exp(), computeCovariance(fitted, queries, tape.Const(x)).MatMul(weights))
	}
	return err
}

func main() {
	if err := fitAndPredict(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
