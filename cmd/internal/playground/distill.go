package playground

import (
	"errors"

	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
)

func (d *Digits) isStudent() bool { return flow.DefaultSolver(d.Field) == flow.DistilledSolver{} }

// newTeacherSampler follows the teacher's ODE, which is what the student has learned, so that the same noise gives the same digits.
func (d *Digits) newTeacherSampler(c controls) (flow.Sampler, error) {
	if d.Teacher == nil {
		return flow.Sampler{}, errors.New("the model has no teacher")
	}
	settings := sampling.ForImages()
	c.Guidance, c.Solver, c.Steps, settings.Churn = "cfg", "multistep", flow.DefaultSteps(flow.Multistep{}), 0
	return Networks{Field: d.Teacher}.newSampler(c, settings)
}
