package main

import (
	"bytes"
	"context"
	"errors"
	"image/gif"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

var pets = checkpoint.Info{Height: 2, Width: 3, Channels: 1, ClassNames: []string{"cat", "dog, small", "e\u0301lan"}, Fingerprint: "pets"}

// saveModel writes an untrained model, whose samples yet depend on their labels.
func saveModel(t *testing.T, dir string, info checkpoint.Info, eta float64) *flow.Model {
	t.Helper()
	config := flow.PlainConfig(info.Height*info.Width*info.Channels, len(info.ClassNames))
	config.Width, config.Depth, config.Embedding, config.Eta = 8, 1, 4, eta
	model, err := flow.NewModel(config, 1)
	must(t, err)
	must(t, os.MkdirAll(dir, 0o777))
	must(t, checkpoint.SaveModel(filepath.Join(dir, checkpoint.ModelFile), model, info))
	return model
}

func saveClassifier(t *testing.T, dir string, info checkpoint.Info, path flow.Path) {
	t.Helper()
	space := flow.Space{Dim: info.Height * info.Width * info.Channels, Classes: len(info.ClassNames), Path: path}
	classifier, err := flow.NewClassifier(flow.ClassifierConfig{Space: space, Widths: []int{4}}, 1)
	must(t, err)
	must(t, os.MkdirAll(dir, 0o777))
	must(t, checkpoint.SaveClassifier(filepath.Join(dir, checkpoint.ClassifierFile), classifier, info))
}

// expect checks the exit code of a command line, and that it says each of the phrases.
func expect(t *testing.T, code int, line string, phrases ...string) {
	t.Helper()
	var out bytes.Buffer
	err := sample(t.Context(), strings.Fields(line), &out, &out)
	if err != nil {
		out.WriteString(err.Error())
	}
	if cli.ExitCode(err) != code {
		t.Fatalf("%s: exit code %d, expected %d:\n%s", line, cli.ExitCode(err), code, &out)
	}
	for _, phrase := range phrases {
		if !strings.Contains(filepath.ToSlash(out.String()), phrase) {
			t.Errorf("%s: the output lacks %q:\n%s", line, phrase, &out)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func readArchive(t *testing.T, path string) (images npy.Array, labels []int) {
	t.Helper()
	archive, err := npy.OpenArchive(path)
	must(t, err)
	images, imagesErr := archive.Read("images")
	array, labelsErr := archive.Read("labels")
	must(t, errors.Join(imagesErr, labelsErr, archive.Close()))
	labels, err = npy.Values[int](array)
	must(t, err)
	return images, labels
}

func TestChunkedArchiveEqualsOneLibraryCall(t *testing.T) {
	t.Chdir(t.TempDir())
	model := saveModel(t, "runs/001", pets, 0.1)
	expect(t, 0, "-n 3501 -w 3 -steps 4 -seed 9 -o x.npz", "the paper's w = 2", "NFE = 8 ")
	images, labels := readArchive(t, "x.npz")
	if images.DType != npy.Uint8 || !images.Shape.Equal(tensor.Shape{3501, 2, 3}) || !slices.Equal(labels, slices.Repeat([]int{0, 1, 2}, 1167)) {
		t.Fatalf("images are %s %v, and labels begin %v", images.DType, images.Shape, labels[:6])
	}
	samples, err := flow.Sampler{Field: model, Guidance: flow.CFG{W: 3}, Steps: 4, Seed: 9, Precision: tensor.SamplingPrecision()}.Sample(t.Context(), labels)
	must(t, err)
	expected := make([]uint8, samples.X.Size())
	dataset.Quantize(expected, samples.X.Data())
	if !bytes.Equal(images.Data, expected) {
		t.Error("the images are not the library's")
	}
}

func TestLabels(t *testing.T) {
	letters := []string{"1", "2", "3"}
	for _, c := range []struct {
		list     string
		classes  []string
		expected []int
	}{
		{`cat, "dog, small",élan,∅,null,2,#1`, pets.ClassNames, []int{0, 1, 2, flow.Null, flow.Null, 2, 1}},
		{"3,1 ,#1", letters, []int{2, 0, 1}},
		{"null,∅", []string{"full", "null"}, []int{1, flow.Null}},
		{"0", letters, nil},
		{"-1", letters, nil},
		{"Cat", pets.ClassNames, nil},
	} {
		names, err := splitLabels(c.list)
		must(t, err)
		if got, err := resolveLabels(names, c.classes); !slices.Equal(got, c.expected) || (err != nil) != (c.expected == nil) {
			t.Errorf("-labels %s gave %v, %v; expected %v", c.list, got, err, c.expected)
		}
	}

	t.Chdir(t.TempDir())
	saveModel(t, "runs/001", pets, 0.1)
	for line, expected := range map[string][]int{"-labels cat,∅": {0, -1}, "-labels 2,cat -n 5": {2, 0, 2, 0, 2}} {
		expect(t, 0, line+" -o x.npz")
		if _, labels := readArchive(t, "x.npz"); !slices.Equal(labels, expected) {
			t.Errorf("%s gave %v", line, labels)
		}
	}
	expect(t, 2, "-labels bird", `no class "bird"`, `"cat"`)
}

func TestAnimationEndsInTheSamples(t *testing.T) {
	t.Chdir(t.TempDir())
	saveModel(t, "runs/001", pets, 0.1)
	for steps, frames := range map[string]int{"1": 2, "70": maxFrames} {
		for _, out := range []string{"x.gif", "x.PNG"} {
			expect(t, 0, "-labels cat -steps "+steps+" -o "+out)
		}
		animation, err := gif.DecodeAll(bytes.NewReader(read(t, "x.gif")))
		must(t, err)
		still, err := png.Decode(bytes.NewReader(read(t, "x.PNG")))
		must(t, err)
		if len(animation.Image) != frames {
			t.Fatalf("%s steps gave %d frames", steps, len(animation.Image))
		}
		// The tile is 48×32, and has the same margin below it in both.
		last := animation.Image[frames-1]
		for x := 12; x < 60; x++ {
			got, _, _, _ := last.At(x, last.Rect.Dy()-20).RGBA()
			if expected, _, _, _ := still.At(x, still.Bounds().Dy()-20).RGBA(); got != expected {
				t.Fatalf("at x = %d the last frame has %d, and the PNG %d", x, got, expected)
			}
		}
	}
}

func TestColorImages(t *testing.T) {
	t.Chdir(t.TempDir())
	saveModel(t, "runs/001", checkpoint.Info{Height: 2, Width: 4, Channels: 3, ClassNames: []string{"only"}}, 0.1)
	for _, out := range []string{"x.png", "x.gif", "x.npz"} {
		expect(t, 0, "-n 2 -steps 2 -o "+out)
	}
	if images, _ := readArchive(t, "x.npz"); !images.Shape.Equal(tensor.Shape{2, 2, 4, 3}) {
		t.Errorf("the images are %v", images.Shape)
	}
}

func TestEarlierOutputSurvives(t *testing.T) {
	t.Chdir(t.TempDir())
	saveModel(t, "runs/001", pets, 0)
	expect(t, 0, "-w 1", "samples.png")
	first := read(t, "samples.png")
	expect(t, 0, "-w 1 -seed 2", "samples-2.png")
	expect(t, 1, "-w 2", "η = 0")
	expect(t, 1, "-w 1 -labels null -o samples.png", "η = 0")
	expect(t, 1, "-w 1 -o absent/x.png", "absent/x.png")
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := sample(canceled, []string{"-w", "1", "-o", "x.npz"}, io.Discard, io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled command returned %v", err)
	}
	if entries, _ := os.ReadDir("."); len(entries) != 3 || !bytes.Equal(read(t, "samples.png"), first) {
		t.Errorf("the directory has %v, or samples.png changed", entries)
	}
}

func TestOnlyEarlierSamplesAreReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	saveModel(t, "runs/001", pets, 0.1)
	for _, out := range []string{"x.png", "x.gif", "x.npz"} {
		const line = "-n 3 -steps 1 -o "
		must(t, errors.Join(os.WriteFile(out, []byte("mine"), 0o600), os.WriteFile("."+out+".partial-KILLED", nil, 0o600)))
		if expect(t, 1, line+out, out, "-force"); string(read(t, out)) != "mine" {
			t.Errorf("%s was replaced", out)
		}
		expect(t, 0, line+out+" -force")
		expect(t, 0, line+out)
	}
	if left, _ := filepath.Glob(".*partial*"); len(left) > 0 {
		t.Errorf("%s stay", left)
	}
	student := pets
	student.Source = "x.npz"
	saveModel(t, "student", student, 0.1)
	expect(t, 1, "-model student -o x.npz", "training data")
	expect(t, 2, "-force", "does nothing")
}

func TestOmittedClassesAreReported(t *testing.T) {
	t.Chdir(t.TempDir())
	many := pets
	many.ClassNames = nil
	for y := range 1000 {
		many.ClassNames = append(many.ClassNames, strconv.Itoa(y))
	}
	saveModel(t, "runs/001", many, 0.1)
	expect(t, 0, "-steps 1", "the first 100 of the 1000 classes")
}

func TestFindingTheNetworks(t *testing.T) {
	t.Chdir(t.TempDir())
	expect(t, 1, "", "found no model.safetensors", "train-mnist")
	saveModel(t, "runs/001", pets, 0.1)
	saveModel(t, "runs/002", pets, 0.1)
	must(t, os.Chtimes("runs/002/model.safetensors", time.Time{}, time.Now().Add(-time.Hour)))
	expect(t, 0, "-n 1", "runs/001/model.safetensors")
	expect(t, 0, "-n 1 -model runs/002", "runs/002/model.safetensors")

	const guided = "-n 1 -guidance classifier"
	expect(t, 1, guided, "-task classifier -out runs/001")
	other := pets
	other.Fingerprint = "other pets"
	saveClassifier(t, "runs/003", other, flow.Linear)
	expect(t, 1, guided, "other data")
	expect(t, 0, guided+" -classifier runs/003", "Note:")
	saveClassifier(t, "runs/001", pets, flow.Linear)
	saveClassifier(t, "runs/004", pets, flow.Linear)
	expect(t, 0, guided, "runs/001/classifier.safetensors")
	expect(t, 0, guided+" -model runs/002", "runs/004/classifier.safetensors")

	other.Height, other.Width = pets.Width, pets.Height
	saveClassifier(t, "transposed", other, flow.Linear)
	expect(t, 1, guided+" -classifier transposed", "is incompatible with", "3×2×1, not 2×3×1")
	saveClassifier(t, "cosine", pets, flow.Cosine)
	expect(t, 0, guided+" -classifier cosine") // read at equal λ
	expect(t, 1, "-model runs/001/classifier.safetensors", "a classifier, not a model")

	for _, method := range sampling.Guidances() {
		if method == "autoguidance" {
			method += " -weak runs/002"
		}
		expect(t, 0, "-n 2 -o x.npz -guidance "+method)
	}
	for _, solver := range sampling.Solvers() {
		expect(t, 0, "-n 1 -steps 3 -o x.gif -solver "+solver)
	}
}

func TestUsageErrors(t *testing.T) {
	t.Chdir(t.TempDir())
	expect(t, 0, "-h", "Examples:", "-solver")
	for line, phrase := range map[string]string{
		"model.safetensors":      "unexpected argument",
		"-n 0":                   "from 1",
		"-n 100000":              ".npz",
		"-n 1001 -o x.gif":       "to 1000",
		"-o x.jpg":               ".png, .gif or .npz",
		"-labels 1,,2":           "commas",
		"-labels 1,2,3 -n 2":     "fewer",
		"-guidance autoguidance": "-weak",
		"-classifier x":          "does nothing",
		"-solver magic":          "euler",
	} {
		expect(t, 2, line, phrase)
	}
	saveModel(t, "runs/001", checkpoint.Info{Height: 100, Width: 100, Channels: 1, ClassNames: []string{"big"}}, 0.1)
	expect(t, 2, "-n 10000", "pixels")
}
