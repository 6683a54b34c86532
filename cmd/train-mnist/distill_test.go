package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow"
)

func TestStudentNeedsNoDataAndIsNotTheDefaultModel(t *testing.T) {
	args := tiny(t)
	t.Chdir(t.TempDir())
	expect(t, 0, args, "-task distill -teacher "+filepath.Join("runs", "001"))
	must(t, os.Remove(args[1]))
	distill := []string{"-task", "distill", "-steps", "4", "-batch", "8"}
	expect(t, 0, with(distill, "-most-w", "3"), "w from 1 to 3", filepath.Join("runs", "002", "samples.png"), "eval-mnist")

	newest, err := trained.Load("")
	must(t, err)
	student, err := trained.Load("runs/002")
	must(t, err)
	if newest.Model.Config().IsStudent() || student.Teacher == nil || student.Model.Config().Distilled != (flow.Range{Least: 1, Most: 3}) {
		t.Errorf("the newest model is %s, and the student is %+v", newest.ModelPath, student)
	}
	expect(t, 1, with(distill, "-teacher", "runs/002"), "a student already")
	expect(t, 2, []string{"-resume", "-out", "runs/002", "-most-w", "4"}, "-most-w 3, not 4")
	expect(t, 2, []string{"-resume", "-out", "runs/002", "-task", "model"}, "has -task distill")
}

func TestDistillRejectsInvalidFlags(t *testing.T) {
	teacher, out := t.TempDir(), filepath.Join(t.TempDir(), "student")
	expect(t, 0, tiny(t, "-eta", "0", "-out", teacher))
	distill := []string{"-task", "distill", "-teacher", teacher, "-out", out}
	expect(t, 1, distill, "η = 0")
	expect(t, 2, with(distill, "-least-w", "5"), "in order")
	for _, flag := range []string{"-width=8", "-data=x", "-init=x", "-flip", "-path=vp"} {
		expect(t, 2, with(distill, flag), "is not a setting of -task distill")
	}
	expect(t, 2, []string{"-teacher", teacher}, "is not a setting of -task model")
	if _, err := os.Stat(out); err == nil {
		t.Error("a rejected run created its directory")
	}
}
