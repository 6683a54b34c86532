package flow

import (
	"errors"
	"fmt"
	"math"
)

// A SettingError reports a setting that is out of range or incompatible with another. A front end
// can put its own name for the setting before Problem.
type SettingError struct {
	Field   string // such as "Plan.Steps", or the Key of a Hyperparameter
	Problem string // the rest of the sentence, such as "is 0, but must be at least 1"
}

// Error returns the field and the problem as one sentence.
func (e *SettingError) Error() string { return e.Field + " " + e.Problem }

func settingErrorf(field, format string, args ...any) error {
	return &SettingError{field, fmt.Sprintf(format, args...)}
}

// A DataError reports an invalid value in a matrix of points or conditions.
type DataError struct {
	Matrix      string // such as "points", "conditions" or "Sampler.Start"
	Row, Column int    // from 0
	Value       float32
	Problem     string // such as "must be finite"
}

// Error returns the position, the value and the problem as one sentence.
func (e *DataError) Error() string {
	return fmt.Sprintf("%s: row %d, column %d is %v, but %s", e.Matrix, e.Row, e.Column, e.Value, e.Problem)
}

// A LabelError reports a label that a field or a classifier has no prediction for.
type LabelError struct {
	Label   int
	Problem string // such as "is not in the training data"
}

// Error returns the label and the problem as one sentence.
func (e *LabelError) Error() string {
	if e.Label == Null {
		return "the null label ∅ " + e.Problem
	}
	return fmt.Sprintf("label %d %s", e.Label, e.Problem)
}

var (
	// ErrDiverged is wrapped by the error of a training step whose loss is not finite.
	ErrDiverged = errors.New("training diverged")
	// ErrNotFinite is wrapped by the error of a sample that overflowed or became NaN.
	ErrNotFinite = errors.New("a sample is not finite")
)

// A Validator is a Dataset, Guidance or Solver that checks itself before it is used.
type Validator interface{ Validate() error }

// validateOptional calls the Validate method of a value that has one.
func validateOptional[Value any](value Value) error {
	if validator, ok := any(value).(Validator); ok {
		return validator.Validate()
	}
	return nil
}

func validateRange(field string, value, low, high int) error {
	if value < low || value > high {
		return settingErrorf(field, "is %d, but must be from %d to %d", value, low, high)
	}
	return nil
}

func validateFraction(field string, value float64) error {
	if !(value >= 0 && value <= 1) {
		return settingErrorf(field, "is %v, but must be from 0 to 1", value)
	}
	return nil
}

func validateFinite(field string, value float64) error {
	if !isFinite(value) {
		return settingErrorf(field, "is %v, but must be finite", value)
	}
	return nil
}

func validateNonNegative(field string, value float64) error {
	if !(value >= 0) || !isFinite(value) {
		return settingErrorf(field, "is %v, but must be finite and not negative", value)
	}
	return nil
}

// validateElements returns a *DataError for the first element of x that is not finite.
func validateElements(matrix string, x Tensor) error {
	for i, value := range x.Data() {
		if !isFinite(float64(value)) {
			return &DataError{matrix, i / x.Dim(-1), i % x.Dim(-1), value, "must be finite"}
		}
	}
	return nil
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
