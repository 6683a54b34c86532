package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

func TestInitWarnsOnlyIfItsOwnDataChanged(t *testing.T) {
	args, pretrained := tiny(t), t.TempDir()
	expect(t, 0, with(args, "-out", pretrained))
	checkWarning := func(expected bool, flags ...string) {
		t.Helper()
		output := expect(t, 0, with(flags, "-init", pretrained, "-steps", "2", "-batch", "8", "-out", t.TempDir()))
		if warned := strings.Contains(output, "Warning: the data has changed"); warned != expected {
			t.Errorf("flags=%v: warned=%v, expected %v:\n%s", flags, warned, expected, output)
		}
	}
	checkWarning(false)
	checkWarning(false, "-flip")
	checkWarning(false, "-data", writeData(t, filepath.Join(t.TempDir(), "other.npz"), 200))
	writeData(t, args[1], 200)
	checkWarning(true)
	checkWarning(true, "-data", args[1])
}

// trainTeacher returns the path of a tiny model. Models of different seeds differ only in their weights.
func trainTeacher(t *testing.T, seed string) string {
	out := t.TempDir()
	expect(t, 0, tiny(t, "-seed", seed, "-out", out))
	return filepath.Join(out, checkpoint.ModelFile)
}

func copyFile(t *testing.T, source, destination string) {
	content, err := os.ReadFile(source)
	must(t, err)
	must(t, os.WriteFile(destination, content, 0o600))
}

func TestResumeRejectsReplacedTeacher(t *testing.T) {
	teacher, other, out := trainTeacher(t, "1"), trainTeacher(t, "2"), t.TempDir()
	expect(t, 0, []string{"-task", "distill", "-teacher", teacher, "-steps", "4", "-batch", "8", "-out", out})
	teacherCopy, resume := filepath.Join(out, checkpoint.TeacherFile), []string{"-resume", "-out", out}

	copyFile(t, other, teacherCopy)
	expect(t, 1, resume, checkpoint.TeacherFile, "has changed since distillation began")
	if student, err := trained.Load(out); err != nil || student.Teacher != nil || len(student.Notes) != 1 {
		t.Errorf("Load returned %+v and error %v, expected a student with a note and no teacher", student, err)
	}
	copyFile(t, teacher, teacherCopy)
	expect(t, 0, resume)
}

func TestCheckpointWithoutTeacherFingerprintResumes(t *testing.T) {
	out := t.TempDir()
	expect(t, 0, []string{"-task", "distill", "-teacher", trainTeacher(t, "1"), "-steps", "4", "-batch", "8", "-out", out})
	path := filepath.Join(out, checkpoint.ModelCheckpoint)
	training, err := checkpoint.LoadTraining(path)
	must(t, err)
	training.Info.TeacherFingerprint, training.Plan.Steps = "", 6
	must(t, checkpoint.SaveTraining(path, training))
	expect(t, 0, []string{"-resume", "-out", out}, "resumed after step 4")
	if training, err = checkpoint.LoadTraining(path); err != nil || len(training.Info.TeacherFingerprint) != 64 {
		t.Errorf("TeacherFingerprint=%q with error %v, expected a SHA-256", training.Info.TeacherFingerprint, err)
	}
}

func TestDistillKeepsDifferentTeacherFile(t *testing.T) {
	out := t.TempDir()
	copyFile(t, trainTeacher(t, "2"), filepath.Join(out, checkpoint.TeacherFile))
	expected := readFiles(t, out)
	expect(t, 1, []string{"-task", "distill", "-teacher", trainTeacher(t, "1"), "-steps", "4", "-batch", "8", "-out", out}, "holds a model other than", "another -out")
	expected[".lock"] = ""
	checkSame(t, readFiles(t, out), expected)
}
