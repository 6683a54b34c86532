package dataset

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/tensor/npy"
)

// mixed returns 30 images of 12 classes, in no order of class.
func newRandomImages(height, width, channels int) *Images {
	m := &Images{Pixels: randomBytes(30 * height * width * channels), Height: height, Width: width, Channels: channels}
	for i := range 30 {
		m.Labels = append(m.Labels, (5*i+3)%12)
	}
	for class := range 12 {
		m.ClassNames = append(m.ClassNames, fmt.Sprint(class))
	}
	return m
}

func scalePixels[E npy.Number](pixels []uint8, black, white float64, shape ...int) npy.Array {
	values := make([]E, len(pixels))
	for i, p := range pixels {
		values[i] = E(black + float64(p)*(white-black)/255)
	}
	return npy.Of(values, shape...)
}

// encodeEveryFormat writes m in each layout that can hold it.
func encodeEveryFormat(m *Images) map[string]files {
	n, h, w, c := m.Len(), m.Height, m.Width, m.Channels
	shape := []int{n, h, w, c}
	if c == 1 {
		shape = shape[:3]
	}
	x, y := npy.Of(m.Pixels, shape...), npy.Of(m.Labels)
	labelBytes := must(npy.Values[uint8](y))
	images, labels := encodeIDX(m.Pixels, shape...), encodeIDX(labelBytes, n)

	planes, rgba, oneHot := make([]uint8, len(m.Pixels)), bytes.Repeat([]uint8{255}, n*h*w*4), make([]float32, n*m.Classes())
	for i := range n * h * w {
		for k := range 3 {
			p := m.Pixels[i*c+k%c]
			planes[(i/(h*w)*c+k%c)*h*w+i%(h*w)], rgba[4*i+k] = p, p
		}
	}
	byClass, underTrain := files{"0/.DS_Store": "", "0/Thumbs.db": "", "README.txt": ""}, files{}
	for i, label := range m.Labels {
		oneHot[i*m.Classes()+label] = 1
		file := encodePixels(h, w, m.Pixels[i*m.Dim():][:m.Dim()])
		byClass[fmt.Sprintf("%d/%d.png", label, i)], underTrain[fmt.Sprintf("set/training/%d/img_%d.PNG", label, i)] = file, file
	}

	layouts := map[string]files{
		"IDX":                         {imagesFile: images, labelsFile: labels},
		"IDX gzipped":                 {imagesFile + ".gz": compressGzip(images), labelsFile + ".gz": compressGzip(labels)},
		"IDX misnamed":                {imagesFile: compressGzip(images), labelsFile + ".gz": labels},
		"IDX with dots":               {"train-images.idx3-ubyte": images, "train-labels.idx1-ubyte": labels},
		"IDX in Kaggle's directories": {imagesFile + "/" + imagesFile: images, labelsFile + "/" + labelsFile: labels, "train-images.idx3-ubyte": images},
		"torchvision":                 {"MNIST/raw/" + imagesFile: images, "MNIST/raw/" + imagesFile + ".gz": compressGzip(images), "MNIST/raw/" + labelsFile: labels},
		"IDX beside figures":          {"KMNIST/raw/" + imagesFile: images, "KMNIST/raw/" + labelsFile: labels, "plots/loss.png": onePNG},
		"KMNIST's npz":                {"kmnist-train-imgs.npz": encodeNPZ(arrays{"arr_0": x}), "kmnist-train-labels.npz": encodeNPZ(arrays{"arr_0": y})},
		"Keras":                       {"a.npz": encodeNPZ(arrays{"x_train": x, "y_train": npy.Of(labelBytes)})},
		"MedMNIST":                    {"a.npz": encodeNPZ(arrays{"train_images": x, "train_labels": npy.Of(labelBytes, n, 1), "val_images": twoX, "val_labels": twoY})},
		"unnamed arrays":              {"a.npz": encodeNPZ(arrays{"arr_0": scalePixels[int64](m.Pixels, 0, 255, shape...), "arr_1": y})},
		"0 to 1, one-hot":             {"a.npz": encodeNPZ(arrays{"X": scalePixels[float64](m.Pixels, 0, 1, n, h, w, c), "Y": npy.Of(oneHot, n, m.Classes())})},
		"-1 to 1, planes":             {"a.npz": encodeNPZ(arrays{"images": scalePixels[float32](planes, -1, 1, n, c, h, w), "labels": y})},
		"RGBA":                        {"a.npz": encodeNPZ(arrays{"data": npy.Of(rgba, n, h, w, 4), "target": npy.Of(must(npy.Values[float32](y)))})},
		"npy":                         {"x_train.npy": encodeNPY(x), "y_train.npy": encodeNPY(y)},
		"images":                      byClass,
		"images under train":          underTrain,
	}
	names := func(format string, first int) string {
		cells := make([]string, m.Dim())
		for i := range cells {
			cells[i] = fmt.Sprintf(format, first+i)
		}
		return strings.Join(cells, ",")
	}
	if h != w {
		grid := "label"
		for i := range h * w {
			grid += fmt.Sprintf(",%dx%d", i/w+1, i%w+1)
		}
		if c == 1 {
			layouts["CSV with a grid"] = files{"a.csv": grid + "\n" + encodeCSV(m, "label,pixels\n")}
		}
		return layouts
	}
	kaggle := "label," + names("pixel%d", 0) + "\n" + encodeCSV(m, "label,pixels\n")
	maps.Copy(layouts, map[string]files{
		"flat array":         {"a.npz": encodeNPZ(arrays{"x": npy.Of(m.Pixels, n, m.Dim()), "y": y})},
		"Kaggle competition": {"train.csv": kaggle, "test.csv": names("pixel%d", 0) + "\n" + encodeCSV(m, "pixels\n"), "sample_submission.csv": "ImageId,Label\n1,0\n"},
		"CSV beside figures": {"a.csv.gz": compressGzip(kaggle), "plots/loss.png": onePNG},
		"OpenML":             {"a.csv": names(`"pixel%d"`, 1) + `,"class"` + "\n" + encodeCSV(m, "pixels,\"label\"\n")},
		"OpenML's quotes":    {"a.csv": names("'pixel%d'", 1) + ",'class'\n" + encodeCSV(m, "pixels,'label'\n")},
		"pandas":             {"a.csv": "," + names("%d", 0) + ",target\n" + encodeCSV(m, "index,pixels,label.0\n")},
		"pandas twice":       {"a.csv": ",Unnamed: 0,label," + names("%d", 0) + "\n" + encodeCSV(m, "index,index,label,pixels\n")},
		"pandas unnamed":     {"a.csv": ",0," + names("%d", 0) + "\n" + encodeCSV(m, "index,label,pixels\n")},
		"counted from 1":     {"a.csv": names("%d", 1) + ",label\n" + encodeCSV(m, "pixels,label\n")},
		"spreadsheet":        {"a.csv": "\ufeff" + strings.NewReplacer(",", ";", "\n", "\r\n").Replace(kaggle)},
		"label first":        {"a.csv": encodeCSV(m, "label,pixels\n")},
		"label last":         {"a.csv": encodeCSV(m, "pixels,label\n")},
	})
	return layouts
}

