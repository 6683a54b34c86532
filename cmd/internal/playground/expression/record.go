package expression

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A recording is a term's forward pass on a tape.
type recording struct {
	tape      *autograd.Tape[float64]
	values    map[string]float64
	variables map[string]scalar
	terms     map[int]term // by node ID
	result    scalar
}

func record(t term, values map[string]float64) recording {
	r := recording{tape: autograd.NewTape[float64](), values: values, variables: map[string]scalar{}, terms: map[int]term{}}
	r.result = r.evaluate(t)
	return r
}

func (r recording) evaluate(t term) (v scalar) {
	switch {
	case t.isVariable:
		if r.variables[t.source].IsZero() {
			r.variables[t.source] = r.tape.Var(tensor.Scalar(r.values[t.source]))
		}
		v = r.variables[t.source]
	case t.inputs == nil:
		v = r.tape.Scalar(t.number)
	default:
		var inputs []scalar
		for _, input := range t.inputs {
			inputs = append(inputs, r.evaluate(input))
		}
		v = t.op.apply(inputs, t.attributes)
	}
	r.terms[v.ID()] = t
	return v
}
