package checkpoint_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestPyTorchListing runs the Python that reads a model's weights in the docs.
func TestPyTorchListing(t *testing.T) {
	python := os.Getenv("FLOWGRAD_TEST_PYTHON")
	if python == "" {
		t.Skip("set FLOWGRAD_TEST_PYTHON to a Python that has torch and safetensors")
	}
	page, err := os.ReadFile("../../docs/checkpoints.md")
	must(t, err)
	_, listing, _ := strings.Cut(string(page), "open in PyTorch:\n\n```python\n")
	listing, _, _ = strings.Cut(listing, "```")
	listing = strings.Replace(listing, "runs/001/model.safetensors", "testdata/v2/patches.safetensors", 1)
	const assertion = `assert weights["label.weight"].shape == (int(settings["classes"]) + 1, int(settings["embedding"]))`
	if output, err := exec.CommandContext(t.Context(), python, "-c", listing+assertion).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
