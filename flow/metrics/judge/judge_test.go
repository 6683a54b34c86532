package judge

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/metrics"
	"github.com/flowgrad/flowgrad/tensor"
)

// stripes returns noisy images in which class c has every (c + 2)-th value bright.
func stripes(n, height, width, channels, classes int, seed uint64) *dataset.Images {
	images := &dataset.Images{Height: height, Width: width, Channels: channels}
	for c := range classes {
		images.ClassNames = append(images.ClassNames, strconv.Itoa(c))
	}
	rng := tensor.NewRNG(seed)
	for i := range n {
		images.Labels = append(images.Labels, i%classes)
		for at := range images.Dim() {
			value := rng.IntN(64)
			if at%(i%classes+2) == 0 {
				value += 190
			}
			images.Pixels = append(images.Pixels, uint8(value))
		}
	}
	return images
}

func tinySet() *dataset.Set {
	return &dataset.Set{Train: stripes(90, 6, 6, 1, 3, 1), Test: stripes(60, 6, 6, 1, 3, 2)}
}

// useCache points os.UserCacheDir at or into dir on every system.
func useCache(t *testing.T, dir string) {
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, dir)
	}
}

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, set *dataset.Set) (j *Judge, trained bool) {
	return must(For(t.Context(), set, func(int, int) { trained = true })), trained
}

func asSamples(images *dataset.Images) matrix {
	x := tensor.Zeros[float32](images.Len(), images.Dim())
	for i := range images.Len() {
		images.Example(i, x.Row(i))
	}
	return x
}

func TestLearnsImagesOfAnyShape(t *testing.T) {
	useCache(t, t.TempDir())
	for _, c := range [][4]int{{1, 4, 1, 2}, {7, 9, 3, 4}, {2, 40, 1, 2}, {1, 1, 1, 1}} {
		set := &dataset.Set{Train: stripes(40, c[0], c[1], c[2], c[3], 1), Test: stripes(20, c[0], c[1], c[2], c[3], 2)}
		j, _ := open(t, set)
		r := must(j.Reference())
		if floor := must(r.Floor(1000)); r.Accuracy != 1 || floor.Accuracy != 1 || floor.Samples != 40 {
			t.Errorf("%v: accuracy %v, floor %+v", c, r.Accuracy, floor)
		}
	}
}

func TestScoresTellFaultsApart(t *testing.T) {
	useCache(t, t.TempDir())
	j, _ := open(t, tinySet())
	r, fresh := must(j.Reference()), stripes(60, 6, 6, 1, 3, 3)
	x := asSamples(fresh)

	good := must(r.Score(x, fresh.Labels))
	if good.Accuracy != 1 || good.Inception < 2.9 || good.Precision < 0.8 || good.Recall < 0.8 || good.Copying.Close > 0.15 {
		t.Errorf("new real images: %+v", good)
	}
	if s := must(r.Score(x, append(fresh.Labels[1:], 0))); s.Accuracy != 0 || s.Frechet != good.Frechet {
		t.Errorf("wrong labels: %+v", s)
	}
	var firstClass []int
	for i := 0; i < fresh.Len(); i += 3 {
		firstClass = append(firstClass, i)
	}
	if s := must(r.Score(x.Gather(0, firstClass), make([]int, 20))); s.Precision < 0.7 || s.Recall > 0.34 || s.Inception > 1.01 || s.Frechet < 10*good.Frechet {
		t.Errorf("one class: %+v", s)
	}
	if s := must(r.Score(tensor.Normal[float32](tensor.NewRNG(1), 60, 36), fresh.Labels)); s.Precision > 0.1 || s.Frechet < 10*good.Frechet {
		t.Errorf("noise: %+v", s)
	}
	if s := must(r.Floor(60)); s.Copying.Samples != 0 || s.Copying.Close != 1 {
		t.Errorf("copies: %+v", s)
	}
	if s := must(r.Score(x.Shift(0.003), fresh.Labels)); s != good {
		t.Errorf("a change of under half a gray level gives %+v, not %+v", s, good)
	}

	if _, err := r.Score(x.Slice(0, 0, 9), fresh.Labels[:9]); !errors.Is(err, metrics.ErrTooFew) {
		t.Errorf("nine samples: %v", err)
	}
	if _, err := r.Floor(0); !errors.Is(err, metrics.ErrTooFew) {
		t.Errorf("no samples: %v", err)
	}
	if _, err := r.Score(x, slices.Repeat([]int{3}, 60)); err == nil {
		t.Error("an unknown label was accepted")
	}
	x.Set(float32(math.NaN()), 5, 5)
	if _, err := r.Score(x, fresh.Labels); err == nil {
		t.Error("NaN was accepted")
	}
}

