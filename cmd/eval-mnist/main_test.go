package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/tensor"
)

// The tests share the evaluation classifier's cache, and networks trained on tiny images.
var tiny struct {
	model, unguidable *flow.Model // the second has η = 0
	classifier        *flow.Classifier
	info              checkpoint.Info
}

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "eval-mnist"))
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		check(os.Setenv(name, dir))
	}
	source := writeData(filepath.Join(dir, "bars.csv"), 4, 1)
	data := must(dataset.Load(source)).Train
	tiny.info = checkpoint.Info{Height: 4, Width: 4, Channels: 1, ClassNames: data.ClassNames, Fingerprint: data.Fingerprint(), Source: source}

	config := flow.ResidualConfig(16, 3)
	config.Width, config.Depth, config.Inner, config.Embedding = 32, 1, 32, 16
	config.Solver = flow.EulerSolver
	tiny.model = must(flow.NewModel(config, 1))
	config.Eta = 0
	tiny.unguidable = must(flow.NewModel(config, 2))
	classifier := flow.DefaultClassifierConfig(16, 3)
	classifier.Widths = []int{16}
	tiny.classifier = must(flow.NewClassifier(classifier, 1))
	for _, learner := range []flow.Learner{tiny.model, tiny.classifier} {
		trainer := must(flow.NewTrainer(learner, data, flow.Plan{Steps: 300, Batch: 64, Rate: 0.01, Cooldown: 0.5}))
		for range 300 {
			must(trainer.Step())
		}
	}
	m.Run()
	check(os.RemoveAll(dir))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[V any](value V, err error) V {
	check(err)
	return value
}

// writeData writes noisy square images in which class c has row c bright.
func writeData(path string, side int, seed uint64) string {
	text, rng := []byte("label"), tensor.NewRNG(seed)
	for at := range side * side {
		text = fmt.Appendf(text, ",pixel%d", at)
	}
	for i := range 120 {
		text = fmt.Appendf(text, "\n%d", i%3)
		for at := range side * side {
			value := rng.IntN(80)
			if at/side == i%3 {
				value += 170
			}
			text = fmt.Appendf(text, ",%d", value)
		}
	}
	check(os.WriteFile(path, text, 0o600))
	return path
}

// enter moves to an empty directory with one run, runs/a.
func enter(t *testing.T, model *flow.Model) {
	t.Chdir(t.TempDir())
	check(os.MkdirAll("runs/a", 0o777))
	check(checkpoint.SaveModel("runs/a/model.safetensors", model, tiny.info))
}

func addClassifier(dir string, classifier *flow.Classifier, info checkpoint.Info) {
	check(os.MkdirAll(dir, 0o777))
	check(checkpoint.SaveClassifier(filepath.Join(dir, checkpoint.ClassifierFile), classifier, info))
}

func eval(t *testing.T, args string) (string, error) {
	var stdout strings.Builder
	err := run(t.Context(), strings.Fields("-n 60 "+args), &stdout, io.Discard)
	return stdout.String(), err
}

// readScores returns the numbers of a CSV by "guidance w solver" and column.
func readScores(dir string) map[string]map[string]float64 {
	records := must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(filepath.Join(dir, scoresFile)))))).ReadAll())
	rows := map[string]map[string]float64{}
	for _, record := range records[1:] {
		row := map[string]float64{}
		for i, text := range record {
			if x, err := strconv.ParseFloat(text, 64); err == nil {
				row[records[0][i]] = x
			}
		}
		rows[strings.TrimSpace(strings.Join(record[:3], " "))] = row
	}
	return rows
}

func TestDefaultSweep(t *testing.T) {
	enter(t, tiny.model)
	addClassifier("runs/b", tiny.classifier, tiny.info)
	stdout := must(eval(t, "-weak runs/a"))
	rows := readScores("runs/a/eval-1")
	for name, evaluations := range map[string]float64{
		"real": 0, "cfg 1 euler": 25, "cfg 4 euler": 50, "interval 2 euler": 35, "classifier 4 euler": 25,
		"autoguidance 2 euler": 50, "apg 2 euler": 50, "cfg 1 heun": 49, "cfg 1 sde": 25, "cfg 1 ancestral": 25,
	} {
		if row := rows[name]; row["evaluations"] != evaluations || row["accuracy"] < 0.9 || row["samples"] != 60 {
			t.Errorf("%s: %v", name, row)
		}
	}
	if rows["classifier 4 euler"]["classifier_evaluations"] != 25 || rows["real"]["close"] != 1 || rows["cfg 4 euler"]["frechet"] <= rows["real"]["frechet"] {
		t.Errorf("rows: %v", rows)
	}
	if report := string(must(os.ReadFile("runs/a/eval-1/report.txt"))); !strings.HasPrefix(stdout, report) || !strings.Contains(report, "25+25") {
		t.Errorf("printed\n%s\nsaved\n%s", stdout, report)
	}
	for _, name := range []string{tradeoffFile, frechetFile, nearestFile} {
		if picture := must(png.Decode(strings.NewReader(string(must(os.ReadFile("runs/a/eval-1/" + name)))))); picture.Bounds().Dx() < 200 {
			t.Errorf("%s has size %v", name, picture.Bounds())
		}
	}
}

