// Package expression parses a scalar expression, records it on an autograd tape, and reports what the
// backward pass did at each node.
package expression

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Limits on an expression.
const (
	MaxLength    = 500 // characters
	MaxDepth     = 50  // nested operations
	MaxVariables = 26
)

// An Error is a syntax error in an expression.
type Error struct {
	Start, End int // zero-based character range
	Cause      string
}

func (e *Error) Error() string { return fmt.Sprintf("at character %d: %s", e.Start+1, e.Cause) }

// An Expression is a parsed syntax tree.
type Expression struct {
	Variables []string // in order of appearance
	// Hints are sentences about notation that has more than one reading: the expression with its implicit
	// operators written out, and each variable whose name looks like a product.
	Hints []string
	root  term
}

// A term is a variable, a number, or an operation on other terms.
type term struct {
	source     string
	isVariable bool
	number     float64
	op         operation
	inputs     []term
	attributes []float64 // the operation's arguments that are not on the tape

	span              // in the expression, including any enclosing parentheses
	depth        int  // of nested operations
	hasVariables bool // in this term or below it
}

// assignmentPrefix matches the "y =" or "f(x, z) =" that only names an expression.
var assignmentPrefix = regexp.MustCompile(`^(\s*\pL[\pL\d_]*\s*(?:\([\pL\d_,\s]*\)\s*)?:?=)(?:[^=]|$)`)

// Parse accepts mathematical notation, Go and NumPy. Its errors are of type *Error.
func Parse(text string) (*Expression, error) {
	if length := utf8.RuneCountInString(text); length > MaxLength {
		return nil, &Error{MaxLength, length, fmt.Sprintf("the expression has %d characters, which exceeds the limit of %d", length, MaxLength)}
	}
	text = strings.Map(normalizeRune, text)
	if strings.TrimSpace(text) == "" {
		return nil, &Error{Cause: "type an expression, such as x*y + sin(x)"}
	}
	tokens := tokenize(text)
	factors := findFactorNames(tokens)
	p := parser{text: text, tokens: factors.splitWords(tokens), factors: factors}
	if prefix := assignmentPrefix.FindStringSubmatch(text); prefix != nil {
		for p.peek().from < len(prefix[1]) {
			p.advance()
		}
	}
	if p.nextIs("d") && p.peekAt(1).text == "/" && strings.HasPrefix(p.text[p.peekAt(2).from:], "dx") {
		p.fail(span{p.peek().from, p.peekAt(2).from + len("dx")}, derivativeAdvice)
	}
	root := p.parseComparison()
	if p.peek().kind != end {
		p.failUnexpected("an operator")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Expression{p.variables, p.collectHints(), root}, nil
}
