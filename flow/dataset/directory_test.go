package dataset

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSplitWordsInClassNames(t *testing.T) {
	for _, classNames := range [][]string{
		{"steam_train", "test_tube"}, {"model_train", "steam_train"}, {"test_tube", "train"}, {"car", "test", "train"}, {"invalid", "valid"},
	} {
		layout := files{}
		for i, name := range classNames {
			layout[name+"/1.png"] = encodeUniformPNG(1, 1, grayLevels[i])
		}
		count := len(classNames)
		expectSet(t, layout.write(t), newUniformImages(Size{1, 1}, grayLevels[:count], []int{0, 1, 2}[:count], classNames...), nil)
	}
	for trainPath, testPath := range map[string]string{"train_images": "test", "training_set": "test_set", "cats_train": "cats_test", "seg_train/0": "holdout_test/0"} {
		layout := files{trainPath + "/1.png": encodeUniformPNG(1, 1, 40), testPath + "/1.png": encodeUniformPNG(1, 1, 80)}
		expectSet(t, layout.write(t), newUniformImages(Size{1, 1}, grayLevels[:1], []int{0}, "0"), newUniformImages(Size{1, 1}, grayLevels[1:2], []int{0}, "0"))
	}
}

func TestImagesAreRecognizedByExtensionOrSignature(t *testing.T) {
	for _, name := range []string{"2.jpe", "2", "2.image", "2.PNG"} {
		layout := files{"a/1.png": encodeUniformPNG(1, 1, 40), "a/1.png.bak": onePNG, "a/1.png_original": onePNG, "a/1.cr2": "II*\x00", "b/" + name: encodeUniformPNG(1, 1, 80)}
		expectSet(t, layout.write(t), newUniformImages(Size{1, 1}, grayLevels[:2], []int{0, 1}, "a", "b"), nil)
	}
}

func TestOneErrorListsEveryUnreadableImage(t *testing.T) {
	_, err := Load(files{
		"train/a/0.tif": "II+\x00\x08\x00", "train/a/1.png": onePNG, "train/a/2.png": onePNG[:50], "train/b/3.jp2": "\x00\x00\x00\x0cjP  ",
		"train/b/4.jpg": "\x00\x00\x00\x18ftypheic", "test/a/5.tif": "MM\x00+\x00\x08",
	}.write(t))
	expectError(t, err, `0.tif" "`, `5.tif"]: BigTIFF is not supported`, `2.png"]: PNG file that the decoder rejects`, `3.jp2"]: JPEG 2000`, `4.jpg"]: HEIC`, "mogrify")
}

func TestDeflate64EntriesAreNamed(t *testing.T) {
	archive := files{"1.png": onePNG, "2.png": onePNG}.encodeZip()
	archive = strings.ReplaceAll(archive, "\x14\x00\x08\x00\x00\x00", "\x14\x00\x08\x00\x09\x00") // version, flags, method
	_, err := Load(files{"a.zip": archive}.write(t))
	expectError(t, err, "1.png", "2.png", "Deflate64", "extract the archive")
}

func TestBackslashByteInAZipName(t *testing.T) {
	for _, prefix := range []string{"", "set/"} {
		for _, name := range []string{"\x95\\\x8e\x86.png", "\xb3\\.png"} { // 表紙 in Shift-JIS, 許 in Big5
			layout := files{prefix + name: onePNG}
			for i := range 9 {
				layout[fmt.Sprint(prefix, i, ".png")] = onePNG
			}
			if set := must(Load(files{"a.zip": layout.encodeZip()}.write(t))); set.Train.Len() != 10 {
				t.Errorf("%q: %d images, expected 10", prefix+name, set.Train.Len())
			}
		}
	}
}

func TestBitDepthIsSharedByTheDataset(t *testing.T) {
	for _, bitCount := range []int{8, 9, 10, 11, 12, 13, 14, 16} {
		layout, expected := files{}, &Images{Labels: make([]int, 4), Height: 16, Width: 16, Channels: 1, ClassNames: []string{"0"}}
		for i, divisor := range []int{256, 8, 1, 8} { // a black image, then dark ones before and after the brightest
			m := image.NewGray16(image.Rect(0, 0, 16, 16))
			for p := range 256 {
				binary.BigEndian.PutUint16(m.Pix[2*p:], uint16(p/divisor<<(bitCount-8)))
				expected.Pixels = append(expected.Pixels, uint8(p/divisor))
			}
			m.Pix[0], m.Pix[1], expected.Pixels[256*i] = 0xff, 0xff, 255 // a hot pixel
			layout[fmt.Sprint(i, ".png")] = encodePNG(m)
		}
		expectSet(t, layout.write(t), expected, nil)
	}
}

func TestEverySkippedFileIsReported(t *testing.T) {
	skipped := files{"cover.png": onePNG, "train/a/1.txt": "", "train/a/.DS_Store": "", "train/loose.png": onePNG, "samples.png": onePNG}
	layout := files{"train/a/1.png": onePNG, "train/b/1.png": onePNG, "train/drawings/1.svg": "<svg/>", "val/a/1.png": onePNG}
	maps.Copy(layout, skipped)
	for _, root := range []string{layout.write(t), filepath.Join(files{"a.zip": layout.encodeZip()}.write(t), "a.zip")} {
		set := must(Load(root))
		var expected []string
		for _, name := range append(slices.Collect(maps.Keys(skipped)), "train/drawings", "val") {
			expected = append(expected, filepath.Join(root, name))
			expectNote(t, set, filepath.Base(name))
		}
		if slices.Sort(expected); !slices.Equal(slices.Sorted(slices.Values(set.Skipped)), expected) {
			t.Errorf("Skipped is %q, expected %q", set.Skipped, expected)
		}
	}
}

