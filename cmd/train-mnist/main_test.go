package main

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/run"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestTrainedModelSamplesEachClass(t *testing.T) {
	t.Chdir(t.TempDir())
	args := tiny(t, "-steps", "400", "-width", "32", "-batch", "32", "-lr", "0.01")
	expect(t, 0, args, "kernel", "400/400", "samples/s", "sample-mnist -model")
	files := readFiles(t, filepath.Join("runs", "001"))
	for _, name := range []string{"model.safetensors", "samples.png", "loss.png", "previews/step-200.png"} {
		if files[name] == "" {
			t.Errorf("there is no %s", name)
		}
	}
	rows := strings.Split(strings.TrimSpace(files["log.csv"]), "\n")
	if len(rows) != 401 || rows[0] != "step,loss,lr" || !strings.HasPrefix(rows[400], "400,") {
		t.Errorf("the log has %d rows, from %q to %q", len(rows), rows[0], rows[len(rows)-1])
	}

	model, _, err := checkpoint.LoadModel("runs/001/model.safetensors")
	must(t, err)
	samples, err := flow.Sampler{Field: model, Guidance: flow.CFG{W: 2}}.Sample(t.Context(), []int{0, 1, 2})
	must(t, err)
	for y := range 3 {
		for i, pixel := range samples.X.Row(y) {
			if (pixel > 0) != (i/4 == y) {
				t.Fatalf("a sample of class %d is %v", y, samples.X.Row(y))
			}
		}
	}
	saved, err := checkpoint.LoadTraining("runs/001/checkpoint.safetensors")
	must(t, err)
	if got, expected := model.Params().Views()["embed.weight"].Data()[0], saved.State["average.embed.weight"].Data()[0]; got != expected {
		t.Errorf("the model has weight %v, but the average is %v", got, expected)
	}

	expect(t, 0, tiny(t), filepath.Join("runs", "002"))
	checkSame(t, readFiles(t, filepath.Join("runs", "001")), files)
}

func TestUsageErrorsComeBeforeAnyWork(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, phrase := range map[string]string{
		"extra":                      `"extra"`,
		"-bounded false":             "=false",
		"-epochs 3":                  "-epochs",
		"-steps 0":                   "steps",
		"-steps 1e3":                 "an integer",
		"-lr NaN":                    "learning rate",
		"-eta 1.5":                   "-eta is 1.5",
		"-seed -1":                   "from 0",
		"-model cnn":                 "patches, residual",
		"-path straight":             "linear, cosine or vp",
		"-predict entropy":           "velocity, noise, data or score",
		"-task judge":                "model, classifier or distill",
		"-width 999999":              "limit",
		"-precision f16":             "f32, bf16, i16, i8, mixed or auto",
		"-workers -1":                "-workers",
		"-checkpoint 0s":             "-checkpoint",
		"-size 0":                    "24x32",
		"-channels middle":           "first or last",
		"-resume":                    "needs -out",
		"-widths 8":                  "not a setting of -task model",
		"-task classifier -eta 0.2":  "not a setting of -task classifier",
		"-model plain -inner 8":      "does nothing",
		"-predict noise -bounded":    "-predict data",
		"-path vp -time-mean 1":      "-time-deviation",
		"-task classifier -widths 0": "at least 1",
	} {
		expect(t, 2, append([]string{"-data", "absent"}, strings.Fields(line)...), phrase)
	}
	expect(t, 1, []string{"-data", "absent"}, "absent")
	if entries, _ := os.ReadDir("."); len(entries) > 0 {
		t.Errorf("%s was made", entries[0].Name())
	}
}

func TestDefaultsAreTheLibrarys(t *testing.T) {
	expect(t, 0, []string{"-h"}, "Examples:", fmt.Sprintf("steps (default %d", flow.DefaultPlan().Steps))

	plan := flow.DefaultPlan()
	plan.Precision = tensor.TrainingPrecision()
	chosen := func(line string) hyperparameters {
		c := &command{flags: cli.NewFlags("", ""), task: run.Model}
		must(t, c.parse(strings.Fields(line)))
		r, err := c.resolveHyperparameters(mnistPlaceholder, nil)
		must(t, err)
		return r
	}
	if r := chosen(""); !reflect.DeepEqual(r.model, flow.ConfigFor(mnistPlaceholder)) || r.model.Architecture != flow.Patches || r.plan != plan {
		t.Errorf("the default is %+v", r)
	}
	if r := chosen("-width 7 -model plain"); r.model.Width != 7 || r.model.Depth != flow.PlainConfig(784, 10).Depth || r.plan.Batch != flow.PlainPlan().Batch {
		t.Errorf("the plain default is %+v", r)
	}
	if r := chosen("-path vp"); r.model.Times != (flow.Times{}) || r.model.Path != flow.VariancePreserving {
		t.Errorf("the default on the vp path is %+v", r)
	}
	if r := chosen("-lr 0.5 -task classifier"); r.plan.Steps != flow.DefaultClassifierPlan().Steps || r.plan.Rate != 0.5 {
		t.Errorf("the classifier's default is %+v", r)
	}
}

func TestEveryPathAndPredictionTrains(t *testing.T) {
	for i, path := range []string{"linear", "cosine", "vp"} {
		predicts, out := []string{"velocity", "data", "noise"}[i], t.TempDir()
		expect(t, 0, tiny(t, "-steps", "1", "-path", path, "-predict", predicts, "-out", out))
		model, _, err := checkpoint.LoadModel(filepath.Join(out, checkpoint.ModelFile))
		must(t, err)
		if c := model.Config(); c.Path != flow.StandardPath(path) || c.Predicts != flow.Prediction(predicts) {
			t.Errorf("-path %s -predict %s gave %+v", path, predicts, c)
		}
	}
	expect(t, 0, tiny(t, "-steps", "1", "-eta", "0", "-out", t.TempDir()), "-w 1")
	expect(t, 0, tiny(t, "-steps", "1", "-eta", "1", "-out", t.TempDir()), "-w 0")
}

