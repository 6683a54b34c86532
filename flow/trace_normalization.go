package flow

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// traceNormalize is Normalize for points of shape [n, dim] on a tape.
func (n *Normalization) traceNormalize(points Var) Var {
	return n.mapColumns(points, func(c ColumnTransform, x tracedColumn) tracedColumn {
		if c.isConstant() {
			return x.scale(0)
		}
		return c.applyTo(x)
	})
}

// traceDenormalize is Denormalize for points of shape [n, dim] on a tape.
func (n *Normalization) traceDenormalize(normalized Var) Var {
	return n.mapColumns(normalized, func(c ColumnTransform, y tracedColumn) tracedColumn { return c.invertAt(y) })
}

func (n *Normalization) mapColumns(points Var, transform func(ColumnTransform, tracedColumn) tracedColumn) Var {
	if n.isIdentity() {
		return points
	}
	columns := points.Reshape(-1, len(n.Columns)).Chunk(1, len(n.Columns))
	for j, c := range n.Columns {
		columns[j] = transform(c, tracedColumn{columns[j]}).Var
	}
	return autograd.Concat(1, columns...).Reshape(points.Shape()...)
}

// ConditionLimits returns the lowest and the highest vector that [Model.Given] accepts, element by element.
func (m *Model) ConditionLimits() (lowest, highest Tensor) {
	n, dim := m.config.ConditionNormalization, m.config.Condition
	lowest, highest = tensor.Zeros[float32](dim), tensor.Zeros[float32](dim)
	for j := range dim {
		bisect := func(outside float32) float32 {
			inside := float32(n.getColumn(j).invert(0))
			for {
				switch middle := inside/2 + outside/2; {
				case middle == inside || middle == outside:
					return inside
				case n.covers(j, float64(middle)):
					inside = middle
				default:
					outside = middle
				}
			}
		}
		lowest.Data()[j], highest.Data()[j] = bisect(-math.MaxFloat32), bisect(math.MaxFloat32)
	}
	return lowest, highest
}
