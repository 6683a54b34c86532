package exercises

import "github.com/flowgrad/flowgrad/flow"

// ConvertVelocityToScore returns ∇log p(x), given the velocity at x on any Gaussian path. Derive it
// from the coefficients, without calling Convert. It must be finite at α = 0.
func ConvertVelocityToScore(x, velocity flow.Tensor, at flow.Coefficients) flow.Tensor {
	panic(ErrUnwritten) // exercise 11.1
}

// ComputeImplicitLoss returns the implicit score matching loss: the mean over the rows of x of
// ½·‖s‖² + div s. x is a variable of shape [n, d], and s = score(x) has that shape too. Keep the result
// differentiable.
func ComputeImplicitLoss(score func(x V) V, x V) V {
	panic(ErrUnwritten) // exercise 11.2
}

// GuideNoise returns the guided noise prediction for the weight paperW, in the convention of Ho and
// Salimans: the one whose score is that of p(x|y)·p(y|x)^paperW.
func GuideNoise(conditional, unconditional flow.Tensor, paperW float32) flow.Tensor {
	panic(ErrUnwritten) // exercise 11.3
}
