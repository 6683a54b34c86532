package flow

import (
	"math"
	"slices"
)

// DPMSolver is the default solver for vectors: DPM-Solver++(3M) (Lu et al. 2022) with the corrector of
// UniPC (Zhao et al. 2023), a third-order method with one evaluation a step. Its steps are uniform in
// log(α/β), so it resolves detail of every scale alike: in 25 steps, down to a few thousandths of the
// data's. More steps extend that range.
type DPMSolver struct{}

// dpmState holds up to three data estimates, the latest first, each with the coefficients of its time.
type dpmState struct {
	estimates []Tensor
	times     []Coefficients
	predicted Tensor // the mean estimate that the previous step used
}

// Step goes from ℓ = log(α/β) to ℓ + h. The exact step needs the mean of ẑ(ℓ + s) over s in [0, h], under
// the weight e^s. It takes that of the polynomial through the last three estimates. The
// next step has an estimate at ℓ + h, and corrects this one by interpolating instead of extrapolating.
// The first step takes ẑ itself, and the last returns ẑ.
func (DPMSolver) Step(r *Run, from, to float64) {
	estimate := r.estimateData(from)
	if to == 1 {
		r.X.CopyFrom(estimate)
		return
	}
	at, next, state := r.Path().At(from), r.Path().At(to), r.State[dpmState]()
	if h := next.logRatio() - at.logRatio(); h > 0 && isFinite(h) {
		kept := min(len(state.times), 2)
		state.estimates, state.times = slices.Insert(state.estimates[:kept], 0, estimate.Clone()), slices.Insert(state.times[:kept], 0, at)
		if kept > 0 {
			previous := state.times[1]
			ofMean := -at.Alpha * math.Expm1(previous.logRatio()-at.logRatio())
			r.X.SetMix(1, r.X, float32(ofMean), state.averageEstimates(r, previous, at).Sub(state.predicted))
		}
		estimate = state.averageEstimates(r, at, next)
		state.predicted = estimate.Clone()
	}
	stepTowardEstimate(r, at, next, estimate, 0)
}

// averageEstimates returns the weighted mean, over a step, of the Lagrange polynomial through the
// estimates. A long step lowers its degree, as far extrapolation is unstable.
func (d *dpmState) averageEstimates(r *Run, from, to Coefficients) Tensor {
	h := to.logRatio() - from.logRatio()
	mean := -h/math.Expm1(-h) - 1
	moments := [...]float64{1, mean, -h*h/math.Expm1(-h) - 2*mean} // of s
	nodes := d.times[:min(len(d.times), max(int(3/h), 1))]

	average := r.scratch.Full(0, r.X.Shape()...)
	for i, node := range nodes {
		basis := [...]float64{1, 0, 0} // coefficients of 1, s and s²
		for j, other := range nodes {
			if root, scale := other.logRatio()-from.logRatio(), node.logRatio()-other.logRatio(); j != i {
				basis = [...]float64{-root * basis[0] / scale, (basis[0] - root*basis[1]) / scale, (basis[1] - root*basis[2]) / scale}
			}
		}
		average.SetMix(1, average, float32(basis[0]*moments[0]+basis[1]*moments[1]+basis[2]*moments[2]), d.estimates[i])
	}
	return average
}

// Traits declares the grid.
func (DPMSolver) Traits() SolverTraits {
	return SolverTraits{Grid: newLogRatioGrid, ForwardOnly: true}
}

// newLogRatioGrid spaces the interior times uniformly in log(α/β), from −3 to 7 for 25 steps. The
// first and the last step shrink in proportion to the number of steps, so the solver converges.
func newLogRatioGrid(space Space, start float64, stepCount int) []float64 {
	const margin = 1e-6 // of t, within which findTime could not tell the steps apart
	growth := math.Log(float64(stepCount) / 25)
	low, high := -3-growth, 7+growth
	if space.Source != nil { // which has fine detail of its own
		low -= 2
	}
	low, high = max(low, space.Path.At(margin).logRatio()), min(high, space.Path.At(1-margin).logRatio())
	first := 1 // the index of the time at low
	if atStart := space.Path.At(start).logRatio(); atStart > low-(high-low)/float64(stepCount) && start > 0 {
		first, low, high = 0, atStart, max(high, atStart+1)
	}
	times := make([]float64, stepCount+1)
	for i := 1; i < stepCount; i++ {
		logRatio := low + (high-low)*float64(i-first)/float64(max(stepCount-1-first, 1))
		times[i] = max(findTime(space.Path, sigmoid(logRatio)), start)
	}
	times[0], times[stepCount] = start, 1
	return times
}
