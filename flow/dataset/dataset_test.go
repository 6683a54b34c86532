package dataset

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/tensor/npy"
)

func ExampleQuantize() {
	pixels := make([]uint8, 4)
	Quantize(pixels, []float32{-2, -1, 0, 1})
	fmt.Printf("%d\n", pixels)
	// Output: [0 0 128 255]
}

func ExampleLoad() {
	set, err := Load("testdata/shapes.csv")
	if err != nil {
		panic(err)
	}
	x := make([]float32, set.Train.Dim())
	label := set.Train.Example(0, x)
	fmt.Println(set.Train.Len(), set.Train.ClassNames, label, x)
	// Output: 3 [bar dot] 1 [1 -1 -1 -1]
}

func TestQuantizeUndoesExample(t *testing.T) {
	m := Images{Labels: []int{4}, Height: 1, Width: 259, Channels: 1}
	for p := range m.Width {
		m.Pixels = append(m.Pixels, uint8(p))
	}
	x, back := make([]float32, m.Width), make([]uint8, m.Width)
	label := m.Example(0, x)
	if Quantize(back, x); label != 4 || x[0] != -1 || x[255] != 1 || !slices.Equal(back, m.Pixels) {
		t.Error(label, x, back)
	}
}

func TestFingerprintCoversAllThatTrainingSees(t *testing.T) {
	seen := map[string]bool{}
	for _, m := range []Images{
		{[]uint8{1, 2, 3, 4}, []int{0, 1}, 1, 2, 1, []string{"a", "b"}},
		{[]uint8{1, 2, 3, 5}, []int{0, 1}, 1, 2, 1, []string{"a", "b"}},
		{[]uint8{1, 2, 3, 4}, []int{1, 0}, 1, 2, 1, []string{"a", "b"}},
		{[]uint8{1, 2, 3, 4}, []int{0, 1}, 2, 1, 1, []string{"a", "b"}},
		{[]uint8{1, 2, 3, 4}, []int{0, 1}, 2, 1, 1, []string{"c", "d"}}, // only renamed
	} {
		seen[m.Fingerprint()] = true
	}
	if len(seen) != 4 {
		t.Errorf("%d distinct fingerprints, expected 4", len(seen))
	}
}

func TestLimitsAdmitAllOfEMNIST(t *testing.T) {
	const byClass = 697_932 + 116_323
	m := Images{Height: 28, Width: 28, Channels: 1}
	_, err := npy.Uint8.ByteLen([]int{3 * byClass, 28, 28})
	if err := errors.Join(err, m.checkLimits(3*byClass)); err != nil {
		t.Error(err)
	}
	if m.checkLimits(4*byClass) == nil {
		t.Error("there is no limit")
	}
}

// BenchmarkExample visits images at random in a set of MNIST's size, as training does.
func BenchmarkExample(b *testing.B) {
	m := Images{Pixels: randomBytes(60000 * 784), Labels: make([]int, 60000), Height: 28, Width: 28, Channels: 1}
	x, random := make([]float32, m.Dim()), rand.New(rand.NewPCG(1, 2))
	for b.Loop() {
		m.Example(random.IntN(m.Len()), x)
	}
}

// BenchmarkLoad shows that the cost of an image does not grow with their number.
func BenchmarkLoad(b *testing.B) {
	for _, layout := range []string{"idx", "idx.gz", "npz", "csv"} {
		for _, n := range []int{60_000, 600_000} {
			b.Run(fmt.Sprint(layout, "/", n), func(b *testing.B) {
				dir := repeatMNIST(b, layout, n).write(b)
				b.ReportAllocs()
				for b.Loop() {
					must(Load(dir))
				}
			})
		}
	}
}

// repeatMNIST returns the files of n images, a multiple of MNIST's 60,000.
func repeatMNIST(b *testing.B, layout string, n int) files {
	set, err := MNIST(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	m, times := set.Train, n/set.Train.Len()
	labels := slices.Repeat(must(npy.Values[uint8](npy.Of(m.Labels))), times)
	switch layout {
	case "idx":
		return files{imagesFile: encodeIDX(slices.Repeat(m.Pixels, times), n, 28, 28), labelsFile: encodeIDX(labels, n)}
	case "idx.gz":
		return files{imagesFile: compressGzip(encodeIDX(nil, n, 28, 28)) + strings.Repeat(compressGzip(string(m.Pixels)), times), labelsFile: encodeIDX(labels, n)}
	case "npz":
		x := npy.Array{DType: npy.Uint8, Shape: []int{n, 28, 28}, Data: slices.Repeat(m.Pixels, times)}
		return files{"a.npz": encodeNPZ(arrays{"x": x, "y": npy.Of(labels)})}
	}
	return files{"a.csv": strings.Repeat(encodeCSV(m, "label,pixels\n"), times)}
}
