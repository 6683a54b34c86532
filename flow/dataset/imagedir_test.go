package dataset

import (
	"bytes"
	"fmt"
	"image/jpeg"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/internal/pixel"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

func TestGrayAmongColor(t *testing.T) {
	gray, color := encodePixels(1, 1, []uint8{99}), encodePixels(1, 1, []uint8{1, 2, 3})
	train := &Images{[]uint8{99, 99, 99, 1, 2, 3, 99, 99, 99}, []int{0, 0, 0}, 1, 1, 3, []string{"a"}}
	test := &Images{[]uint8{99, 99, 99}, []int{0}, 1, 1, 3, []string{"a"}}
	expectSet(t, files{"train/a/1.png": gray, "train/a/2.png": color, "train/a/3.png": gray, "test/a/1.png": gray}.write(t), train, test)
}

func TestOrderOfImages(t *testing.T) {
	for name, order := range map[string][]string{
		"numbered through":      {"b/1.png", "a/2.png", "b/9.png", "a/10.png"},
		"numbered within class": {"2/1.png", "2/9.png", "2/10.png", "10/1.png"},
	} {
		layout := files{}
		for i, path := range order {
			layout[path] = encodePixels(1, 1, []uint8{grayLevels[i]})
		}
		if actual := must(Load(layout.write(t))).Train.Pixels; !slices.Equal(actual, grayLevels) {
			t.Errorf("%s: %v", name, actual)
		}
	}
}

var grayLevels = []uint8{40, 80, 120, 160}

// flat returns an image of one gray.
func encodeUniformPNG(height, width int, grayLevel uint8) string {
	return encodePixels(height, width, bytes.Repeat([]uint8{grayLevel}, height*width))
}

// flats returns the images of flat images.
func newUniformImages(size Size, grayLevels []uint8, labels []int, classes ...string) *Images {
	m := &Images{Labels: labels, Height: size.Height, Width: size.Width, Channels: 1, ClassNames: classes}
	for _, grayLevel := range grayLevels {
		m.Pixels = append(m.Pixels, bytes.Repeat([]uint8{grayLevel}, size.Height*size.Width)...)
	}
	return m
}

func TestSizes(t *testing.T) {
	pair := func(first, second Size) files {
		return files{"a/1.png": encodeUniformPNG(first.Height, first.Width, 40), "b/2.png": encodeUniformPNG(second.Height, second.Width, 80)}
	}
	large, wide := Size{70, 90}, Size{24, 40}
	array := files{"a.npz": encodeNPZ(arrays{"x": npy.Of(newUniformImages(large, grayLevels[:2], nil).Pixels, 2, 70, 90), "y": {DType: "S1", Shape: []int{2}, Data: []byte("ab")}})}
	for name, c := range map[string]struct {
		layout   files
		options  Options
		expected Size
		scaled   bool
	}{
		"mixed":            {pair(wide, large), Options{}, Size{32, 32}, true},
		"mixed, chosen":    {pair(wide, large), Options{Size: wide}, wide, true},
		"small":            {pair(Size{64, 64}, Size{64, 64}), Options{Shrink: true}, Size{64, 64}, false},
		"large":            {pair(large, large), Options{}, large, false},
		"large, shrunk":    {pair(large, large), Options{Shrink: true}, Size{32, 32}, true},
		"large, chosen":    {pair(large, large), Options{Shrink: true, Size: large}, large, false},
		"past the limit":   {pair(Size{2100, 2100}, Size{2100, 2100}), Options{}, Size{32, 32}, true},
		"array":            {array, Options{}, large, false},
		"array, shrunk":    {array, Options{Shrink: true}, Size{32, 32}, true},
		"array, chosen":    {array, Options{Size: wide}, wide, true},
		"one line, chosen": {pair(Size{1, 500}, Size{500, 1}), Options{Size: wide}, wide, true},
	} {
		t.Run(name, func(t *testing.T) {
			set := expectLoad(t, c.options, c.layout.write(t), newUniformImages(c.expected, grayLevels[:2], []int{0, 1}, "a", "b"), nil)
			if said := slices.Contains(set.Notes, "The images are center-cropped and scaled to "+c.expected.String()+"."); said != c.scaled {
				t.Errorf("the notes are %q", set.Notes)
			}
		})
	}
}

func TestTestImagesTakeTheTrainingSize(t *testing.T) {
	expected := newUniformImages(Size{2, 2}, grayLevels[:1], []int{0}, "a")
	expectSet(t, files{"train/a/1.png": encodeUniformPNG(2, 2, 40), "test/a/1.png": encodeUniformPNG(9, 5, 40)}.write(t), expected, expected)
}

func TestParsingSizes(t *testing.T) {
	for text, expected := range map[string]Size{"32": {32, 32}, "24x40": {24, 40}, "24 × 40": {24, 40}, "0": {}, "-3": {}, "3x": {}, "3x4x5": {}, "": {}} {
		var actual Size
		if err := actual.Set(text); actual != expected || (err != nil) != (expected == Size{}) {
			t.Errorf("%q: %v, %v", text, actual, err)
		}
	}
	for cause, o := range map[string]Options{"Options.Size is 5000×5000": {Size: Size{5000, 5000}}, "Options.Size is 3×0": {Size: Size{3, 0}}, "Options.Channels": {Channels: "rgb"}} {
		expectError(t, o.Validate(), cause)
	}
}

func TestLabelsInATable(t *testing.T) {
	expected := newUniformImages(Size{2, 2}, []uint8{80, 40, 120}, []int{1, 0, 1}, "1", "2")
	for name, c := range map[string]struct{ directory, table, column string }{
		"Kaggle":             {"train/", "id,label\n002,2\n001,1\n003,2\n", ""},
		"zeros dropped":      {"train/train/", "id,label\n2,2\n1,1\n3,2\n", ""},
		"label first":        {"images/", "label,image\n2,2\n1,1\n2,3\n", ""},
		"same directory":     {"", "file,breed\n002.png,2\n001.png,1\n003.png,2\n", ""},
		"no header":          {"images/", "images/002.png,2\nimages/001.png,1\nimages/003.png,2\n", ""},
		"pandas":             {"images/", ",id,breed\n1,2,2.0\n2,1,1.0\n3,3,2.0\n", ""},
		"spreadsheet":        {"images/", "\ufeffPets;;\r\nFile;Age;Class\r\nC:\\x\\002.png;7;2\r\n;;\r\nC:\\x\\001.png;8;1\r\nC:\\x\\003.png;9;2\r\n", ""},
		"column by its name": {"images/", "file,age,breed\n002,7,2\n001,8,1\n003,9,2\n", "Breed"},
	} {
		t.Run(name, func(t *testing.T) {
			layout := files{"train.csv": c.table, "sample_submission.csv": "id,label\n004,1\n"}
			for i, grayLevel := range grayLevels {
				layout[fmt.Sprintf("%s%03d.png", c.directory, i+1)] = encodeUniformPNG(2, 2, grayLevel)
			}
			dir := layout.write(t)
			for _, path := range []string{dir, filepath.Join(dir, "train.csv")} {
				expectNote(t, expectLoad(t, Options{LabelColumn: c.column}, path, expected, nil), "lists 3 images")
			}
		})
	}
}

func TestTestLabelsInATable(t *testing.T) {
	train, test := newUniformImages(Size{2, 2}, grayLevels[:1], []int{0}, "cat"), newUniformImages(Size{2, 2}, grayLevels[1:2], []int{0}, "cat")
	layout := files{"train/1.png": encodeUniformPNG(2, 2, 40), "test/1.png": encodeUniformPNG(2, 2, 80), "train.csv": "id,label\n1,cat\n", "test.csv": "id\n1\n"}
	expectSet(t, layout.write(t), train, nil)
	layout["test.csv"] = layout["train.csv"]
	expectSet(t, layout.write(t), train, test)
}

func TestRunsAreNotData(t *testing.T) {
	run := func(dir string) files {
		return files{dir + ".lock": "", dir + "log.csv": "step,loss\n1,2\n", dir + "loss.png": onePNG, dir + "data.png": onePNG,
			dir + "previews/1.png": onePNG, dir + "eval-1/nearest.png": onePNG, "samples.png": onePNG, "samples-2.png": onePNG}
	}
	for _, data := range []files{
		{"1.png": encodeUniformPNG(3, 3, 40), "2.png": encodeUniformPNG(3, 3, 80)},
		{"a/1.png": encodeUniformPNG(3, 3, 40)},
		{"a/1.png": encodeUniformPNG(3, 3, 40), "b/2.png": encodeUniformPNG(3, 3, 80)},
		{"train/a/1.png": encodeUniformPNG(3, 3, 40), "train/b/2.png": encodeUniformPNG(3, 3, 80)},
		{"a.csv": twoRows},
	} {
		expected := must(Load(data.write(t))).Train
		for _, dir := range []string{"runs/001/", "mine/", ""} {
			layout := run(dir)
			maps.Copy(layout, data)
			t.Chdir(layout.write(t))
			expectSet(t, ".", expected, nil)
		}
	}
}

// BenchmarkPhotos shows that the cost of an image does not grow with their number.
func BenchmarkPhotos(b *testing.B) {
	var photo bytes.Buffer
	check(jpeg.Encode(&photo, pixel.Image(randomBytes(3*480*640), 480, 640), nil))
	for _, n := range []int{20, 200} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			layout := files{}
			for i := range n {
				layout[fmt.Sprintf("%d.jpg", i)] = photo.String()
			}
			dir := layout.write(b)
			for b.Loop() {
				must(Options{Shrink: true}.Load(b.Context(), dir))
			}
		})
	}
}
