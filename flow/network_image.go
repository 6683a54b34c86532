package flow

import "math"

// The image networks have these parts in common.

// imageStableTargets end where one image of MNIST's size has nearly all the weight.
var imageStableTargets = StableTargets{References: 400, Until: 0.3}

// setImageDefaults sets the prediction, the loss and the times for pixels, and returns the plan
// scaled from MNIST. Other images, such as latents, keep the defaults for vectors.
func (c *Config) setImageDefaults(mnistPlan Plan, rowCount int) Plan {
	if c.Bounded {
		c.Predicts, c.Root, c.Times = Data, true, Times{Mean: -0.7, Deviation: 0.8, Uniform: 0.1}
		if c.Image.Channels > 1 { // photographs have more detail than shape to learn
			c.Times = Times{Mean: -0.4, Deviation: 1.3}
		}
	}
	return scaleImagePlan(mnistPlan, c.Dim, rowCount)
}

func requireImage(c Config) error {
	if c.Image == (ImageSize{}) {
		return settingErrorf("Config.Architecture", "is %s, which is for images; set Config.Image, or choose another", c.Architecture)
	}
	return nil
}

// clampEstimate is the output layer of an image network that is Bounded and predicts data:
//
//	ẑ = SoftClamp((1.05 − s)·a + gate·skipScale(s)·x)
//
// Here s is the equivalent linear time, a is the network's own output, and x is the noisy image as on
// the linear path. Unlike a tanh, the clamp sharpens with s, and so preserves gray pixels.
func clampEstimate(in Input, path Path, a, gate, x Var) Var {
	skipScale := mapLinearTime(in, path, func(s float64) float64 { return s / (0.7 * (s*s + (1-s)*(1-s))) })
	v := a.Mul(mapLinearTime(in, path, func(s float64) float64 { return 1.05 - s })).AddProduct(gate, x.Mul(skipScale))
	return v.SoftClamp(mapLinearTime(in, path, func(s float64) float64 { return 2 + 2*s/(1.02-s) }))
}

// clampIfBounded applies clampEstimate with a gate of 1, if the config asks for it.
func clampIfBounded(c Config, in Input, output Var) Var {
	if !c.clampsEstimate() {
		return output
	}
	return clampEstimate(in, c.Path, output, in.Time(func(float64) float64 { return 1 }), scaleToLinearPath(in, c.Path))
}

// mapLinearTime returns f at the equivalent linear time of each point, as a constant of shape [n, 1].
func mapLinearTime(in Input, path Path, f func(s float64) float64) Var {
	return in.Time(func(t float64) float64 { return f(path.At(t).Progress()) })
}

// scaleToLinearPath returns the points scaled to s·z + (1 − s)·ε.
func scaleToLinearPath(in Input, path Path) Var {
	if standard, _ := path.(StandardPath); standard == Linear {
		return in.X()
	}
	return in.X().Mul(in.Time(func(t float64) float64 { at := path.At(t); return 1 / (at.Alpha + at.Beta) }))
}

// invertTanh returns finite values whose tanh is nearly the given ones.
func invertTanh(values Tensor) Tensor {
	values = values.Clamp(-1, 1)
	for i, v := range values.Data() {
		values.Data()[i] = float32(math.Atanh(0.98 * float64(v)))
	}
	return values
}

// padImages appends zeros to the height, which is the given axis, and to the width after it, until each is a multiple of its unit.
func padImages(images Var, heightAxis, heightUnit, widthUnit int) Var {
	for i, unit := range [...]int{heightUnit, widthUnit} {
		if remainder := images.Dim(heightAxis+i) % unit; remainder > 0 {
			images = images.Pad(heightAxis+i, 0, unit-remainder)
		}
	}
	return images
}

// cropImages undoes padImages, given the size that the images had.
func cropImages(images Var, heightAxis, height, width int) Var {
	for i, size := range [...]int{height, width} {
		if images.Dim(heightAxis+i) > size {
			images = images.Slice(heightAxis+i, 0, size)
		}
	}
	return images
}

// depthToSpace rearranges the channels of each pixel of NHWC images into height×width pixels.
func depthToSpace(images Var, height, width int) Var {
	n, rows, columns := images.Dim(0), images.Dim(1), images.Dim(2)
	if height*width == 1 {
		return images
	}
	return images.Reshape(n, rows, columns, height, -1).Permute(0, 1, 3, 2, 4).Reshape(n, rows*height, columns*width, -1)
}

func divideRoundingUp(n, divisor int) int { return (n-1)/divisor + 1 }
