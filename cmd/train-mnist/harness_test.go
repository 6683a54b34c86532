package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

// writeData saves 4×4 images that are dark but for the row of their class, and returns their path.
func writeData(t *testing.T, path string, brightness uint8) string {
	t.Helper()
	const n, side = 30, 4
	pixels, labels := make([]uint8, n*side*side), make([]int, n)
	for i := range labels {
		labels[i] = i % 3
		copy(pixels[(i*side+labels[i])*side:], bytes.Repeat([]byte{brightness}, side))
	}
	must(t, atomicfile.Write(path, func(w io.Writer) error {
		archive := npy.NewArchiveWriter(w, npy.Stored)
		must(t, archive.Add("x_train", npy.Of(pixels, n, side, side)))
		must(t, archive.Add("y_train", npy.Of(labels)))
		return archive.Close()
	}))
	return path
}

// tiny returns the arguments of a run that takes microseconds a step, with more after them.
func tiny(t *testing.T, more ...string) []string {
	data := writeData(t, filepath.Join(t.TempDir(), "data.npz"), 255)
	return append([]string{"-data", data, "-width", "8", "-inner", "8", "-depth", "1", "-embedding", "4", "-batch", "8", "-steps", "4"}, more...)
}

func with(args []string, more ...string) []string { return slices.Concat(args, more) }

// expect runs the command in this process, and checks its exit code and that it says each of the phrases.
func expect(t *testing.T, code int, args []string, phrases ...string) string {
	t.Helper()
	var out bytes.Buffer
	err := train(t.Context(), args, &out, &out)
	if err != nil {
		out.WriteString(err.Error())
	}
	check(t, cli.ExitCode(err), out.String(), code, phrases...)
	return out.String()
}

func check(t *testing.T, gotCode int, output string, code int, phrases ...string) {
	t.Helper()
	if gotCode != code {
		t.Fatalf("exit code %d, expected %d:\n%s", gotCode, code, output)
	}
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			t.Errorf("the output lacks %q:\n%s", phrase, output)
		}
	}
}

// readFiles returns every file under dir by its relative path.
func readFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[filepath.ToSlash(path[len(dir)+1:])] = string(content)
		return err
	}))
	return files
}

// checkSame fails unless the files are equal, byte for byte.
func checkSame(t *testing.T, got, expected map[string]string) {
	t.Helper()
	for name := range expected {
		if content, ok := got[name]; !ok || content != expected[name] {
			t.Errorf("%s is missing or differs", name)
		}
	}
	for name := range got {
		if _, ok := expected[name]; !ok {
			t.Errorf("%s should not be there", name)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
