package tensor

import (
	"math/bits"

	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// An RNG is a seeded source of random numbers. It is counter-based: [RNG.Stream] jumps straight to
// the numbers of one step or one row, so they do not depend on batch sizes or on which goroutine
// draws them. An *RNG is also a math/rand/v2 Source.
type RNG struct{ state uint64 }

// NewRNG returns the generator for a seed.
func NewRNG(seed uint64) *RNG { return &RNG{scramble(seed)} }

// The generator is SplitMix64, by Steele, Lea and Flood (2014).
const golden = 0x9e3779b97f4a7c15

func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Stream returns the i-th independent generator derived from r's current state, and does not advance r.
func (r *RNG) Stream(i int) *RNG { return &RNG{r.streamState(i)} }

func (r *RNG) streamState(i int) uint64 { return scramble(scramble(^r.state) + golden*uint64(i+1)) }

// Uint64 returns 64 random bits.
func (r *RNG) Uint64() uint64 {
	r.state += golden
	return scramble(r.state)
}

// Float64 returns a uniform number strictly between 0 and 1.
func (r *RNG) Float64() float64 { return (float64(r.Uint64()>>12) + 0.5) / (1 << 52) }

// IntN returns a uniform integer in [0, n).
func (r *RNG) IntN(n int) int {
	if n <= 0 {
		fail("IntN", "n=%d must be positive", n)
	}
	i, _ := bits.Mul64(r.Uint64(), uint64(n))
	return int(i)
}

// RandPerm returns a uniformly random permutation of the integers in [0, n).
func RandPerm(r *RNG, n int) []int {
	if n < 0 || n > MaxSize {
		fail("RandPerm", "n=%d is out of range [0, %d]", n, MaxSize)
	}
	permutation, state := make([]int, n), r.state // a local state stays in a register
	// Fisher–Yates, two elements at a time: one draw from [0, bound) gives both indices, as its digits.
	for i := n % 2; i+1 < n; {
		state += golden
		first, remainder := bits.Mul64(scramble(state), uint64(i+1))
		second, remainder := bits.Mul64(remainder, uint64(i+2))
		if bound := uint64(i+1) * uint64(i+2); remainder < bound && remainder < -bound%bound {
			continue // Lemire's rejection, which makes the draw exactly uniform
		}
		permutation[i] = permutation[first]
		permutation[first] = i
		permutation[i+1] = permutation[second]
		permutation[second] = i + 1
		i += 2
	}
	r.state = state
	return permutation
}

// Uniform returns a tensor of numbers drawn uniformly from [lo, hi].
func Uniform[T Float](r *RNG, lo, hi T, shape ...int) Tensor[T] {
	t := heap[T]().empty("Uniform", shape)
	for i := range t.data() {
		t.data()[i] = lo + T(r.Float64())*(hi-lo)
	}
	return t
}

// Normal returns a tensor of standard normal numbers.
func Normal[T Float](r *RNG, shape ...int) Tensor[T] {
	t := heap[T]().empty("Normal", shape)
	FillNormal(r, t.data())
	return t
}

// FillNormal fills dst with standard normal numbers, which have float32's resolution and stay
// within 5.7 of zero.
func FillNormal[T Float](r *RNG, dst []T) {
	job := normalJob[T]{dst, r.Uint64()}
	workerpool.Split(len(dst)/2, grain/4, job)
	if last := len(dst) - 1; last%2 == 0 { // numbers come in pairs, and this one's twin is overwritten
		job.pairs(dst[last:], dst[last:], len(dst)/2)
	}
}

// A normalJob writes pair i to element i of each half of dst.
type normalJob[T Float] struct {
	dst []T
	key uint64
}

func (j normalJob[T]) Run(lo, hi int) {
	for ; lo < hi; lo += maxRun {
		j.pairs(j.dst[lo:min(lo+maxRun, hi)], j.dst[len(j.dst)/2+lo:], lo)
	}
}

func (j normalJob[T]) pairs(cos, sin []T, first int) {
	kernels[T]().Normal(cos, sin, uint32(j.key), uint32(j.key>>32), uint32(first))
}
