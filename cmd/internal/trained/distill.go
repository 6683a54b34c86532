package trained

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

// LoadTeacher reads the teacher file of a student, and returns its SHA-256 in hex. That must equal the
// student's TeacherFingerprint, unless the student has none.
func LoadTeacher(path string, student checkpoint.Info) (teacher *flow.Model, fingerprint string, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, "", err
	}
	fingerprint = fmt.Sprintf("%x", sha256.Sum256(content))
	if expected := student.TeacherFingerprint; expected != "" && fingerprint != expected {
		return nil, "", fmt.Errorf("%s has changed since distillation began: its SHA-256 is %.12s, expected %.12s; restore the original file", path, fingerprint, expected)
	}
	teacher, info, err := checkpoint.ReadModel(bytes.NewReader(content))
	if err == nil {
		err = student.CheckFit(info)
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	return teacher, fingerprint, nil
}

// loadTeacher adds the teacher that lies beside a student. A failure is only a warning, as a student works without it.
func (n *Networks) loadTeacher() {
	if !n.Model.Config().IsStudent() {
		return
	}
	path := filepath.Join(filepath.Dir(n.ModelPath), checkpoint.TeacherFile)
	if teacher, _, err := LoadTeacher(path, n.Info); err == nil {
		n.Teacher = teacher
	} else if !errors.Is(err, fs.ErrNotExist) {
		n.Notes = append(n.Notes, fmt.Sprintf("the student's teacher is skipped: %v", err))
	}
}

// validateGuidable returns an error for a model that cannot be guided by a second network.
func (n *Networks) validateGuidable() error {
	if n.Model.Config().IsStudent() {
		return fmt.Errorf("%s %w, so it takes no classifier or weak model; use its teacher", n.ModelPath, ErrUnguidable)
	}
	return nil
}

// ErrUnguidable is wrapped by the error of LoadClassifier and LoadWeak for such a model.
var ErrUnguidable = errors.New("is a student with CFG built in")
