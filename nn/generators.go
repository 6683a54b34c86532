package nn

import "github.com/flowgrad/flowgrad/tensor"

// GeneratorsOf finds every source of random numbers in a model, such as a [Dropout]'s, as [ParamsOf]
// finds parameters. A run that overwrites each from its step's number resumes exactly.
func GeneratorsOf[Model any](model Model) (generators []*tensor.RNG) {
	walk(model, func(_ string, rng *tensor.RNG) { generators = append(generators, rng) })
	return generators
}
