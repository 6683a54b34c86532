package flow

import (
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// A layerFactory calls the constructors of package nn, and counts the weights that they allocate.
// Without an RNG it only counts, so an oversized network is rejected before it takes any memory.
type layerFactory struct {
	rng         *tensor.RNG
	weightCount float64
}

// newLayer returns the result of construct, whose number of weights is the product of the sizes.
func (f *layerFactory) newLayer[Layer any](construct func(rng *tensor.RNG) Layer, sizes ...int) (layer Layer) {
	weightCount := 1.0
	for _, size := range sizes {
		weightCount *= float64(size)
	}
	if f.weightCount += weightCount; f.rng == nil {
		return layer
	}
	return construct(f.rng)
}

func (f *layerFactory) newLinear(inputs, outputs int) *nn.Linear[float32] {
	return f.newScaledLinear(inputs, outputs, 1)
}

// newScaledLinear multiplies the initial weights by scale.
func (f *layerFactory) newScaledLinear(inputs, outputs int, scale float32) *nn.Linear[float32] {
	return f.newLayer(func(rng *tensor.RNG) *nn.Linear[float32] {
		layer := nn.NewLinear[float32](rng, inputs, outputs)
		layer.Weight.Set(layer.Weight.Value().Scale(scale))
		return layer
	}, inputs, outputs)
}

func (f *layerFactory) newZeroLinear(inputs, outputs int) *nn.Linear[float32] {
	return f.newLayer(func(*tensor.RNG) *nn.Linear[float32] { return nn.NewZeroLinear[float32](inputs, outputs) }, inputs, outputs)
}

// newConvNHWC returns a convolution of channels-last images.
func (f *layerFactory) newConvNHWC(channels, outputs, size, stride, padding int) *nn.WindowLinear[float32] {
	return f.newLayer(func(rng *tensor.RNG) *nn.WindowLinear[float32] {
		return nn.NewWindowLinear[float32](rng, channels, outputs, size, stride, padding)
	}, channels, outputs, size, size)
}

// newConvNCHW returns a convolution of channels-first images.
func (f *layerFactory) newConvNCHW(channels, outputs, size, stride, padding int) *nn.Conv2D[float32] {
	return f.newLayer(func(rng *tensor.RNG) *nn.Conv2D[float32] {
		return nn.NewConv2D[float32](rng, channels, outputs, size, stride, padding)
	}, channels, outputs, size, size)
}
