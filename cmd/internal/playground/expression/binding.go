package expression

import (
	"regexp"
	"slices"
	"strings"
)

// A binding is the name and value of one parameter of a VJP formula at one node. The parameter's own
// letter is never shown, since a user's variable may have the same name.
type binding struct {
	parameter, name string
	value           Number
}

func (b binding) formatName() string  { return b.name }
func (b binding) formatValue() string { return b.value.String() }

type bindings []binding

func newBindings(t term, node Node, nodes []Node, gradient Number) (scope bindings) {
	inputs, attributes := node.Inputs, t.attributes
	for _, parameter := range []byte(t.op.parameters) {
		if isAttribute(parameter) {
			scope = append(scope, binding{string(parameter), Number(attributes[0]).String(), Number(attributes[0])})
			attributes = attributes[1:]
		} else {
			scope = append(scope, binding{string(parameter), nodes[inputs[0]].Name, nodes[inputs[0]].Value})
			inputs = inputs[1:]
		}
	}
	return append(scope, binding{"y", node.Name, node.Value}, binding{"g", "∇" + node.Name, gradient})
}

// formatEquations returns "name = value" once for each name.
func (scope bindings) formatEquations() (equations []string) {
	for _, b := range scope {
		if equation := b.name + " = " + b.formatValue(); b.name != b.formatValue() && !slices.Contains(equations, equation) {
			equations = append(equations, equation)
		}
	}
	return equations
}

var (
	parameterPattern  = regexp.MustCompile(`\b[a-z]\b`)
	doubleParentheses = regexp.MustCompile(`\((\([^()]*\))\)`)
)

// substitute replaces each parameter in formula by its formatted binding, and parenthesizes negative numbers.
func (scope bindings) substitute(formula string, format func(binding) string) string {
	return doubleParentheses.ReplaceAllString(parameterPattern.ReplaceAllStringFunc(formula, func(parameter string) string {
		text := format(scope[slices.IndexFunc(scope, func(b binding) bool { return b.parameter == parameter })])
		if strings.HasPrefix(text, "−") && parameter != formula {
			return "(" + text + ")"
		}
		return text
	}), "$1")
}
