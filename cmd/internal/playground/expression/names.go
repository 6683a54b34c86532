package expression

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// A word such as xy is a product on paper and one identifier in a program. It is read as a product
// only if each of its parts is known to be a factor; a word that merely looks like one gets a hint.

var constants = map[string]float64{"pi": math.Pi, "π": math.Pi, "e": math.E, "inf": math.Inf(1), "∞": math.Inf(1), "nan": math.NaN()}

// conventionalNames are short identifiers that are never products.
var conventionalNames = strings.Fields("beta zeta eta mu nu xi rho tau phi chi psi eps lr")

var (
	shortNamePattern = regexp.MustCompile(`^\pL\d*`) // x or w1
	integerPattern   = regexp.MustCompile(`^\d+`)
)

func isShortName(text string) bool { return text != "" && shortNamePattern.FindString(text) == text }

func isConstant(text string) bool {
	_, ok := constants[strings.ToLower(text)]
	return ok
}

// isIdentifier reports whether t is a word of several letters that is neither a constant nor a function.
func (t token) isIdentifier() bool {
	_, isFunction := findOperation(t.text)
	return t.kind == word && !isShortName(t.text) && !isConstant(t.text) && !isFunction
}

// factorNames is the set of names that can be a part of a product such as xy.
type factorNames map[string]bool

// findFactorNames returns x, y, z, θ, e, pi, and each short name that the expression uses as a variable by itself.
func findFactorNames(tokens []token) factorNames {
	names := factorNames{"x": true, "y": true, "z": true, "θ": true, "e": true, "pi": true}
	for i, t := range tokens {
		if isShortName(t.text) && tokens[i+1].text != "(" {
			names[t.text] = true
		}
	}
	return names
}

// splitWords replaces each word that consists of known factors, such as xsinx, by their tokens.
func (names factorNames) splitWords(tokens []token) (result []token) {
	for i, t := range tokens {
		if t.isIdentifier() && (i == 0 || tokens[i-1].text != ".") {
			parts, unknownCount := names.splitWord(t)
			// exp2(x) is an unknown function, and not exp(2)*(x).
			if parts != nil && unknownCount == 0 && (parts[len(parts)-1].kind != numeral || tokens[i+1].text != "(") {
				result = append(result, parts...)
				continue
			}
		}
		result = append(result, t)
	}
	return result
}

// splitWord splits a word, by longest match, into unary functions, their integer coefficients and short names.
// It also returns how many of the names are not known factors. It returns nil if the word has no such split.
func (names factorNames) splitWord(t token) (parts []token, unknownCount int) {
	if slices.Contains(conventionalNames, t.text) {
		return nil, 0
	}
	for rest := t.text; rest != ""; {
		kind, text := word, findFunctionPrefix(rest)
		switch {
		case text != "":
		case strings.HasPrefix(rest, "pi"):
			text = "pi"
		case integerPattern.MatchString(rest):
			kind, text = numeral, integerPattern.FindString(rest)
		case shortNamePattern.MatchString(rest):
			if text = shortNamePattern.FindString(rest); !names[text] {
				unknownCount++
			}
		default:
			return nil, 0
		}
		from := t.to - len(rest)
		parts, rest = append(parts, token{kind, text, span{from, from + len(text)}}), rest[len(text):]
	}
	return parts, unknownCount
}

// findFunctionPrefix returns the longest prefix of text that names a unary function, or "".
func findFunctionPrefix(text string) string {
	const maxNameLength = len("stop_gradient")
	for length := min(len(text), maxNameLength); length > 0; length-- {
		if isUnaryFunction(text[:length]) && text[length-1] != '_' {
			return text[:length]
		}
	}
	return ""
}

// suggestProduct returns a hint if a variable's name, such as wx or cost, looks like a product or a call.
func (names factorNames) suggestProduct(name string) (hint string, ok bool) {
	parts, unknownCount := names.splitWord(token{word, name, span{0, len(name)}})
	hasCall := slices.ContainsFunc(parts, func(part token) bool { return isUnaryFunction(part.text) })
	isPlausible := len(parts) <= 3 || hasCall && unknownCount <= 2
	if len(parts) < 2 || !isPlausible || isUnaryFunction(parts[len(parts)-1].text) {
		return "", false
	}
	product := parts[len(parts)-1].text
	for _, part := range slices.Backward(parts[:len(parts)-1]) {
		if isUnaryFunction(part.text) {
			product = part.text + "(" + product + ")"
		} else {
			product = part.text + "*" + product
		}
	}
	return fmt.Sprintf("%s is read as one variable. If you mean %s, write that.", name, product), true
}

// An edit replaces a span of the expression by the operator or parenthesis that is implicit there.
type edit struct {
	span
	text string
}

// collectHints returns the value of Expression.Hints.
func (p *parser) collectHints() (hints []string) {
	if explicit := p.text; len(p.edits) > 0 {
		for _, e := range slices.Backward(p.edits) {
			explicit = explicit[:e.from] + e.text + explicit[e.to:]
		}
		hints = append(hints, "Read as "+strings.TrimSpace(explicit))
	}
	for _, name := range p.variables {
		if hint, ok := p.factors.suggestProduct(name); ok {
			hints = append(hints, hint)
		}
	}
	return hints
}
