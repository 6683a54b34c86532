package expression

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func Example() {
	e, _ := Parse("x*x + y")
	trace := e.Trace(map[string]float64{"x": -3, "y": 1})
	for _, step := range trace.Steps {
		for _, contribution := range step.Contributions {
			fmt.Printf("%s: %s = %s, for a total of %v\n", trace.Nodes[step.Node].Op, contribution.Formula, contribution.Substituted, contribution.Total)
		}
	}
	fmt.Println(trace.Variables)
	// Output:
	// Add: ∇v₂ = 1, for a total of 1
	// Add: ∇v₂ = 1, for a total of 1
	// Mul: ∇v₁·x = 1·(−3), for a total of −3
	// Mul: ∇v₁·x = 1·(−3), for a total of −6
	// [{x −6 −6 agree } {y 1 1 agree }]
}

func mustTrace(t *testing.T, text string, values map[string]float64) Trace {
	t.Helper()
	e, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e.Trace(values)
}

func getResult(trace Trace) float64 { return float64(trace.Nodes[len(trace.Nodes)-1].Value) }

// The VJP formulas are display text, so the test evaluates that text and compares it with the tape.
func TestDisplayedVJPsMatchTape(t *testing.T) {
	points := []map[string]float64{{"a": 0.7, "b": 1.9, "c": 1}, {"a": 2.5, "b": -1.2, "c": 0}, {"a": 0.4, "b": 0.4, "c": 1}, {"a": -0.6, "b": 2, "c": 1}}
	for _, op := range operations {
		text := "1.5*" + strings.NewReplacer("(k", "(0.5", " k", " 0.5", " m", " 2").Replace(op.signature())
		for _, values := range points {
			trace := mustTrace(t, text, values)
			if got := trace.Nodes[len(trace.Nodes)-2].Op; got != op.name {
				t.Fatalf("%s recorded %s", text, got)
			}
			if len(op.vjps) > 0 && len(trace.Steps) != 2 {
				t.Fatalf("%s has %d steps", text, len(trace.Steps))
			}
			for _, step := range trace.Steps {
				for _, contribution := range step.Contributions {
					shown, expected := getResult(mustTrace(t, contribution.Substituted, nil)), float64(contribution.Amount)
					if math.IsNaN(shown) != math.IsNaN(expected) || math.Abs(shown-expected) > 1e-4 {
						t.Errorf("%s at %v: %s = %s is %v, but the tape gave %v", text, values, contribution.Formula, contribution.Substituted, shown, expected)
					}
				}
			}
		}
	}
}

func TestNotations(t *testing.T) {
	for text, expected := range map[string]float64{
		"math.Sin(x) + x.Mul(3).Tanh()":           math.Sin(2) + math.Tanh(6),
		"−x·3 ÷ 4 × +pi":                          -1.5 * math.Pi,
		"max(x, 010) - MIN(x, -1e1)":              20,
		"(x > 1) + (x <= 1) + (x != 3)":           2,
		"clamp(x, -pi, 1/4)":                      0.25,
		"sin(2x) + 2pi + 2πx - 3(x + 1)":          math.Sin(4) + 6*math.Pi - 9,
		"pow(e, x) + sin(Pi*x) + math.E":          math.Exp(2) + math.E,
		"-x² + 3x^3 + x⁻¹ + 2**x**3 - 2^2":        -4 + 24 + 0.5 + 256 - 4,
		"y = x*x":                                 4,
		"f(x) = ln(x)":                            math.Ln2,
		"x == 2":                                  1,
		"2e-1 + 2e-x":                             0.2 + 2*math.E - 2,
		" x\n":                                    2,
		"tan(x) + sinh(x) + arctan(x) + log_2(x)": math.Tan(2) + math.Sinh(2) + math.Atan(2) + 1,
		"np.sin(x) + jax.nn.relu(x)*np.pi":        math.Sin(2) + 2*math.Pi,
		"torch.nn.functional.leaky_relu(-x, 0.1) + F.relu(x)": 1.8,
		"sin^2(x) + cos²x + sin**(3) (x)":                     1 + math.Pow(math.Sin(2), 3),
		"x – 1 — 3 ‐ x⋅x + 1⁄4":                               -5.75,
		"（𝑥\u2009＋\u200b1）\u2062sin\u2061(x)":                 3 * math.Sin(2),
		"(x ≤ 2) + (x ≥ 3) + (x ≠ 1)":                         2,
		"√x + √(x + 7)":                                       math.Sqrt2 + 3,
		"7":                                                   7,
	} {
		if got := getResult(mustTrace(t, text, map[string]float64{"x": 2})); math.Abs(got-expected) > 1e-12 {
			t.Errorf("%q is %v, expected %v", text, got, expected)
		}
	}
}

