package flow

import "github.com/flowgrad/flowgrad/tensor"

// A Formula stands in for a network, at one time for all points.
type Formula func(x Var, t float64, labels []int) Var

func (f Formula) Forward(in Input) Var { return f(in.points, in.times[0], in.labels) }

// ModelOf returns a model whose output, of the given kind, comes from a formula.
func ModelOf(space Space, predicts Prediction, f Formula) *Model {
	design := Design{Name: "formula", New: func(Config, *tensor.RNG) Network { return f }}
	m, err := design.NewModel(Config{Space: space, Embedding: 2, Predicts: predicts, Eta: 0.1}, 1)
	if err != nil {
		panic(err)
	}
	return m
}
