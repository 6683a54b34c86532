package dataset

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flowgrad/flowgrad/tensor/npy"
)

const imagesFile, labelsFile = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"

// The smallest dataset, in several layouts.
var (
	two                  = &Images{[]uint8{0, 0, 51, 255, 0, 0, 255, 102}, []int{1, 0}, 2, 2, 1, []string{"1", "3"}}
	twoImages, twoLabels = encodeIDX(two.Pixels, 2, 2, 2), encodeIDX([]uint8{3, 1}, 2)
	twoX, twoY           = npy.Of(two.Pixels, 2, 2, 2), npy.Of([]int{3, 1})
	twoRows              = "label,pixel0,pixel1,pixel2,pixel3\n3,0,0,51,255\n1,0,0,255,102\n"
	onePNG               = encodePixels(2, 2, two.Pixels[:4])
)

type (
	files  map[string]string // content by path
	arrays map[string]npy.Array
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func (f files) write(t testing.TB) string {
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o600)))
	}
	return dir
}

// expectSet loads path, and compares its parts with train and test.
func expectSet(t *testing.T, path string, train, test *Images) {
	t.Helper()
	expectLoad(t, Options{}, path, train, test)
}

func expectLoad(t *testing.T, o Options, path string, train, test *Images) *Set {
	t.Helper()
	actual, err := o.Load(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	if expected := (&Set{train, test, actual.Notes, actual.Skipped}); !reflect.DeepEqual(expected, actual) {
		t.Errorf("-expected +actual:\n%s", cmp.Diff(expected, actual))
	}
	return actual
}

func expectNote(t *testing.T, set *Set, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(set.Notes, "\n"), part) {
		t.Errorf("expected a note with %q, actual %q", part, set.Notes)
	}
}

func (f files) encodeZip() string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for name, content := range f {
		must(must(w.CreateHeader(&zip.FileHeader{Name: name})).Write([]byte(content)))
	}
	check(w.Close())
	return b.String()
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("expected an error with %q, actual %v", part, err)
		}
	}
}

func randomBytes(n int) []uint8 {
	pixels := make([]uint8, n)
	must(rand.NewChaCha8([32]byte{}).Read(pixels))
	return pixels
}

func encodeIDX(data []uint8, shape ...int) string {
	b := []byte{0, 0, 8, byte(len(shape))}
	for _, n := range shape {
		b = binary.BigEndian.AppendUint32(b, uint32(n))
	}
	return string(b) + string(data)
}

func compressGzip(content string) string {
	var b bytes.Buffer
	w := must(gzip.NewWriterLevel(&b, gzip.BestSpeed))
	must(w.Write([]byte(content)))
	check(w.Close())
	return b.String()
}

func encodeNPY(a npy.Array) string {
	var b bytes.Buffer
	check(npy.Write(&b, a))
	return b.String()
}

func encodeNPZ(content arrays) string {
	var b bytes.Buffer
	w := npy.NewArchiveWriter(&b, npy.Stored)
	for name, a := range content {
		check(w.Add(name, a))
	}
	check(w.Close())
	return b.String()
}

func encodePNG(m image.Image) string {
	var b bytes.Buffer
	check(png.Encode(&b, m))
	return b.String()
}

// encodePixels encodes gray or RGB pixels.
func encodePixels(height, width int, pixels []uint8) string {
	bounds := image.Rect(0, 0, width, height)
	if len(pixels) == height*width {
		return encodePNG(&image.Gray{Pix: pixels, Stride: width, Rect: bounds})
	}
	var rgba []uint8
	for p := range slices.Chunk(pixels, 3) {
		rgba = append(append(rgba, p...), 255)
	}
	return encodePNG(&image.RGBA{Pix: rgba, Stride: 4 * width, Rect: bounds})
}

// encodeCSV writes each image in a layout, filling in the words "index", "label" and "pixels".
func encodeCSV(m *Images, layout string) string {
	var table strings.Builder
	cells := make([]string, m.Dim())
	for i, label := range m.Labels {
		for j := range cells {
			cells[j] = strconv.Itoa(int(m.Pixels[i*len(cells)+j]))
		}
		row := strings.NewReplacer("index", fmt.Sprint(i), "label", m.ClassNames[label], "pixels", strings.Join(cells, ","))
		table.WriteString(row.Replace(layout))
	}
	return table.String()
}

func fuzzImages(f *testing.F, parse func(*loader, *bufio.Reader) (*rawImages, error)) {
	f.Fuzz(func(t *testing.T, content string) {
		m, err := parse(newLoader(t.Context(), Options{}), bufio.NewReader(strings.NewReader(content)))
		if err == nil && (len(m.Pixels) == 0 || len(m.Pixels)%m.Dim() != 0 || m.labels != nil && len(m.Pixels) != len(m.labels)*m.Dim()) {
			t.Errorf("%d values in %d images of %s", len(m.Pixels), len(m.labels), m.formatShape())
		}
	})
}
