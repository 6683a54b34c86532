package chart

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot"
)

func Example() {
	drawn, err := Chart{Series: []Series{{X: []float64{1, 2}, Y: []float64{4, 3}}}}.Draw()
	fmt.Println(drawn.Bounds().Size(), err)
	// Output: (900,560) <nil>
}

func TestLegendCoversNoPoint(t *testing.T) {
	// The line ends in the top right corner, and is the only colour besides its key.
	drawn, err := Chart{Series: []Series{{Name: "a name of some length", X: []float64{0, 1}, Y: []float64{0, 1}}}}.Draw()
	if err != nil {
		t.Fatal(err)
	}
	stretches, within := 0, false
	for x := range drawn.Bounds().Dx() {
		coloured := false
		for y := range drawn.Bounds().Dy() {
			r, _, b, _ := drawn.At(x, y).RGBA()
			coloured = coloured || r != b
		}
		if coloured && !within {
			stretches++
		}
		within = coloured
	}
	if stretches != 2 {
		t.Errorf("the line and its key take up %d stretches of columns, want one each", stretches)
	}
}

func TestChartDrawsAnyFiniteLine(t *testing.T) {
	for _, y := range [][]float64{{1}, {2, 2}, {0, 1}, {1e-9, 1e38}, {1e38, 1e38}, {0.3, 1.5}} {
		if _, err := (Chart{LogY: true, Series: []Series{{X: []float64{1, 2}[:len(y)], Y: y}}}).Draw(); err != nil {
			t.Errorf("%v: %v", y, err)
		}
	}
	if _, err := (Chart{Series: []Series{{X: []float64{1}, Y: []float64{math.NaN()}}}}).Draw(); err == nil {
		t.Error("NaN was drawn")
	}
	for want, ticks := range map[string][]plot.Tick{
		"2000 4000 6000 8000 10000 12000 14000": linearTicks(50, 14750),
		"0.3 0.5 0.7 1 1.5":                     logTicks(0.27, 1.6),
	} {
		if !slices.EqualFunc(ticks, strings.Fields(want), func(tick plot.Tick, label string) bool { return tick.Label == label }) {
			t.Errorf("the ticks are %v, want %s", ticks, want)
		}
	}
}
