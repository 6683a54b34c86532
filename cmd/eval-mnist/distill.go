package main

import (
	"errors"
	"fmt"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
)

// selectStudentRows sets the rows of a student's sweep. It leaves those of any other model nil.
func (in *inputs) selectStudentRows(o *options) (err error) {
	if !in.Model.Config().IsStudent() {
		return nil
	}
	if in.rows, err = o.studentRows(in.Model, in.Teacher); err != nil {
		return fmt.Errorf("%s: %w", in.ModelPath, cli.NameFlag(err))
	}
	return nil
}

// studentRows returns, for each weight, a row of the teacher if there is one, and then the student's
// at -steps or at 4, 2 and 1 steps. It rejects settings that the student does not support.
func (o *options) studentRows(student, teacher *flow.Model) (rows []sampling.Settings, err error) {
	known := student.Config().Distilled
	defaults := []float64{known.Least}
	for _, w := range []float64{2, known.Most} {
		if w > defaults[len(defaults)-1] && w <= known.Most {
			defaults = append(defaults, w)
		}
	}
	steps := []int{4, 2, 1}
	if o.settings.Steps != 0 {
		steps = []int{o.settings.Steps}
	}
	if o.classifier != "" || o.weak != "" || o.settings.Interval != (sampling.Interval{}) {
		return nil, errors.New("the model is a student with CFG built in, so it takes no -classifier, -weak or -interval")
	}
	for _, row := range o.combine(orDefault(o.guidances, "cfg"), orDefault(o.weights, defaults...), orDefault(o.solvers, sampling.Auto)) {
		row = row.For(student)
		if teacher != nil {
			teacherRow := sampling.Defaults()
			teacherRow.W, teacherRow.Solver, teacherRow.Churn, teacherRow.Precision = row.W, "multistep", 0, row.Precision
			rows = append(rows, teacherRow)
		}
		for _, row.Steps = range steps {
			if _, err := row.Sampler(student, sampling.Helpers{}); err != nil {
				return nil, err
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// modelOf returns the model that samples a row. That is the teacher in a student's cfg rows.
func (in *inputs) modelOf(row sampling.Settings) *flow.Model {
	if in.Teacher != nil && row.Guidance != sampling.Distilled {
		return in.Teacher
	}
	return in.Model
}

// methodOf names a row without its weight.
func (in *inputs) methodOf(row sampling.Settings) string {
	if row.Guidance == sampling.Distilled {
		return fmt.Sprintf("%s (%d-step)", row.Guidance, row.Steps)
	}
	if row.Solver == sampling.Defaults().For(in.modelOf(row)).Solver {
		return row.Guidance
	}
	return row.Guidance + " (" + row.Solver + ")"
}
