package run

import (
	"fmt"

	"github.com/flowgrad/flowgrad/flow"
)

// TaskOf returns the task that trains a learner.
func TaskOf(learner flow.Learner) Task {
	model, isModel := learner.(*flow.Model)
	switch {
	case !isModel:
		return Classifier
	case model.Config().IsStudent():
		return Distill
	}
	return Model
}

// newStudentViews shows a student at one weight, beside its teacher if that is given. It returns nil for any other model.
func newStudentViews(model, teacher *flow.Model) []view {
	if !model.Config().IsStudent() {
		return nil
	}
	w := GetShownWeight(model)
	newView := func(steps int, title string) view {
		return view{fmt.Sprintf("student, w = %v, %s", w, title), flow.Sampler{Field: model, Guidance: model.Guidance(w), Steps: steps}}
	}
	if teacher == nil {
		return []view{newView(4, "4 steps")}
	}
	ode := flow.Multistep{} // which the student has learned
	teacherView := view{fmt.Sprintf("teacher, w = %v, %d steps", w, flow.DefaultSteps(ode)), flow.Sampler{Field: teacher, Guidance: flow.CFG{W: w}, Solver: ode}}
	return []view{teacherView, newView(4, "4 steps"), newView(1, "1 step")}
}
