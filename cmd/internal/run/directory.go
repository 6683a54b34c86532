// Package run carries a training run through in a directory of its own, with its checkpoints, log and
// pictures, so that no interruption loses it and no other run overwrites it.
package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

// A Task is what a run trains. A classifier's files have their own names, so it can share a directory with a model.
type Task struct {
	Name, Learner                                       string
	Weights, Checkpoint, Log, Chart                     string
	Data, Source, SampleGrid, Previews, Teacher, Report string // or empty, if the task has no such file
}

// The tasks.
var (
	Model = Task{Name: "model", Learner: "model", Weights: checkpoint.ModelFile, Checkpoint: checkpoint.ModelCheckpoint,
		Log: "log.csv", Chart: "loss.png", Data: "data.png", Source: trained.SourceFile, SampleGrid: "samples.png", Previews: "previews"}
	Classifier = Task{Name: "classifier", Learner: "classifier", Weights: checkpoint.ClassifierFile, Checkpoint: checkpoint.ClassifierCheckpoint,
		Log: "classifier-log.csv", Chart: "classifier-loss.png", Data: "classifier-data.png"}
	Distill = Task{Name: "distill", Learner: "student", Weights: Model.Weights, Checkpoint: Model.Checkpoint,
		Log: Model.Log, Chart: Model.Chart, Source: Model.Source, SampleGrid: Model.SampleGrid, Previews: Model.Previews, Teacher: checkpoint.TeacherFile}
	Table = Task{Name: "table", Learner: "table's model", Weights: checkpoint.TableFile, Checkpoint: "table-checkpoint.safetensors",
		Log: "table-log.csv", Chart: "table-loss.png", Report: "report.html"}

	// Tasks are those on images.
	Tasks    = []Task{Model, Classifier, Distill}
	allTasks = append([]Task{Table}, Tasks...)
)

func (t Task) files() []string {
	return slices.DeleteFunc([]string{t.Weights, t.Checkpoint, t.Log, t.Chart, t.Data, t.Source, t.SampleGrid, t.Previews, t.Teacher, t.Report}, func(name string) bool { return name == "" })
}

// A Directory is a run's directory, which no other process can open until Close or the end of this one.
type Directory struct {
	Dir  string
	lock *flock.Flock
}

// Create opens a directory for a new run, and makes it if need be. An empty dir is the next number under runs.
func Create(dir string, task Task) (_ *Directory, err error) {
	if dir == "" {
		dir, err = makeNumbered(checkpoint.RunsDirectory)
	} else {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the run's directory: %w; choose another with -out", err)
	}
	d, err := lock(dir)
	if err != nil {
		return nil, err
	}
	if err := d.validateUnused(task); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func makeNumbered(parent string) (string, error) {
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(parent)
	if err != nil {
		return "", err
	}
	var last uint64
	for _, entry := range entries {
		if number, err := strconv.ParseUint(entry.Name(), 10, 32); err == nil {
			last = max(last, number)
		}
	}
	for { // another run may take a number first
		last++
		dir := filepath.Join(parent, fmt.Sprintf("%03d", last))
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// validateUnused refuses to replace any file, and to have two unfinished runs, between which -resume could not choose.
func (d *Directory) validateUnused(task Task) error {
	if unfinished, ok := d.findUnfinished(); ok {
		return fmt.Errorf("%s holds an unfinished run of a %s; continue it with -resume, or choose another -out", d.Dir, unfinished.Name)
	}
	for _, name := range task.files() {
		if d.Has(name) && name != task.Teacher { // distillation compares that file, and never replaces it
			return fmt.Errorf("%s exists, and a new run replaces nothing; choose another -out", d.Path(name))
		}
	}
	return nil
}

// Open opens the directory of an earlier run. Of the tasks, it returns the one that is unfinished there, or else one that has a checkpoint.
func Open(dir string, tasks ...Task) (*Directory, Task, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, Task{}, fmt.Errorf("there is no run to resume: %w", err)
	}
	for _, task := range tasks {
		if !exists(filepath.Join(dir, task.Checkpoint)) {
			continue
		}
		d, err := lock(dir)
		if err != nil {
			return nil, Task{}, err
		}
		if unfinished, ok := d.findUnfinished(); ok && slices.Contains(tasks, unfinished) {
			task = unfinished
		}
		return d, task, nil
	}
	return nil, Task{}, fmt.Errorf("there is no run to resume: %s is not a directory with a %s", dir, tasks[0].Checkpoint)
}

// tryLock is a variable so that tests can simulate other file systems.
var tryLock = (*flock.Flock).TryLock

// LockDirectory takes an exclusive lock on the file lockName in dir, or returns an error if another run
// holds it. The system releases it however the process ends. Only its holder may remove the file.
func LockDirectory(dir, lockName string) (*flock.Flock, error) {
	// NFS locks only files that are open for writing.
	fileLock := flock.New(filepath.Join(dir, lockName), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	switch locked, err := tryLock(fileLock); {
	case errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK): // a file system without locks, as on many clusters
	case err != nil:
		return nil, fmt.Errorf("cannot write in %s: %w", dir, err)
	case !locked || isUnlinked(fileLock):
		return nil, errors.Join(fmt.Errorf("%s is in use by another run", dir), fileLock.Unlock())
	}
	return fileLock, nil
}

// isUnlinked reports whether the previous holder removed the file after fileLock opened it.
func isUnlinked(fileLock *flock.Flock) bool {
	opened, _ := fileLock.Stat() // SameFile is false for nil
	current, _ := os.Stat(fileLock.Path())
	return !os.SameFile(opened, current)
}

func lock(dir string) (*Directory, error) {
	fileLock, err := LockDirectory(dir, ".lock")
	if err != nil {
		return nil, err
	}
	d := &Directory{dir, fileLock}
	for _, task := range allTasks {
		for _, name := range task.files() {
			atomicfile.Sweep(d.Path(name))
		}
	}
	return d, nil
}

func (d *Directory) findUnfinished() (Task, bool) {
	for _, task := range allTasks {
		if d.Has(task.Checkpoint) && !d.Has(task.Weights) {
			return task, true
		}
	}
	return Task{}, false
}

// Path returns the path of a file in the directory.
func (d *Directory) Path(name string) string { return filepath.Join(d.Dir, name) }

// Has reports whether the directory has the named file.
func (d *Directory) Has(name string) bool { return exists(d.Path(name)) }

// Close lets other runs open the directory.
func (d *Directory) Close() error { return d.lock.Unlock() }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
