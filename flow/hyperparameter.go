package flow

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
)

// A Setting is a [Hyperparameter] of any type. A Design lists those that its network reads, and
// from that list they are validated, saved, loaded and offered by front ends.
type Setting interface {
	// Describe returns the setting's key in a file, and one line of help.
	Describe() (key, usage string)
	// Format returns its value in a config as text.
	Format(c Config) string
	// Parse sets its value in a config from the text of Format.
	Parse(c *Config, text string) error
	// Validate returns a *SettingError if its value in a config is out of range.
	Validate(c Config) error
}

// A Hyperparameter is a setting of an architecture, declared once beside its network.
type Hyperparameter[T int | float64 | bool] struct {
	Key, Usage string
	Default    T       // for a config or a file that has no value
	Min, Max   float64 // inclusive; there is no range if both are 0

	// The settings that most networks share are fields of Config.
	fieldName string
	field     func(*Config) *T
}

var (
	widthSetting = Hyperparameter[int]{
		Key: "width", Usage: "the size `N` of the hidden state", Min: 1, Max: MaxWidth,
		fieldName: "Config.Width", field: func(c *Config) *int { return &c.Width },
	}
	depthSetting = Hyperparameter[int]{
		Key: "depth", Usage: "`N` residual blocks or hidden layers", Min: 1, Max: MaxDepth,
		fieldName: "Config.Depth", field: func(c *Config) *int { return &c.Depth },
	}
	innerSetting = Hyperparameter[int]{
		Key: "inner", Usage: "the width `N` inside a residual block", Min: 1, Max: MaxWidth,
		fieldName: "Config.Inner", field: func(c *Config) *int { return &c.Inner },
	}
	boundedSetting = Hyperparameter[bool]{
		Key: "bounded", Usage: "clamp the data estimate between black and white",
		fieldName: "Config.Bounded", field: func(c *Config) *bool { return &c.Bounded },
	}
)

// CommonSettings returns the settings that are fields of Config. Every file has them.
func CommonSettings() []Setting {
	return []Setting{widthSetting, depthSetting, innerSetting, boundedSetting}
}

// Get returns the hyperparameter's value in a config.
func (h Hyperparameter[T]) Get(c Config) T {
	if h.field != nil {
		return *h.field(&c)
	}
	value := h.Default
	if number, ok := c.Hyperparameters[h.Key]; ok {
		switch value := any(&value).(type) {
		case *int:
			*value = int(number)
		case *float64:
			*value = number
		case *bool:
			*value = number != 0
		}
	}
	return value
}

// Set changes the hyperparameter's value in c, and in no copy of c.
func (h Hyperparameter[T]) Set(c *Config, value T) {
	if h.field != nil {
		*h.field(c) = value
		return
	}
	values := map[string]float64{}
	maps.Copy(values, c.Hyperparameters)
	values[h.Key], c.Hyperparameters = toNumber(value), values
}

func toNumber[T int | float64 | bool](value T) float64 {
	switch value := any(value).(type) {
	case int:
		return float64(value)
	case float64:
		return value
	case bool:
		if value {
			return 1
		}
	}
	return 0
}

// Describe returns Key and Usage.
func (h Hyperparameter[T]) Describe() (key, usage string) { return h.Key, h.Usage }

// Format returns the value in a config as text.
func (h Hyperparameter[T]) Format(c Config) string { return fmt.Sprint(h.Get(c)) }

// Parse sets the value in a config from the text of Format.
func (h Hyperparameter[T]) Parse(c *Config, text string) (err error) {
	var value T
	switch value := any(&value).(type) {
	case *int:
		*value, err = strconv.Atoi(text)
	case *float64:
		*value, err = strconv.ParseFloat(text, 64)
	case *bool:
		*value, err = strconv.ParseBool(text)
	}
	if err != nil {
		return fmt.Errorf("it must be of type %T", value)
	}
	h.Set(c, value)
	return nil
}

// Validate returns an error unless the value in a config is from Min to Max.
func (h Hyperparameter[T]) Validate(c Config) error {
	if number := toNumber(h.Get(c)); (h.Min != 0 || h.Max != 0) && !(h.Min <= number && number <= h.Max) {
		return settingErrorf(cmp.Or(h.fieldName, h.Key), "is %v, but must be from %.10g to %.10g", h.Get(c), h.Min, h.Max)
	}
	return nil
}
