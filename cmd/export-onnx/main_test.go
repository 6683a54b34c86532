package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/export"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saveModels changes to a directory that has the runs "teacher" and "student".
func saveModels(t *testing.T) (teacher, student *flow.Model) {
	t.Chdir(t.TempDir())
	config := flow.ResidualConfig(6, 2)
	config.Width, config.Inner, config.Depth, config.Embedding, config.Solver = 8, 8, 1, 4, flow.MultistepSolver
	teacher, err := flow.NewModel(config, 1)
	must(t, err)
	student, err = teacher.Student(flow.Range{Least: 3, Most: 4})
	must(t, err)
	for directory, model := range map[string]*flow.Model{"teacher": teacher, "student": student} {
		must(t, os.Mkdir(directory, 0o777))
		info := checkpoint.Info{Height: 2, Width: 3, Channels: 1, ClassNames: []string{"cat", "dog"}}
		must(t, checkpoint.SaveModel(filepath.Join(directory, checkpoint.ModelFile), model, info))
	}
	return teacher, student
}

// Package export tests these files in ONNX Runtime.
func TestFlagsSelectTheGraph(t *testing.T) {
	teacher, student := saveModels(t)
	metadata := map[string]string{"class_names": `["cat","dog"]`, "image_height": "2", "image_width": "3", "image_channels": "1"}
	writeSampler := func(s flow.Sampler) func(io.Writer) error {
		return func(w io.Writer) error { return export.Sampler(w, s, metadata) }
	}
	for args, write := range map[string]func(io.Writer) error{
		"-model teacher":          writeSampler(flow.Sampler{Field: teacher, Solver: flow.Multistep{}}),
		"-model student -steps 2": writeSampler(flow.Sampler{Field: student, Steps: 2}),
		"-model teacher -solver heun -steps 4 -interval 0.2,0.6": writeSampler(flow.Sampler{
			Field: teacher, Solver: flow.Heun{}, Steps: 4, Guidance: flow.Interval{Lo: 0.2, Hi: 0.6},
		}),
		"-model teacher -velocity": func(w io.Writer) error { return export.Velocity(w, teacher, metadata) },
	} {
		var expected bytes.Buffer
		must(t, write(&expected))
		must(t, exportModel(t.Context(), strings.Fields(args), io.Discard, io.Discard))
		actual, err := os.ReadFile("model.onnx")
		if must(t, err); !bytes.Equal(actual, expected.Bytes()) {
			t.Errorf("%s: the file differs from that of package export", args)
		}
	}
}

func TestOnlyEarlierExportsAreReplaced(t *testing.T) {
	saveModels(t)
	const foreign = "\x08\x08\x12\x07pytorch"
	must(t, os.WriteFile("model.onnx", []byte(foreign), 0o600))
	args := []string{"-model", "student"}
	err := exportModel(t.Context(), args, io.Discard, io.Discard)
	if content, _ := os.ReadFile("model.onnx"); err == nil || !strings.Contains(err.Error(), "-force") || string(content) != foreign {
		t.Errorf("the error is %v and the file has %d bytes, expected an error about -force and no change", err, len(content))
	}
	must(t, exportModel(t.Context(), append(args, "-force"), io.Discard, io.Discard))
	must(t, exportModel(t.Context(), args, io.Discard, io.Discard))
}

func TestErrorsLeaveNoFile(t *testing.T) {
	saveModels(t)
	for _, c := range []struct {
		args, expected string
		exitCode       int
	}{
		{"-model teacher -o teacher/model.safetensors", "must end in .onnx", 2},
		{"-model teacher -velocity -steps 3", "-steps does nothing", 2},
		{"-model teacher -solver sde", "-solver is stochastic", 2},
		{"-model teacher -solver dopri", "-solver is adaptive", 2},
		{"-model teacher -steps 1001", "at most 1000", 2},
		{"-model teacher -w 2", "not defined: -w", 2},
		{"-model student -steps 3", "1, 2 or 4 steps", 2},
		{"-model student -velocity", "no instantaneous velocity", 1},
		{"-model missing", "missing", 1},
	} {
		err := exportModel(t.Context(), strings.Fields(c.args), io.Discard, io.Discard)
		if cli.ExitCode(err) != c.exitCode || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s: the error is %v, expected %q with exit code %d", c.args, err, c.expected, c.exitCode)
		}
	}
	if entries, _ := os.ReadDir("."); len(entries) != 2 {
		t.Errorf("the directory has %v, expected only the two runs", entries)
	}
}
