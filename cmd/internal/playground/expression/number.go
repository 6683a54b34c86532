package expression

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Number is marshaled as display text, since JSON has no infinity and no NaN.
type Number float64

// String gives six significant digits, or ∞, −∞ or NaN.
func (n Number) String() string {
	if n == 0 { // of either sign
		return "0"
	}
	return asciiToTypographic.Replace(strconv.FormatFloat(float64(n), 'g', 6, 64))
}

var asciiToTypographic = strings.NewReplacer("+Inf", "∞", "Inf", "∞", "-", "−")

// MarshalText returns String.
func (n Number) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// ParseNumber parses a variable's value, which is an expression with no variables, such as -1.5 or pi/2.
func ParseNumber(text string) (float64, error) {
	e, err := Parse(text)
	if syntaxErr, ok := errors.AsType[*Error](err); ok && syntaxErr.Cause == decimalCommaAdvice {
		return 0, errors.New(syntaxErr.Cause)
	}
	if err != nil || len(e.Variables) > 0 {
		return 0, fmt.Errorf("%.20q is not a number such as -1.5, 2e-3, 1/3, pi or Inf", text)
	}
	return record(e.root, nil).result.Item(), nil
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
