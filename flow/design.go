package flow

import (
	"errors"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/tensor"
)

// An Architecture is the name of a Design.
type Architecture string

// A Design is a network architecture. One of your own needs only Name and New.
type Design struct {
	Name Architecture // which files record
	// New returns an untrained network. It takes its sizes from the config, and its randomness from rng.
	New func(config Config, rng *tensor.RNG) Network

	// Settings lists the hyperparameters that New reads.
	Settings []Setting
	// Check returns an error unless the network can be built from a config whose Settings are in range.
	Check func(config Config) error
	// Defaults adjusts a config to the network and to rowCount examples, and returns the training plan.
	// The config arrives with the loss and the solver for vectors, or for pixels if it is Bounded.
	Defaults func(config *Config, rowCount int) Plan

	build func(Config, *layerFactory) Network // of a built-in design, whose weights can be counted without allocating them
}

// newBuiltInDesign completes a design from its build function.
func newBuiltInDesign(d Design) Design {
	d.New = func(c Config, rng *tensor.RNG) Network { return d.build(c, &layerFactory{rng: rng}) }
	return d
}

// Designs returns the built-in designs.
func Designs() []Design {
	return []Design{patchesDesign, residualDesign, plainDesign, unetDesign, ditDesign, vectorDesign}
}

// FindDesign returns the design of that name, among your own or else the built-in ones.
func FindDesign(name Architecture, own ...Design) (Design, error) {
	var names []string
	for _, d := range slices.Concat(own, Designs()) {
		if names = append(names, string(d.Name)); d.Name == name {
			return d, nil
		}
	}
	return Design{}, settingErrorf("Config.Architecture", "is %.40q, but must be one of %s, or the name of a Design that you supply",
		string(name), strings.Join(names, ", "))
}

// Validate returns an error that names the first setting of a config that is invalid for this design.
func (d Design) Validate(c Config) error {
	if d.Name == "" || d.New == nil {
		return errors.New("a Design needs a Name and a function New")
	}
	if err := d.validateSettings(c); err != nil {
		return err
	}
	return validateWeightCount(d.CountWeights(c))
}

func (d Design) validateSettings(c Config) error {
	if err := c.validateCommon(); err != nil {
		return err
	}
	for _, setting := range d.Settings {
		if err := setting.Validate(c); err != nil {
			return err
		}
	}
	if d.Check != nil {
		return d.Check(c)
	}
	return nil
}

// CountWeights returns the number of weights in a model, biases aside, without allocating them. Of a
// design of your own, or a config with an invalid setting, it counts only the condition's embedding.
func (d Design) CountWeights(c Config) float64 {
	counter := layerFactory{weightCount: (float64(c.Classes) + 1 + float64(c.Condition)) * float64(c.Embedding)}
	if d.build != nil && d.validateSettings(c) == nil {
		d.build(c, &counter)
	}
	return counter.weightCount
}

// HasSetting reports whether the design's Settings include the key.
func (d Design) HasSetting(key string) bool {
	return slices.ContainsFunc(d.Settings, func(s Setting) bool {
		own, _ := s.Describe()
		return own == key
	})
}

// clampsEstimate reports whether a network of this design and config clamps its estimate to [−1, 1].
func (d Design) clampsEstimate(c Config) bool {
	return c.clampsEstimate() && d.HasSetting(boundedSetting.Key)
}

// An Extension is code of your own that a model's file refers to but cannot contain, and that you
// supply to load it: a [Design], a [PathFunc] or a [*Source].
type Extension interface{ isExtension() }

func (Design) isExtension()   {}
func (PathFunc) isExtension() {}
func (*Source) isExtension()  {}
