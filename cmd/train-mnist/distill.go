package main

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/run"
	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/tensor"
)

var defaultWeightRange = flow.Range{Least: 1, Most: 4}

// prepareDistillation sets up the run of a student. Its directory gets a copy of the teacher, so that resuming and
// evaluation do not depend on the teacher's directory.
func (c *command) prepareDistillation() (s runSetup, err error) {
	teacher, err := trained.LoadDrawable(c.teacher)
	if err != nil {
		return s, err
	}
	r := hyperparameters{model: flow.Config{Distilled: defaultWeightRange}, plan: flow.DistillationPlanFor(teacher.Model)}
	r.plan.Precision = tensor.TrainingPrecision()
	r.settings().Take(c.chosen.settings(), c.flags.Given)
	if err := cmp.Or(r.model.Distilled.Validate(), r.plan.Validate()); err != nil {
		return s, cli.Usagef("%w", err)
	}
	s.teacher, s.teacherPath, s.notes = teacher.Model, teacher.ModelPath, teacher.Notes
	s.training.Plan, s.training.Info = r.plan, teacher.Info
	if s.training.Learner, err = teacher.Model.Student(r.model.Distilled); err == nil {
		s.cost, err = run.Estimate(s.training, s.material())
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", teacher.ModelPath, err)
	}
	if s.directory, err = run.Create(c.out, run.Distill); err != nil {
		return s, err
	}
	return s, s.copyTeacher()
}

// copyTeacher saves the teacher in the run's directory, and records the file's fingerprint. A run that
// stopped before its first checkpoint leaves that file behind, so it reuses one that holds the same model.
func (s *runSetup) copyTeacher() error {
	path, info := s.directory.Path(run.Distill.Teacher), &s.training.Info
	if !s.directory.Has(run.Distill.Teacher) {
		if err := checkpoint.SaveModel(path, s.teacher, trained.WithoutSource(*info)); err != nil {
			return err
		}
	}
	saved, fingerprint, err := trained.LoadTeacher(path, *info)
	if err != nil {
		return fmt.Errorf("%w; choose another -out", err)
	}
	equal := func(a, b flow.Tensor) bool { return slices.Equal(a.Data(), b.Data()) }
	if !reflect.DeepEqual(saved.Config(), s.teacher.Config()) || !maps.EqualFunc(saved.Params().Snapshot(), s.teacher.Params().Snapshot(), equal) {
		return fmt.Errorf("%s holds a model other than %s, and a new run never overwrites a file; choose another -out", path, s.teacherPath)
	}
	info.TeacherFingerprint = fingerprint
	return nil
}

// loadSavedTeacher reads the copy in a student's directory. A checkpoint without its fingerprint gets one from now on.
func (c *command) loadSavedTeacher(s *runSetup) (err error) {
	if c.flags.Given("teacher") {
		return cli.Usagef("the run in %s keeps its own teacher; -resume needs no flag but -out", c.out)
	}
	s.teacherPath = s.directory.Path(run.Distill.Teacher)
	s.teacher, s.training.Info.TeacherFingerprint, err = trained.LoadTeacher(s.teacherPath, s.training.Info)
	return err
}
