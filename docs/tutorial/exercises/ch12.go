package exercises

// ComputeGaussianKL returns KL(q ‖ p) for each row, where q and p are Gaussians with diagonal covariances.
// The arguments have shape [n, d], and the result [n].
func ComputeGaussianKL(qMean, qLogVariance, pMean, pLogVariance V) V {
	panic(ErrUnwritten) // exercise 12.1
}

// EstimateLogLikelihood returns the importance-weighted bound on log p(x) for one image:
// log((1/k)·Σ p(x, zᵢ)/q(zᵢ|x)), with zᵢ reparameterized from row i of noise, of shape [k, d]. mean and logVariance
// have shape [d]. logJoint returns log p(x, z) for each row of z. Its values may be far below −1,000.
func EstimateLogLikelihood(logJoint func(z V) V, mean, logVariance, noise V) V {
	panic(ErrUnwritten) // exercise 12.2
}
