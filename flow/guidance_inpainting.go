package flow

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
)

// inpainting moves the kept values along their own paths to z, where the network sees them as the context of the rest.
type inpainting struct {
	inner Guidance
	// matchesMoments also conditions the free values on the noise-free kept ones. Images do without
	// the backward passes that this takes, as their many kept pixels are context enough.
	matchesMoments bool
}

// Velocity returns u(x|z) where values are kept, and elsewhere the inner velocity.
func (g inpainting) Velocity(q *Query) Var {
	z, mask := q.Recall(editDataKey), q.Recall(editMaskKey)
	if !g.matchesMoments {
		return lerp(g.inner.Velocity(q), q.Convert(z, Data, Velocity), mask)
	}
	tracked := *q
	tracked.X = q.X.Tape().Var(q.X.View())
	u := g.inner.Velocity(&tracked)
	correction := conditionEstimate(&tracked, tracked.Convert(u, Velocity, Data), z, mask)
	_, ofData := q.run.Path().At(min(q.T, maxLinearTime)).Convert(Data, Velocity)
	return lerp(autograd.Mix(1, u, float32(ofData), correction), q.Convert(z, Data, Velocity), mask)
}

// conditionEstimate returns what conditioning on the kept values adds to a data estimate ẑ, if p(z|x) is
// taken for a Gaussian (Rozet et al. 2024). Its covariance is a multiple of J = ∂ẑ/∂x, so with the mask M, that is
//
//	J·M·(M·J·M + ridge)⁻¹·M·(z − ẑ)
//
// A few conjugate gradient iterations solve the system, each with one backward pass.
func conditionEstimate(q *Query, estimate, z, mask Var) Var {
	const iterations = 3
	at := q.run.Path().At(q.T)
	// The ridge exceeds the error of a learned J, which near t = 0 is larger than J itself.
	ridge := float32(0.02 / math.Hypot(at.Alpha, at.Beta))
	residual := z.Sub(estimate).Mul(mask).StopGradient()
	direction, correction := residual, q.newZeros(len(q.Labels))
	for range iterations {
		product := autograd.VJP(estimate, direction, q.X)[0].StopGradient()
		masked := autograd.Mix(1, product.Mul(mask), ridge, direction)
		residualNorms, directionNorms, curvatures := computeSquaredNorms(residual), computeSquaredNorms(direction), direction.Dot(masked).View().Data()
		getStepSize := func(i int) float64 {
			if !(curvatures[i] > ridge/2*directionNorms[i]) { // the row has converged, or its J is not positive
				return 0
			}
			return float64(residualNorms[i] / curvatures[i])
		}
		correction, residual = correction.Add(scaleRows(product, getStepSize)), residual.Sub(scaleRows(masked, getStepSize))
		nextNorms := computeSquaredNorms(residual)
		direction = residual.Add(scaleRows(direction, func(i int) float64 { return float64(nextNorms[i] / max(residualNorms[i], 1e-30)) }))
	}
	return correction
}

// lerp returns (1 − fraction)·from + fraction·to.
func lerp(from, to, fraction Var) Var { return from.Mul(fraction.Neg().Shift(1)).Add(to.Mul(fraction)) }
