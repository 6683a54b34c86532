package solutions

import "github.com/flowgrad/flowgrad/autograd"

// RunningSum solves exercise 4.1.
func RunningSum(x V, fromEnd bool) V {
	value := x.Value()
	sums := value.Data()
	for i := 1; i < len(sums); i++ {
		if last := len(sums) - 1; fromEnd {
			sums[last-i] += sums[last-i+1]
		} else {
			sums[i] += sums[i-1]
		}
	}
	// The operation is a triangular matrix of ones, and its transpose sums in the opposite direction.
	return autograd.Record("RunningSum", value, []V{x}, func(g, _ V, _ int) V {
		return RunningSum(g, !fromEnd)
	})
}

// Kepler solves exercise 4.2.
func Kepler(m V) V {
	value := m.View()
	for range 60 { // each iteration at least halves the error
		value = m.View().Add(value.Sin().Scale(0.5))
	}
	// dy − ½·cos y·dy = dm
	return autograd.Record("Kepler", value, []V{m}, func(g, y V, _ int) V {
		return g.Div(y.Cos().Scale(-0.5).Shift(1))
	})
}
