package nn

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// TimeFeatures returns a sinusoidal time embedding, which maps [..., 1] to sin(f·t) and then cos(f·t), of
// shape [..., features]. The frequencies f are geometric from 1 to highest; 100 suits times from 0 to 1.
func TimeFeatures[T tensor.Float](features int, highest float64) RowFunc[T] {
	if features < 2 || features%2 != 0 || !(highest > 0) || math.IsInf(highest, 0) {
		panic(tensor.Errorf("TimeFeatures", "features=%d must be even and at least 2, and highest=%v positive and finite", features, highest))
	}
	frequencies := tensor.Convert[T](tensor.Linspace(0, math.Log(highest), features/2).Exp())
	return func(t autograd.Var[T]) autograd.Var[T] {
		if t.Rank() == 0 || t.Dim(-1) != 1 {
			panic(tensor.Errorf("TimeFeatures", "the times have shape %v, but need a last axis of size 1; use Unsqueeze(-1)", t.Shape()))
		}
		angles := t.Mul(t.Tape().Const(frequencies))
		return autograd.Concat(-1, angles.Sin(), angles.Cos())
	}
}