func TestListsCombineAndShareRows(t *testing.T) {
	enter(t, tiny.model)
	must(eval(t, "-guidance cfg,apg,vanilla -w 1,0,1 -solver euler,sde -sigma 0.5 -steps 8 -out first"))
	rows := readScores("first")
	if len(rows) != 11 || rows["cfg 0 euler"]["accuracy"] > 0.6 || rows["cfg 1 sde"]["frechet"] == rows["cfg 1 euler"]["frechet"] {
		t.Errorf("rows: %v", rows)
	}
	for _, name := range []string{"apg 1 sde", "vanilla 1 sde"} {
		if rows[name]["seconds"] != rows["cfg 1 sde"]["seconds"] || rows[name]["evaluations"] != 8 {
			t.Errorf("%s was computed again: %v", name, rows[name])
		}
	}
	for seed, same := range map[string]bool{"1": true, "2": false} {
		must(eval(t, "-w 1 -steps 8 -workers 1 -seed "+seed+" -out "+seed))
		if got := readScores(seed)["cfg 1 euler"]["frechet"]; (got == rows["cfg 1 euler"]["frechet"]) != same {
			t.Errorf("seed %s gives %v, beside %v", seed, got, rows["cfg 1 euler"]["frechet"])
		}
	}
}

func TestRecordsThePrecision(t *testing.T) {
	enter(t, tiny.model)
	for _, precision := range []string{"f32", "bf16"} {
		must(eval(t, "-w 1 -steps 2 -precision "+precision+" -out "+precision))
		if scores := string(must(os.ReadFile(filepath.Join(precision, scoresFile)))); !strings.Contains(scores, ","+precision+",") {
			t.Errorf("%s is missing from\n%s", precision, scores)
		}
	}
	if readScores("f32")["cfg 1 euler"]["frechet"] == readScores("bf16")["cfg 1 euler"]["frechet"] {
		t.Error("the precision changed nothing")
	}
}

func TestCanonicalSettingsGiveTheSameSamples(t *testing.T) {
	sample := func(s sampling.Settings) flow.Tensor {
		sampler := must(s.Sampler(tiny.model, sampling.Helpers{Classifier: tiny.classifier, Weak: tiny.unguidable}))
		return must(sampler.Sample(t.Context(), []int{0, 1, 2})).X
	}
	varied := sampling.Defaults()
	varied.Interval, varied.Rest = sampling.Interval{Lo: 0.1, Hi: 0.5}, 0
	for _, settings := range []sampling.Settings{sampling.Defaults(), varied} {
		for _, row := range (&options{settings: settings}).combine(sampling.Guidances(), []float64{0, 1, 2}, []string{"euler"}) {
			if gap := sample(row).Sub(sample(canonicalize(row))).Abs().Max().Item(); !(gap < 1e-4) {
				t.Errorf("%v differs by %v from %v", row, gap, canonicalize(row))
			}
		}
	}
}

func TestUnsupportedRowsAreSkipped(t *testing.T) {
	enter(t, tiny.unguidable)
	addClassifier("runs/a", tiny.classifier, tiny.info)
	stdout := must(eval(t, "-steps 5"))
	if rows := readScores("runs/a/eval-1"); len(rows) != 7 || rows["classifier-conditional 2 euler"] == nil ||
		!strings.Contains(stdout, "Skipped cfg at w = 1.5, cfg at w = 2") || strings.Count(stdout, "was never trained") != 1 {
		t.Errorf("%d rows, and\n%s", len(rows), stdout)
	}
	if _, err := eval(t, "-w 2"); cli.ExitCode(err) != 1 || !strings.Contains(err.Error(), "η = 0") {
		t.Errorf("with nothing to score: %v", err)
	}
	if _, err := os.Stat("runs/a/eval-2"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("an empty directory is left: %v", err)
	}
}

