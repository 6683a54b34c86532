package trained

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

func Example() {
	n, err := Load("../../../flow/checkpoint/testdata/v1")
	if err == nil {
		err = n.LoadWeak(n.ModelPath)
	}
	fmt.Println(filepath.Base(n.WeakPath), err)
	// Output: model.safetensors <nil>
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saveClassifier writes one that, like a file saved from Go, does not describe its images.
func saveClassifier(t *testing.T, dir string, dim int, data string) {
	t.Helper()
	classifier, err := flow.NewClassifier(flow.ClassifierConfig{Dim: dim, Classes: 2, Path: flow.Linear, Widths: []int{2}}, 1)
	must(t, err)
	must(t, os.MkdirAll(dir, 0o777))
	must(t, checkpoint.SaveClassifier(filepath.Join(dir, checkpoint.ClassifierFile), classifier, checkpoint.Info{Fingerprint: data}))
}

func TestClassifierSearch(t *testing.T) {
	t.Chdir(t.TempDir())
	config := flow.PlainConfig(4, 2)
	config.Width = 2
	model, err := flow.NewModel(config, 1)
	must(t, err)
	must(t, checkpoint.SaveModel(checkpoint.ModelFile, model, checkpoint.Info{Fingerprint: "digits"}))
	if _, err := LoadDrawable("."); err == nil {
		t.Error("points were taken for images")
	}
	n, err := Load(".")
	must(t, err)

	saveClassifier(t, "below", 4, "digits") // neither beside the model nor under runs
	if err := n.LoadClassifier(""); !errors.Is(err, checkpoint.ErrNotFound) {
		t.Errorf("with none in reach: %v", err)
	}
	saveClassifier(t, "runs/clothes", 4, "clothes")
	saveClassifier(t, "large", 9, "digits")
	for location, expected := range map[string]string{"": "other data", "large": "9 dimensions"} {
		if err := n.LoadClassifier(location); err == nil || !strings.Contains(err.Error(), expected) || n.Helpers.Classifier != nil {
			t.Errorf("%q: got %v, expected %q", location, err, expected)
		}
	}
	if must(t, n.LoadClassifier("runs/clothes")); len(n.Notes) != 1 {
		t.Errorf("a named classifier of other data has the notes %q", n.Notes)
	}
	saveClassifier(t, ".", 4, "digits")
	if must(t, n.LoadClassifier("")); n.ClassifierPath != checkpoint.ClassifierFile {
		t.Errorf("took %s, and not the one beside the model", n.ClassifierPath)
	}
}
