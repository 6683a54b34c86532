package flow_test

import (
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

// For N(m, d²), the ODE transports x at time t to m + d·(x − α·m)/√(α²d² + β²).
func TestVariationsFollowTheFlowFromTheirTime(t *testing.T) {
	const mean, deviation, z, begin = 1, 0.5, 2, 0.6
	for _, path := range standardPaths {
		noise, at := normal(30, 1), path.At(begin)
		s := flow.Sampler{
			Field: gaussian(path, deviation, mean), Solver: flow.Heun{}, Steps: 100, Start: noise,
			Edit: flow.Edit{Of: tensor.Full[float32](z, 1), T: begin},
		}
		gain := deviation / math.Hypot(at.Alpha*deviation, at.Beta)
		expected := noise.Scale(float32(gain * at.Beta)).Shift(float32(mean + gain*at.Alpha*(z-mean)))
		expectClose(t, string(path), mustSample(t, s, make([]int, 30)).X, expected, 2e-3)
	}
}

func TestInpaintingKeepsItsValuesAndSuitsTheRestToThem(t *testing.T) {
	if testing.Short() {
		t.Skip("takes backward passes under every guidance method and solver")
	}
	const n = 60
	known := three.Draw(n, 1).X
	edit := flow.Edit{Of: known, Keep: tensor.New([]float32{1, 0}, 2)}
	for solverName, solver := range solvers {
		for guidanceName, guidance := range listGuidances(2, three, three.Blurred()) {
			x := mustSample(t, flow.Sampler{Field: three, Guidance: guidance, Solver: solver, Steps: 9, Edit: edit}, cycleLabels(n, 3)).X
			expectSame(t, solverName+" "+guidanceName, x.Slice(1, 0, 1), known.Slice(1, 0, 1))
		}
	}
	// In each of these two clusters, the coordinates have the same sign.
	pair := must(mixture.New(flow.Linear,
		mixture.Component{Weight: 1, Mean: []float64{-2, -2}, Deviation: 0.2}, mixture.Component{Weight: 1, Mean: []float64{2, 2}, Deviation: 0.2}))
	edit.Of = tensor.New([]float32{2, float32(math.NaN())}, 2)
	expectColumn(t, mustSample(t, flow.Sampler{Field: pair, Edit: edit}, make([]int, 2000)).X, 1, 2, 0.2, 0.2)
}

func TestWalksJoinOrdinarySamples(t *testing.T) {
	const length = 15
	for solverName, solver := range solvers {
		for guidanceName, guidance := range listGuidances(2, three, three.Blurred()) {
			name, s := solverName+" "+guidanceName, flow.Sampler{Field: three, Guidance: guidance, Solver: solver, Steps: 9}
			from, to := mustSample(t, s, make([]int, 2*length)).X, mustSample(t, s, slices.Repeat([]int{2}, 2*length)).X
			s.Walk = flow.Walk{To: 2, Length: length}
			walks := mustSample(t, s, make([]int, 2*length)).X
			expectClose(t, name, walks.Rows(length, length+1), from.Rows(length, length+1), 1e-4)
			expectClose(t, name, walks.Rows(length-1, length), to.Rows(length-1, length), 1e-4)
			s.First = 7
			expectClose(t, name+" in pieces", mustSample(t, s, make([]int, 12)).X, walks.Rows(7, 19), 1e-4)
		}
	}
}

func TestBadEditsAndWalks(t *testing.T) {
	point := tensor.Zeros[float32](2)
	for phrase, s := range map[string]flow.Sampler{
		"Edit.Of":       {Edit: flow.Edit{T: 0.5}},
		"below 1":       {Edit: flow.Edit{Of: point, T: 1}},
		"shape":         {Edit: flow.Edit{Of: normal(2, 2)}},
		"finite":        {Edit: flow.Edit{Of: point.Log()}},
		"only 0 and 1":  {Edit: flow.Edit{Of: point, Keep: point.Shift(0.5)}},
		"at least 2":    {Walk: flow.Walk{Length: 1}},
		"label 3":       {Walk: flow.Walk{To: 3, Length: 2}},
		"Sampler.Start": {Walk: flow.Walk{Length: 2}, Start: normal(3, 2)},
	} {
		s.Field = three
		_, err := s.Sample(t.Context(), make([]int, 3))
		expectError(t, err, phrase)
	}
}
