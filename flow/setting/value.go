package setting

import (
	"encoding/json/v2"
	"errors"
	"flag"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Value reads and writes a field as text, which Set restores exactly.
type Value interface {
	flag.Value
	// Equal reports whether another field of the same type holds the same value.
	Equal(other Value) bool
	take(from Value)
}

// Parsed returns the Value of a field that prints as fmt prints it. The parser's error completes
// the sentence "the text is so, but".
func Parsed[T any](p *T, parse func(text string) (T, error)) Value { return field[T]{p, parse} }

type field[T any] struct {
	value *T
	parse func(string) (T, error)
}

func (f field[T]) String() string {
	var value T
	if f.value != nil { // package flag prints a zero Value, to see whether a default is worth showing
		value = *f.value
	}
	if list, ok := any(value).([]int); ok {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ",")
	}
	return fmt.Sprint(value)
}

func (f field[T]) Set(text string) error {
	value, err := f.parse(text)
	if err == nil {
		*f.value = value
	}
	return err
}

// IsBoolFlag tells package flag that a switch needs no value.
func (f field[T]) IsBoolFlag() bool { return reflect.TypeFor[T]().Kind() == reflect.Bool }

func (f field[T]) Equal(other Value) bool { return reflect.DeepEqual(f.value, other.(field[T]).value) }

func (f field[T]) take(from Value) { *f.value = *from.(field[T]).value }

// expecting is Parsed with an error that says what the text must be.
func expecting[T any](p *T, expected string, parse func(string) (T, error)) Value {
	return Parsed(p, func(text string) (T, error) {
		value, err := parse(text)
		if err != nil {
			err = errors.New("it must be " + expected)
		}
		return value, err
	})
}

// Integer returns the Value of an integer.
func Integer(p *int) Value { return expecting(p, "an integer", strconv.Atoi) }

// Switch returns the Value of a field that is true or false.
func Switch(p *bool) Value { return expecting(p, "true or false", strconv.ParseBool) }

// Number returns the Value of a real number.
func Number(p *float64) Value {
	return expecting(p, "a number", func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
}

// Word returns a Value that accepts any text, and leaves it to validation to name the choices.
func Word[S ~string](p *S) Value {
	return Parsed(p, func(text string) (S, error) { return S(text), nil })
}

// Precision returns the Value of a precision, which reads "auto" as the result of a function.
func Precision(p *tensor.Precision, auto func() tensor.Precision) Value {
	return expecting(p, "f32, bf16, i16, i8, mixed or auto", func(text string) (tensor.Precision, error) { return tensor.ParsePrecision(text, auto()) })
}

func unsigned(p *uint64) Value {
	return expecting(p, "an integer from 0", func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 64) })
}

// A textValue is a Value whose text identifies it.
type textValue struct {
	format func() string
	parse  func(text string) error
}

func (v textValue) String() string {
	if v.format == nil { // package flag prints a zero Value
		return ""
	}
	return v.format()
}

func (v textValue) Set(text string) error  { return v.parse(text) }
func (v textValue) Equal(other Value) bool { return v.String() == other.String() }
func (v textValue) take(from Value)        { _ = v.parse(from.String()) } // which format has written

// IsBoolFlag tells package flag that a switch needs no value.
func (v textValue) IsBoolFlag() bool { return v.String() == "true" || v.String() == "false" }

func hyperparameter(c *flow.Config, s flow.Setting) Value {
	return textValue{func() string { return s.Format(*c) }, func(text string) error { return s.Parse(c, text) }}
}

// asJSON returns the Value of a field that has no flag. Validation has rejected all that JSON cannot encode.
func asJSON[T *flow.Normalization | []int](p *T) Value {
	return textValue{
		func() string {
			text, _ := json.Marshal(*p, json.FormatNilSliceAsNull(true))
			return string(text)
		},
		func(text string) error {
			if err := json.Unmarshal([]byte(text), p); err != nil {
				return fmt.Errorf("it must be JSON: %w", err)
			}
			return nil
		},
	}
}

// Custom is the text of a path or a source of your own.
const Custom = "custom"

func path(p *flow.Path) Value {
	format := func() string {
		if standard, ok := (*p).(flow.StandardPath); ok || *p == nil {
			return string(standard)
		}
		return Custom
	}
	return textValue{format, func(text string) error {
		*p = flow.StandardPath(text)
		return nil
	}}
}

// source reads Custom as the zero Source, which cannot be sampled.
func source(p **flow.Source) Value {
	format := func() string {
		if *p == nil {
			return "gaussian"
		}
		return Custom
	}
	return textValue{format, func(text string) error {
		if *p = nil; text == Custom {
			*p = new(flow.Source)
		} else if text != "gaussian" {
			return errors.New("it must be gaussian or " + Custom)
		}
		return nil
	}}
}

func imageSize(p *flow.ImageSize) Value {
	return expecting(p, "a size such as 28×28×1", func(text string) (s flow.ImageSize, err error) {
		_, err = fmt.Sscanf(text, "%d×%d×%d", &s.Height, &s.Width, &s.Channels)
		return s, err
	})
}

func integers(p *[]int) Value {
	return expecting(p, "comma-separated integers", func(text string) ([]int, error) {
		var list []int
		for part := range strings.SplitSeq(text, ",") {
			n, err := strconv.Atoi(strings.TrimSpace(part))
			if err != nil {
				return nil, err
			}
			list = append(list, n)
		}
		return list, nil
	})
}
