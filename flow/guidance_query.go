package flow

import (
	"cmp"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Query asks a Guidance for the velocity at some points, and gives it the field there.
// If it is asked for something that does not exist, such as u(x|∅) of a model trained with η = 0,
// it returns zeros and Sample returns the error.
type Query struct {
	X      Var // [n, Dim], normalized
	T      float64
	Labels []int
	// Samples has the index of each row's sample: that among the labels of Sample, plus Sampler.First.
	Samples []int

	run *Run
}

// Space returns what the field is defined on, with the Normalization of X.
func (q *Query) Space() Space { return q.run.field.Space() }

// Conditional returns u(x|y).
func (q *Query) Conditional() Var { return q.evaluate(q.run.field, q.X, q.Labels) }

// Unconditional returns u(x|∅).
func (q *Query) Unconditional() Var { return q.evaluate(q.run.field, q.X, q.newNullLabels()) }

// Both returns u(x|y) and u(x|∅) from one doubled batch, which is faster than two.
func (q *Query) Both() (conditional, unconditional Var) {
	n, both := len(q.Labels), q.evaluate(q.run.field, q.X, slices.Concat(q.Labels, q.newNullLabels()))
	return both.Slice(0, 0, n), both.Slice(0, n, 2*n)
}

// ConditionalOf returns u(x|y) according to a second field, which may be on another path.
func (q *Query) ConditionalOf(other Field) Var {
	change, err := q.Space().matchAuxiliary("the second field", other.Space())
	if q.run.recordError(err) {
		return q.newZeros(len(q.Labels))
	}
	path, at := q.run.Path(), q.run.Path().At(q.T)
	return change.invertVelocity(q.evaluate(Along(change.applyToPath(path), other), change.applyToPoints(q.X, at), q.Labels), at)
}

// Attraction returns a_t·∇log p(y|x): the classifier's gradient as a velocity, which added to u(x|∅) gives u(x|y).
// It is zero for the label Null. A classifier on another path is evaluated at equal λ. Since a_t = β²·α̇/α − β̇·β
// is infinite at α = 0, t is clamped to just inside the path.
func (q *Query) Attraction(classifier Posterior) Var {
	space, path, tape := classifier.Space(), q.run.Path(), q.X.Tape()
	change, err := q.Space().matchClassifier(classifier)
	if q.run.recordError(cmp.Or(err, checkLabels(classifier, q.Labels))) {
		return q.newZeros(len(q.Labels))
	}
	q.run.classifierRows += len(q.Labels)
	oneHot := tape.Arena().Full(0, len(q.Labels), space.Classes)
	for i, y := range q.Labels {
		if y != Null {
			oneHot.Set(1, i, y)
		}
	}
	t := min(max(q.T, findTime(path, minLinearTime)), findTime(path, maxLinearTime))
	classifierTime, scale := matchNoiseLevel(change.applyToPath(path).At(t), space.Path)
	_, a := path.At(t).Convert(Score, Velocity)

	x := tape.Var(q.X.View())
	logPosterior := classifier.Logits(change.applyToPoints(x, path.At(t)).Scale(float32(scale)), []float64{classifierTime}).LogSoftmax(-1)
	return autograd.VJP(logPosterior, tape.Const(oneHot), x)[0].Scale(float32(a))
}

// Convert turns one prediction at X into another. It is finite at both ends of the path.
func (q *Query) Convert(v Var, from, to Prediction) Var {
	const margin = 1 - maxLinearTime
	if from == Score || to == Score {
		q.run.recordError(q.Space().requireGaussianSource("Sampler.Guidance", "uses the score −ε/β"))
	}
	ofX, ofV := q.run.Path().At(min(max(q.T, margin), 1-margin)).Convert(from, to)
	return autograd.Mix(float32(ofX), q.X, float32(ofV), v)
}

// During reports whether the solver's current step began in [lo, hi). Unlike a test of T, it gives
// every stage of a step the same answer, and makes an adaptive solver end its steps at lo and hi.
func (q *Query) During(lo, hi float64) bool {
	step := &q.run.step
	for _, bound := range [...]float64{lo, hi} {
		if bound > step.from {
			step.nextSwitch = min(step.nextSwitch, bound)
		}
	}
	return lo <= step.from && step.from < hi
}

// Recall returns the state that Remember last stored under a name in an earlier step of these same
// trajectories, or zeros. It has the shape of X.
func (q *Query) Recall(name string) Var {
	if state, ok := q.run.guidanceState[name]; ok {
		return q.X.Tape().Const(state)
	}
	return q.newZeros(len(q.Labels))
}

// Remember stores v, broadcast to the shape of X, for the steps that follow. Only the first stage of
// an accepted step counts, so a method's state advances once a step under every solver.
func (q *Query) Remember(name string, v Var) {
	if step := &q.run.step; step.stageCount == 0 {
		step.updates = append(step.updates, stateUpdate{name, q.run.scratch.Copy(v.View().BroadcastTo(q.X.Shape()...))})
	}
}

func (q *Query) newNullLabels() []int { return slices.Repeat([]int{Null}, len(q.Labels)) }

func (q *Query) newZeros(rowCount int) Var {
	return q.X.Tape().Const(q.X.Tape().Arena().Full(0, rowCount, q.X.Dim(1)))
}

func (q *Query) evaluate(field Field, x Var, labels []int) Var {
	if q.run.recordError(checkLabels(field, labels)) {
		return q.newZeros(len(labels))
	}
	q.run.fieldRows += len(labels)
	u := field.Velocity(x, q.T, labels)
	if u.Rank() != 2 || u.Dim(0) != len(labels) || u.Dim(1) != x.Dim(1) {
		panic(tensor.Errorf("Velocity", "the field returned shape %v for %d labels at points of shape %v", u.Shape(), len(labels), x.Shape()))
	}
	return u
}
