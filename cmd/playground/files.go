package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/flowgrad/flowgrad/cmd/internal/playground"
	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

// files are the networks that the user named. One that is named must load; one that is only found need not.
type files struct{ model, classifier, weak string }

func (f files) load(stdout, stderr io.Writer) (*playground.Digits, error) {
	n, err := trained.LoadDrawable(f.model)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(stdout, "Model       %s\n", n.ModelPath)
	digits := &playground.Digits{Name: n.ModelPath, Info: n.Info}
	if n.Teacher != nil {
		digits.Teacher = n.Teacher
		fmt.Fprintf(stdout, "Teacher     %s\n", filepath.Join(filepath.Dir(n.ModelPath), checkpoint.TeacherFile))
	}
	if err := f.loadHelpers(n, stdout, stderr); err != nil {
		return nil, err
	}
	for _, note := range n.Notes {
		fmt.Fprintln(stderr, "Note:", note)
	}
	digits.Networks = playground.Networks{
		Field: n.Model, Helpers: n.Helpers,
		NoClassifier: "when you next start the playground, " + n.ClassifierAdvice(),
		NoWeak:       "start the playground with -weak FILE",
	}
	return digits, nil
}

func (f files) loadHelpers(n *trained.Networks, stdout, stderr io.Writer) error {
	switch err := n.LoadClassifier(f.classifier); {
	case err == nil:
		fmt.Fprintf(stdout, "Classifier  %s\n", n.ClassifierPath)
	case f.classifier != "":
		return err
	case !errors.Is(err, checkpoint.ErrNotFound) && !errors.Is(err, trained.ErrUnguidable):
		fmt.Fprintf(stderr, "Note: going without a classifier: %v\n", err)
	}
	if f.weak != "" {
		if err := n.LoadWeak(f.weak); err != nil {
			return err
		}
		fmt.Fprintf(stdout, "Weak model  %s\n", n.WeakPath)
	}
	return nil
}