func TestEveryFormatLoadsIdentically(t *testing.T) {
	for _, m := range []*Images{newRandomImages(6, 6, 1), newRandomImages(6, 6, 3), newRandomImages(5, 7, 1), newRandomImages(7, 5, 3)} {
		for name, layout := range encodeEveryFormat(m) {
			t.Run(m.formatShape()+" "+name, func(t *testing.T) {
				expectSet(t, layout.write(t), m, nil)
				expectSet(t, filepath.Join(files{"set.zip": layout.encodeZip()}.write(t), "set.zip"), m, nil)
			})
		}
	}
}

func TestTestImagesTakeTheTrainingClasses(t *testing.T) {
	test := &Images{two.Pixels[:4], []int{1}, 2, 2, 1, two.ClassNames}
	x, y := npy.Of(test.Pixels, 1, 2, 2), npy.Of([]int{3})
	for name, layout := range map[string]files{
		"IDX":         {imagesFile: twoImages, labelsFile: twoLabels, "t10k-images-idx3-ubyte": encodeIDX(test.Pixels, 1, 2, 2), "t10k-labels-idx1-ubyte": encodeIDX([]uint8{3}, 1)},
		"Keras":       {"a.npz": encodeNPZ(arrays{"x_train": twoX, "y_train": twoY, "x_test": x, "y_test": y})},
		"two npz":     {"train.npz": encodeNPZ(arrays{"x": twoX, "y": twoY}), "test.npz": encodeNPZ(arrays{"x_test": x, "y_test": y})},
		"CSV":         {"fashion-mnist_train.csv": twoRows, "fashion-mnist_test.csv": "label,a1,a2,a3,a4\n3,0,0,51,255"},
		"counted CSV": {"mnist_train_100.csv": twoRows, "mnist_test_10.csv": "label,a1,a2,a3,a4\n3,0,0,51,255"},
		"counted npy": {"x_train_60k.npy": encodeNPY(twoX), "y_train_60k.npy": encodeNPY(twoY), "x_test_10k.npy": encodeNPY(x), "y_test_10k.npy": encodeNPY(y)},
		"images":      {"train/3/a.png": onePNG, "train/1/b.png": encodePixels(2, 2, two.Pixels[4:]), "test/3/a.png": onePNG, "val/1/a.png": ""},
	} {
		t.Run(name, func(t *testing.T) { expectSet(t, layout.write(t), two, test) })
	}
}

