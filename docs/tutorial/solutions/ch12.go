package solutions

import "math"

// ComputeGaussianKL solves exercise 12.1.
func ComputeGaussianKL(qMean, qLogVariance, pMean, pLogVariance V) V {
	// Standardizing by p leaves the divergence unchanged, and makes it the chapter's.
	logRatio, squaredMean := qLogVariance.Sub(pLogVariance), qMean.Sub(pMean).Square().Div(pLogVariance.Exp())
	return squaredMean.Add(logRatio.Exp()).Sub(logRatio).Shift(-1).Sum(1).Scale(0.5)
}

// EstimateLogLikelihood solves exercise 12.2.
func EstimateLogLikelihood(logJoint func(z V) V, mean, logVariance, noise V) V {
	z := mean.Add(logVariance.Scale(0.5).Exp().Mul(noise))
	logQ := noise.Square().Add(logVariance).Shift(math.Log(2 * math.Pi)).Sum(1).Scale(-0.5)
	return logJoint(z).Sub(logQ).LogSumExp(0).Shift(-math.Log(float64(noise.Dim(0))))
}
