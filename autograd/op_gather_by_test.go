package autograd_test

import (
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestGatherByReplacesTheAxis(t *testing.T) {
	table, indices := tensor.New([]float64{0, 1, 2, 10, 11, 12}, 2, 3), tensor.New([]float64{2, 0, -1, 1}, 2, 2)
	gather := func(x ...Var) Var { return x[0].GatherBy(-1, x[0].Tape().Var(indices)) }
	expected := tensor.New([]float64{2, 0, 2, 1, 12, 10, 12, 11}, 2, 2, 2)
	requireClose(t, "GatherBy", gather(autograd.NewTape[float64]().Var(table)).View(), expected, 0)
	if err := autograd.CheckGradients(gather, 2, table); err != nil {
		t.Error(err)
	}
}