func TestImplicitProducts(t *testing.T) {
	values := map[string]float64{"x": 0.7, "y": 1.3, "a": 2.1, "b": 0.4, "p": 0.2}
	for text, explicit := range map[string]string{
		"x^2+2xy+y^2":     "x^2+2*x*y+y^2",
		"xe^x":            "x*e^x",
		"sinx":            "sin(x)",
		"xsin2x cos x":    "x*sin(2*x)*cos(x)",
		"xexp(x) + sinhx": "x*exp(x) + sinh(x)",
		"ln ln 9x + ln2":  "ln(ln(9*x)) + ln(2)",
		"a^2 - 2ab + b^2": "a^2 - 2*a*b + b^2",
		"f(a, b) = ab":    "f(a, b) = a*b",
		"x^2y^3 + 2pix":   "x^2*y^3 + 2*pi*x",
		"e^x sin x":       "e^x*sin(x)",
		"p(1-p)(x+1)":     "p*(1-p)*(x+1)",
	} {
		trace, expected := mustTrace(t, text, values), mustTrace(t, explicit, values)
		if !slices.Equal(trace.Variables, expected.Variables) || !slices.Equal(trace.Hints, []string{"Read as " + explicit}) || expected.Hints != nil {
			t.Errorf("%s: got %v and %q, expected %v and %s", text, trace.Variables, trace.Hints, expected.Variables, explicit)
		}
	}
}

// For any sequence of tokens, an error lies within the text, and the explicit form has the same value.
func TestExplicitFormIsEquivalent(t *testing.T) {
	pieces := strings.Split("x,y,a,e,pi,2,0.5,sin,ln,√,bias,np.,.,(,),(,),+,-,*,/,^,², , ", ",")
	values := map[string]float64{"x": 0.7, "y": 1.3, "a": 2.1, "bias": 0.4}
	rng, comparedCount := rand.New(rand.NewPCG(1, 2)), 0
	for range 10_000 {
		var text strings.Builder
		for range 1 + rng.IntN(8) {
			text.WriteString(pieces[rng.IntN(len(pieces))])
		}
		e, err := Parse(text.String())
		if syntaxErr, ok := errors.AsType[*Error](err); ok {
			if syntaxErr.Start > syntaxErr.End || syntaxErr.End > text.Len() {
				t.Fatalf("%q: %#v is outside the text", &text, syntaxErr)
			}
		} else if explicit, ok := strings.CutPrefix(append(e.Hints, "")[0], "Read as "); ok {
			comparedCount++
			reparsed, err := Parse(explicit)
			if err != nil || Number(record(reparsed.root, values).result.Item()).String() != Number(record(e.root, values).result.Item()).String() {
				t.Errorf("%q differs from its explicit form %q, error %v", &text, explicit, err)
			}
		}
	}
	if comparedCount < 200 {
		t.Errorf("only %d expressions had an explicit form", comparedCount)
	}
}

