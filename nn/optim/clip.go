package optim

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// Norm returns the Euclidean norm of all the parameters' gradients as one vector.
func Norm[T tensor.Float](params nn.Params[T], grads autograd.Gradients[T]) float64 {
	var squares multiTensorJob[sumSquaresJob[T]]
	sums := make([]float64, params.Count()/runLength+len(params))
	unused := sums
	for _, p := range params {
		if grad, ok := grads.View(p.Param); ok {
			squares.add(sumSquaresJob[T]{grad.Data(), unused}, grad.Size())
			unused = unused[(grad.Size()+runLength-1)/runLength:]
		}
	}
	squares.runAll()
	total := 0.0
	for _, sum := range sums {
		total += sum
	}
	return math.Sqrt(total)
}

// A sumSquaresJob computes the sum of squares of each run of a gradient.
type sumSquaresJob[T tensor.Float] struct {
	grad []T
	sums []float64
}

func (j sumSquaresJob[T]) Run(lo, hi int) {
	for ; lo < hi; lo += runLength {
		j.sums[lo/runLength] = sumSquares(j.grad[lo:min(lo+runLength, hi)])
	}
}

func sumSquares[T tensor.Float](values []T) float64 {
	sum := float64(kernel.For[T]().Dot(values, values))
	if math.IsInf(sum, 0) { // it overflowed float32, and such gradients are those that most need scaling
		sum = 0
		for _, v := range values {
			sum += float64(v) * float64(v)
		}
	}
	return sum
}

// clipFactor returns what to multiply the gradients by, with the formula of PyTorch's
// clip_grad_norm_. Parameters may share one gradient tensor, so none is scaled in place.
func clipFactor[T tensor.Float](params nn.Params[T], grads autograd.Gradients[T], maxNorm float64) float64 {
	if !(maxNorm >= 0) {
		panic(tensor.Errorf("Step", "MaxNorm is %v; it must be positive, or zero for no clipping", maxNorm))
	}
	if maxNorm == 0 {
		return 1
	}
	return min(maxNorm/(Norm(params, grads)+1e-6), 1)
}
