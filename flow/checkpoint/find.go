package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Where the training commands leave their results.
const (
	RunsDirectory  = "runs" // has a directory for each run
	ModelFile      = "model.safetensors"
	ClassifierFile = "classifier.safetensors"
	TableFile      = "table.safetensors"
	TeacherFile    = "teacher.safetensors" // a copy of the teacher, in the directory of a student

	ModelCheckpoint      = "checkpoint.safetensors"
	ClassifierCheckpoint = "classifier-checkpoint.safetensors"
)

// ErrNotFound is wrapped by the error of a search that finds nothing.
var ErrNotFound = errors.New("found no")

// FindModel returns the model file that path stands for: the file itself, the one in a run's
// directory, or the newest in a directory of runs. An empty path is RunsDirectory. Where no run has finished,
// it returns a checkpoint, which [LoadModel] reads too. A student's run never counts as the newest.
func FindModel(path string) (string, error) {
	return find(path, ModelFile, ModelCheckpoint)
}

// FindClassifier is FindModel for a classifier.
func FindClassifier(path string) (string, error) {
	return find(path, ClassifierFile, ClassifierCheckpoint)
}

// FindTable is FindModel for the model of a table, from a finished run.
func FindTable(path string) (string, error) { return find(path, TableFile) }

// find prefers the earlier of the names.
func find(path string, names ...string) (string, error) {
	dir := cmp.Or(path, RunsDirectory)
	if stat, err := os.Stat(path); path != "" && (err != nil || !stat.IsDir()) {
		return path, err
	}
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name), nil
		}
	}
	runs, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, name := range names {
		var newest string
		var written time.Time
		for _, run := range runs { // by name, so that the last name wins a tie
			if _, err := os.Stat(filepath.Join(dir, run.Name(), TeacherFile)); err == nil {
				continue
			}
			candidate := filepath.Join(dir, run.Name(), name)
			if stat, err := os.Stat(candidate); err == nil && !stat.ModTime().Before(written) {
				newest, written = candidate, stat.ModTime()
			}
		}
		if newest != "" {
			return newest, nil
		}
	}
	return "", fmt.Errorf("%w %s under %s", ErrNotFound, names[0], dir)
}
