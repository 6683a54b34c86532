package checkpoint_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

type file = safetensors.File[float32]

var info = checkpoint.Info{Height: 2, Width: 3, Channels: 1, ClassNames: []string{"cat", `"dog", ∅`, "猫"}, Fingerprint: "abc", Source: "pets"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tinyModel(t testing.TB, config flow.Config) *flow.Model {
	config.Width, config.Depth, config.Embedding = 8, 2, 4
	config.Inner = min(config.Inner, 5)
	model, err := flow.NewModel(config, 1)
	must(t, err)
	return model
}

func tinyClassifier(t testing.TB) *flow.Classifier {
	config := flow.DefaultClassifierConfig(6, 3)
	config.Widths = []int{7, 5}
	classifier, err := flow.NewClassifier(config, 1)
	must(t, err)
	return classifier
}

func write(t testing.TB, path string, f file) {
	var content bytes.Buffer
	must(t, safetensors.Write(&content, f))
	must(t, os.WriteFile(path, content.Bytes(), 0o600))
}

func checkError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error %q lacks %q", err, phrase)
		}
	}
}

var values = cmp.Transformer("values", flow.Tensor.Data)

func TestRoundTrip(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x")
	config := flow.ResidualConfig(6, 3)
	config.Path, config.Predicts, config.Eta, config.Times.Mean = flow.VariancePreserving, flow.Noise, 1.0/3, -math.Pi
	config.Normalization = &flow.Normalization{Columns: []flow.ColumnTransform{{Center: 1e-7 / 3, Tail: 2, Offset: -0.1, Scale: 1e6 / 7}, {Center: 5}}}
	config.AbsentLabels = []int{0, 2}
	flow.ResidualGates.Set(&config, false)
	model, info := tinyModel(t, config), info
	info.Preparation = checkpoint.Preparation{Size: struct{ Height, Width int }{2, 3}, Shrink: true, LabelColumn: "kind", Channels: "last", Flip: true}
	must(t, checkpoint.SaveModel(path, model, info))
	loaded, loadedInfo, err := checkpoint.LoadModel(path)
	must(t, err)
	if diff := cmp.Diff(model.Config(), loaded.Config()) + cmp.Diff(info, loadedInfo) + cmp.Diff(model.Params().Views(), loaded.Params().Views(), values); diff != "" {
		t.Error(diff)
	}
	_, _, err = checkpoint.LoadClassifier(path)
	checkError(t, err, path, "a model, not a classifier")

	classifier := tinyClassifier(t)
	must(t, checkpoint.SaveClassifier(path, classifier, checkpoint.Info{}))
	again, loadedInfo, err := checkpoint.LoadClassifier(path)
	must(t, err)
	if diff := cmp.Diff(classifier.Config(), again.Config()) + cmp.Diff(checkpoint.Info{ClassNames: []string{"0", "1", "2"}}, loadedInfo) +
		cmp.Diff(classifier.Params().Views(), again.Params().Views(), values); diff != "" {
		t.Error(diff)
	}
}

func TestDamagedFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x")
	set := func(key, value string) func(file) { return func(f file) { f.Metadata[key] = value } }
	for phrase, damage := range map[string]func(file){
		"format version 5":            set("flowgrad_version", "5"),
		"not a format version":        set("flowgrad_version", "one"),
		"not flowgrad's":              func(f file) { clear(f.Metadata) },
		"must be JSON":                set("normalization", "{"),
		"do not divide rows of 6":     set("normalization", `{"columns":[{},{},{},{}]}`),
		"has no eta":                  func(f file) { delete(f.Metadata, "eta") },
		`width is "wide"`:             set("width", "wide"),
		"Width is -8":                 set("width", "-8"),
		"but the file holds":          set("width", "1000000"),
		`Path is "spiral"`:            set("path", "spiral"),
		"1 class names for 3":         set("class_names", `["cat"]`),
		"not a JSON list":             set("class_names", "cat"),
		"does not have the network's": set("image_height", "3"),
		"not finite":                  func(f file) { f.Tensors["in.bias"].Data()[3] = float32(math.Inf(-1)) },
		"missing: in.bias; extra: more; wrong shape: out.bias": func(f file) {
			f.Tensors["more"], f.Tensors["out.bias"] = f.Tensors["in.bias"], tensor.Zeros[float32](2)
			delete(f.Tensors, "in.bias")
		},
	} {
		must(t, checkpoint.SaveModel(path, tinyModel(t, flow.ResidualConfig(6, 3)), info))
		f, err := safetensors.ReadFile[float32](path)
		must(t, err)
		damage(f)
		write(t, path, f)
		_, _, err = checkpoint.LoadModel(path)
		checkError(t, err, path, phrase)
	}
}