func TestKeepsEarlierResults(t *testing.T) {
	enter(t, tiny.model)
	must(eval(t, "-w 1"))
	must(eval(t, "-w 2"))
	if _, err := eval(t, "-w 3 -out runs/a/eval-1"); err == nil || !strings.Contains(err.Error(), "-force") {
		t.Errorf("got %v", err)
	}
	if readScores("runs/a/eval-1")["cfg 1 euler"] == nil || readScores("runs/a/eval-2")["cfg 2 euler"] == nil {
		t.Error("results were replaced")
	}
	if must(eval(t, "-w 3 -out runs/a/eval-1 -force")); readScores("runs/a/eval-1")["cfg 3 euler"] == nil {
		t.Error("-force did not replace them")
	}
}

// interrupter is a standard error that ends the context when the sweep announces itself.
type interrupter func()

func (stop interrupter) Write(text []byte) (int, error) {
	if strings.HasPrefix(string(text), "Scoring") {
		stop()
	}
	return len(text), nil
}

func TestInterruption(t *testing.T) {
	enter(t, tiny.model)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := run(ctx, []string{"-n", "20"}, io.Discard, interrupter(cancel)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if left := must(os.ReadDir("runs/a")); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}

func TestClassifierOfOtherData(t *testing.T) {
	enter(t, tiny.model)
	addClassifier("runs/b", must(flow.NewClassifier(flow.DefaultClassifierConfig(25, 3), 1)), checkpoint.Info{})
	if stdout := must(eval(t, "-w 2")); !strings.Contains(stdout, "No classifier guidance") || len(readScores("runs/a/eval-1")) != 2 {
		t.Errorf("a classifier that was only found:\n%s", stdout)
	}
	if _, err := eval(t, "-classifier runs/b"); err == nil || !strings.Contains(err.Error(), "is incompatible with") {
		t.Errorf("a classifier that was given: %v", err)
	}
}

func TestChangedData(t *testing.T) {
	enter(t, tiny.model)
	info := tiny.info
	info.Source = "bars.csv"
	check(checkpoint.SaveModel("runs/a/model.safetensors", tiny.model, info))
	for _, c := range []struct {
		side     int
		expected string
	}{{0, "has moved"}, {5, "5×5×1"}, {4, "no longer holds"}} {
		if c.side > 0 {
			writeData("bars.csv", c.side, 2)
		}
		if _, err := eval(t, "-w 1"); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("got %v, expected %q", err, c.expected)
		}
	}
	if stdout := must(eval(t, "-w 1 -data bars.csv")); !strings.Contains(stdout, "cannot detect memorization") {
		t.Errorf("with -data:\n%s", stdout)
	}
}

func TestInvalidFlags(t *testing.T) {
	enter(t, tiny.model)
	for _, c := range []struct {
		args, expected string
		code           int
	}{
		{"-n 9", "from 10", 2},
		{"-n 100001", "100000", 2},
		{"-w 1,x", `"x"`, 2},
		{"-w NaN", "finite", 2},
		{"-guidance cfg,best", `"best"`, 2},
		{"-solver rk4", `"rk4"`, 2},
		{"-steps 0", "-steps", 2},
		{"-phi 7", "7", 2},
		{"-w 2 -sigma 0.5", "-sigma does nothing", 2},
		{"-guidance vanilla -w 2", "-w does nothing", 2},
		{"-guidance cfg -classifier runs/a", "-classifier does nothing", 2},
		{"-guidance autoguidance", "-weak", 2},
		{"-force", "-out", 2},
		{"-guidance classifier", "train-mnist -task classifier", 1},
		{"-model missing", "missing", 1},
		{"-out runs/a/model.safetensors", "model.safetensors", 1},
	} {
		if _, err := eval(t, c.args); cli.ExitCode(err) != c.code || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s: got %v, expected code %d and %q", c.args, err, c.code, c.expected)
		}
	}
	if left := must(filepath.Glob("runs/a/*")); !slices.Equal(left, []string{filepath.FromSlash("runs/a/model.safetensors")}) {
		t.Errorf("left %v", left)
	}
}

func TestStudentSweepIncludesTeacher(t *testing.T) {
	enter(t, must(tiny.model.Student(flow.Range{Least: 1, Most: 3})))
	check(checkpoint.SaveModel("runs/a/"+checkpoint.TeacherFile, tiny.model, tiny.info))
	must(eval(t, "-model runs/a -steps 2"))
	rows := readScores("runs/a/eval-1")
	if len(rows) != 7 || rows["cfg 3 multistep"]["evaluations"] != 50 || rows["distilled 3 distilled"]["evaluations"] != 2 {
		t.Errorf("rows: %v", rows)
	}
	for args, reason := range map[string]string{
		"-w 4": "from 1 to 3", "-steps 3": "1, 2 or 4", "-solver heun": "-solver must be", "-guidance apg": "-guidance must be", "-interval 0.1,0.5": "-interval",
	} {
		if _, err := eval(t, "-model runs/a "+args); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: %v", args, err)
		}
	}
}
