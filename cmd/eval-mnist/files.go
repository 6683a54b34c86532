package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/flowgrad/flowgrad/cmd/internal/picture"
	training "github.com/flowgrad/flowgrad/cmd/internal/run"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

const (
	reportFile   = "report.txt"
	scoresFile   = "scores.csv"
	tradeoffFile = "tradeoff.png"
	frechetFile  = "frechet.png"
	nearestFile  = "nearest.png"
)

var outputs = []string{reportFile, scoresFile, tradeoffFile, frechetFile, nearestFile}

// lockFile differs from that of train-mnist, so that results can go in the directory of a run in progress.
const lockFile = ".eval.lock"

// An outputDirectory is where the results go. No other evaluation can use it until it is closed.
type outputDirectory struct {
	path    string
	created bool
	lock    *flock.Flock
}

// openOutputDirectory creates, locks and checks the directory, so that an unusable one fails before the sweep.
func openOutputDirectory(o *options, modelPath string) (_ *outputDirectory, err error) {
	d := &outputDirectory{path: o.out, created: true}
	if o.out == "" {
		d.path, err = createNumberedDirectory(filepath.Dir(modelPath))
	} else {
		_, err = os.Stat(o.out)
		d.created, err = errors.Is(err, fs.ErrNotExist), os.MkdirAll(o.out, 0o777)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; choose a directory for the results with -out", err)
	}
	if d.lock, err = training.LockDirectory(d.path, lockFile); err != nil {
		return nil, err
	}
	if err := d.checkWritable(o.force); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func createNumberedDirectory(parent string) (string, error) {
	for n := 1; ; n++ {
		path := filepath.Join(parent, fmt.Sprintf("eval-%d", n))
		if err := os.Mkdir(path, 0o777); !errors.Is(err, fs.ErrExist) {
			return path, err
		}
	}
}

func (d *outputDirectory) checkWritable(force bool) error {
	for _, name := range outputs {
		if _, err := os.Lstat(filepath.Join(d.path, name)); err == nil && !force {
			return fmt.Errorf("%s already holds %s; choose another -out, or give -force to replace it", d.path, name)
		}
	}
	return atomicfile.Check(filepath.Join(d.path, reportFile))
}

// close releases the lock, and removes the directory if this command created it and it is still empty.
func (d *outputDirectory) close() {
	if runtime.GOOS == "windows" { // which cannot remove an open file, so it keeps one that another process has opened since
		_ = d.lock.Unlock()
	}
	if _ = os.Remove(d.lock.Path()); d.created {
		_ = os.Remove(d.path)
	}
	_ = d.lock.Unlock()
}

// save writes as many of the outputs as it can.
func (s *sweep) save(dir, report string) error {
	return errors.Join(
		atomicfile.Write(filepath.Join(dir, reportFile), func(w io.Writer) error {
			_, err := io.WriteString(w, report)
			return err
		}),
		atomicfile.Write(filepath.Join(dir, scoresFile), s.writeCSV),
		s.chartTradeoff().SavePNG(filepath.Join(dir, tradeoffFile)),
		s.chartFrechet().SavePNG(filepath.Join(dir, frechetFile)),
		picture.SavePNG(filepath.Join(dir, nearestFile), s.renderNeighbors()),
	)
}
