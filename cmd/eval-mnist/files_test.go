package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

func TestConcurrentEvaluationOfSameDirectoryIsRejected(t *testing.T) {
	enter(t, tiny.model)
	for directory, flags := range map[string]string{"e1": "-out e1", "runs/a/eval-1": ""} {
		var errs []error
		onSweepStart := interrupter(func() {
			for _, force := range []string{"", " -force"} {
				_, err := eval(t, "-w 2 -out "+directory+force)
				errs = append(errs, err)
			}
		})
		check(run(t.Context(), strings.Fields("-n 60 -w 1 "+flags), io.Discard, onSweepStart))
		for i := range 2 {
			if errs[i] == nil || !strings.Contains(errs[i].Error(), "in use by another run") {
				t.Errorf("%s: concurrent evaluation %d returned %v, expected an error about the lock", directory, i, errs[i])
			}
		}
		if entries := must(os.ReadDir(directory)); readScores(directory)["cfg 1 euler"] == nil || len(entries) != len(outputs) {
			t.Errorf("%s holds %v, expected only the first evaluation's outputs", directory, entries)
		}
	}
}

func TestStaleLockFileDoesNotBlockEvaluation(t *testing.T) {
	enter(t, tiny.model)
	check(os.WriteFile(filepath.Join("runs/a", lockFile), nil, 0o600))
	if _, err := eval(t, "-w 1 -out runs/a"); err != nil {
		t.Error(err)
	}
}

func TestOutputsContainNoAbsolutePath(t *testing.T) {
	enter(t, tiny.model)
	private, otherData := filepath.Join(t.TempDir(), "private"), tiny.info
	otherData.Fingerprint = "other"
	addClassifier(filepath.Join(private, "classifier"), tiny.classifier, otherData)
	for name, model := range map[string]*flow.Model{"model": tiny.model, "student": must(tiny.model.Student(flow.Range{Least: 1, Most: 3}))} {
		check(os.MkdirAll(filepath.Join(private, name), 0o777))
		check(checkpoint.SaveModel(filepath.Join(private, name, checkpoint.ModelFile), model, tiny.info))
	}
	check(os.WriteFile(filepath.Join(private, "student", checkpoint.TeacherFile), []byte("corrupt"), 0o600))
	for _, flags := range []string{
		"-model DIR/model", "-model DIR/student", "-model DIR/model -weak DIR/model -classifier DIR/classifier",
		"-w 1 -model " + must(filepath.Rel(must(os.Getwd()), filepath.Join(private, "model"))),
	} {
		must(eval(t, strings.ReplaceAll(flags, "DIR", private)+" -steps 2 -out results -force"))
		for _, name := range outputs {
			content := string(must(os.ReadFile(filepath.Join("results", name))))
			for _, path := range []string{"private", os.TempDir(), filepath.Base(tiny.info.Source)} {
				if strings.Contains(content, path) {
					t.Errorf("%s: %s contains %q:\n%s", flags, name, path, content)
				}
			}
		}
	}
}
