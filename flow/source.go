package flow

import (
	"github.com/flowgrad/flowgrad/tensor"
)

// A Source is a distribution that replaces Gaussian noise at t = 0, in its own units. With one, a
// model learns to transport that distribution to its data, and only ODE solvers apply.
//
// The zero Source cannot be sampled. It stands for that of a file that was loaded without its own,
// and so needs Sampler.Start.
type Source struct {
	sample func(rng *tensor.RNG, point []float32)
	data   Dataset `nn:"-"`
}

// NewSource returns the distribution of the points that sample writes. It must take all its
// randomness from rng, and several goroutines may call it at once.
func NewSource(sample func(rng *tensor.RNG, point []float32)) *Source { return &Source{sample: sample} }

// SourceOf returns the uniform distribution over the points of a data set, whose labels it ignores.
func SourceOf(data Dataset) *Source {
	return &Source{func(rng *tensor.RNG, point []float32) { data.Example(rng.IntN(data.Len()), point) }, data}
}

// validate returns an error unless the source gives points of dim values. A nil one does.
func (s *Source) validate(dim int) error {
	switch {
	case s == nil:
		return nil
	case s.sample == nil:
		return settingErrorf("Space.Source", "is not stored in a model's file; supply it when loading, or give its points as Sampler.Start")
	case s.data != nil && (s.data.Len() == 0 || s.data.Dim() != dim):
		return settingErrorf("Space.Source", "has %d points of %d dimensions, but must have points of the model's %d", s.data.Len(), s.data.Dim(), dim)
	}
	return validateOptional(s.data)
}

// summarize reads the source's data set, or else a sample of it. Its columns are as for [summarizeColumns].
func (s *Source) summarize(dim, columnCount int) (columnSummary, error) {
	if err := s.validate(dim); err != nil {
		return columnSummary{}, err
	}
	if s.data != nil {
		return summarizeColumns("source", s.data.Len(), dim, columnCount, func(i int, dst []float32) { s.data.Example(i, dst) })
	}
	return summarizeColumns("source", maxSampledRows, dim, columnCount, func(i int, dst []float32) { s.sample(tensor.NewRNG(0).Stream(i), dst) })
}

// sampleNoise writes ε to dst, in the coordinates of the path.
func sampleNoise(source *Source, normalization *Normalization, rng *tensor.RNG, dst []float32) {
	if source == nil {
		tensor.FillNormal(rng, dst)
		return
	}
	source.sample(rng, dst)
	normalization.normalize(dst, rng)
}
