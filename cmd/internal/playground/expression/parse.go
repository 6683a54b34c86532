package expression

import (
	"slices"
	"strconv"
	"strings"
)

// A parser is a recursive-descent parser, with a method for each level of precedence. After an error it
// stays at the last token, so every method returns without checking for one.
type parser struct {
	text      string
	tokens    []token
	index     int // of the next token
	factors   factorNames
	variables []string
	edits     []edit // in source order
	err       *Error // the first
}

var comparisons = []string{"<", "<=", "≤", ">", ">=", "≥", "==", "!=", "≠"}

func (p *parser) peek() token { return p.peekAt(0) }

// peekAt returns the token at an offset from the next one.
func (p *parser) peekAt(offset int) token {
	return p.tokens[min(max(p.index+offset, 0), len(p.tokens)-1)]
}

func (p *parser) nextIs(texts ...string) bool { return slices.Contains(texts, p.peek().text) }

// advance consumes the next token and returns it.
func (p *parser) advance() token {
	t := p.peek()
	p.index = min(p.index+1, len(p.tokens)-1)
	return t
}

// insertImplicit records that text is implicit before the next token.
func (p *parser) insertImplicit(text string) {
	p.edits = append(p.edits, edit{span{p.peekAt(-1).to, p.peek().from}, text})
}

func (p *parser) parseComparison() term {
	t := p.parseSum()
	if p.nextIs(comparisons...) {
		t = p.newBinary(t, p.advance().text, p.parseSum())
	}
	if p.nextIs(comparisons...) {
		p.fail(p.peek().span, "comparisons cannot be chained; write (a < b)*(b < c)")
	}
	return t
}

func (p *parser) parseSum() term {
	t := p.parseProduct()
	for p.nextIs("+", "-") {
		t = p.newBinary(t, p.advance().text, p.parseProduct())
	}
	return t
}

func (p *parser) parseProduct() term {
	t := p.parseUnary()
	for operator := "*"; ; t = p.newBinary(t, operator, p.parseUnary()) {
		switch {
		case p.nextIs("*", "/"):
			operator = p.advance().text
		case !p.isImplicitProduct():
			return t
		case operator == "/":
			p.fail(p.peek().span, "the extent of the denominator is ambiguous; add parentheses, as in 1/(2*x) or (1/2)*x")
		default:
			p.insertImplicit("*")
		}
	}
}

// isImplicitProduct reports whether the next token starts a factor with no * before it, as in 2x or (x + 1)sin(x).
// An identifier can follow only a number, so that "x mod y" is an error.
func (p *parser) isImplicitProduct() bool {
	previous, next := p.peekAt(-1), p.peek()
	if next.isIdentifier() {
		return previous.kind == numeral || isConstant(previous.text)
	}
	return (next.kind == word || next.text == "(") && !previous.isIdentifier()
}

func (p *parser) parseUnary() term {
	if !p.nextIs("+", "-") {
		return p.parsePower()
	}
	sign, literal := p.advance(), p.peek()
	t := p.parseUnary()
	extent := span{sign.from, t.to}
	switch {
	case sign.text == "+":
		t.span = extent
		return t
	case literal.kind == numeral && t.depth == 0:
		return p.newNumber("-"+literal.text, extent)
	}
	return p.newOperation("Neg", extent, t)
}

func (p *parser) parsePower() term {
	base := p.parseOperand()
	for p.nextIs(".") { // x.Sin()
		p.advance()
		base = p.parseCall(base.from, p.advance(), base)
	}
	switch {
	case p.peek().kind == superscript:
		return p.newBinary(base, "Pow", p.parseSuperscript())
	case !p.nextIs("^", "**"):
		return base
	}
	p.advance()
	exponent := p.parseUnary()
	// x^2y is a monomial, but e^2x and x^yz have two readings.
	isMonomial := base.hasVariables && !exponent.hasVariables
	if p.isImplicitProduct() && p.peek().from == exponent.to && p.peekAt(-1).text != ")" && !isMonomial {
		p.fail(p.peek().span, "the extent of the exponent is ambiguous; add parentheses, as in e^(2*x) or (e^2)*x")
	}
	return p.newBinary(base, "Pow", exponent)
}

func (p *parser) parseSuperscript() term {
	t := p.advance()
	return p.newNumber(superscriptsToASCII.Replace(t.text), t.span)
}

func (p *parser) parseOperand() term {
	switch t := p.peek(); {
	case t.kind == numeral:
		return p.newNumber(p.advance().text, t.span)
	case t.kind == word:
		return p.parseName()
	case t.text == "(":
		p.advance()
		inner := p.parseComparison()
		inner.span = span{t.from, p.parseClosingParenthesis()}
		return inner
	}
	p.failUnexpected("a number or a variable")
	return term{span: p.peek().span}
}

// parseClosingParenthesis returns the offset after it.
func (p *parser) parseClosingParenthesis() int {
	if p.peek().kind == end {
		p.fail(p.peek().span, "a ( is not closed")
	} else if !p.nextIs(")") {
		p.failUnexpected("an operator or )")
	}
	return p.advance().to
}

// parseName parses a constant, a call or a variable.
func (p *parser) parseName() term {
	from := p.peek().from
	isQualified := p.skipModules()
	name := p.advance()
	t := term{source: name.text, span: span{from, name.to}}
	switch {
	case isConstant(name.text):
		t.number = constants[strings.ToLower(name.text)]
		return t
	case isQualified || isUnaryFunction(name.text) || p.nextIs("(") && !p.factors[name.text]:
		return p.parseCall(from, name)
	case !slices.Contains(p.variables, name.text):
		if p.variables = append(p.variables, name.text); len(p.variables) > MaxVariables {
			p.fail(name.span, "%s exceeds the limit of %d variables", name.text, MaxVariables)
		}
	}
	t.isVariable, t.hasVariables = true, true
	return t
}

func (p *parser) newNumber(text string, extent span) term {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		p.fail(extent, "%s overflows float64", text)
	}
	return term{source: text, number: value, span: extent}
}

func (p *parser) newBinary(left term, name string, right term) term {
	return p.newOperation(name, span{left.from, right.to}, left, right)
}

func (p *parser) newOperation(name string, extent span, arguments ...term) term {
	op, _ := findOperation(name)
	if len(arguments) != len(op.parameters) {
		p.fail(extent, "the arguments do not match %s", op.signature())
	}
	if p.err != nil {
		return term{span: extent}
	}
	t := term{source: p.text[extent.from:extent.to], op: op, span: extent}
	for i, argument := range arguments {
		t.depth, t.hasVariables = max(t.depth, argument.depth+1), t.hasVariables || argument.hasVariables
		switch {
		case !isAttribute(op.parameters[i]):
			t.inputs = append(t.inputs, argument)
		case argument.hasVariables:
			p.fail(argument.span, "%c in %s must be a constant", op.parameters[i], op.signature())
		default:
			t.attributes = append(t.attributes, record(argument, nil).result.Item())
		}
	}
	if t.depth > MaxDepth {
		p.fail(extent, "the nesting exceeds the limit of %d operations", MaxDepth)
	}
	return t
}
