package solutions

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// ConvertVelocityToScore solves exercise 11.1.
func ConvertVelocityToScore(x, velocity flow.Tensor, at flow.Coefficients) flow.Tensor {
	// s = (u − b·x)/a, with the numerator and the denominator multiplied by α.
	denominator := at.Beta * (at.Beta*at.DAlpha - at.DBeta*at.Alpha)
	return tensor.Mix(float32(at.Alpha/denominator), velocity, float32(-at.DAlpha/denominator), x)
}

// ComputeImplicitLoss solves exercise 11.2.
func ComputeImplicitLoss(score func(x V) V, x V) V {
	s := score(x)
	losses := s.Square().Sum(1).Scale(0.5)
	for i := range x.Dim(1) { // the rows are independent, so one backward pass gives ∂sᵢ/∂xᵢ for all of them
		gradient := autograd.Grad(s.Slice(1, i, i+1).Sum(), x)[0]
		losses = losses.Add(gradient.Slice(1, i, i+1).Sum(1))
	}
	return losses.Mean()
}

// GuideNoise solves exercise 11.3.
func GuideNoise(conditional, unconditional flow.Tensor, paperW float32) flow.Tensor {
	return tensor.Mix(1+paperW, conditional, -paperW, unconditional)
}
