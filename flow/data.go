package flow

import (
	"errors"
	"fmt"

	"github.com/flowgrad/flowgrad/tensor"
)

// A Dataset is a set of labeled points, in any units. Several goroutines may read it at once.
// It may also be a [Validator], an [ImageDataset], a [RangedDataset] or [Conditioned].
type Dataset interface {
	Len() int
	Dim() int
	Classes() int
	// Example writes point i to dst and returns its label.
	Example(i int, dst []float32) (label int)
}

// An ImageDataset has points that are laid out as images, such as pixels or an autoencoder's latents.
type ImageDataset interface {
	Dataset
	Shape() (height, width, channels int)
}

// A RangedDataset guarantees a range for its values. Images that guarantee [−1, 1] are treated as
// pixels without being scanned.
type RangedDataset interface {
	Dataset
	ValueRange() (low, high float32)
}

// A Conditioned data set has one class, and gives each point a vector as its condition.
type Conditioned interface {
	Dataset
	// ConditionSize returns the size of a vector, or 0 if the conditions are labels.
	ConditionSize() int
	// Condition writes the vector of point i to dst.
	Condition(i int, dst []float32)
}

func getConditionSize(data Dataset) int {
	if conditioned, ok := data.(Conditioned); ok {
		return conditioned.ConditionSize()
	}
	return 0
}

func getImageSize(data Dataset) (size ImageSize) {
	if images, ok := data.(ImageDataset); ok {
		size.Height, size.Width, size.Channels = images.Shape()
	}
	return size
}

// validateDataset returns an error unless the data are valid, not empty, and match the space.
func validateDataset(data Dataset, space Space) error {
	if err := validateOptional(data); err != nil {
		return err
	}
	switch {
	case data.Len() == 0:
		return errors.New("the data set is empty")
	case data.Dim() != space.Dim || data.Classes() > space.Classes:
		return fmt.Errorf("the data have %d dimensions and %d classes, but the network has %d and %d",
			data.Dim(), data.Classes(), space.Dim, space.Classes)
	}
	return nil
}

// Points is a Dataset in memory. Give it Labels, or Conditions, or neither for one class.
type Points struct {
	X          Tensor // [n, dim]
	Labels     []int  // n classes, numbered from 0
	Conditions Tensor // [n, size]
}

// Validate returns an error unless X is a matrix, and there is one label or vector for each of its rows.
func (p Points) Validate() error {
	switch {
	case p.X.IsZero():
	case p.X.Rank() != 2:
		return settingErrorf("Points.X", "has shape %v, but must be a matrix with a row for each point", p.X.Shape())
	case len(p.Labels) != 0 && len(p.Labels) != p.Len():
		return settingErrorf("Points.Labels", "has %d labels for %d points; give one for each, or none", len(p.Labels), p.Len())
	case !p.Conditions.IsZero() && (p.Conditions.Rank() != 2 || p.Conditions.Dim(0) != p.Len()):
		return settingErrorf("Points.Conditions", "has shape %v, but must have a row for each of the %d points", p.Conditions.Shape(), p.Len())
	}
	for i, y := range p.Labels {
		if y < Null {
			return settingErrorf("Points.Labels", "has the label %d at index %d, but classes are numbered from 0", y, i)
		}
	}
	return nil
}

// Len returns the number of points.
func (p Points) Len() int { return getAxisSize(p.X, 0) }

// Dim returns the size of a point.
func (p Points) Dim() int { return getAxisSize(p.X, -1) }

// ConditionSize returns the size of a condition, or 0 if there are none.
func (p Points) ConditionSize() int { return getAxisSize(p.Conditions, -1) }

func getAxisSize(matrix Tensor, axis int) int {
	if matrix.IsZero() || matrix.Rank() == 0 {
		return 0
	}
	return matrix.Dim(axis)
}

// Classes returns one more than the largest label, and at least 1.
func (p Points) Classes() int {
	classes := 1
	for _, y := range p.Labels {
		classes = max(classes, y+1)
	}
	return classes
}

// Example writes point i to dst and returns its label.
func (p Points) Example(i int, dst []float32) (label int) {
	copy(dst, p.X.Row(i))
	if i >= len(p.Labels) {
		return 0
	}
	return p.Labels[i]
}

// Condition writes the vector of point i to dst.
func (p Points) Condition(i int, dst []float32) { copy(dst, p.Conditions.Row(i)) }

// Mean returns the mean of up to 2,048 points that are evenly spaced in the data.
func Mean(data Dataset) Tensor {
	n, example, mean := min(data.Len(), 2048), tensor.Zeros[float32](data.Dim()), tensor.Zeros[float32](data.Dim())
	for i := range n {
		data.Example(int(int64(i)*int64(data.Len())/int64(n)), example.Data())
		mean.SetMix(1, mean, 1/float32(n), example)
	}
	return mean
}