func TestIdentifiersStayVariables(t *testing.T) {
	for name, suggestion := range map[string]string{
		"wx": "w*x", "mgh": "m*g*h", "cost": "cos(t)", "Bsinx": "B*sin(x)", "w1x1": "w1*x1",
		"bias": "", "size": "", "goal": "", "theta": "", "mu": "", "lr": "", "x1": "", "x_y": "", "log_x": "", "logits": "", "exponent": "",
	} {
		e, err := Parse(name)
		if err != nil || !slices.Equal(e.Variables, []string{name}) {
			t.Fatalf("%s: got %v, %v", name, e, err)
		}
		if hints := strings.Join(e.Hints, ""); (hints == "") != (suggestion == "") || !strings.Contains(hints, suggestion) {
			t.Errorf("%s: got the hints %q, expected the suggestion %q", name, hints, suggestion)
		}
	}
}

func TestEquivalentsParse(t *testing.T) {
	for name, equivalent := range equivalents {
		if _, isSupported := findOperation(name); isSupported {
			t.Errorf("%s is supported, and needs no equivalent", name)
		}
		mustTrace(t, equivalent, nil)
	}
}

// The finite difference is independent of the derivatives that this package defines.
func TestEveryUnaryFunctionAgrees(t *testing.T) {
	for _, op := range operations {
		for _, x := range []float64{-0.6, 0.3, 1.7} {
			if op.parameters != "a" || op.name == "StopGradient" {
				continue
			}
			trace := mustTrace(t, op.signature(), map[string]float64{"a": x})
			if check := trace.Variables[0]; check.Verdict != Agree && !math.IsNaN(getResult(trace)) {
				t.Errorf("%s at %v: %v", op.name, x, check)
			}
		}
	}
}

