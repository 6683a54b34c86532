package tensor

import (
	"fmt"
	"strings"
)

// A tensor of more than printLimit elements shows only edgeItems at each end of each axis.
const (
	printLimit = 1000
	edgeItems  = 3
)

// String lays t out in aligned rows, with five significant digits, and abridges a large one.
func (t Tensor[T]) String() string { return t.text("%.5g") }

// Format applies a verb for numbers, such as %.2f, to each element. Any other prints t.String().
func (t Tensor[T]) Format(f fmt.State, verb rune) {
	if strings.ContainsRune("eEfFgG", verb) {
		fmt.Fprint(f, t.text(fmt.FormatString(f, verb)))
	} else {
		fmt.Fprint(f, t.String())
	}
}

func (t Tensor[T]) text(format string) string {
	switch {
	case t.IsZero():
		return "<zero Tensor>"
	case t.Freed():
		return "<freed Tensor>"
	case len(t.data()) == 0:
		return fmt.Sprintf("[] of shape %v", t.shape)
	}
	p := printer[T]{format: format, shape: t.shape, abridged: len(t.data()) > printLimit}
	p.write(t.elements(), 0) // finds the width
	p.text.Reset()
	p.write(t.elements(), 0)
	if p.abridged {
		fmt.Fprintf(&p.text, " of shape %v", t.shape)
	}
	return p.text.String()
}

type printer[T Float] struct {
	text     strings.Builder
	format   string
	shape    Shape
	abridged bool
	width    int // of the widest number so far
}

// write prints data, which spans the given axis and those after it.
func (p *printer[T]) write(data []T, axis int) {
	if axis == len(p.shape) {
		number := fmt.Sprintf(p.format, data[0])
		p.width = max(p.width, len(number))
		fmt.Fprintf(&p.text, "%*s", p.width, number)
		return
	}
	n, separator := p.shape[axis], " "
	if later := len(p.shape) - 1 - axis; later > 0 {
		separator = strings.Repeat("\n", later) + strings.Repeat(" ", axis+1)
	}
	p.text.WriteString("[")
	for i := 0; i < n; i++ {
		if i > 0 {
			p.text.WriteString(separator)
		}
		if p.abridged && i == edgeItems && n > 2*edgeItems {
			p.text.WriteString("..." + separator)
			i = n - edgeItems
		}
		p.write(data[i*(len(data)/n):][:len(data)/n], axis+1)
	}
	p.text.WriteString("]")
}
