package inspect

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// Names are what you call your Vars and parameters. The zero value is ready to use, and a nil
// *Names names nothing.
type Names[T tensor.Float] struct {
	vars   map[autograd.Var[T]]string
	params map[*autograd.Param[T]]string
}

// Var names v until its tape is reset, and returns v.
func (n *Names[T]) Var(name string, v autograd.Var[T]) autograd.Var[T] {
	if n.vars == nil {
		n.vars = map[autograd.Var[T]]string{}
	}
	n.vars[v] = name
	return v
}

// Param names p on every tape.
func (n *Names[T]) Param(name string, p *autograd.Param[T]) {
	if n.params == nil {
		n.params = map[*autograd.Param[T]]string{}
	}
	n.params[p] = name
}

func (n *Names[T]) of(v autograd.Var[T]) string {
	if n == nil {
		return ""
	}
	if name, ok := n.vars[v]; ok {
		return name
	}
	return n.params[v.Param()]
}

const maxNameLength = 60 // characters

// visible returns a user's text as one short line of printable characters. Text that has others,
// or space at an end, becomes a Go string literal.
func visible(text string) string {
	if runes := []rune(text); len(runes) > maxNameLength {
		text = string(runes[:maxNameLength-1]) + "…"
	}
	hidden := func(r rune) bool { return r == utf8.RuneError || !strconv.IsPrint(r) }
	if strings.ContainsFunc(text, hidden) || strings.TrimSpace(text) != text {
		return strconv.Quote(text)
	}
	return text
}
