package expression

import (
	"slices"
	"strings"
)

// modules are the qualifiers that are ignored before a function or a constant, as in np.sin(x).
var modules = strings.Fields("math Math autograd np numpy scipy special jax jnp lax torch nn functional F tf mx sp sympy")

// skipModules consumes the qualifiers of a name, and reports whether there were any.
// A name before a method with no arguments, as in F.Sin(), is a variable.
func (p *parser) skipModules() (found bool) {
	for slices.Contains(modules, p.peek().text) && p.peekAt(1).text == "." && p.peekAt(3).text+p.peekAt(4).text != "()" {
		p.advance()
		p.advance()
		found = true
	}
	return found
}

// parseCall parses what follows the name of a function. receiver holds the x of x.Sin(), if there is one.
func (p *parser) parseCall(from int, name token, receiver ...term) term {
	op, isKnown := findOperation(name.text)
	isPrefixNotation := isUnaryFunction(name.text) && receiver == nil
	switch {
	case name.kind != word:
		p.fail(name.span, "expected the name of a function")
	case !isKnown:
		p.failUnknownFunction(name)
	case isPrefixNotation && (p.peek().kind == superscript || p.nextIs("^", "**")):
		exponent := p.parseFunctionExponent(name)
		call := p.parseCall(from, name)
		power := p.newOperation("Pow", call.span, call, exponent)
		if p.err == nil {
			power.inputs[0].source = name.text + p.text[exponent.to:call.to]
		}
		return power
	case isPrefixNotation && (p.peek().kind == word || p.peek().kind == numeral):
		argument := p.parseBareArgument()
		return p.newOperation(name.text, span{from, argument.to}, argument)
	case !p.nextIs("("):
		p.fail(name.span, "%s is a function; call it as %s", name.text, op.signature())
	}
	arguments := receiver
	if p.advance(); !p.nextIs(")") {
		for arguments = append(arguments, p.parseComparison()); p.nextIs(","); arguments = append(arguments, p.parseComparison()) {
			p.advance()
		}
	}
	return p.newOperation(name.text, span{from, p.parseClosingParenthesis()}, arguments...)
}

// parseFunctionExponent parses the 2 of sin^2(x) or sin²(x). A negative exponent may denote the inverse function, and is an error.
func (p *parser) parseFunctionExponent(name token) (exponent term) {
	if p.peek().kind == superscript {
		exponent = p.parseSuperscript()
	} else if p.advance(); p.peek().kind == numeral || p.nextIs("(") {
		exponent = p.parseOperand()
	}
	if exponent.number <= 0 {
		advice := "write " + name.text + "(x)^n for a power"
		if _, ok := findOperation("a" + name.text); ok {
			advice += ", or a" + name.text + "(x) for the inverse function"
		}
		p.fail(name.span, "only a positive number can be the exponent of a function's name; %s", advice)
	}
	return exponent
}

// parseBareArgument parses an argument with no parentheses. It is the implicit product up to the next
// function or parenthesis, so sin 2x cos x is sin(2*x)*cos(x).
func (p *parser) parseBareArgument() term {
	p.insertImplicit("(")
	t := p.parsePower()
	for p.isImplicitProduct() && !p.nextIs("(") && !isUnaryFunction(p.peek().text) {
		p.insertImplicit("*")
		t = p.newBinary(t, "*", p.parsePower())
	}
	p.edits = append(p.edits, edit{span{t.to, t.to}, ")"})
	return t
}
