package metrics

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/flowgrad/flowgrad/tensor"
)

// A Gaussian is the mean μ and the covariance Σ of a set of points.
type Gaussian struct {
	mean []float64
	root *mat.Dense // R with R·Rᵀ = Σ
}

// FitGaussian returns the mean and the unbiased covariance of the rows of points.
// The covariance may be singular.
func FitGaussian(points tensor.Tensor[float32]) (*Gaussian, error) {
	if err := checkPoints("FitGaussian", points); err != nil {
		return nil, err
	}
	n, dim := points.Dim(0), points.Dim(1)
	x := tensor.Convert[float64](points)
	mean := x.Mean(0)
	x = x.Sub(mean)
	covariance := x.MatMulWith(x, tensor.TransposeA).Scale(1 / float64(n-1))

	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(dim, covariance.Data()), true) {
		return nil, errors.New("the eigenvalues of the covariance did not converge")
	}
	root, variances := new(mat.Dense), eigen.Values(nil)
	eigen.VectorsTo(root)
	// Rounding leaves the zero eigenvalues of a singular covariance on either side of zero.
	root.Apply(func(_, j int, v float64) float64 { return v * math.Sqrt(max(variances[j], 0)) }, root)
	return &Gaussian{mean.Data(), root}, nil
}

// Frechet returns the Fréchet distance as in FID, without a square root:
//
//	‖μ₁ − μ₂‖² + tr Σ₁ + tr Σ₂ − 2·tr √(Σ₁Σ₂)
//
// The last trace is the sum of the singular values of R₁ᵀR₂, where RRᵀ = Σ. These are real for any
// covariances, so the distance is finite and not negative.
func Frechet(a, b *Gaussian) (float64, error) {
	requireSameDim("Frechet", len(a.mean), len(b.mean))
	var product mat.Dense
	product.Mul(a.root.T(), b.root)
	var svd mat.SVD
	if !svd.Factorize(&product, mat.SVDNone) {
		return 0, errors.New("the singular values of the covariances' product did not converge")
	}
	shift := floats.Distance(a.mean, b.mean, 2)
	return max(shift*shift+a.trace()+b.trace()-2*floats.Sum(svd.Values(nil)), 0), nil
}

// trace returns tr Σ, which is the sum of the squares of R.
func (g *Gaussian) trace() float64 { return math.Pow(mat.Norm(g.root, 2), 2) }
