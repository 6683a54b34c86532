package flow

import (
	"cmp"
	"fmt"

	"github.com/flowgrad/flowgrad/tensor"
)

// Limits on one call of Sample.
const (
	MaxSamplerSteps = 10_000
	MaxSampleValues = 1 << 29 // in the result, with its trajectory
)

// A samplerValidator is a Field or a Guidance that works only with some samplers.
type samplerValidator interface {
	// validateSampler gets a sampler with its defaults filled in.
	validateSampler(s Sampler) error
}

func validateSamplerFor[Part any](part Part, s Sampler) error {
	if validator, ok := any(part).(samplerValidator); ok {
		return validator.validateSampler(s)
	}
	return nil
}

// Validate returns an error that names the first setting that is out of range or is incompatible with the field.
func (s Sampler) Validate() error {
	switch {
	case s.Field == nil:
		return settingErrorf("Sampler.Field", "is nil, but must be a model or another field")
	case s.Steps < 0 || s.Steps > MaxSamplerSteps:
		return validateRange("Sampler.Steps", s.Steps, 1, MaxSamplerSteps)
	case s.First < 0:
		return validateNonNegative("Sampler.First", float64(s.First))
	case !s.Start.IsZero() && s.Walk != (Walk{}):
		return settingErrorf("Sampler.Start", "is set, but a Walk samples its own noise; set only one of them")
	}
	space := s.Field.Space()
	if err := cmp.Or(space.validate(), validateOptional(s.Guidance), validateOptional(s.Solver), s.Edit.validateTime()); err != nil {
		return err
	}
	if err := cmp.Or(validateDirection(space.Path), s.Walk.validate(space)); err != nil {
		return err
	}
	if s = s.WithDefaults(); TraitsOf(s.Solver).Stochastic && space.Source != nil {
		return space.requireGaussianSource("Sampler.Solver", "adds Gaussian noise")
	}
	return cmp.Or(validateSamplerFor(s.Field, s), validateSamplerFor(s.Guidance, s))
}

// validateRequest checks what depends on the labels, or on their number.
func (s Sampler) validateRequest(labels []int) error {
	space, frameCount := s.Field.Space(), 1.0
	if s.Trajectory {
		frameCount += float64(s.Steps + 1)
	}
	startErr := space.Source.validate(space.Dim)
	if !s.Start.IsZero() {
		startErr = validatePoints("Sampler.Start", s.Start, len(labels), space.Dim)
	}
	return cmp.Or(space.validateLabels(labels, nil), startErr, s.Edit.validate(len(labels), space.Dim),
		validateValueCount(float64(len(labels))*float64(space.Dim)*frameCount))
}

func validateValueCount(valueCount float64) error {
	if valueCount > MaxSampleValues {
		return fmt.Errorf("the request takes %.3g values, above the limit of %d; split it into several calls", valueCount, MaxSampleValues)
	}
	return nil
}

func validatePoints(field string, x Tensor, n, dim int) error {
	switch {
	case x.IsZero():
		return settingErrorf(field, "is empty, but must have shape [%d %d]", n, dim)
	case !x.Shape().Equal(tensor.Shape{n, dim}):
		return settingErrorf(field, "has shape %v, but there are %d labels and %d dimensions", x.Shape(), n, dim)
	}
	return validateElements(field, x)
}
