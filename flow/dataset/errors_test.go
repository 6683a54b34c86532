package dataset

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"maps"
	"math"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/tensor/npy"
)

// encodePNGWithSize returns a tiny file whose header claims a side×side image.
func encodePNGWithSize(side uint32) string {
	b := []byte(onePNG)
	binary.BigEndian.PutUint32(b[16:], side)
	binary.BigEndian.PutUint32(b[20:], side)
	binary.BigEndian.PutUint32(b[29:], crc32.ChecksumIEEE(b[12:29]))
	return string(b)
}

func flipByte(content string, fromEnd int) string {
	b := []byte(content)
	b[len(b)-fromEnd] ^= 1
	return string(b)
}

func TestErrorsNameFileAndCause(t *testing.T) {
	const page = "\n<!DOCTYPE html><title>404</title>"
	xy := func(x, y npy.Array) string { return encodeNPZ(arrays{"x": x, "y": y}) }
	archive, packed := xy(twoX, twoY), compressGzip(twoImages)
	var planes []uint8
	for i := range 2 * 3 * 16 * 16 {
		planes = append(planes, uint8(i/256*30+i%256/16*4+i%16))
	}
	beside := map[string]files{ // what makes a dataset of the bad file
		imagesFile:         {labelsFile: twoLabels},
		imagesFile + ".gz": {labelsFile: twoLabels},
		labelsFile:         {imagesFile: twoImages},
		"x.npy":            {"y.npy": encodeNPY(twoY)},
		"b/2.png":          {"a/1.png": onePNG},
		"b/2.heic":         {"a/1.png": onePNG},
		"test.csv":         {"train.csv": twoRows},
		"b.csv":            {"a.csv": twoRows},
	}
	for _, c := range []struct{ file, content, cause string }{
		{imagesFile + ".gz", page, "HTML"},
		{imagesFile + ".gz", compressGzip(page), "HTML"},
		{"a.npz", page, "HTML"},
		{"a.npz", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
		{imagesFile, "", "empty"},
		{imagesFile, "Not Found", "not an IDX file"},

		{imagesFile + ".gz", packed[:len(packed)/2], "truncated"},
		{imagesFile, twoImages[:10], "truncated"},
		{imagesFile, twoImages[:20], "4 of 8 bytes"},
		{"x.npy", encodeNPY(twoX)[:130], "truncated"},
		{"a.npz", archive[:len(archive)/2], "truncated"},
		{"a.csv", twoRows[:len(twoRows)-8], "line 3 has 4 cells"},
		{"b/2.png", onePNG[:len(onePNG)-20], "truncated"},
		{imagesFile + ".gz", flipByte(packed, 6), "checksum"},
		{"a.npz", strings.Replace(archive, string(two.Pixels), "12345678", 1), "checksum"},

		{labelsFile, encodeIDX([]uint8{1}, 1), "shape [1] do not match 2 images"},
		{"a.npz", xy(twoX, npy.Of([]int{1, 2, 3})), "shape [3] do not match 2 images"},
		{imagesFile, twoImages + "more", "longer than"},
		{imagesFile, encodeIDX(nil, 0, 28, 28), "no images"},
		{"train-labels.idx1-ubyte", twoLabels, "no images file"},
		{"b/2.png", "", "empty"},
		{"b/2.png", page, "not a PNG, JPEG"},
		{"a.zip", files{"b/2.png": onePNG}.encodeZip()[:60], "truncated"},
		{"a.zip", files{"b/2.png": onePNG[:50]}.encodeZip(), "PNG file that the decoder rejects"},
		{"a.zip", strings.ReplaceAll(files{"b/2.png": onePNG}.encodeZip(), "\x14\x00\x08\x00", "\x14\x00\x09\x00"), "password"},
		{"a.csv", twoRows + "1,0,0,0,0,0,0,0,0,0\n", "mixed sizes"},
		{"test.csv", "label,a1,a2,a3,a4,a5,a6,a7,a8,a9\n1,0,0,0,0,0,0,0,0,0\n", "the test images are 3×3"},
		{"test.csv", twoRows + "7,0,0,0,0\n", `"7", which no training image has`},

		{"x.npy", strings.Replace(encodeNPY(twoX), "'|u1'", "'|O' ", 1), "pickled"},
		{imagesFile + ".gz", compressGzip("\x80\x02cnumpy"), "pickle"},
		{"b/2.heic", "\x00\x00\x00\x18ftypheic", "HEIC or AVIF is not supported"},
		{"train-00000-of-00001.parquet", "PAR1\x15\x00", "Parquet file: read it with pandas"},
		{"train_32x32.mat", "MATLAB 5.0 MAT-file\x00", "MATLAB .mat file: read it with scipy"},
		{"cifar/data_batch_1", "\x80\x02}q\x01", "for CIFAR-10 download the binary version"},
		{"a.h5", "\x89HDF\r\n\x1a\n\x00", "HDF5"},
		{"a.tar.gz", compressGzip("a" + strings.Repeat("\x00", 256) + "ustar\x00"), "extract it"},
		{"a.xlsx", files{"[Content_Types].xml": ""}.encodeZip(), "save it as CSV"},
		{"labels.csv", "id,label\n1,cat\n2,dog\n", "name no images"},
		{"a.npz", encodeNPZ(arrays{"images": twoX, "kinds": twoY}), "ambiguous which of the arrays"},
		{"a.npz", encodeNPZ(nil), "no NumPy arrays"},
		{"a.npz", xy(npy.Of(two.Pixels, 2, 1, 1, 2, 2), twoY), "not a list of images"},
		{"a.npz", xy(npy.Of([]float64{0, math.NaN()}, 2, 1, 1), twoY), "NaN"},
		{"a.npz", xy(twoX, npy.Of([]float32{1, 0.5})), "not an integer"},
		{imagesFile, encodeIDX(nil, 1<<20, 64, 64), "the limit"},
		{"b/2.png", encodePNGWithSize(20000), "the limit"},

		{"b.csv", twoRows, "ambiguous which dataset"},
		{"a.npz", encodeNPZ(arrays{"a": twoX, "b": twoY}), "ambiguous which of the arrays"},
		{"a.npz", xy(npy.Of([]float32{-.4, 2.8}, 2, 1, 1), twoY), "scale of the pixels is ambiguous"},
		{"a.npz", xy(npy.Of([]float32{-.5, .5}, 2, 1, 1), twoY), "scale of the pixels is ambiguous"},
		{"a.npz", xy(npy.Of([]uint16{0, 4095}, 2, 1, 1), twoY), "scale of the pixels is ambiguous"},
		{"a.npz", xy(npy.Of(randomBytes(14), 2, 7), twoY), "image size is ambiguous"},
		{"a.npz", xy(npy.Of(randomBytes(90), 2, 3, 5, 3), twoY), "first or last"},
		{"a.npz", xy(npy.Of(randomBytes(200), 2, 5, 5, 4), twoY), "fourth channel is ambiguous"},
		{"a.npz", xy(npy.Of(planes, 2, 768), twoY), "channel order is ambiguous"},
		{"a.npz", xy(twoX, npy.Of([]int{1, 1, 0, 1}, 2, 2)), "not one-hot"},
		{"b/2.png", encodePNG(&image.Alpha{Pix: []uint8{0, 255, 0, 0}, Stride: 2, Rect: image.Rect(0, 0, 2, 2)}), "white on transparent"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			layout := files{c.file: c.content}
			maps.Copy(layout, beside[c.file])
			_, err := Load(layout.write(t))
			expectError(t, err, c.file[strings.LastIndex(c.file, "/")+1:], c.cause)
		})
	}
}

