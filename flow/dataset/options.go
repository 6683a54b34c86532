package dataset

import (
	"cmp"
	"fmt"
	"image"
	"regexp"
	"strconv"
)

// Options decide what the files leave ambiguous. [Load] uses the zero value.
type Options struct {
	// Size is the size that every image is cropped and scaled to. If it is zero, images of
	// one size keep it, and image files of mixed sizes or beyond the limits become 32×32.
	Size Size
	// Shrink makes images of more than 64×64 pixels 32×32, if Size is zero.
	Shrink bool
	// LabelColumn is the label column of a CSV file: its name, its number from 1,
	// "first" or "last". With "none", images in any format are one class.
	LabelColumn string
	// Channels is the channel axis of an array or table: "first" for three planes, or "last" for interleaved RGB.
	Channels string
}

const noLabels = "none"

var defaultSize = Size{32, 32}

// chooseSize returns the size to which images of the stored size are scaled.
func (o Options) chooseSize(stored Size) Size {
	if o.Shrink && stored.Height*stored.Width > 64*64 {
		return cmp.Or(o.Size, defaultSize)
	}
	return cmp.Or(o.Size, stored)
}

func (o Options) hasLabelColumn() bool { return o.LabelColumn != "" && o.LabelColumn != noLabels }

// Validate returns an [OptionError] if a field is invalid. [Options.Load] calls it.
func (o Options) Validate() error {
	if o.Channels != "" && o.Channels != "first" && o.Channels != "last" {
		return newOptionError("Options.Channels is %q, but must be first or last", o.Channels)
	}
	if s := o.Size; s != (Size{}) && (min(s.Height, s.Width) < 1 || s.Height > MaxDim/3/s.Width) {
		return newOptionError("Options.Size is %v, but must have from 1 to %d pixels", s, MaxDim/3)
	}
	return nil
}

// An OptionError is an error that a field of [Options] causes or resolves.
type OptionError struct{ Field, Message string } // such as "Options.Size", which the message contains

func (e *OptionError) Error() string { return e.Message }

var fieldPattern = regexp.MustCompile(`Options\.\w+`)

func newOptionError(format string, args ...any) error {
	return &OptionError{fieldPattern.FindString(format), fmt.Sprintf(format, args...)}
}

// Size is the size of an image in pixels. A *Size is a [flag.Value].
type Size struct{ Height, Width int }

// String returns the size as in 24×32, or "" for the zero Size.
func (s Size) String() string {
	if s == (Size{}) {
		return ""
	}
	return fmt.Sprintf("%d×%d", s.Height, s.Width)
}

var sizePattern = regexp.MustCompile(`^\s*([1-9]\d{0,6})(?:\s*[xX×]\s*([1-9]\d{0,6}))?\s*$`)

// Set parses N for a square, or HxW.
func (s *Size) Set(text string) error {
	sides := sizePattern.FindStringSubmatch(text)
	if sides == nil {
		return fmt.Errorf("%q is not a size such as 32, or 24x32 for height and width", text)
	}
	s.Height, _ = strconv.Atoi(sides[1]) // the pattern admits only numbers
	s.Width, _ = strconv.Atoi(cmp.Or(sides[2], sides[1]))
	return nil
}

func (s Size) point() image.Point { return image.Pt(s.Width, s.Height) }
