package main

import (
	"bytes"
	"context"
	"errors"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
)

// The table's columns.
const (
	tiltedRadius = 2 + iota
	sampledRadius
	tiltedStd
	sampledStd
	accuracy
)

// toy runs the command, checks that it wrote a figure, and returns the numbers of its table.
func toy(t *testing.T, line string) (table [][]float64) {
	t.Helper()
	var stdout bytes.Buffer
	out := filepath.Join(t.TempDir(), "toy.png")
	if err := run(t.Context(), append(strings.Fields(line), "-out", out), &stdout, io.Discard); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	content, _ := os.ReadFile(out)
	if size, err := png.DecodeConfig(bytes.NewReader(content)); err != nil || size.Height < 1000 {
		t.Fatalf("%s: the figure is %+v, %v", line, size, err)
	}
	for text := range strings.Lines(stdout.String()) {
		var row []float64
		for field := range strings.FieldsSeq(text) {
			if value, err := strconv.ParseFloat(strings.TrimSuffix(field, "%"), 64); err == nil {
				row = append(row, value)
			}
		}
		if len(row) > accuracy {
			table = append(table, row)
		}
	}
	return table
}

func TestSamplesMatchTheTiltedDensityOnlyWithoutGuidance(t *testing.T) {
	table := toy(t, "-w 0,1,4 -n 500 -steps 25 -solver heun")
	for i, expected := range [][2]float64{{0, math.Sqrt(0.75)}, {1, 0.5}} {
		if row := table[i]; math.Abs(row[tiltedRadius]-expected[0]) > 0.01 || math.Abs(row[tiltedStd]-expected[1]) > 0.01 ||
			math.Abs(row[sampledRadius]-expected[0]) > 0.1 || math.Abs(row[sampledStd]-expected[1]) > 0.05 {
			t.Errorf("the row %v should have radius %v and standard deviation %.2f", row, expected[0], expected[1])
		}
	}
	if row := table[2]; row[sampledRadius] < row[tiltedRadius]+0.5 || row[accuracy] < 99.5 {
		t.Errorf("guided samples should overshoot, but the row is %v", row)
	}
}

func TestEveryGuidanceMethodPlots(t *testing.T) {
	for _, name := range sampling.Guidances() {
		line := "-n 20 -steps 10 -guidance " + name
		if name != "vanilla" {
			line += " -w 2"
		}
		if table := toy(t, line); len(table) != 1 || table[0][accuracy] < 60 {
			t.Errorf("%s: %v", name, table)
		}
	}
}

func TestTrainedNetworksGuide(t *testing.T) {
	for _, name := range []string{"classifier", "autoguidance"} {
		if row := toy(t, "-train 200 -w 2 -n 50 -steps 10 -guidance "+name)[0]; row[accuracy] < 90 {
			t.Errorf("%s: %v", name, row)
		}
	}
}

func TestFailuresSayWhyAndWriteNothing(t *testing.T) {
	for line, expected := range map[string]struct {
		code   int
		phrase string
	}{
		"-w 1,x":                 {2, `"x"`},
		"-w NaN":                 {2, "from 0 to 1000"},
		"-guidance vanilla -w 2": {2, "does nothing"},
		"-sigma 2":               {2, "-solver sde"},
		"-eta 0.2":               {2, "without -train"},
		"-path spiral":           {2, "-path is"},
		"-n 0":                   {2, "-n is 0"},
		"-train -1":              {2, "-train is -1"},
		"-out toy.jpg":           {2, ".png"},
		"-out absent/toy.png":    {1, "cannot write absent"},
		"-train 1 -eta 0 -w 2":   {1, "η = 0"},
	} {
		t.Chdir(t.TempDir())
		err := run(t.Context(), strings.Fields(line), io.Discard, io.Discard)
		if files, _ := os.ReadDir("."); cli.ExitCode(err) != expected.code || !strings.Contains(err.Error(), expected.phrase) || len(files) > 0 {
			t.Errorf("%s: exit %d, %v, files %v", line, cli.ExitCode(err), err, files)
		}
	}
}

func TestCancellation(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, args := range [][]string{nil, {"-train", "1000000"}} {
		if err := run(ctx, args, io.Discard, io.Discard); !errors.Is(err, context.Canceled) {
			t.Errorf("%v: %v", args, err)
		}
	}
}