func TestASmallSubdirectoryDoesNotReplaceTheImages(t *testing.T) {
	root := files{"1.png": onePNG, "2.png": onePNG, "old/3.png": onePNG}.write(t)
	_, err := Load(root)
	if optionErr, ok := errors.AsType[*OptionError](err); !ok || optionErr.Field != "Options.LabelColumn" {
		t.Errorf("the error is %v, expected an OptionError for LabelColumn", err)
	}
	if set := must(Options{LabelColumn: "none"}.Load(t.Context(), root)); set.Train.Len() != 2 || len(set.Skipped) != 1 {
		t.Errorf("%d images, and skipped %q", set.Train.Len(), set.Skipped)
	}
}

func TestOutputIsNotDataUnlessNamed(t *testing.T) {
	const comment = "flowgrad samples"
	samplesNPZ := encodeNPZ(arrays{"images": twoX, "labels": twoY})
	samplesNPZ = samplesNPZ[:len(samplesNPZ)-2] + "\x10\x00" + comment
	largePNG := encodePixels(64, 64, randomBytes(64*64))
	addComment := func(png, text string) string {
		return png[:len(png)-12] + "tEXtComment\x00" + text + "CRC." + png[len(png)-12:]
	}
	oldFigure := "\x89PNG\r\n\x1a\n\x00\x00\x00\x0dIHDR\x00\x00\x05\x54\x00\x00\x04\x24\x08\x02\x00\x00\x00\x1d\x33\x02\x06\x00\x00\x80\x00IDATx\x01"
	for _, data := range []files{
		{"1.png": onePNG, "2.png": onePNG}, {"a/1.png": onePNG, "b/2.png": onePNG}, {"train/a/1.png": onePNG, "train/b/2.png": onePNG}, {"data.npz": encodeNPZ(arrays{"x": twoX})}, {"a.csv": twoRows},
	} {
		expected := must(Load(data.write(t))).Train
		for _, prefix := range []string{"", "results/", "a/", "a/deep/"} {
			layout := files{
				prefix + "digits.npz": samplesNPZ, prefix + "grid.png": addComment(largePNG, comment), prefix + "movie.gif": "GIF89a!\xfe\x10" + comment + "\x00;",
				prefix + "figure.png": addComment(onePNG, "flowgrad figure"), prefix + "sde.png": oldFigure,
				prefix + "report.txt": "", prefix + "scores.csv": "w,fid\n1,2\n", prefix + "tradeoff.png": onePNG, prefix + "frechet.png": onePNG, prefix + "nearest.png": onePNG,
			}
			maps.Copy(layout, data)
			expectNote(t, expectLoad(t, Options{}, layout.write(t), expected, nil), "Skipped")
			expectSet(t, files{"a.zip": layout.encodeZip()}.write(t), expected, nil)
		}
	}
	root := files{"digits.npz": samplesNPZ}.write(t)
	expectSet(t, filepath.Join(root, "digits.npz"), two, nil)
	_, err := Load(root)
	expectError(t, err, "no training data", "digits.npz")
}

func TestOnlyOutputIsSkippedInAClassDirectory(t *testing.T) {
	layout := files{"a/samples-1.png": onePNG, "a/nearest.png": onePNG, "a/report.txt": "", "b/1.png": onePNG}
	expected := must(Load(layout.write(t))).Train
	if !slices.Equal(expected.Labels, []int{1, 0, 0}) {
		t.Errorf("the labels are %v, expected [1 0 0]", expected.Labels)
	}
	for _, name := range []string{".lock", "model.safetensors", "log.csv", "loss.png", "data.png", "samples.png", "previews/step-1.png", "eval-1/nearest.png"} {
		layout["a/"+name] = onePNG
	}
	expectNote(t, expectLoad(t, Options{}, layout.write(t), expected, nil), "Skipped the output of flowgrad")
}

func TestBackslashesInDoubleByteZipNames(t *testing.T) {
	for name, c := range map[string]struct {
		paths      []string
		classCount int
	}{
		"in every character":    {[]string{"\x95\\1.png", "\x94\\2.png"}, 1},
		"in class directories":  {[]string{"a/\x95\\1.png", "b/\x94\\2.png"}, 2},
		"after whole character": {[]string{"\xb9\xb7\\1.png", "\xc4\xf1\\2.png"}, 2},
	} {
		set, err := Load(files{"a.zip": files{c.paths[0]: onePNG, c.paths[1]: onePNG}.encodeZip()}.write(t))
		if err != nil || set.Train.Len() != 2 || set.Train.Classes() != c.classCount {
			t.Errorf("%s: loaded %v with the error %v, expected 2 images in %d classes", name, set, err, c.classCount)
		}
	}
}

func TestConflictingZipEntriesNameTheArchive(t *testing.T) {
	_, err := Load(files{"set.zip": files{"a": onePNG, "a/1.png": onePNG}.encodeZip()}.write(t))
	expectError(t, err, "set.zip", "duplicate entries")
}

func TestTestImagesTakeTheTrainingBitDepth(t *testing.T) {
	encode16Bit := func(left, right uint16) string {
		pixels := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, left), right)
		return encodePNG(&image.Gray16{Pix: pixels, Stride: 4, Rect: image.Rect(0, 0, 2, 1)})
	}
	root := files{"train/a/1.png": encode16Bit(400, 1000), "test/a/1.png": encode16Bit(400, 1100)}.write(t)
	train := &Images{[]uint8{100, 250}, []int{0}, 1, 2, 1, []string{"a"}}
	test := &Images{[]uint8{100, 255}, []int{0}, 1, 2, 1, []string{"a"}}
	expectNote(t, expectLoad(t, Options{}, root, train, test), "10-bit")
}
