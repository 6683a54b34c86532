package nn

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/tensor"
)

// Each initializer returns a weight of shape [outputs, inputs, ...], for [autograd.Param.Set].
// Any further axes, such as a filter's, multiply both its fan-in and its fan-out.

// XavierUniform returns uniform weights of variance 2/(fan-in + fan-out), which suits Tanh.
func XavierUniform[T tensor.Float](rng *tensor.RNG, shape ...int) tensor.Tensor[T] {
	in, out := fans("XavierUniform", shape)
	return uniform[T](rng, 2/(in+out), shape)
}

// XavierNormal is XavierUniform with a normal distribution.
func XavierNormal[T tensor.Float](rng *tensor.RNG, shape ...int) tensor.Tensor[T] {
	in, out := fans("XavierNormal", shape)
	return normal[T](rng, 2/(in+out), shape)
}

// KaimingUniform returns uniform weights of variance 2/fan-in, which suits ReLU.
func KaimingUniform[T tensor.Float](rng *tensor.RNG, shape ...int) tensor.Tensor[T] {
	in, _ := fans("KaimingUniform", shape)
	return uniform[T](rng, 2/in, shape)
}

// KaimingNormal is KaimingUniform with a normal distribution.
func KaimingNormal[T tensor.Float](rng *tensor.RNG, shape ...int) tensor.Tensor[T] {
	in, _ := fans("KaimingNormal", shape)
	return normal[T](rng, 2/in, shape)
}

// Orthogonal returns a weight that, as a matrix of one row for each output, has orthonormal rows,
// or orthonormal columns if those are fewer.
func Orthogonal[T tensor.Float](rng *tensor.RNG, shape ...int) tensor.Tensor[T] {
	fans("Orthogonal", shape)
	rows, columns := shape[0], tensor.Shape(shape[1:]).Size()
	basis := tensor.Normal[float64](rng, min(rows, columns), max(rows, columns))
	for i := range basis.Dim(0) { // Gram–Schmidt, twice over to remove its own rounding error
		earlier, row := tensor.New(basis.Data()[:i*basis.Dim(1)], i, basis.Dim(1)), tensor.New(basis.Row(i))
		for range 2 {
			row.CopyFrom(row.Sub(earlier.MatMul(row).MatMul(earlier)))
		}
		row.CopyFrom(row.Div(row.Dot(row).Sqrt()))
	}
	if rows > columns {
		basis = basis.Transpose()
	}
	return tensor.Convert[T](basis).Reshape(shape...)
}

func fans(op string, shape tensor.Shape) (in, out float64) {
	if shapes.Size(op, shape); len(shape) < 2 {
		panic(tensor.Errorf(op, "shape %v has fewer than two axes", slices.Clone(shape)))
	}
	field := shape[2:].Size()
	return float64(shape[1] * field), float64(shape[0] * field)
}

func uniform[T tensor.Float](rng *tensor.RNG, variance float64, shape []int) tensor.Tensor[T] {
	bound := T(math.Sqrt(3 * variance))
	return tensor.Uniform(rng, -bound, bound, shape...)
}

func normal[T tensor.Float](rng *tensor.RNG, variance float64, shape []int) tensor.Tensor[T] {
	return tensor.Normal[T](rng, shape...).Scale(T(math.Sqrt(variance)))
}
