package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/picture"
	"github.com/flowgrad/flowgrad/cmd/internal/run"
	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

var red = color.RGBA{R: 250, G: 30, B: 10, A: 255}

// writeImages fills a directory for each class with images of mixed sizes, red on the left and white on the right.
func writeImages(t *testing.T, dir string, classes ...string) string {
	t.Helper()
	for _, class := range classes {
		must(t, os.MkdirAll(filepath.Join(dir, class), 0o777))
		for i := range 3 {
			m := image.NewRGBA(image.Rect(0, 0, 80+20*i, 70))
			draw.Draw(m, m.Rect, image.White, image.Point{}, draw.Src)
			draw.Draw(m, image.Rect(0, 0, m.Rect.Dx()/2, 70), image.NewUniform(red), image.Point{}, draw.Src)
			var encoded bytes.Buffer
			must(t, picture.WritePNG(&encoded, m))
			must(t, os.WriteFile(filepath.Join(dir, class, fmt.Sprint(i, ".png")), encoded.Bytes(), 0o600))
		}
	}
	return dir
}

func TestRunInsideItsImageDirectory(t *testing.T) {
	dir := writeImages(t, t.TempDir(), "")
	t.Chdir(dir)
	expect(t, 0, tiny(t, "-data", "."), "scaled to 32×32", "3 images of 32×32×3 in one class", "Estimate about")
	expect(t, 0, tiny(t, "-data", ".", "-size", "6x8", "-flip", "-out", "."), "3 images of 6×8×3", "horizontal flips")
	expect(t, 0, []string{"-resume", "-out", filepath.Join("runs", "001")}, "3 images")
	expect(t, 0, []string{"-resume", "-out", ".", "-size", "6x8"}, "3 images of 6×8×3", "horizontal flips")
	expect(t, 2, []string{"-resume", "-out", ".", "-size", "8", "-flip=false"}, "-size 6×8, not 8×8", "-flip true")

	grid, err := png.Decode(strings.NewReader(readFiles(t, dir)["data.png"]))
	must(t, err)
	var edges []int // where red begins and ends, along a line through the first row
	for x := 1; x < grid.Bounds().Dx(); x++ {
		isRed := func(x int) bool { r, g, _, _ := grid.At(x, 50).RGBA(); return r > 2*g }
		if isRed(x) != isRed(x-1) {
			edges = append(edges, x)
		}
	}
	if len(edges) != 12 || edges[6]-edges[4] <= edges[4]-edges[2] {
		t.Errorf("data.png does not show three images and then their mirror images: red has edges at %v", edges)
	}
}

func TestSavedFiguresAreNotData(t *testing.T) {
	data := writeImages(t, t.TempDir(), "a", "b")
	must(t, picture.SavePNG(filepath.Join(data, "a", "figure.png"), image.NewGray(image.Rect(0, 0, 8, 8))))
	expect(t, 0, tiny(t, "-data", data, "-size", "4", "-out", t.TempDir()), "6 images", "Skipped the output of flowgrad", "figure.png")
}

func TestDataErrorsNameTheFlag(t *testing.T) {
	expect(t, 1, tiny(t, "-data", writeImages(t, t.TempDir(), "a"), "-label-column", "breed", "-out", t.TempDir()), `-label-column is "breed"`)
}

func TestModelContainsNoDataPath(t *testing.T) {
	data, out := writeImages(t, filepath.Join(t.TempDir(), "private"), "a", "b"), t.TempDir()
	expect(t, 0, tiny(t, "-data", data, "-size", "4", "-label-column", "none", "-out", out))
	expect(t, 0, []string{"-task", "classifier", "-widths", "4", "-steps", "1", "-out", out}, "4×4×3 in one class")
	for _, task := range run.Tasks {
		if strings.Contains(readFiles(t, out)[task.Weights], "private") {
			t.Errorf("%s names the data's directory", task.Weights)
		}
	}
	n, err := trained.Load(out)
	must(t, err)
	if _, info, err := trained.LoadData(t.Context(), "", n.Info); err != nil || info.Fingerprint != n.Info.Fingerprint {
		t.Errorf("the run directory does not lead to its data: %v", err)
	}
	must(t, os.Remove(filepath.Join(out, trained.SourceFile)))
	expect(t, 1, []string{"-init", out}, "-data")
}

func TestInitTransfersWeightsToOtherClasses(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	expect(t, 0, tiny(t, "-data", writeImages(t, t.TempDir(), "cat", "dog"), "-size", "4", "-path", "cosine", "-out", first))
	must(t, os.Remove(filepath.Join(first, checkpoint.ModelFile))) // the checkpoint serves too
	pretrained, err := trained.Load(first)
	must(t, err)

	args := []string{"-init", first, "-steps", "1", "-lr", "1e-30", "-eta", "0.3"}
	expect(t, 0, with(args, "-data", writeImages(t, t.TempDir(), "ant", "bee", "cat"), "-out", second), "4×4×3 in 3 classes", "cosine", "from the weights")
	tuned, err := trained.Load(second)
	must(t, err)
	for name, expected := range pretrained.Model.Params().Views() {
		if name == labelWeights {
			expected = expected.Gather(0, []int{2, 2, 0, 2})
		}
		if got := tuned.Model.Params().Views()[name]; got.Sub(expected).Abs().Max().Item() > 1e-6 {
			t.Errorf("%s differs from the pretrained weight", name)
		}
	}
	if eta := tuned.Model.Config().Eta; eta != 0.3 {
		t.Errorf("eta is %v", eta)
	}

	expect(t, 0, with(args, "-out", t.TempDir()), "6 images of 4×4×3 in 2 classes")
	expect(t, 2, with(args, "-width", "9", "-size", "8"), "-width 8, not 9", "-size 4×4, not 8×8")
	expect(t, 2, with(args, "-task", "classifier"), "is not a setting of -task classifier")
	expect(t, 1, with(args, "-data", tiny(t)[1]), "channel counts")
}

func TestRunOverMemoryLimitIsRejectedEarly(t *testing.T) {
	t.Chdir(t.TempDir())
	expect(t, 1, tiny(t, "-size", "400", "-model", "residual", "-batch", "65536", "-data", writeImages(t, t.TempDir(), "")), "GB of memory", "-batch below")
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("%d files were made", len(left))
	}
}

func TestUnwritableImagesDoNotStopARun(t *testing.T) {
	out := t.TempDir()
	expect(t, 1, tiny(t, "-out", out, "-lr", "1e12"), "holds step 0 of")
	path := filepath.Join(out, run.Model.Checkpoint)
	saved, err := checkpoint.LoadTraining(path)
	must(t, err)
	saved.Plan.Rate = 1e-3
	must(t, checkpoint.SaveTraining(path, saved))
	for _, name := range []string{"loss.png", "previews/step-2.png"} {
		must(t, os.RemoveAll(filepath.Join(out, name)))
		must(t, os.MkdirAll(filepath.Join(out, name), 0o777))
	}
	expect(t, 0, []string{"-resume", "-out", out}, "Warning: cannot write", "loss.png", "step-2.png", "Model ")
}