func TestCheckpointStandsForItsAveragedNetwork(t *testing.T) {
	saved, err := checkpoint.LoadTraining(v1("checkpoint"))
	must(t, err)
	model, loaded, err := checkpoint.LoadModel(v1("checkpoint"))
	must(t, err)
	for name, weight := range model.Params().Views() {
		if diff := cmp.Diff(saved.State["average."+name], weight, values); diff != "" {
			t.Error(name, diff)
		}
	}
	if loaded.StepsLeft != 5 {
		t.Errorf("%d steps are left, not 5", loaded.StepsLeft)
	}
	_, _, err = checkpoint.LoadClassifier(v1("checkpoint"))
	checkError(t, err, "a model, not a classifier")
}

func TestFindPrefersFinishedRuns(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct{ added, place, want string }{
		{"runs/2/checkpoint.safetensors", "", "runs/2/checkpoint.safetensors"},
		{"runs/1/model.safetensors", "", "runs/1/model.safetensors"},
		{"runs/3/checkpoint.safetensors", "runs", "runs/1/model.safetensors"},
		{"runs/3/log.csv", "runs/3", "runs/3/checkpoint.safetensors"},
		{"runs/3/model.safetensors", "runs/3", "runs/3/model.safetensors"},
	} {
		must(t, os.MkdirAll(filepath.Dir(c.added), 0o777))
		must(t, os.WriteFile(c.added, nil, 0o600))
		if got, err := checkpoint.FindModel(c.place); filepath.ToSlash(got) != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestFlippedBitsAreNoticed(t *testing.T) {
	path, model := filepath.Join(t.TempDir(), "x"), tinyModel(t, flow.ResidualConfig(6, 3))
	must(t, checkpoint.SaveModel(path, model, info))
	content, err := os.ReadFile(path)
	must(t, err)
	for i := len(content) - 4*model.Params().Count(); i < len(content); i += 7 {
		content[i] ^= 1 << (i % 8)
		if _, _, err := checkpoint.ReadModel(bytes.NewReader(content)); !errors.Is(err, safetensors.ErrDamaged) {
			t.Fatalf("a flip in byte %d gave %v", i, err)
		}
		content[i] ^= 1 << (i % 8)
	}

	// Another program changes a weight, keeps the metadata, and writes the same header but for its padding.
	end := len(content) - 4*model.Params().Count()
	rewritten := slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(end-16)), content[8:end-8], content[end:])
	rewritten[end] ^= 1
	_, _, err = checkpoint.ReadModel(bytes.NewReader(rewritten))
	must(t, err)
}

func TestFailedSaveKeepsTheOldFile(t *testing.T) {
	path, model := filepath.Join(t.TempDir(), "x"), tinyModel(t, flow.ResidualConfig(6, 3))
	must(t, checkpoint.SaveModel(path, model, info))
	checkError(t, checkpoint.SaveModel(path, model, checkpoint.Info{Height: 5}), path, "dimensions")
	checkError(t, checkpoint.SaveTraining(path, checkpoint.Training{Learner: model}), path, "no training state")
	p := model.Params()[0]
	p.Set(tensor.Full(float32(math.NaN()), p.Shape()...))
	if err := checkpoint.SaveModel(path, model, info); !errors.Is(err, checkpoint.ErrNotFinite) {
		t.Errorf("saving NaN gave %v", err)
	}
	_, _, err := checkpoint.LoadModel(path)
	must(t, err)
}

func TestCheckFit(t *testing.T) {
	other := info
	other.Fingerprint = "other"
	must(t, info.CheckFit(other))
	other.ClassNames = []string{"a", "b", "c"}
	checkError(t, info.CheckFit(other), "class names differ")
	other.Fingerprint = info.Fingerprint // the folders were renamed
	must(t, info.CheckFit(other))
	other.ClassNames = other.ClassNames[:2]
	checkError(t, info.CheckFit(other), "2 classes, not 3")
}

// FuzzMetadata changes one entry of a checkpoint, which must then be refused or be fit to resume.
func FuzzMetadata(f *testing.F) {
	original, err := safetensors.ReadFile[float32]("testdata/v1/checkpoint.safetensors")
	must(f, err)
	for key := range original.Metadata {
		f.Add(key, "9223372036854775807")
		f.Add(key, "classifier")
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		changed := file{Tensors: original.Tensors, Metadata: maps.Clone(original.Metadata)}
		changed.Metadata[strings.ToValidUTF8(key, "")] = strings.ToValidUTF8(value, "")
		path := filepath.Join(t.TempDir(), "x")
		write(t, path, changed)
		saved, err := checkpoint.LoadTraining(path)
		if err != nil {
			checkError(t, err, path)
			return
		}
		trainer, err := flow.NewTrainer(saved.Learner, points(), saved.Plan)
		must(t, err)
		must(t, trainer.Restore(saved.State, saved.StepsDone))
	})
}
