package main

import "testing"

func TestSolvesTheOscillator(t *testing.T) {
	if testing.Short() {
		t.Skip("trains for 2,000 steps")
	}
	if maxError := solveOscillator(); !(maxError < 0.02) {
		t.Errorf("the maximum error is %v, expected below 0.02", maxError)
	}
}