func TestAnyPathOfASetLeadsToIt(t *testing.T) {
	dir := files{imagesFile + "/" + imagesFile: twoImages, labelsFile + "/" + labelsFile: twoLabels}.write(t)
	for _, path := range []string{"", imagesFile, imagesFile + "/" + imagesFile, labelsFile + "/" + labelsFile} {
		expectSet(t, filepath.Join(dir, path), two, nil)
	}
}

func TestEMNIST(t *testing.T) {
	letters := &Images{Height: 2, Width: 2, Channels: 1}
	var stored, labels []uint8
	for class := range 26 {
		letters.Pixels, stored = append(letters.Pixels, 10, 0, 90, 0), append(stored, 10, 90, 0, 0)
		letters.Labels, labels = append(letters.Labels, class), append(labels, uint8(class+1))
		letters.ClassNames = append(letters.ClassNames, fmt.Sprint(class+1))
	}
	columnsFirst := *letters
	columnsFirst.Pixels = stored
	directory := files{"gzip/emnist-letters-mapping.txt": "1 65 97\n"}
	for _, set := range []string{"byclass-train", "digits-train", "letters-train", "letters-test"} {
		directory["gzip/emnist-"+set+"-images-idx3-ubyte.gz"] = compressGzip(encodeIDX(stored, 26, 2, 2))
		directory["gzip/emnist-"+set+"-labels-idx1-ubyte.gz"] = compressGzip(encodeIDX(labels, 26))
	}
	dir := directory.write(t)
	_, err := Load(dir)
	expectError(t, err, "ambiguous which dataset", "emnist-byclass-train-images", "emnist-digits-train-images", "emnist-letters-train-images")
	expectSet(t, filepath.Join(dir, "gzip", "emnist-letters-train-images-idx3-ubyte.gz"), letters, letters)
	expectSet(t, files{"emnist-letters-train.csv": encodeCSV(&columnsFirst, "label,pixels\n")}.write(t), letters, nil)
	expectSet(t, files{"emnist_x.npy": encodeNPY(npy.Of(letters.Pixels, 26, 2, 2)), "emnist_y.npy": encodeNPY(npy.Of(labels))}.write(t), letters, nil)
}

func TestWideIDX(t *testing.T) {
	labels := "\x00\x00\x0c\x01\x00\x00\x00\x02" + "\x00\x00\x00\x03\x00\x00\x00\x01"
	expectSet(t, files{imagesFile: twoImages, labelsFile: labels}.write(t), two, nil)
}

func TestBlackAndWhiteLoadsAlike(t *testing.T) {
	expected := &Images{[]uint8{0, 255, 255, 0}, two.Labels, 1, 2, 1, two.ClassNames}
	for _, dtype := range []npy.DType{npy.Bool, npy.Uint8} {
		x := npy.Array{DType: dtype, Shape: []int{2, 1, 2}, Data: []byte{0, 1, 1, 0}}
		expectSet(t, files{"a.npz": encodeNPZ(arrays{"x": x, "y": twoY})}.write(t), expected, nil)
	}
}

