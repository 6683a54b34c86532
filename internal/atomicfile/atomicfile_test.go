package atomicfile_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

func Example() {
	err := atomicfile.Write("notes.txt", func(io.Writer) error { return errors.New("nothing to say") })
	fmt.Println(err)
	// Output: cannot write notes.txt: nothing to say
}

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkState(t *testing.T, path, want string, files int) {
	t.Helper()
	got, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); string(got) != want || len(entries) != files {
		t.Errorf("the file has %q among %v; want %q among %d files", got, entries, want, files)
	}
}

func TestOldContentStaysUntilTheNewIsWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 250))
	must(t, atomicfile.Check(path))
	checkState(t, path, "", 0)
	must(t, atomicfile.Write(path, text("old")))
	failure := errors.New("failure")
	err := atomicfile.Write(path, func(w io.Writer) error {
		must(t, text(strings.Repeat("new", 1<<16))(w))
		checkState(t, path, "old", 2)
		return failure
	})
	if !errors.Is(err, failure) {
		t.Errorf("the error is %v", err)
	}
	checkState(t, path, "old", 1)
	must(t, atomicfile.Write(path, text("new")))
	checkState(t, path, "new", 1)
}

func TestErrorsNameThePath(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "absent", "x")} {
		if err := atomicfile.Check(path); err == nil || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), "partial") {
			t.Errorf("%s gave %v", path, err)
		}
	}
}

func TestLinkAndPermissionsStay(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions")
	}
	path, link := filepath.Join(t.TempDir(), "x"), filepath.Join(t.TempDir(), "link")
	must(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Symlink(path, link), atomicfile.Write(link, text("new"))))
	checkState(t, path, "new", 1)
	if stat, err := os.Stat(path); err != nil || stat.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", stat, err)
	}
}

func TestSweepRemovesOnlyTheFilesOwnLeftovers(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"x", ".x.partial-A", ".y.partial-A"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600))
	}
	atomicfile.Sweep(filepath.Join(dir, "x"))
	checkState(t, filepath.Join(dir, "x"), "x", 2)
	checkState(t, filepath.Join(dir, ".y.partial-A"), ".y.partial-A", 2)
}

func TestTheNextWriterRemovesLeftovers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x")
	recent, old := filepath.Join(filepath.Dir(path), ".x.partial-A"), filepath.Join(filepath.Dir(path), ".x.partial-B")
	must(t, errors.Join(os.WriteFile(recent, []byte("busy"), 0o600), os.WriteFile(old, nil, 0o600), os.Chtimes(old, time.Time{}, time.Now().Add(-2*time.Hour))))
	must(t, atomicfile.Write(path, text("new")))
	checkState(t, recent, "busy", 2)
	must(t, atomicfile.Check(path))
	checkState(t, path, "new", 1)
}

func TestLongNamesDoNotSweepEachOther(t *testing.T) {
	stem := filepath.Join(t.TempDir(), strings.Repeat("n", 60))
	must(t, atomicfile.Write(stem+"1", func(w io.Writer) error { return errors.Join(atomicfile.Check(stem+"2"), text("one")(w)) }))
	checkState(t, stem+"1", "one", 1)
}
