package flow

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// A columnVector is a number that holds one column of a batch. Its methods work in place, on the vector
// kernels, as a scalar logarithm of every bounded value would take a third of a training step.
type columnVector struct {
	*kernel.Loops[float64]
	values, scratch []float64
}

// transformColumns applies each column's transform to whole rows, in place. It leaves constant columns alone.
func (n *Normalization) transformColumns(rows []float32) {
	if n.isIdentity() {
		return
	}
	width, rowCount := len(n.Columns), len(rows)/len(n.Columns)
	memory := kernel.GetScratch[float64](2 * rowCount)
	defer memory.Release()
	x := columnVector{kernel.Float64Loops(), memory.Next(rowCount), memory.Next(rowCount)}
	for j := range n.Columns {
		switch c := &n.Columns[j]; {
		case c.isConstant():
		case c.isAffine():
			for i := j; i < len(rows); i += width {
				rows[i] = float32(c.apply(float64(rows[i])))
			}
		default:
			for i := range x.values {
				x.values[i] = float64(rows[i*width+j])
			}
			for i, y := range c.applyTo(x).values {
				rows[i*width+j] = float32(y)
			}
		}
	}
}

func (x columnVector) shift(offset float64) columnVector {
	x.Affine(x.values, x.values, 1, offset)
	return x
}

func (x columnVector) scale(factor float64) columnVector {
	x.Affine(x.values, x.values, factor, 0)
	return x
}

func (x columnVector) divide(divisor float64) columnVector { return x.scale(1 / divisor) }
func (x columnVector) sinh() columnVector                  { return x.mapScalars(scalar.sinh) }
func (x columnVector) asinh() columnVector                 { return x.mapScalars(scalar.asinh) }
func (x columnVector) softplus() columnVector              { return x.mapScalars(scalar.softplus) }

// invertSoftplus returns x + log(−expm1(−x)).
func (x columnVector) invertSoftplus() columnVector {
	x.Clamp(x.values, x.values, minSoftplus, math.Inf(1))
	x.Affine(x.scratch, x.values, -1, 0)
	x.Expm1(x.scratch, x.scratch)
	x.Affine(x.scratch, x.scratch, -1, 0)
	x.Log(x.scratch, x.scratch)
	x.Add(x.values, x.values, x.scratch)
	return x
}

func (x columnVector) interpolate(k Knots, from int) columnVector {
	if len(k) == 0 {
		return x
	}
	return x.mapScalars(func(value scalar) scalar { return value.interpolate(k, from) })
}

func (x columnVector) mapScalars(f func(scalar) scalar) columnVector {
	for i, value := range x.values {
		x.values[i] = float64(f(scalar(value)))
	}
	return x
}