func TestDimImagesAreBrightened(t *testing.T) {
	dim, dimmer := []uint8{0, 0, 4, 16, 0, 0, 16, 8}, []uint8{0, 0, 4, 8}
	train := &Images{[]uint8{0, 0, 64, 255, 0, 0, 255, 128}, two.Labels, 2, 2, 1, two.ClassNames}
	test := &Images{[]uint8{0, 0, 64, 128}, []int{1}, 2, 2, 1, two.ClassNames} // on the training images' scale
	for _, layout := range []files{
		{"a.npz": encodeNPZ(arrays{"x_train": scalePixels[float64](dim, 0, 255, 2, 4), "y_train": twoY, "x_test": npy.Of(dimmer, 1, 4), "y_test": npy.Of([]int{3})})},
		{"train.csv": "0,0,4,16,3\n0,0,16,8,1\n", "test.csv": "0,0,4,8,3\n"},
		{"train/3/1.png": encodePixels(2, 2, dim[:4]), "train/1/2.png": encodePixels(2, 2, dim[4:]), "test/3/1.png": encodePixels(2, 2, dimmer)},
	} {
		expectNote(t, expectLoad(t, Options{}, layout.write(t), train, test), "16 is white")
	}
}

func TestImagesWithoutLabelsAreOneClass(t *testing.T) {
	expected, second := &Images{two.Pixels, []int{0, 0}, 2, 2, 1, []string{"0"}}, encodePixels(2, 2, two.Pixels[4:])
	for name, layout := range map[string]files{
		"flat directory":   {"1.png": onePNG, "2.png": second, "notes.txt": ""},
		"train directory":  {"train/1.png": onePNG, "train/2.png": second},
		"zipped directory": {"photos.zip": files{"1.png": onePNG, "2.png": second, "__MACOSX/._1.png": ""}.encodeZip()},
		"list of files":    {"a.png": onePNG, "b.png": second, "list.csv": "file\na.png\nb.png\n"},
		"npz":              {"a.npz": encodeNPZ(arrays{"images": twoX})},
		"npz of any name":  {"faces.npz": encodeNPZ(arrays{"arr_0": twoX})},
		"npy":              {"x_train.npy": encodeNPY(twoX)},
		"npy of any name":  {"faces.npy": encodeNPY(twoX)},
		"IDX":              {imagesFile: twoImages},
		"CSV":              {"a.csv": encodeCSV(two, "pixels\n")},
		"CSV with header":  {"a.csv": "id,p0,p1,p2,p3\n" + encodeCSV(two, "index,pixels\n")},
	} {
		t.Run(name, func(t *testing.T) {
			expectNote(t, expectLoad(t, Options{}, layout.write(t), expected, nil), "one class")
		})
	}
	for _, layout := range []files{
		{"train/1.png": onePNG, "train/2.png": second, "test/1.png": onePNG, "test/2.png": second},
		{"a.npz": encodeNPZ(arrays{"x_train": twoX, "x_test": twoX})},
	} {
		expectSet(t, layout.write(t), expected, expected)
	}
	for _, layout := range []files{{"a.csv": twoRows}, {"a/1.png": onePNG, "b/2.png": second}, {"a.csv": encodeCSV(two, "pixels,label\n")}} {
		expectLoad(t, Options{LabelColumn: "none"}, layout.write(t), expected, nil)
	}
}

func TestCIFAR(t *testing.T) {
	names := strings.Fields("airplane automobile bird cat deer dog frog horse ship truck")
	record := func(class byte) string {
		return string([]byte{class}) + strings.Repeat("\x01", 1024) + strings.Repeat("\x02", 1024) + strings.Repeat("\xf0", 1024)
	}
	images := func(labels ...int) *Images {
		return &Images{bytes.Repeat([]uint8{1, 2, 0xf0}, 1024*len(labels)), labels, 32, 32, 3, []string{"airplane", "frog"}}
	}
	layout := files{"c/data_batch_1.bin": record(6) + record(0), "c/data_batch_2.bin": record(6), "c/test_batch.bin": record(0), "c/batches.meta.txt": strings.Join(names, "\n") + "\n\n"}
	expectSet(t, layout.write(t), images(1, 0, 1), images(0))
	expectSet(t, files{"cifar.zip": layout.encodeZip()}.write(t), images(1, 0, 1), images(0))
	for _, bad := range []string{record(6)[:3000], record(10)} {
		layout["c/data_batch_2.bin"] = bad
		_, err := Load(layout.write(t))
		expectError(t, err, "data_batch_2.bin", "truncated")
	}
}

