package nn

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// Dropout zeroes each element with probability Rate, and scales the others to keep the mean.
// On an inference tape it does nothing, so there is no mode to switch.
type Dropout[T tensor.Float] struct {
	Rate float64
	RNG  *tensor.RNG // each call in training advances it, so goroutines must not share it
}

// NewDropout returns a layer with a generator of its own, seeded from rng.
func NewDropout[T tensor.Float](rng *tensor.RNG, rate float64) *Dropout[T] {
	return &Dropout[T]{rate, tensor.NewRNG(rng.Uint64())}
}

// Forward applies the layer.
func (d *Dropout[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	if !(0 <= d.Rate && d.Rate <= 1) {
		panic(tensor.Errorf("Dropout", "Rate=%v is out of range [0, 1]", d.Rate))
	}
	tape := x.Tape()
	if tape.Inference() || d.Rate == 0 {
		return x
	}
	mask := tape.Arena().Empty(x.Shape()...)
	// The sign of a difference picks the factor, since a branch on random bits would be mispredicted.
	generator := tape.ReplayRNG(d.RNG)
	factors, threshold, rng := [2]T{T(1 / (1 - d.Rate)), 0}, uint64(d.Rate*(1<<53)), *generator
	elements := mask.Data()
	for i := range elements {
		elements[i] = factors[(rng.Uint64()>>11-threshold)>>63]
	}
	*generator = rng
	return x.Mul(tape.Const(mask))
}
