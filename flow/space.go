package flow

import (
	"cmp"
	"fmt"
	"slices"
)

// A Space is the domain of a field or a classifier: its dimension, classes, path and normalization.
type Space struct {
	Dim, Classes int
	Path         Path
	// Source is the distribution of ε, at t = 0. It is the standard normal one if nil.
	Source *Source
	// Normalization maps data, and SourceNormalization points of the Source, to the coordinates of
	// the path. The first training run fits one that is nil.
	Normalization, SourceNormalization *Normalization
}

func (s Space) validate() error {
	if s.Path == nil {
		return settingErrorf("Space.Path", "is nil, but must be a path, such as Linear")
	}
	return cmp.Or(
		validateRange("Space.Dim", s.Dim, 1, MaxParameters), validateRange("Space.Classes", s.Classes, 1, MaxParameters),
		validateOptional(s.Path),
		s.Normalization.validate("Space.Normalization", s.Dim), s.SourceNormalization.validate("Space.SourceNormalization", s.Dim))
}

// validateForTraining also checks the path's direction and derivatives, on which the targets depend.
func (s Space) validateForTraining() error {
	if err := s.validate(); err != nil {
		return err
	}
	return cmp.Or(validateDirection(s.Path), validateDerivatives(s.Path))
}

// validateLabels returns an error for a label that is out of range or among the absent ones, which are sorted.
func (s Space) validateLabels(labels, absent []int) error {
	for _, y := range labels {
		if y < Null || y >= s.Classes {
			return &LabelError{y, fmt.Sprintf("is neither Null nor one of the %d classes", s.Classes)}
		}
		if _, found := slices.BinarySearch(absent, y); found {
			return &LabelError{y, "has no example in the training data"}
		}
	}
	return nil
}

// matchAuxiliary returns the change to the coordinates of a second network, such as a classifier, or
// an error unless that is defined on the same points and labels. Its path may differ.
func (s Space) matchAuxiliary(field string, other Space) (change coordinateChange, err error) {
	switch {
	case other.Dim != s.Dim || other.Classes != s.Classes:
		return change, settingErrorf(field, "has %d dimensions and %d classes, but the model has %d and %d; train both on the same data",
			other.Dim, other.Classes, s.Dim, s.Classes)
	case (other.Source == nil) != (s.Source == nil):
		return change, settingErrorf(field, "has another source distribution than the model; train both from the same source")
	}
	if err := other.validate(); err != nil {
		return change, err
	}
	if change, err = newCoordinateChange(s, other); err != nil {
		return change, settingErrorf(field, "%v; train it on the same data, or with the model's Space.Normalization", err)
	}
	return change, nil
}

// requireGaussianSource returns an error that names a field whose method needs ε ~ N(0, I), unless that holds.
func (s Space) requireGaussianSource(field, reason string) error {
	if s.Source != nil {
		return settingErrorf(field, "%s, which is valid only for a Gaussian source, and the model has its own Source", reason)
	}
	return nil
}
