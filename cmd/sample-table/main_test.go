package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/table"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	runCommand := func(args string) (string, error) {
		var stdout strings.Builder
		err := sampleTable(t.Context(), strings.Fields(args), &stdout, io.Discard)
		return stdout.String(), err
	}
	if _, err := runCommand(""); err == nil || !strings.Contains(err.Error(), "train-table") {
		t.Errorf("without a model, got %v", err)
	}
	realText := "sum;value\n" + strings.Repeat("=1+1;2,0\n=1+2;3,0\n", 200)
	requireNoError(t, os.WriteFile("real.csv", []byte(realText), 0o666))
	requireNoError(t, os.WriteFile("partial.csv", []byte("value,sum\n,=1+2\n"), 0o666))
	data, err := table.ReadFile("real.csv", table.ReadOptions{})
	requireNoError(t, err)
	model, _, err := table.Fit(t.Context(), data, table.Options{Configure: func(config *flow.Config, plan *flow.Plan) {
		config.Width, config.Inner, config.Depth, plan.Steps, plan.Batch, plan.Rate, plan.WeightDecay = 16, 16, 1, 300, 64, 0.01, 0
	}})
	requireNoError(t, err)
	requireNoError(t, os.MkdirAll("runs/001", 0o777))
	requireNoError(t, model.Save("runs/001/table.safetensors"))

	for args, expected := range map[string]string{
		"-n 2 -where value=3 -w 2":    "sum;value\n'=1+2;3,0\n'=1+2;3,0\n",
		"-impute partial.csv":         "value,sum\n\"3,0\",'=1+2\n",
		"-model runs/001 -o rows.csv": "Wrote 1000 rows to rows.csv",
	} {
		if output, err := runCommand(args); err != nil || !strings.HasPrefix(output, expected) {
			t.Errorf("%q: got %q and %v, expected %q", args, output, err, expected)
		}
	}
	for args, expected := range map[string]string{
		"-o real.csv":                        "was trained on",
		"-impute partial.csv -o partial.csv": "replace an input",
		"-impute partial.csv -n 5":           "cannot be given",
		"-w 2":                               "no condition",
		"-n 0":                               "must be positive",
		"-model real.csv":                    "real.csv",
	} {
		if _, err := runCommand(args); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %q", args, err, expected)
		}
	}
	if content, _ := os.ReadFile("real.csv"); string(content) != realText {
		t.Error("the real table has changed")
	}
}
