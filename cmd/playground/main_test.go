package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saveRun writes a tiny model, and a classifier that was trained on the given data.
func saveRun(t *testing.T, dir, classifierData string) {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o777))
	config, info := flow.PlainConfig(4, 2), checkpoint.Info{Height: 2, Width: 2, Channels: 1, Fingerprint: "digits"}
	config.Width = 4
	model, err := flow.NewModel(config, 1)
	must(t, err)
	must(t, checkpoint.SaveModel(filepath.Join(dir, checkpoint.ModelFile), model, info))
	classifier, err := flow.NewClassifier(flow.ClassifierConfig{Space: config.Space, Widths: []int{4}}, 1)
	must(t, err)
	info.Fingerprint = classifierData
	must(t, checkpoint.SaveClassifier(filepath.Join(dir, checkpoint.ClassifierFile), classifier, info))
}

// saveStudent writes a student of the model in another run, with its teacher beside it.
func saveStudent(t *testing.T, dir, teacherDir string) {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o777))
	teacher, info, err := checkpoint.LoadModel(filepath.Join(teacherDir, checkpoint.ModelFile))
	must(t, err)
	student, err := teacher.Student(flow.Range{Least: 1, Most: 4})
	must(t, err)
	must(t, checkpoint.SaveModel(filepath.Join(dir, checkpoint.ModelFile), student, info))
	must(t, checkpoint.SaveModel(filepath.Join(dir, checkpoint.TeacherFile), teacher, info))
}

// visit starts the command, reads the page's setup from the address that it prints, and interrupts it.
func visit(t *testing.T, args ...string) (setup, notes string) {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	output, stdout := io.Pipe()
	var stderr strings.Builder
	done := make(chan error, 1)
	go func() {
		done <- run(ctx, append(args, "-addr", "127.0.0.1:0"), stdout, &stderr)
		_ = stdout.Close()
	}()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if words := strings.Fields(lines.Text()); words[0] == "Open" {
			response, err := http.Get(words[1] + "/api/setup")
			must(t, err)
			body, err := io.ReadAll(response.Body)
			must(t, err)
			must(t, response.Body.Close())
			setup = string(body)
			interrupt()
		}
	}
	must(t, <-done)
	return setup, stderr.String()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %s", part, text)
		}
	}
}

func TestFindsNetworks(t *testing.T) {
	t.Chdir(t.TempDir())
	setup, _ := visit(t)
	contains(t, setup, `"digits":null`, "found no model.safetensors")

	saveRun(t, "runs/a", "digits")
	setup, _ = visit(t, "-weak", "runs/a")
	digits, _, _ := strings.Cut(setup, `"plane"`)
	contains(t, digits, `"classifier","weighted":true,"problem":""`, `"autoguidance","weighted":true,"problem":""`)

	saveRun(t, "other", "clothes")
	setup, notes := visit(t, "-model", "other")
	contains(t, setup+notes, "needs a classifier", "going without a classifier", "other data")

	saveStudent(t, "student", "runs/a")
	setup, _ = visit(t, "-model", "student")
	contains(t, setup, `"student":true,"teacher":true`)
	must(t, os.Remove("student/teacher.safetensors"))
	setup, _ = visit(t, "-model", "student")
	contains(t, setup, `"student":true,"teacher":false`)

	must(t, os.WriteFile("runs/a/model.safetensors", []byte("cut short"), 0o666))
	setup, _ = visit(t)
	contains(t, setup, `"digits":null`, "model.safetensors")
}

func TestRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	saveRun(t, "run", "digits")
	saveStudent(t, "student", "run")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, taken.Close()) }()
	for _, c := range []struct {
		args, cause string
		code        int
	}{
		{"", "any free port", 1},
		{"-addr 8080", "HOST:PORT", 2},
		{"-addr 127.0.0.1:99999", "HOST:PORT", 2},
		{"-model missing", "missing", 1},
		{"-model run -classifier run/model.safetensors", "model.safetensors", 1},
		{"-model student -weak run", "takes no classifier or weak model", 1},
		{"-classifier run", "found no model", 1},
		{"-export run", "not empty", 1},
		{"-export=", "must name a directory", 2},
	} {
		err := run(t.Context(), append([]string{"-addr", taken.Addr().String()}, strings.Fields(c.args)...), io.Discard, io.Discard)
		if cli.ExitCode(err) != c.code || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%q: got %v, want %q and exit code %d", c.args, err, c.cause, c.code)
		}
	}
}
