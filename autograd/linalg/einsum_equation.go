package linalg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/tensor"
)

// subscripts name axes. Each is an ASCII letter, or for an axis of an ellipsis, a number below tensor.MaxRank.
// An ellipsis ends at tensor.MaxRank − 1, which aligns those of different operands as broadcasting does.
type subscripts []byte

func (s subscripts) intersect(other subscripts) subscripts {
	return slices.DeleteFunc(slices.Clone(s), func(subscript byte) bool { return !slices.Contains(other, subscript) })
}

func (s subscripts) subtract(other subscripts) subscripts {
	return slices.DeleteFunc(slices.Clone(s), func(subscript byte) bool { return slices.Contains(other, subscript) })
}

// subscriptSizes holds the size of each subscript's axes, after broadcasting.
type subscriptSizes ['z' + 1]int

func (s *subscriptSizes) getShape(axes subscripts) tensor.Shape {
	shape := make(tensor.Shape, len(axes))
	for i, subscript := range axes {
		shape[i] = s[subscript]
	}
	return shape
}

// A parsedEquation is an equation of Einsum that has been checked against the operands' shapes.
type parsedEquation struct {
	text   string
	inputs []subscripts
	output subscripts
	sizes  *subscriptSizes
}

func (e *parsedEquation) fail(format string, args ...any) {
	panic(tensor.Errorf("Einsum", "equation %q: %s", e.text, fmt.Sprintf(format, args...)))
}

func parseEquation(text string, shapes []tensor.Shape) parsedEquation {
	e := parsedEquation{text: text, sizes: new(subscriptSizes)}
	inputText, outputText, isExplicit := strings.Cut(strings.ReplaceAll(text, " ", ""), "->")
	inputTexts := strings.Split(inputText, ",")
	if len(inputTexts) != len(shapes) {
		e.fail("it has %d inputs, but there are %d operands", len(inputTexts), len(shapes))
	}
	var counts subscriptSizes
	ellipsisRank := 0
	for i, shape := range shapes {
		rank := max(len(shape)-len(strings.Replace(inputTexts[i], "...", "", 1)), 0) // of the ellipsis
		input := e.expandEllipsis(inputTexts[i], rank)
		if len(input) != len(shape) {
			e.fail("%q does not match the rank of operand %d, of shape %v", inputTexts[i], i, shape)
		}
		for axis, subscript := range input {
			size, isRepeat := &e.sizes[subscript], slices.Index(input, subscript) < axis
			if isRepeat && shape[axis] != shape[slices.Index(input, subscript)] || counts[subscript] > 0 && *size != 1 && shape[axis] != 1 && shape[axis] != *size {
				e.fail("axis %d of operand %d does not match an earlier axis with its subscript: shapes=%v", axis, i, shapes)
			}
			if counts[subscript]++; counts[subscript] == 1 || *size == 1 {
				*size = shape[axis]
			}
		}
		e.inputs, ellipsisRank = append(e.inputs, input), max(ellipsisRank, rank)
	}
	if !isExplicit {
		outputText = "..."
		for letter := 'A'; letter <= 'z'; letter++ {
			if counts[letter] == 1 {
				outputText += string(letter)
			}
		}
	}
	e.output = e.expandEllipsis(outputText, ellipsisRank)
	for axis, subscript := range e.output {
		if counts[subscript] == 0 || slices.Index(e.output, subscript) < axis {
			e.fail("output subscript %q is repeated or is in no input", subscript)
		}
	}
	return e
}

// expandEllipsis returns the subscripts of one operand, whose ellipsis, if it has one, stands for rank axes.
func (e *parsedEquation) expandEllipsis(text string, rank int) subscripts {
	before, after, hasEllipsis := strings.Cut(text, "...")
	for _, r := range before + after {
		if !('a' <= r && r <= 'z' || 'A' <= r && r <= 'Z') {
			e.fail("%q in %q is not an ASCII letter or part of one ellipsis", r, text)
		}
	}
	expanded := subscripts(before)
	for ; hasEllipsis && rank > 0; rank-- {
		expanded = append(expanded, byte(tensor.MaxRank-rank))
	}
	return append(expanded, after...)
}
