package solutions

import (
	"maps"
	"slices"
)

// Reached solves exercise 2.1.
func Reached(loss V) []int {
	reached := map[int]bool{loss.ID(): true}
	for _, v := range slices.Backward(slices.Collect(loss.Tape().All())) {
		for _, input := range v.Inputs() {
			if reached[v.ID()] && input.Tracked() {
				reached[input.ID()] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(reached))
}

// StraightThrough solves exercise 2.2.
func StraightThrough(x V) V {
	return x.Sign().Add(x.Sub(x.StopGradient())) // the second term is 0, with a derivative of 1
}
