package expression

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	decimalCommaAdvice = "write a decimal with a point, as in 1.5"
	derivativeAdvice   = "type the function itself; its derivative is in the column Gradient"
)

// symbolAdvice gives the supported notation for a symbol that people try.
var symbolAdvice = map[string]string{
	",": decimalCommaAdvice,
	"=": "compare with ==, and give a variable its value in the box below",
	")": "this ) has no matching (, or follows an incomplete expression",
	"|": "write an absolute value as abs(x)",
	"[": "group with parentheses, and name an element like x0",
	"{": "group with parentheses, as in e^(2*x)",
	`\`: "LaTeX is not supported; write plain text, as in sin(x)/2",
	"'": derivativeAdvice,
	"∂": derivativeAdvice,
}

// equivalents express unsupported functions in supported ones.
var equivalents = map[string]string{
	"tg": "tan(x)", "ctg": "1/tan(x)", "sec": "1/cos(x)", "csc": "1/sin(x)", "cot": "1/tan(x)",
	"sech": "1/cosh(x)", "coth": "1/tanh(x)", "sinc": "sin(x)/x",
	"exp2": "2^x", "lg": "log10(x)", "reciprocal": "1/x", "rsqrt": "1/sqrt(x)", "ceil": "-floor(-x)", "mod": "x - y*floor(x/y)",
	"hypot": "sqrt(x^2 + y^2)", "logit": "log(x/(1 - x))", "logsigmoid": "-softplus(-x)", "heaviside": "x > 0",
}

// fail records an error, unless there is one already, and skips to the last token.
func (p *parser) fail(extent span, format string, args ...any) {
	countRunes := func(offset int) int { return utf8.RuneCountInString(p.text[:offset]) }
	if p.err == nil {
		p.err = &Error{countRunes(extent.from), countRunes(extent.to), fmt.Sprintf(format, args...)}
	}
	p.index = len(p.tokens) - 1
}

// failUnexpected reports that the next token is not the expected one.
func (p *parser) failUnexpected(expected string) {
	t, previous := p.peek(), p.peekAt(-1)
	first, _ := utf8.DecodeRuneInString(t.text)
	switch {
	case t.kind == end:
		p.fail(t.span, "the expression is incomplete: expected %s", expected)
	case symbolAdvice[t.text] != "":
		p.fail(t.span, "%s", symbolAdvice[t.text])
	case '₀' <= first && first <= '₉':
		p.fail(t.span, "write a subscript as an ordinary digit, as in x1")
	case t.kind == superscript || unicode.Is(unicode.Lm, first) || strings.ContainsRune("⁺⁻⁽", first):
		p.fail(t.span, "write an exponent with ^, as in e^(-x)")
	case equivalents[t.text] != "":
		p.failUnknownFunction(t)
	case equivalents[previous.text] != "":
		p.failUnknownFunction(previous)
	case t.kind != symbol || t.text == "(":
		p.fail(t.span, "expected an operator, such as *, between %s and %s", previous.text, t.text)
	case strings.ContainsRune("+-*/^<>≤≥≠", first) || len(t.text) == 2 && t.text[1] == '=':
		p.fail(t.span, "expected %s, but found %s", expected, t.text)
	default:
		p.fail(t.span, "the character %s is not supported; the operators are + - * / ^ and the comparisons", t.text)
	}
}

func (p *parser) failUnknownFunction(name token) {
	advice := `see "Operators and functions" below`
	if equivalent, ok := equivalents[strings.ToLower(name.text)]; ok {
		advice = "write " + equivalent
	} else if isShortName(name.text) {
		advice = "for a product, write " + name.text + "*(…)"
	}
	p.fail(name.span, "there is no function %s; %s", name.text, advice)
}
