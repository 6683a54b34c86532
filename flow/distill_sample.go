package flow

import (
	"errors"
	"slices"
)

// DistilledSolver is the solver of a student, which takes 1, 2 or 4 Euler steps between fixed times.
type DistilledSolver struct{ Euler }

// Traits declares four steps on the grid of Multistep.
func (DistilledSolver) Traits() SolverTraits {
	return SolverTraits{DefaultSteps: quarterCount, Grid: Multistep{}.Traits().Grid, ForwardOnly: true}
}

// Distilled is the guidance method of a student, which follows its teacher's at weight W in one pass a step.
type Distilled struct{ W float64 }

// Velocity returns the student's estimate of the teacher's mean velocity over the current step.
func (g Distilled) Velocity(q *Query) Var {
	step := q.run.step
	spanIndex := slices.IndexFunc(spans[:], func(s span) bool { return getQuarterTime(s.from) == step.from && getQuarterTime(s.to) == step.to })
	if !isStudent(q.run.field) || spanIndex < 0 { // as a guidance method of the caller's may hold this one
		q.run.recordError(errNotStudent)
		return q.newZeros(len(q.Labels))
	}
	features := q.X.Tape().Arena().Full(0, 1, stepFeatureCount)
	writeStepFeatures(features.Data(), spanIndex, g.W)
	return q.evaluate(q.run.field.(*Model).withStepFeatures(features), q.X, q.Labels)
}

var errNotStudent = settingErrorf("Sampler.Guidance", "is distilled, which needs a student as the model, with its own solver")

func (Distilled) validateSampler(s Sampler) error {
	if !isStudent(s.Field) {
		return errNotStudent
	}
	return nil
}

func isStudent(field Field) bool {
	model, ok := field.(*Model)
	return ok && model.config.IsStudent()
}

func (distillation) getSolver(*Model) Solver         { return DistilledSolver{} }
func (distillation) getGuidance(w float64) Guidance  { return Distilled{W: w} }
func (distillation) getGuidanceRange(m *Model) Range { return m.config.Distilled }

// validateSampler returns an error for what the student has not learned.
func (distillation) validateSampler(m *Model, s Sampler) error {
	const advice = "; use its teacher for any other"
	guidance, isDistilled := s.Guidance.(Distilled)
	_, hasOwnSolver := s.Solver.(DistilledSolver)
	switch weights := m.config.Distilled; {
	case !isStudent(s.Field):
		return settingErrorf("Along", "changes the path, but a student has learned only its own"+advice)
	case !isDistilled:
		return settingErrorf("Sampler.Guidance", "must be distilled for a student, which has its teacher's guidance built in"+advice)
	case !hasOwnSolver:
		return settingErrorf("Sampler.Solver", "must be a student's own, which steps between fixed times"+advice)
	case s.Edit != Edit{}:
		return settingErrorf("Sampler.Edit", "is set, but a student starts from pure noise; use its teacher")
	case s.Steps > quarterCount || s.Steps == 3:
		return settingErrorf("Sampler.Steps", "is %d, but a student takes 1, 2 or 4 steps"+advice, s.Steps)
	case weights.Clamp(guidance.W) != guidance.W:
		return settingErrorf("Distilled.W", "is %v, but the student has learned w from %v to %v; use its teacher, or distill a wider range",
			guidance.W, weights.Least, weights.Most)
	}
	return nil
}

func (d distillation) validateLabels(_ *Model, labels []int) error {
	switch {
	case d.stepFeatures.IsZero():
		return errors.New("a student has learned only whole steps, and no instantaneous velocity; use its teacher")
	case slices.Contains(labels, Null):
		return &LabelError{Null, "was never trained, as the model is a student; use its teacher for unconditional samples"}
	}
	return nil
}