func TestCache(t *testing.T) {
	useCache(t, t.TempDir())
	set := tinySet()
	first, trained := open(t, set)
	if !trained || first.CacheErr != nil {
		t.Fatalf("first use: trained %v, %v", trained, first.CacheErr)
	}
	second, trained := open(t, set)
	if trained || must(must(second.Reference()).Floor(30)) != must(must(first.Reference()).Floor(30)) {
		t.Errorf("second use trained (%v) or scores differently", trained)
	}

	path := must(cachePath(set.Train))
	saved := must(os.ReadFile(path))
	flipped := slices.Clone(saved)
	flipped[len(flipped)-40] ^= 1
	defer tensor.SetWorkers(tensor.SetWorkers(1)) // which must not change the weights
	for name, damaged := range map[string][]byte{"cut short": saved[:len(saved)/2], "one bit flipped": flipped} {
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, trained := open(t, set); !trained || !bytes.Equal(must(os.ReadFile(path)), saved) {
			t.Errorf("%s: not trained again (%v) to the same file", name, trained)
		}
	}

	set.Train.Pixels[0]++
	if _, trained := open(t, set); !trained || len(must(os.ReadDir(filepath.Dir(path)))) != 2 {
		t.Error("other data did not get one file of their own")
	}
}

func TestUnwritableCacheOnlyCostsTime(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	useCache(t, file)
	if j, _ := open(t, tinySet()); j.CacheErr == nil || must(j.Reference()).Accuracy != 1 {
		t.Errorf("no judge, or no reason: %v", j.CacheErr)
	}
}

func TestInterruptedTrainingIsNotCached(t *testing.T) {
	useCache(t, t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := For(ctx, tinySet(), func(int, int) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(must(cachePath(tinySet().Train))); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the cache has a file: %v", err)
	}
}

func TestWithoutATestSplit(t *testing.T) {
	useCache(t, t.TempDir())
	j, _ := open(t, &dataset.Set{Train: tinySet().Train})
	r := must(j.Reference())
	if !r.Borrowed || r.HeldOut != 15 || j.split.classifierData.Len() != 75 || r.Accuracy != 1 {
		t.Errorf("%d lessons, %+v", j.split.classifierData.Len(), r)
	}
	for _, match := range append(metrics.Nearest(j.split.heldOut, j.split.classifierData), r.matches...) {
		if match.Distance == 0 {
			t.Fatal("a held-out image was learned from, or matched with itself")
		}
	}
	held := j.split.heldOut
	if s := must(r.Score(asSamples(held), held.Labels)); s.Copying.Close != 1 {
		t.Errorf("copies of held-out training images pass as new: %+v", s)
	}
	if _, err := For(t.Context(), &dataset.Set{Train: stripes(19, 6, 6, 1, 3, 1)}, nil); err == nil {
		t.Error("19 images were accepted")
	}
}

func TestStratifiedSampleKeepsProportions(t *testing.T) {
	labels := slices.Concat(slices.Repeat([]int{2, 0, 0, 0}, 20), slices.Repeat([]int{1}, 20))
	for _, n := range []int{0, 10, 100, 250} {
		indices := sampleStratified(labels, n)
		var counts [3]int
		for _, i := range indices {
			counts[labels[i]]++
		}
		slices.Sort(indices)
		if distinct := len(slices.Compact(indices)); counts != [3]int{n * 3 / 5, n / 5, n / 5} || distinct != min(n, 100) {
			t.Errorf("n = %d: counts %v, %d distinct", n, counts, distinct)
		}
	}
}

func TestWritePlanes(t *testing.T) {
	images := &dataset.Images{Height: 2, Width: 2, Channels: 2, Pixels: []uint8{1, 10, 2, 20, 3, 30, 4, 40}}
	for move, expected := range map[[2]int][]float64{
		{0, 0}:  {1, 2, 3, 4, 10, 20, 30, 40},
		{1, 0}:  {1, 2, 1, 2, 10, 20, 10, 20},
		{0, -1}: {2, 2, 4, 4, 20, 20, 40, 40},
	} {
		got := make([]float32, 8)
		writePlanes(got, images, 0, move[0], move[1])
		if !slices.EqualFunc(got, expected, func(g float32, w float64) bool { return math.Round(255*float64(g)) == w }) {
			t.Errorf("moved by %v: got %v, expected %v over 255", move, got, expected)
		}
	}
}

func TestShrinkAveragesBoxes(t *testing.T) {
	images := stripes(2, 64, 96, 3, 2, 1)
	small := shrink(images)
	expected := asSamples(images).Reshape(2, 32, 2, 32, 3, 3).Mean(2, 4).Reshape(2, -1)
	if worst := asSamples(small).Sub(expected).Abs().Max().Item(); worst > 1.01/255 {
		t.Errorf("off by %v, more than half a gray level", worst)
	}
}
