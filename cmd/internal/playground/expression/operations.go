package expression

import (
	"math"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

type scalar = autograd.Var[float64]

// An operation is a tape operation that an expression can call.
type operation struct {
	name string // on the tape
	// parameters has a letter for each argument: a, b and c are inputs on the tape, and k and m are attributes.
	parameters string
	apply      func(inputs []scalar, attributes []float64) scalar
	// vjps has the formula of the gradient contribution to each input, where y is the result and g its gradient.
	// They are for display only. Each is itself an expression, so a test compares it with the tape.
	vjps []string
}

func isAttribute(parameter byte) bool { return parameter == 'k' || parameter == 'm' }

func newUnary(name string, f func(scalar) scalar, vjps ...string) operation {
	return operation{name, "a", func(x []scalar, _ []float64) scalar { return f(x[0]) }, vjps}
}

func newBinary(name string, f func(a, b scalar) scalar, vjps ...string) operation {
	return operation{name, "ab", func(x []scalar, _ []float64) scalar { return f(x[0], x[1]) }, vjps}
}

func newWithAttribute(name string, f func(scalar, float64) scalar, vjp string) operation {
	return operation{name, "ak", func(x []scalar, k []float64) scalar { return f(x[0], k[0]) }, []string{vjp}}
}

// newCustom adds a function f that autograd lacks. derivative returns f′ from the input a and the result y.
func newCustom(name string, f func(float64) float64, derivative func(a, y float64) float64, vjp string) operation {
	return newUnary(name, func(a scalar) scalar {
		return autograd.Record(name, tensor.Scalar(f(a.Item())), []scalar{a}, func(g, y scalar, _ int) scalar {
			return g.Scale(derivative(a.Item(), y.Item()))
		})
	}, vjp)
}

var operations = []operation{
	newBinary("Add", scalar.Add, "g", "g"),
	newBinary("Sub", scalar.Sub, "g", "−g"),
	newBinary("Mul", scalar.Mul, "g·b", "g·a"),
	newBinary("Div", scalar.Div, "g/b", "−g·y/b"),
	newUnary("Neg", scalar.Neg, "−g"),
	newUnary("Exp", scalar.Exp, "g·y"),
	newUnary("Log", scalar.Log, "g/a"),
	newCustom("Log2", math.Log2, func(a, _ float64) float64 { return 1 / (a * math.Ln2) }, "g/(a·log(2))"),
	newCustom("Log10", math.Log10, func(a, _ float64) float64 { return 1 / (a * math.Ln10) }, "g/(a·log(10))"),
	newUnary("Log1p", scalar.Log1p, "g/(1 + a)"),
	newUnary("Expm1", scalar.Expm1, "g·exp(a)"),
	newCustom("Cbrt", math.Cbrt, func(_, y float64) float64 { return 1 / (3 * y * y) }, "g/(3·y·y)"),
	newUnary("Sqrt", scalar.Sqrt, "g/(2·y)"),
	newUnary("Square", scalar.Square, "g·2·a"),
	newBinary("Pow", scalar.Pow, "g·b·pow(a, b − 1)", "g·y·log(a)"),
	newUnary("Sin", scalar.Sin, "g·cos(a)"),
	newUnary("Cos", scalar.Cos, "−g·sin(a)"),
	newCustom("Tan", math.Tan, func(_, y float64) float64 { return 1 + y*y }, "g·(1 + y·y)"),
	newCustom("Asin", math.Asin, func(a, _ float64) float64 { return 1 / math.Sqrt(1-a*a) }, "g/sqrt(1 − a·a)"),
	newCustom("Acos", math.Acos, func(a, _ float64) float64 { return -1 / math.Sqrt(1-a*a) }, "−g/sqrt(1 − a·a)"),
	newCustom("Atan", math.Atan, func(a, _ float64) float64 { return 1 / (1 + a*a) }, "g/(1 + a·a)"),
	newCustom("Sinh", math.Sinh, func(a, _ float64) float64 { return math.Cosh(a) }, "g·cosh(a)"),
	newCustom("Cosh", math.Cosh, func(a, _ float64) float64 { return math.Sinh(a) }, "g·sinh(a)"),
	newUnary("Tanh", scalar.Tanh, "g·(1 − y·y)"),
	newCustom("Asinh", math.Asinh, func(_, y float64) float64 { return 1 / math.Cosh(y) }, "g/cosh(y)"),
	newCustom("Acosh", math.Acosh, func(_, y float64) float64 { return 1 / math.Sinh(y) }, "g/sinh(y)"),
	newCustom("Atanh", math.Atanh, func(a, _ float64) float64 { return 1 / (1 - a*a) }, "g/(1 − a·a)"),
	newUnary("Sigmoid", scalar.Sigmoid, "g·y·(1 − y)"),
	newUnary("Softplus", scalar.Softplus, "g·sigmoid(a)"),
	newUnary("ReLU", scalar.ReLU, "where(y > 0, g, 0)"),
	newWithAttribute("LeakyReLU", scalar.LeakyReLU, "where(a > 0, g, g·k)"),
	newWithAttribute("ELU", scalar.ELU, "where(a > 0, g, g·k·exp(a))"),
	newUnary("SiLU", scalar.SiLU, "g·sigmoid(a)·(1 + a − y)"),
	newUnary("GELU", scalar.GELU, "g·(normalcdf(a) + a·exp(−a·a/2)/sqrt(2·π))"),
	newUnary("NormalCDF", scalar.NormalCDF, "g·exp(−a·a/2)/sqrt(2·π)"),
	newUnary("Erf", scalar.Erf, "g·exp(−a·a)·2/sqrt(π)"),
	newUnary("Abs", scalar.Abs, "g·sign(a)"),
	newUnary("Sign", scalar.Sign),
	newUnary("Floor", scalar.Floor),
	newUnary("Round", scalar.Round),
	newBinary("Maximum", scalar.Maximum, "g·((a > b) + (a == b)/2)", "g·((b > a) + (a == b)/2)"),
	newBinary("Minimum", scalar.Minimum, "g·((a < b) + (a == b)/2)", "g·((b < a) + (a == b)/2)"),
	{"Clamp", "akm", func(x []scalar, k []float64) scalar { return x[0].Clamp(k[0], k[1]) }, []string{"where(y == a, g, 0)"}},
	{"Where", "cab", func(x []scalar, _ []float64) scalar { return autograd.Where(x[0], x[1], x[2]) }, []string{"", "where(c, g, 0)", "where(c, 0, g)"}},
	newUnary("StopGradient", scalar.StopGradient),
	newWithAttribute("Scale", scalar.Scale, "g·k"),
	newWithAttribute("Shift", scalar.Shift, "g"),
	newWithAttribute("PowScalar", scalar.PowScalar, "g·k·pow(a, k − 1)"),
	{"Mix", "kamb", func(x []scalar, k []float64) scalar { return autograd.Mix(k[0], x[0], k[1], x[1]) }, []string{"g·k", "g·m"}},
	newBinary("Equal", scalar.Equal),
	newBinary("NotEqual", scalar.NotEqual),
	newBinary("Less", scalar.Less),
	newBinary("LessEqual", scalar.LessEqual),
	newBinary("Greater", scalar.Greater),
	newBinary("GreaterEqual", scalar.GreaterEqual),
}

// aliases are the symbols of operations, and their names in mathematics, NumPy and PyTorch.
var aliases = map[string]string{
	"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "√": "Sqrt", "==": "Equal", "!=": "NotEqual", "≠": "NotEqual",
	"<": "Less", "<=": "LessEqual", "≤": "LessEqual", ">": "Greater", ">=": "GreaterEqual", "≥": "GreaterEqual",
	"max": "Maximum", "min": "Minimum", "ln": "Log", "sgn": "Sign", "power": "Pow", "clip": "Clamp", "detach": "StopGradient",
	"subtract": "Sub", "multiply": "Mul", "divide": "Div", "fabs": "Abs", "expit": "Sigmoid", "swish": "SiLU",
	"arcsin": "Asin", "arccos": "Acos", "arctan": "Atan", "arcsinh": "Asinh", "arccosh": "Acosh", "arctanh": "Atanh",
}

// findOperation looks up an operation by its name or an alias, ignoring case and underscores.
func findOperation(name string) (operation, bool) {
	name = strings.ReplaceAll(name, "_", "")
	if canonical, ok := aliases[strings.ToLower(name)]; ok {
		name = canonical
	}
	i := slices.IndexFunc(operations, func(op operation) bool { return strings.EqualFold(op.name, name) })
	if i < 0 {
		return operation{}, false
	}
	return operations[i], true
}

func isUnaryFunction(name string) bool {
	op, _ := findOperation(name)
	return op.parameters == "a"
}

func (op operation) signature() string {
	return strings.ToLower(op.name) + "(" + strings.Join(strings.Split(op.parameters, ""), ", ") + ")"
}

// Functions returns the signature of each operation, such as "pow(a, b)". The arguments k and m must be constants.
func Functions() []string {
	var signatures []string
	for _, op := range operations {
		signatures = append(signatures, op.signature())
	}
	return signatures
}
