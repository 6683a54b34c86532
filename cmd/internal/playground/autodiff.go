package playground

import (
	"context"
	"errors"

	"github.com/flowgrad/flowgrad/cmd/internal/playground/expression"
)

type autodiffRequest struct {
	Expression string            `json:"expression"`
	Values     map[string]string `json:"values"` // as typed; a variable that is absent is 1
}

func differentiate(_ context.Context, request autodiffRequest) (expression.Trace, error) {
	e, err := expression.Parse(request.Expression)
	if syntaxErr, ok := errors.AsType[*expression.Error](err); ok {
		return expression.Trace{}, apiError{Message: err.Error(), Input: "expression", Span: []int{syntaxErr.Start, syntaxErr.End}}
	}
	values := map[string]float64{}
	for _, name := range e.Variables {
		text, isGiven := request.Values[name]
		if !isGiven {
			text = "1"
		}
		if values[name], err = expression.ParseNumber(text); err != nil {
			return expression.Trace{}, apiError{Message: name + ": " + err.Error(), Input: "values", Variable: name, Variables: e.Variables}
		}
	}
	return e.Trace(values), nil
}
