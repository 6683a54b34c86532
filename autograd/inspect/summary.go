package inspect

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/tensor"
)

// MaxElements is the size of the largest tensor that a Summary keeps whole.
const MaxElements = 8

// A Summary is a small copy of what matters in a tensor.
type Summary struct {
	Shape tensor.Shape
	// Elements are in row-major order, or nil if there are more than MaxElements.
	Elements []float64
	// Min, Mean and Max are over the finite elements, and NaN if there are none.
	Min, Mean, Max float64
	// NonFinite counts the NaNs and infinities.
	NonFinite int
	// Freed is set, and nothing else, for a large intermediate value that a backward pass has freed.
	Freed bool
}

func summarize[T tensor.Float](t tensor.Tensor[T]) Summary {
	s := Summary{Shape: t.Shape(), Min: math.Inf(1), Max: math.Inf(-1)}
	data := t.Clone().Data() // holding a parameter's own elements would stop it from being packed
	for _, element := range data {
		x := float64(element)
		if len(data) <= MaxElements {
			s.Elements = append(s.Elements, x)
		}
		if math.IsNaN(x) || math.IsInf(x, 0) {
			s.NonFinite++
			continue
		}
		s.Min, s.Max = min(s.Min, x), max(s.Max, x)
		s.Mean += x / float64(len(data)) // a plain sum could overflow
	}
	if finite := len(data) - s.NonFinite; finite > 0 {
		s.Mean *= float64(len(data)) / float64(finite)
	} else {
		s.Min, s.Mean, s.Max = math.NaN(), math.NaN(), math.NaN()
	}
	return s
}

// String returns one line: the elements to four significant digits, or else their range and mean.
func (s Summary) String() string {
	switch size := s.Shape.Size(); {
	case s.Freed:
		return "freed"
	case size == 0:
		return "[]"
	case s.Elements != nil:
		return nested(s.Elements, s.Shape)
	case s.NonFinite == size:
		return "all NaN or Inf"
	}
	text := fmt.Sprintf("%s to %s, mean %s", number(s.Min), number(s.Max), number(s.Mean))
	if s.NonFinite > 0 {
		text += fmt.Sprintf(", %d NaN or Inf", s.NonFinite)
	}
	return text
}

func (s Summary) shape() string {
	if s.Freed {
		return "-"
	}
	return fmt.Sprint(s.Shape)
}

func nested(elements []float64, shape tensor.Shape) string {
	if len(shape) == 0 {
		return number(elements[0])
	}
	var parts []string
	for part := range slices.Chunk(elements, len(elements)/shape[0]) {
		parts = append(parts, nested(part, shape[1:]))
	}
	return "[" + strings.Join(parts, " ") + "]"
}

func number(x float64) string {
	if x == 0 {
		return "0" // not −0
	}
	return fmt.Sprintf("%.4g", x)
}
