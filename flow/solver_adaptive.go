package flow

import (
	"cmp"
	"math"
	"slices"
)

// DormandPrince is the adaptive Runge–Kutta method of orders 5 and 4, with seven evaluations a step.
// It halves each of the Sampler's steps as often as a sample needs.
//
// Every sample has its own error and its own step size, so none depends on its neighbors. Since the
// sizes come from halving, many samples take the same step, and share a batch.
type DormandPrince struct {
	// Tolerance bounds the root mean square of error/(1 + |x|) in one step. It is DefaultTolerance if 0.
	Tolerance float64
}

// Settings and limits of DormandPrince.
const (
	DefaultTolerance = 1e-3
	MinTolerance     = 1e-7 // the resolution of float32
	// MaxAttempts bounds the steps that one sample may try within one of the Sampler's.
	MaxAttempts = 10_000

	minStepSize = 1e-9
)

// The Butcher tableau. The last stage is at the fifth-order result, and dopriError weighs the
// stages to give its distance from the fourth-order one.
var (
	dopriTimes   = [7]float64{0, 1. / 5, 3. / 10, 4. / 5, 8. / 9, 1, 1}
	dopriWeights = [7][]float64{
		{},
		{1. / 5},
		{3. / 40, 9. / 40},
		{44. / 45, -56. / 15, 32. / 9},
		{19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
		{9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
		{35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84},
	}
	dopriError = []float64{71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40}
)

// Validate returns an error unless Tolerance is 0, or from MinTolerance to 1.
func (d DormandPrince) Validate() error {
	if d.Tolerance != 0 && !(d.Tolerance >= MinTolerance && d.Tolerance <= 1) {
		return settingErrorf("DormandPrince.Tolerance", "is %v, but must be from %v to 1", d.Tolerance, MinTolerance)
	}
	return nil
}

// Traits declares the tolerance, and five steps to divide.
func (d DormandPrince) Traits() SolverTraits {
	return SolverTraits{DefaultSteps: 5, Tolerance: cmp.Or(d.Tolerance, DefaultTolerance)}
}

// dopriState holds the step size that each sample is expected to accept.
type dopriState struct{ stepSizes []float64 }

// Step integrates every sample across the interval. A data estimate gives no velocity at t = 1, so
// it ends in an Euler step, short enough that its O(h²) error is within the tolerance.
func (d DormandPrince) Step(r *Run, from, to float64) {
	n := r.X.Dim(0)
	s := dopriStepper{r, r.State[dopriState](), d.Traits().Tolerance, make([]int, n)}
	if s.stepSizes == nil {
		s.stepSizes = slices.Repeat([]float64{1}, n)
	}
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	if to < 1 {
		s.integrate(rows, from, to)
		return
	}
	last := to - min(math.Sqrt(s.tolerance)/4, (to-from)/2)
	s.integrate(rows, from, last)
	r.beginStep(last, to)
	Euler{}.Step(r, last, to)
}

// A dopriStepper subdivides one of the Sampler's steps.
type dopriStepper struct {
	*Run
	*dopriState
	tolerance     float64
	attemptCounts []int // by row
}

// integrate advances rows across an interval: in one step for those that accept it, and by halves for the rest.
func (s dopriStepper) integrate(rows []int, from, to float64) {
	if len(rows) == 0 || s.err != nil {
		return
	}
	var candidates, remaining []int
	for _, i := range rows {
		if s.stepSizes[i] >= to-from {
			candidates = append(candidates, i)
		} else {
			remaining = append(remaining, i)
		}
	}
	if len(candidates) > 0 {
		remaining = append(remaining, s.attemptStep(candidates, from, to)...)
	}
	s.integrate(remaining, from, (from+to)/2)
	s.integrate(remaining, (from+to)/2, to)
}

// attemptStep takes one step, and returns the rows whose error was too large.
func (s dopriStepper) attemptStep(rows []int, from, to float64) (rejected []int) {
	trial, h := s.newSubset(rows), to-from
	trial.beginStep(from, to)
	slopes := []Tensor{trial.Velocity(trial.X, from)}
	if at := trial.step.nextSwitch; at < to {
		s.integrate(rows, from, at)
		s.integrate(rows, at, to)
		return nil
	}
	x := trial.newScratch()
	for stage := 1; stage < len(dopriTimes); stage++ {
		x.CopyFrom(trial.X)
		addSlopes(x, h, dopriWeights[stage], slopes)
		slopes = append(slopes, trial.Velocity(x, from+h*dopriTimes[stage]))
	}
	localError := s.scratch.Full(0, x.Shape()...)
	addSlopes(localError, h, dopriError, slopes)
	localError = localError.Div(x.Abs().Shift(1))

	for trialRow, meanSquare := range localError.Mul(localError).Mean(1).Data() {
		i, errorRatio := rows[trialRow], math.Sqrt(float64(meanSquare))/s.tolerance
		if math.IsNaN(errorRatio) {
			errorRatio = math.Inf(1)
		}
		// The error grows as h⁵. Only halvings can be taken, so an accepted size is always tried again.
		growth := min(max(math.Pow(errorRatio, -0.2), 0.2), 8)
		if errorRatio <= 1 {
			s.stepSizes[i] = max(h*max(0.9*growth, 1.001), minStepSize)
			copy(s.X.Row(i), x.Row(trialRow))
			s.commitUpdates(trial.step.updates, trialRow, i)
		} else {
			s.stepSizes[i], rejected = h*0.9*growth, append(rejected, i)
		}
		if s.attemptCounts[i]++; s.attemptCounts[i] > MaxAttempts || errorRatio > 1 && h < minStepSize {
			s.recordError(settingErrorf("DormandPrince.Tolerance", "is %v, which the solver cannot meet at t = %.4g, "+
				"where the field is too stiff or not finite; raise it, or lower w", s.tolerance, from))
		}
	}
	return rejected
}

// addSlopes sets x ← x + h·Σ weight·slope.
func addSlopes(x Tensor, h float64, weights []float64, slopes []Tensor) {
	for i, weight := range weights {
		x.SetMix(1, x, float32(h*weight), slopes[i])
	}
}