func TestFormulasUseVariableNames(t *testing.T) {
	step := mustTrace(t, "b/a + y*g", map[string]float64{"b": 6, "a": 2, "y": 1, "g": 1}).Steps[2]
	got := fmt.Sprint(step.Call, step.Bindings, step.Contributions)
	if expected := "v₁ = div(b, a)[b = 6 a = 2 v₁ = 3 ∇v₁ = 1] [{0 ∇v₁/a 1/2 0.5 0.5} {1 −∇v₁·v₁/a −1·3/2 −1.5 −1.5}]"; got != expected {
		t.Errorf("got  %s\nwant %s", got, expected)
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		text     string
		x        float64
		expected Verdict
		reason   string
	}{
		{"log(x)", 1e-9, Agree, ""},
		{"exp(x)", 1e-300, Agree, ""},
		{"x > 0", 1, Agree, ""},
		{"1 - cos(x)", 0.001, Agree, ""},
		{"sin(x)", 10000, Agree, ""},
		{"(1 - cos(x))/(x*x)", 0.01, Agree, ""},
		{"sin(1e6*x)/1e6", math.Pi, Agree, ""},
		{"x³", 0, Agree, ""},
		{"x*abs(x)", 0, Agree, ""},
		{"relu(x)²", 0, Agree, ""},
		{"sin(x) - x", 0, Agree, ""},
		{"cos(x)", math.Pi, Agree, ""},
		{"relu(x)", 1e-9, Agree, ""},
		{"relu(x)", 0, Kink, "is 0 just below x = 0, and 1 just above. The tape takes the slope from below"},
		{"abs(x)", 0, Kink, "is −1 just below x = 0, and 1 just above. The tape takes the mean"},
		{"max(x, 1)", 1, Kink, "the mean"},
		{"exp(x) + abs(x - 3)", 3, Kink, "the mean"},
		{"clamp(x, 0, 1)", 0, Kink, "from above"},
		{"sign(x)", 0, Jump, "−1 just below x = 0, 0 there, and 1 just above"},
		{"x + (x > 2)", 2, Jump, "gives 1"},
		{"relu(x) - relu(-x)", 0, Branch, "selects one branch"},
		{"abs(x)^1.5", 0, Agree, ""},
		{"abs(x)^1.1 + 1", 0, Agree, ""},
		{"relu(x)^1.5", 0, Agree, ""},
		{"relu(x - 1)^1.2 + sin(x)", 1, Agree, ""},
		{"abs(2x - 6)^1.5", 3, Agree, ""},
		{"sign(x)*abs(x)^1.9", 0, Agree, ""},
		{"abs(sin(x))^1.5 + x", math.Pi, Agree, ""},
		{"tan(x)", 1.57079, Agree, ""},
		{"abs(x)^1.5 + abs(x)", 0, Kink, "is −1 just below x = 0, and 1 just above"},
		{"abs(x - 1)^1.2 + relu(x - 1)", 1, Kink, "from below"},
		{"abs(sin(x))", math.Pi, Kink, "−1 just below"},
		{"floor(x)", 2, Jump, "1 just below"},
		{"1/x", 0, Pole, "∞ there"},
		{"sin(x)/cos(x)", math.Pi / 2, Pole, "without bound"},
		{"tan(x)^2", 3 * math.Pi / 2, Pole, "without bound"},
		{"1/sin(x)", math.Pi, Pole, ""},
		{"1/(x*x - 2)", math.Sqrt2, Pole, ""},
		{"1/sqrt(x)", 0, Pole, ""},
		{"sqrt(x)", 0, InfiniteSlope, "gives ∞"},
		{"cbrt(sin(x))", math.Pi, InfiniteSlope, ""},
		{"sqrt(abs(cos(x)))", math.Pi / 2, InfiniteSlope, ""},
		{"log(abs(cos(x)))", math.Pi / 2, InfiniteSlope, ""},
		{"asin(x)", 1, InfiniteSlope, ""},
		{"log(x)", 0, NotFinite, "The result is −∞"},
		{"sin(x)/x", 0, NotFinite, "The result is NaN"},
		{"x*sqrt(x)", 0, NotFinite, "returned NaN"},
		{"pow(x, 1.5)", 0, NotFinite, "on one side"},
		{"abs(x) + 1", 1e-20, Rounding, ""},
		{"x + 1e15", 1, Rounding, "uncertain"},
		{"sin(1e20*x)", 1, Rounding, ""},
		{"x*stopgradient(x)", 3, Stopped, "stopgradient"},
		{"stopgradient(1 - cos(x))", 0.001, Stopped, "stopgradient"},
	} {
		if got := mustTrace(t, c.text, map[string]float64{"x": c.x}).Variables[0]; got.Verdict != c.expected || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s at %v: got %v, expected %q and %q", c.text, c.x, got, c.expected, c.reason)
		}
	}
}

func TestSmoothFunctionsAgreeAtEveryScale(t *testing.T) {
	for _, text := range []string{"sin(x)", "x²", "tanh(x)", "sigmoid(x)", "softplus(x)", "gelu(x)", "silu(x)", "exp(-x²)", "atan(x)", "asinh(x)", "cbrt(x)", "tan(x)", "1/x", "log(1 + x²)", "sqrt(1 + x²) - x"} {
		for size := 1e-6; size < 1e6; size *= 3.7 {
			for _, x := range []float64{size, -size} {
				if got := mustTrace(t, text, map[string]float64{"x": x}).Variables[0]; got.Verdict != Agree {
					t.Errorf("%s at %v: %v", text, x, got)
				}
			}
		}
	}
}

// BenchmarkLargest times the slowest kind of expression that the limits allow.
func BenchmarkLargest(b *testing.B) {
	names, values := strings.Split("abcdfghijklmnopqrstuvwxyzα", ""), map[string]float64{}
	for _, name := range names {
		values[name] = 1e-300
	}
	e, err := Parse(strings.Repeat("cos("+strings.Join(names, "+")+")*", 8) + "1")
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		e.Trace(values)
	}
}

