package main

import (
	"bytes"
	"image"
	"os"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/picture"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
)

func saveImage(t *testing.T, path string, pixels ...uint8) {
	t.Helper()
	must(t, picture.SavePNG(path, &image.Gray{Pix: pixels, Stride: 3, Rect: image.Rect(0, 0, 3, 2)}))
}

func TestVariationsAndInpainting(t *testing.T) {
	t.Chdir(t.TempDir())
	saveModel(t, "runs/001", pets, 0.1)
	original := []uint8{10, 60, 110, 160, 210, 250}
	saveImage(t, "cat.png", original...)
	saveImage(t, "mask.png", 0, 0, 100, 200, 255, 255)

	expect(t, 0, "-from cat.png -t 0.9999 -n 2 -o x.npz")
	if images, labels := readArchive(t, "x.npz"); !bytes.Equal(images.Data, bytes.Repeat(original, 2)) || labels[1] != flow.Null {
		t.Errorf("the latest variations are %v, of %v", images.Data, labels)
	}
	expect(t, 0, "-from cat.png -mask mask.png -labels cat -n 2 -solver sde -o x.npz")
	if images, _ := readArchive(t, "x.npz"); !bytes.Equal(images.Data[6:9], original[:3]) || bytes.Equal(images.Data[3:6], images.Data[9:]) {
		t.Errorf("the inpaintings are %v", images.Data)
	}
	expect(t, 0, "-from cat.png -o x.gif")

	saveImage(t, "black.png", 0, 0, 0, 0, 0, 0)
	must(t, os.WriteFile("notes.png", []byte("notes"), 0o600))
	expect(t, 1, "-from cat.png -mask black.png", "black.png", "all dark")
	expect(t, 1, "-from notes.png", "notes.png", "not a PNG")
	for _, line := range []string{"-t 0.5", "-mask mask.png", "-from cat.png -t 1", "-from cat.png -t 0", "-from cat.png -t NaN"} {
		expect(t, 2, line, "-t")
	}
	expect(t, 2, "-from cat.png -t 0.7 -interval 0,0.5", "-interval ends at t = 0.5")
}

func TestEveryPixelThatTheMaskTouchesIsPainted(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, scratchWidth := range []int{1, 12} {
		bounds := image.Rect(0, 0, 600, 560) // the crop removes 20 columns on each side
		scratched, mask, isTouched := image.NewGray(bounds), image.NewGray(bounds), map[int]bool{}
		for y := range 560 {
			for x := 20 + y/2; x < 20+y/2+scratchWidth; x++ {
				scratched.Pix[600*y+x], mask.Pix[600*y+x], isTouched[y/20*28+(x-20)/20] = 255, 255, true
			}
		}
		must(t, picture.SavePNG("scratched.png", scratched))
		must(t, picture.SavePNG("mask.png", mask))
		edit, err := (&command{from: "scratched.png", mask: "mask.png"}).edit(flow.ImageSize{Height: 28, Width: 28, Channels: 1})
		must(t, err)
		for i, keep := range edit.Keep.Data() {
			if value := edit.Of.Data()[i]; (keep == 0) != isTouched[i] || keep == 1 && value != -1 {
				t.Errorf("width %d: pixel %d has keep=%v and value=%v, and isTouched=%v", scratchWidth, i, keep, value, isTouched[i])
			}
		}
	}
}

func TestSamplesAreNotData(t *testing.T) {
	t.Chdir(t.TempDir())
	saveModel(t, "runs/001", pets, 0.1)
	must(t, os.WriteFile("data.csv", []byte("0,0,51,255\n"), 0o600))
	for _, name := range []string{"a.png", "b.gif", "c.npz"} {
		expect(t, 0, "-n 2 -o "+name)
	}
	set, err := dataset.Load(".")
	must(t, err)
	if set.Train.Len() != 1 || !slices.Contains(set.Notes, `Skipped the output of flowgrad: ["a.png" "b.gif" "c.npz"].`) {
		t.Errorf("%d images, with the notes %q", set.Train.Len(), set.Notes)
	}
}

func TestInterpolationEndsInOrdinarySamples(t *testing.T) {
	t.Chdir(t.TempDir())
	saveModel(t, "runs/001", pets, 0.1)
	expect(t, 0, "-between cat,2 -n 4 -solver euler -precision f32 -o interpolation.npz")
	expect(t, 0, "-labels cat,cat,2,2 -solver euler -precision f32 -o ends.npz")
	interpolation, labels := readArchive(t, "interpolation.npz")
	ends, expected := readArchive(t, "ends.npz")
	if !bytes.Equal(interpolation.Data[:6], ends.Data[:6]) || !bytes.Equal(interpolation.Data[18:], ends.Data[18:]) || bytes.Equal(interpolation.Data, ends.Data) || !slices.Equal(labels, expected) {
		t.Errorf("the interpolation is %v, of %v, and the samples are %v", interpolation.Data, labels, ends.Data)
	}
	expect(t, 0, "-between null,cat", "n = 12")
	for _, line := range []string{"-between cat", "-between cat,cat -n 1", "-between cat,cat -labels cat"} {
		expect(t, 2, line, "-between")
	}
}
