// Package metrics measures the fidelity, diversity and memorization of a model's samples.
//
// Its functions work on matrices with one point in each row: logits for [Accuracy] and [InceptionScore], and
// features for [Gaussian] and [Manifold]. [Nearest], [Copying] and [Tones] work on pixels, and [VelocityError] on
// the model itself. Package judge supplies the evaluation classifier that computes logits and features, and
// returns all these metrics in one call. docs/evaluation.md defines them.
package metrics

import (
	"errors"
	"fmt"
	"math"

	"github.com/flowgrad/flowgrad/tensor"
)

// MinPoints is the fewest points that a Gaussian or a Manifold is fitted to.
const MinPoints = 10

// ErrTooFew is wrapped by the error for a set of fewer than MinPoints points.
var ErrTooFew = errors.New("too few samples")

// checkPoints returns an error unless points has enough rows, all finite.
func checkPoints(op string, points tensor.Tensor[float32]) error {
	requireMatrix(op, points)
	if n := points.Dim(0); n < MinPoints {
		return fmt.Errorf("%w: there are %d, but at least %d are needed", ErrTooFew, n, MinPoints)
	}
	for i, v := range points.Data() {
		if !(math.Abs(float64(v)) <= math.MaxFloat32) {
			return fmt.Errorf("point %d holds %v, but must be finite", i/points.Dim(1), v)
		}
	}
	return nil
}

func requireMatrix(op string, m tensor.Tensor[float32]) {
	if m.Rank() != 2 || m.Dim(1) == 0 {
		panic(tensor.Errorf(op, "shape %v is not a matrix with at least one column", m.Shape()))
	}
}

func requireSameDim(op string, a, b int) {
	if a != b {
		panic(tensor.Errorf(op, "cannot compare points of %d and %d dimensions", a, b))
	}
}
