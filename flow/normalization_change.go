package flow

import (
	"errors"
	"fmt"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A coordinateChange takes normalized points from a model's coordinates to those of a second network,
// such as a classifier: z′ = ratio·z + shift. Then ratio·x + α·shift = α·z′ + β·ratio·ε lies on a path
// whose β is scaled by the ratio, provided that all columns have about the same one.
type coordinateChange struct {
	ratio, shift Tensor // zero if the coordinates are the same
	noiseScale   float64
}

func newCoordinateChange(from, to Space) (coordinateChange, error) {
	const (
		maxLogDeviation = 0.15 // of a column's ratio from the common one
		maxNonlinearity = 0.2  // in standard deviations
	)
	c := coordinateChange{noiseScale: 1}
	if from.Normalization.isEqual(to.Normalization) && from.SourceNormalization.isEqual(to.SourceNormalization) {
		return c, nil
	}
	if from.Source != nil {
		return c, errors.New("has another normalization of the data or the source than the model")
	}
	c.ratio, c.shift = tensor.Full[float32](1, from.Dim), tensor.Zeros[float32](from.Dim)
	for j := range from.Dim {
		a, b := from.Normalization.getColumn(j), to.Normalization.getColumn(j)
		if a.isConstant() && b.isConstant() && a.Center == b.Center {
			continue
		}
		convert := func(y float64) float64 { return b.apply(a.invert(y)) }
		ratio, shift := (convert(1)-convert(-1))/2, (convert(1)+convert(-1))/2
		for _, y := range [...]float64{-1.5, -0.5, 0, 0.5, 1.5} {
			if !(math.Abs(convert(y)-ratio*y-shift) <= maxNonlinearity*ratio && ratio > 0) {
				return c, fmt.Errorf("normalizes column %d by a transform of another shape than the model's", j)
			}
		}
		c.ratio.Data()[j], c.shift.Data()[j] = float32(ratio), float32(shift)
	}
	logRatios := c.ratio.Log()
	low, high := float64(logRatios.Min().Item()), float64(logRatios.Max().Item())
	if c.noiseScale = math.Exp((low + high) / 2); high-low > 2*maxLogDeviation {
		return c, fmt.Errorf("scales its columns by %.3g to %.3g times the model's factors, and so has learned other noise", math.Exp(low), math.Exp(high))
	}
	return c, nil
}

// applyToPoints returns x, at the given coefficients, in the second network's coordinates.
func (c coordinateChange) applyToPoints(x Var, at Coefficients) Var {
	if c.ratio.IsZero() {
		return x
	}
	return autograd.Mix(1, x.Mul(x.Tape().Const(c.ratio)), float32(at.Alpha), x.Tape().Const(c.shift))
}

// applyToPath returns the path that the results of applyToPoints lie on.
func (c coordinateChange) applyToPath(path Path) Path {
	if c.ratio.IsZero() {
		return path
	}
	return PathFunc(func(t float64) Coefficients {
		at := path.At(t)
		return Coefficients{at.Alpha, at.Beta * c.noiseScale, at.DAlpha, at.DBeta * c.noiseScale}
	})
}

// invertVelocity returns (u′ − α̇·shift)/ratio, the velocity u′ in the model's coordinates.
func (c coordinateChange) invertVelocity(u Var, at Coefficients) Var {
	if c.ratio.IsZero() {
		return u
	}
	return autograd.Mix(1, u, float32(-at.DAlpha), u.Tape().Const(c.shift)).Div(u.Tape().Const(c.ratio))
}