func TestChannelsOptionSetsChannelOrder(t *testing.T) {
	planes := []uint8{1, 2, 3, 4, 51, 52, 53, 54, 101, 102, 103, 104}
	expected := &Images{[]uint8{1, 51, 101, 2, 52, 102, 3, 53, 103, 4, 54, 104}, []int{0}, 2, 2, 3, []string{"0"}}
	expectLoad(t, Options{Channels: "first"}, files{"a.npy": encodeNPY(npy.Of(planes, 1, 12))}.write(t), expected, nil)
	expectLoad(t, Options{Channels: "first"}, files{"a.csv": "1,2,3,4,51,52,53,54,101,102,103,104\n"}.write(t), expected, nil)
	either := files{"a.npy": encodeNPY(npy.Of(randomBytes(45), 1, 3, 5, 3))}.write(t)
	for channels, size := range map[string]Size{"first": {5, 3}, "last": {3, 5}} {
		if actual := must(Options{Channels: channels}.Load(t.Context(), either)).Train.size(); actual != size {
			t.Errorf("%s: %v", channels, actual)
		}
	}
}

func TestZipFromWindows(t *testing.T) {
	expected := &Images{two.Pixels[:4], []int{0}, 2, 2, 1, []string{"caf\u00e9"}}
	expectSet(t, files{"a.zip": files{"set\\caf\x82\\1.png": onePNG}.encodeZip()}.write(t), expected, nil)
}

func TestNestedZips(t *testing.T) {
	nested := files{"a.csv": twoRows}
	for range maxArchives {
		nested = files{"a.zip": nested.encodeZip()}
	}
	expectSet(t, nested.write(t), two, nil)
	_, err := Load(files{"a.zip": nested.encodeZip()}.write(t))
	expectError(t, err, "a.zip", "exceed the limit")
}

func TestLoadCanBeCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, layout := range encodeEveryFormat(newRandomImages(6, 6, 1)) {
		if _, err := (Options{}).Load(ctx, layout.write(t)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestClassNamesAreEqualInEveryFormat(t *testing.T) {
	const decomposed = "cafe\u0301"
	expected := &Images{two.Pixels, two.Labels, 2, 2, 1, []string{"ankle boot", "caf\u00e9"}}
	text := npy.Array{DType: "S10", Shape: []int{2}, Data: []byte(decomposed + "\x00\x00\x00\x00ankle boot")}
	for _, layout := range []files{
		{decomposed + "/1.png": onePNG, "ankle boot/2.png": encodePixels(2, 2, two.Pixels[4:])},
		{"a.npz": encodeNPZ(arrays{"x": twoX, "y": text})},
		{"a.csv": decomposed + ",0,0,51,255\n ankle\u00a0boot ,0,0,255,102\n"},
	} {
		expectSet(t, layout.write(t), expected, nil)
	}
}

func TestClassesAreInNaturalOrder(t *testing.T) {
	expected := []string{"-2", "-1", "2", "10", "a2", "a10", "b"}
	indices, classNames, err := encodeLabels([]string{"b", "a10", "10", "-1", "a2", "2", "-2", "2"}, nil)
	if err != nil || !slices.Equal(classNames, expected) || !slices.Equal(indices, []int{6, 5, 3, 1, 4, 2, 0, 2}) {
		t.Error(classNames, indices, err)
	}
}

func FuzzIDX(f *testing.F) {
	for _, seed := range []string{twoImages, encodeIDX(two.Pixels, 1, 4, 1, 2)} {
		f.Add(seed)
	}
	fuzzImages(f, func(l *loader, r *bufio.Reader) (*rawImages, error) {
		return l.readSource(source{images: imagesFile}, func(string) (npy.Array, error) { return parseIDX(r) })
	})
}