func TestSyntaxErrors(t *testing.T) {
	deep := strings.Repeat("x+", MaxDepth+1) + "x"
	for _, c := range []struct{ text, marked, cause string }{
		{"α·β % 2", "%", "not supported"},
		{"x // 2", "/", "expected a number or a variable"},
		{"d/dx x^2", "d/dx", "the function itself"},
		{"x 2", "2", "between x and 2"},
		{"x mod y", "mod", "floor(x/y)"},
		{"x if x > 0 else y", "if", "between x and if"},
		{"1/xy", "y", "1/(2*x)"},
		{"e^xy", "y", "e^(2*x)"},
		{"eˣ", "ˣ", "with ^"},
		{"x₁", "₁", "x1"},
		{"exp2(x)", "exp2", "2^x"},
		{"sec x", "sec", "1/cos(x)"},
		{"np.fft(x)", "fft", "Operators and functions"},
		{`\sin x`, `\`, "LaTeX"},
		{"1/2x", "x", "1/(2*x)"},
		{"e^2x", "x", "e^(2*x)"},
		{"a(x + 1)", "a", "a*(…)"},
		{"sin + x", "sin", "sin(a)"},
		{"sin^-1(x)", "sin", "asin(x)"},
		{"tan⁻¹x", "tan", "atan(x)"},
		{"1,5*x", ",", "1.5"},
		{"x + 1 = 2", "=", "=="},
		{"0 < x < 1", "<", "chained"},
		{"|x|", "|", "abs(x)"},
		{"sin(x", "", "not closed"},
		{"x)", ")", "no matching"},
		{"x +", "", "incomplete"},
		{"y =", "", "incomplete"},
		{" ", "", "type an expression"},
		{"1 + cot(x)", "cot", "1/tan(x)"},
		{"math.Phi", "Phi", "no function Phi"},
		{"pow(x)", "pow(x)", "pow(a, b)"},
		{"clamp(x, 0, x+1)", "x+1", "constant"},
		{"x[0]", "[", "parentheses"},
		{"1e999", "1e999", "float64"},
		{deep, deep, "50 operations"},
		{strings.Join(strings.Split("abcdfghijklmnopqrstuvwxyzαβ", ""), "+"), "β", "26 variables"},
		{strings.Repeat("x", MaxLength) + "y", "y", "limit of 500"},
	} {
		_, err := Parse(c.text)
		syntaxErr, ok := errors.AsType[*Error](err)
		if !ok || string([]rune(c.text)[syntaxErr.Start:syntaxErr.End]) != c.marked || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.30q: got %#v, expected %q at %q", c.text, syntaxErr, c.cause, c.marked)
		}
	}
}

func TestNumberRoundTrip(t *testing.T) {
	for _, x := range []float64{0, -1.5, 2e-30, math.Inf(1), math.Inf(-1)} {
		if got, err := ParseNumber(Number(x).String()); got != x || err != nil {
			t.Errorf("%v was parsed as %v, %v", x, got, err)
		}
	}
	if got, err := ParseNumber("1/2"); got != 0.5 || err != nil {
		t.Errorf("1/2 is %v, %v", got, err)
	}
	for text, cause := range map[string]string{"1,5": "as in 1.5", "x": "not a number", "": "not a number"} {
		if _, err := ParseNumber(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, expected %q", text, err, cause)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"where(x, -y, 2) / x.Sin()", "clamp(x, 1, 0/0)", "mix(1, x, -2, x)", "func(){}(", "x.(y)", "\xff·", "sin²2xcosx^y", "np.np.", "√√"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Parse(text)
		if syntaxErr, ok := errors.AsType[*Error](err); ok {
			if syntaxErr.Start < 0 || syntaxErr.Start > syntaxErr.End || syntaxErr.End > len([]rune(text)) {
				t.Fatalf("%#v lies outside the text", syntaxErr)
			}
		} else if got := e.Trace(nil).Variables; len(got) != len(e.Variables) {
			t.Fatalf("got %v for the variables %v", got, e.Variables)
		}
	})
}
