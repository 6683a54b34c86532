package flow

import (
	"math"
	"reflect"

	"github.com/flowgrad/flowgrad/tensor"
)

// A Normalization maps each column of a matrix from your units to about zero mean and unit variance.
// A model fits one to its data, and its file stores it. An empty or nil one is the identity, so
// new(Normalization) in a Config turns normalization off.
type Normalization struct {
	// Columns repeats along a row, so that images have one transform for each channel.
	Columns []ColumnTransform `json:"columns,omitzero"`
}

func (n *Normalization) isIdentity() bool {
	return n == nil || len(n.Columns) == 0 || len(n.Columns) == 1 && n.Columns[0].isIdentity()
}

func (n *Normalization) isEqual(other *Normalization) bool {
	if n.isIdentity() || other.isIdentity() {
		return n.isIdentity() == other.isIdentity()
	}
	return n == other || reflect.DeepEqual(n.Columns, other.Columns)
}

// covers reports whether a column's value is in the range that n was fitted to. Without columns, n has no such range.
func (n *Normalization) covers(column int, value float64) bool {
	return n == nil || len(n.Columns) == 0 || n.getColumn(column).covers(value)
}

func (n *Normalization) getColumn(index int) ColumnTransform {
	if n.isIdentity() {
		return identityTransform
	}
	return n.Columns[index%len(n.Columns)]
}

// Normalize returns points, whose columns are the last axis, in the coordinates of the path. A constant column becomes 0.
func (n *Normalization) Normalize(points Tensor) Tensor {
	n.requireColumns("Normalize", points)
	normalized := points.Clone()
	n.normalize(normalized.Data(), nil)
	return normalized
}

// Denormalize undoes Normalize.
func (n *Normalization) Denormalize(normalized Tensor) Tensor {
	n.requireColumns("Denormalize", normalized)
	points := normalized.Clone()
	n.denormalize(points.Data())
	return points
}

func (n *Normalization) requireColumns(operation string, x Tensor) {
	if !n.isIdentity() && getAxisSize(x, -1)%len(n.Columns) != 0 {
		panic(tensor.Errorf(operation, "x.shape=%v does not match a normalization of %d columns", x.Shape(), len(n.Columns)))
	}
}

// normalize transforms whole rows in place.
func (n *Normalization) normalize(rows []float32, rng *tensor.RNG) {
	n.fillConstantColumns(rows, rng)
	n.transformColumns(rows)
}

// fillConstantColumns gives the constant columns of whole rows noise from rng, or 0 if that is nil.
func (n *Normalization) fillConstantColumns(rows []float32, rng *tensor.RNG) {
	for first := 0; !n.isIdentity() && first < len(rows); first += len(n.Columns) {
		for j := range n.Columns {
			if cell := rows[first+j:][:1]; n.Columns[j].isConstant() {
				if cell[0] = 0; rng != nil {
					tensor.FillNormal(rng, cell)
				}
			}
		}
	}
}

func (n *Normalization) denormalize(rows []float32) {
	for first := 0; !n.isIdentity() && first < len(rows); first += len(n.Columns) {
		for j, c := range n.Columns {
			rows[first+j] = float32(c.invert(float64(rows[first+j])))
		}
	}
}

// getLogDensityOffset returns log p(point) − log p(y), where y is the normalized point. For a constant
// column it removes the density of the noise at y = 0, and it is −∞ if the point has another value.
func (n *Normalization) getLogDensityOffset(point []float32) (offset float64) {
	for j, x := range point {
		switch c := n.getColumn(j); {
		case !c.isConstant():
			offset += c.logDerivative(float64(x))
		case float64(x) == c.Center:
			offset += math.Log(2*math.Pi) / 2
		default:
			return math.Inf(-1)
		}
	}
	return offset
}

func (n *Normalization) validate(field string, dim int) error {
	if n.isIdentity() {
		return nil
	}
	if dim%len(n.Columns) != 0 || dim == 0 {
		return settingErrorf(field, "has %d columns, which do not divide rows of %d values", len(n.Columns), dim)
	}
	for j, c := range n.Columns {
		if !isFinite(c.Lower.Value+c.Lower.Width+c.Upper.Value+c.Upper.Width+c.Center+c.Tail+c.Offset+c.Scale) || c.Tail < 0 || c.Scale < 0 {
			return settingErrorf(field, "has %+v for column %d, but all must be finite, and Tail and Scale not negative", c, j)
		}
	}
	return nil
}