func TestDivergenceWithFiniteLossStopsTheRun(t *testing.T) {
	for _, line := range []string{"-lr 1e12", "-lr 1e4 -steps 7", "-lr 10 -warmup 0", "-lr 1e4 -batch 1 -checkpoint 1ns"} {
		out := t.TempDir()
		expect(t, 1, with(tiny(t, "-steps", "5000", "-out", out), strings.Fields(line)...), "diverged", "step", "lower -lr", "holds step 0 of")
		files := readFiles(t, out)
		if rows := strings.Count(files["log.csv"], "\n"); rows > 101 || files[checkpoint.ModelFile] != "" {
			t.Errorf("%s ran for %d steps, or left a model", line, rows-1)
		}
		expect(t, 1, []string{"-resume", "-out", out}, "diverged")
	}
}

func TestStableRunsDoNotWarn(t *testing.T) {
	for _, brightness := range []uint8{0, 255} { // at 0 the data are constant, and the untrained model all but right
		data := writeData(t, filepath.Join(t.TempDir(), "data.npz"), brightness)
		for _, line := range []string{"-batch 1", "-steps 1", "-model residual -lr 0.05 -steps 600", "-predict noise -batch 2"} {
			output := expect(t, 0, with(tiny(t, "-steps", "150", "-data", data, "-out", t.TempDir()), strings.Fields(line)...))
			if strings.Contains(output, "Warning") {
				t.Errorf("%s at brightness %d:\n%s", line, brightness, output)
			}
		}
	}
}

func TestRisingLossWarns(t *testing.T) {
	expect(t, 0, tiny(t, "-steps", "1", "-warmup", "0", "-lr", "0.8", "-predict", "velocity", "-out", t.TempDir()), "the loss rose")
}

func TestNewRunReplacesNothing(t *testing.T) {
	out := t.TempDir()
	must(t, os.WriteFile(filepath.Join(out, "log.csv"), []byte("mine"), 0o600))
	expect(t, 1, tiny(t, "-out", out), "log.csv exists")
	must(t, os.Rename(filepath.Join(out, "log.csv"), filepath.Join(out, "notes.txt")))
	expect(t, 0, tiny(t, "-out", out))
	before := readFiles(t, out)
	expect(t, 1, tiny(t, "-out", out, "-seed", "2"), "model.safetensors exists")
	expect(t, 0, []string{"-resume", "-out", out}, "already complete")
	checkSame(t, readFiles(t, out), before)
	if before["notes.txt"] != "mine" {
		t.Error("the user's file is gone")
	}
}

func TestResumeRejectsChangedInputs(t *testing.T) {
	out, data := t.TempDir(), writeData(t, filepath.Join(t.TempDir(), "data.npz"), 255)
	resume := []string{"-resume", "-out", out}
	expect(t, 1, resume, "no run to resume")
	expect(t, 1, []string{"-resume", "-out", filepath.Join(out, "absent")}, "no run to resume")
	args := tiny(t, "-out", out, "-data", data, "-lr", "0.002")
	expect(t, 0, args)
	before := readFiles(t, out)

	expect(t, 0, with(args, "-resume", "-lr", "2e-3", "-task", "model", "-checkpoint", "1m"))
	expect(t, 2, with(resume, "-steps", "9", "-eta", "0.5"), "-steps 4, not 9", "-eta")
	expect(t, 2, with(resume, "-model", "plain"), "-model patches, not plain")
	expect(t, 2, with(resume, "-task", "classifier"), "-task model, not classifier")
	writeData(t, data, 254)
	expect(t, 1, resume, "the data has changed", data)
	must(t, os.Remove(data))
	expect(t, 1, resume, data, "give its new path with -data")
	moved := writeData(t, filepath.Join(t.TempDir(), "moved.npz"), 255)
	expect(t, 0, with(resume, "-data", moved))
	before[run.Model.Source] = moved + "\n"
	checkSame(t, readFiles(t, out), before)

	path := filepath.Join(out, run.Model.Checkpoint)
	must(t, os.Truncate(path, int64(len(before[run.Model.Checkpoint])-5)))
	expect(t, 1, resume, path, "truncated")
}

func TestClassifierUsesTheDataOfAFinishedModel(t *testing.T) {
	out := t.TempDir()
	expect(t, 0, tiny(t, "-out", out, "-path", "cosine"))
	before := readFiles(t, out)

	args := []string{"-task", "classifier", "-out", out, "-widths", "16", "-steps", "300", "-batch", "32", "-lr", "0.01"}
	expect(t, 1, with(args, "-data", writeData(t, filepath.Join(t.TempDir(), "other.npz"), 100)), "the data has changed")
	output := expect(t, 0, args, "on the cosine path", "30 images", "-guidance classifier")
	var noisy, clean float64
	_, err := fmt.Sscanf(output[strings.Index(output, "Accuracy"):], "Accuracy %f%% for t < 0.5 and %f%%", &noisy, &clean)
	if err != nil || clean < 95 || noisy >= clean {
		t.Errorf("accuracy is %v when noisy and %v when clean: %v", noisy, clean, err)
	}
	expect(t, 1, args, "classifier.safetensors exists")

	after := readFiles(t, out)
	for _, name := range []string{run.Classifier.Weights, run.Classifier.Checkpoint, run.Classifier.Log, run.Classifier.Chart, run.Classifier.Data} {
		if after[name] == "" {
			t.Errorf("there is no %s", name)
		}
		delete(after, name)
	}
	checkSame(t, after, before)
}
