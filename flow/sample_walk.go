package flow

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/tensor"
)

// A Walk makes each Length consecutive samples an interpolation, from the label and the noise of the
// first to the label To and the noise of the last. At the fraction s of the way, they have
//
//	ε = cos(πs/2)·ε_first + sin(πs/2)·ε_last, which is standard normal too
//	u = (1 − s)·u(x|y) + s·u(x|To), each under the sampler's guidance
//
// So it takes twice the evaluations. Any noise that the solver adds is interpolated in the same way.
type Walk struct{ To, Length int }

// walkFractionKey is the key of s in the guidance's state.
const walkFractionKey = "walk.fraction"

func (w Walk) validate(space Space) error {
	if w == (Walk{}) {
		return nil
	}
	if w.Length < 2 {
		return settingErrorf("Walk.Length", "is %d, but must be at least 2", w.Length)
	}
	return cmp.Or(space.validateLabels([]int{w.To}, nil), space.requireGaussianSource("Sampler.Walk", "interpolates noise on a sphere"))
}

// begin makes a run interpolate its noise and its velocity.
func (w Walk) begin(r *Run) {
	if w.Length == 0 {
		return
	}
	getFraction := func(sampleIndex int) float64 { return float64(sampleIndex%w.Length) / float64(w.Length-1) }
	fillNoise, lastNoise := r.fillNoise, tensor.Zeros[float32](r.X.Dim(1))
	r.fillNoise = func(sampleIndex, noiseIndex int, dst []float32) {
		first, s, noise := sampleIndex-sampleIndex%w.Length, getFraction(sampleIndex), tensor.New(dst, len(dst))
		fillNoise(first, noiseIndex, dst)
		fillNoise(first+w.Length-1, noiseIndex, lastNoise.Data())
		noise.SetMix(float32(math.Sin(math.Pi/2*(1-s))), noise, float32(math.Sin(math.Pi/2*s)), lastNoise)
	}
	fractions := tensor.Zeros[float32](len(r.labels), 1)
	for row, sampleIndex := range r.sampleIndices {
		fractions.Set(float32(getFraction(sampleIndex)), row, 0)
	}
	r.guidanceState[walkFractionKey], r.guidance = fractions, labelInterpolation{r.guidance, w.To}
}

type labelInterpolation struct {
	inner Guidance
	to    int
}

// Velocity returns (1 − s)·u(x|y) + s·u(x|To).
func (g labelInterpolation) Velocity(q *Query) Var {
	from, to := g.evaluateEnd(q, "from.", q.Labels), g.evaluateEnd(q, "to.", slices.Repeat([]int{g.to}, len(q.Labels)))
	return lerp(from, to, q.Recall(walkFractionKey))
}

// evaluateEnd returns the inner velocity for the labels of one end. That end's state has its own key prefix.
func (g labelInterpolation) evaluateEnd(q *Query, prefix string, labels []int) Var {
	query, run := *q, *q.run
	query.run, query.Labels = &run, labels
	run.guidanceState, run.step.updates = map[string]Tensor{}, nil
	for name, state := range q.run.guidanceState {
		if name, ok := strings.CutPrefix(name, prefix); ok {
			run.guidanceState[name] = state
		}
	}
	u, step := g.inner.Velocity(&query), &q.run.step
	step.nextSwitch = run.step.nextSwitch
	for _, update := range run.step.updates {
		step.updates = append(step.updates, stateUpdate{prefix + update.name, update.value})
	}
	return u
}
