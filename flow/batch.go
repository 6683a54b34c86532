package flow

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Batch is the random part of one training step. Its points are normalized, and must not be changed.
type Batch struct {
	Data   Tensor // z
	Noise  Tensor // ε
	X      Tensor // α·z + β·ε
	Target Tensor // what the network should predict at X
	Times  []float64
	Labels []int // Null where the condition was dropped
	// Conditions has the vector of each row, in its own units, if the data are Conditioned.
	Conditions Tensor
}

// A Recipe specifies how training batches are sampled: the time distribution, label dropout and the target.
type Recipe struct {
	Space  // for its path, source and normalizations
	Times  Times
	Eta    float64 // label dropout: the probability that a label is replaced by Null
	Target Prediction
	Stable StableTargets // which Stabilize applies
}

// Draw samples n examples (z, y) with replacement, and a time and noise for each. Row i depends only
// on the data and on rng.Stream(i). The tensors are in the arena, which may be nil.
func (r Recipe) Draw(arena *tensor.Arena[float32], data Dataset, n int, rng *tensor.RNG) Batch {
	dim := data.Dim()
	b := Batch{Data: arena.Empty(n, dim), Noise: arena.Empty(n, dim), X: arena.Empty(n, dim), Target: arena.Empty(n, dim)}
	b.Times, b.Labels = make([]float64, n), make([]int, n)
	if size := getConditionSize(data); size > 0 {
		b.Conditions = arena.Empty(n, size)
	}
	const rowOverhead = 128 // the fixed cost of a row, in elements
	workerpool.Split(n, 1+2048/(dim+rowOverhead), batchJob{r, b, data, *rng})
	return b
}

// A batchJob fills the rows of a batch.
type batchJob struct {
	recipe Recipe
	batch  Batch
	data   Dataset
	rng    tensor.RNG
}

func (j batchJob) Run(lo, hi int) {
	mix, r, b := kernel.For[float32]().Mix, j.recipe, j.batch
	for i := lo; i < hi; i++ {
		rng, z, noise := j.rng.Stream(i), b.Data.Row(i), b.Noise.Row(i)
		example := rng.IntN(j.data.Len())
		b.Labels[i], b.Times[i] = j.data.Example(example, z), r.Times.sample(rng, r.Path)
		if !b.Conditions.IsZero() {
			j.data.(Conditioned).Condition(example, b.Conditions.Row(i))
		}
		if rng.Float64() < r.Eta {
			b.Labels[i] = Null
		}
		r.Normalization.fillConstantColumns(z, rng)
		sampleNoise(r.Source, r.SourceNormalization, rng, noise)
	}
	r.Normalization.transformColumns(b.Data.Data()[lo*b.Data.Dim(1) : hi*b.Data.Dim(1)])
	for i := lo; i < hi; i++ {
		z, noise, at := b.Data.Row(i), b.Noise.Row(i), r.Path.At(b.Times[i])
		mix(b.X.Row(i), z, noise, float32(at.Alpha), float32(at.Beta), 0)
		ofData, ofNoise := at.Target(r.Target)
		mix(b.Target.Row(i), z, noise, float32(ofData), float32(ofNoise), 0)
	}
}
