package table

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
)

// The network is untrained, so only the dependencies can make the rows consistent.
func TestFunctionalDependenciesHoldExactly(t *testing.T) {
	data, rng := &Table{Header: []string{"country", "city", "fare", "color", "rare"}}, rand.New(rand.NewPCG(1, 2))
	newRow := func(city int) []string {
		return []string{spellWord(city / 4), spellWord(100 + city), fmt.Sprint(city*city + 7)}
	}
	validRows := map[string]bool{}
	for i := range 200 {
		row := newRow(rng.IntN(12))
		validRows[fmt.Sprint(row)] = true
		data.Rows = append(data.Rows, append(row, spellWord(rng.IntN(3)), fmt.Sprint(i == 0)))
	}
	model, _, err := Fit(t.Context(), data, limitRun(1))
	requireNoError(t, err)
	if dependencies := model.learner.schema.Dependencies; len(dependencies) != 2 || dependencies[0].Source != 1 || dependencies[1].Target != 2 {
		t.Fatalf("got %+v, expected the city to determine the country and the fare", dependencies)
	}
	for _, where := range [][]string{nil, {"country=" + spellWord(1)}, {"city=" + spellWord(103)}, {"fare=16"}} {
		samples, err := model.Sample(t.Context(), 100, SampleOptions{Where: where})
		requireNoError(t, err)
		for _, row := range samples.Rows {
			if !validRows[fmt.Sprint(row[:3])] {
				t.Fatalf("where %v, got %v", where, row)
			}
		}
	}
	if _, err := model.Sample(t.Context(), 1, SampleOptions{Where: []string{"country=" + spellWord(1), "city=" + spellWord(100)}}); !errors.Is(err, ErrTooRare) {
		t.Errorf("a contradiction gave %v", err)
	}
	filled, err := model.Impute(t.Context(), &Table{Header: data.Header[:3], Rows: [][]string{{"", spellWord(111), ""}}}, ImputeOptions{})
	if err != nil || fmt.Sprint(filled.Rows[0]) != fmt.Sprint(newRow(11)) {
		t.Errorf("got %v and %v", filled, err)
	}
}