func TestDirectoryErrors(t *testing.T) {
	for cause, layout := range map[string]files{
		"no training data":                                 {"notes.txt": "", "t10k-images-idx3-ubyte": twoImages},
		"classes are ambiguous":                            {"a/1.png": onePNG, "b/1.png": onePNG, "b/c/1.png": onePNG},
		`line 3, column 1: `:                               {"images/1.png": onePNG, "labels.csv": "file,label\n1.png,cat\n2.png,dog\n"},
		`column "age" or "breed": set Options.LabelColumn`: {"images/1.png": onePNG, "labels.csv": "file,age,breed\n1.png,3,pug\n"},
	} {
		dir := layout.write(t)
		_, err := Load(dir)
		expectError(t, err, dir, cause)
	}
}

func TestHeadersAllocateNothing(t *testing.T) {
	claim := strings.Replace(encodeNPY(twoX), "(2, 2, 2), }        ", "(2000000, 28, 28), }", 1)
	for _, layout := range []files{
		{imagesFile: encodeIDX(nil, 2_000_000, 28, 28), labelsFile: twoLabels},
		{imagesFile: compressGzip(encodeIDX(nil, 2_000_000, 28, 28)), labelsFile: twoLabels},
		{"x.npy": claim, "y.npy": encodeNPY(twoY)},
		{"a/1.png": encodePNGWithSize(2048)},
	} {
		dir := layout.write(t)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Load(dir)
		runtime.ReadMemStats(&after)
		if !regexp.MustCompile(`of 1568000000 bytes|truncated PNG`).MatchString(fmt.Sprint(err)) {
			t.Errorf("the error is %v, expected a truncated file", err)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
			t.Errorf("%d bytes allocated before: %v", allocated, err)
		}
	}
}
