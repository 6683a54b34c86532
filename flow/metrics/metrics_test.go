package metrics

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/tensor"
)

func near(t *testing.T, name string, got, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-expected) <= tolerance) {
		t.Errorf("%s = %v, expected %v within %v", name, got, expected, tolerance)
	}
}

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func frechet(a, b matrix) float64 { return must(Frechet(must(FitGaussian(a)), must(FitGaussian(b)))) }

func precisionRecall(data, samples matrix) (precision, recall float64) {
	return PrecisionRecall(must(FitManifold(data)), must(FitManifold(samples)))
}

func normal(seed uint64, n, dim int) matrix {
	return tensor.Normal[float32](tensor.NewRNG(seed), n, dim)
}

// wave returns the matrix whose i-th element is sin(a·i²) + b·column, which NumPy can make too.
func wave(n, dim int, a, b float64) matrix {
	m := tensor.Zeros[float32](n, dim)
	for i := range m.Data() {
		m.Data()[i] = float32(math.Sin(a*float64(i)*float64(i)) + b*float64(i%dim))
	}
	return m
}

// The values come from numpy.cov with scipy.linalg.sqrtm, scipy.stats.entropy, and scipy.spatial.distance.cdist.
func TestAgainstSciPy(t *testing.T) {
	x, y := wave(200, 6, 0.37, 0), wave(150, 6, 0.11, 0.1)
	near(t, "Fréchet distance", frechet(x, y), 0.7123043232615439, 1e-7)
	near(t, "Inception score", InceptionScore(x.Scale(4)), 2.6479400884169104, 1e-7)
	precision, recall := precisionRecall(x, y)
	near(t, "precision", precision, 0.62, 0)
	near(t, "recall", recall, 0.465, 0)
}

func TestAccuracy(t *testing.T) {
	logits := tensor.New([]float32{1, 0, 0, 0, 2, 1, -3, -2, -1, 5, 4, 3}, 4, 3)
	near(t, "accuracy", Accuracy(logits, []int{0, 1, 2, 2}), 0.75, 0)
}

func TestInceptionScoreAtItsBounds(t *testing.T) {
	certain := tensor.Eye[float32](7).Scale(1e4) // so that the other probabilities are exactly zero
	near(t, "every class, certain", InceptionScore(certain), 7, 1e-9)
	near(t, "two classes, certain", InceptionScore(certain.Gather(0, []int{1, 4, 4, 1})), 2, 1e-9)
	near(t, "one row repeated", InceptionScore(normal(1, 1, 7).BroadcastTo(9, 7)), 1, 1e-9)
}

// For y = s·x + c, the distance is ‖(s − 1)·μ + c‖² + (s − 1)²·tr Σ, whatever the rank of Σ.
func TestFrechetOfAnAffineImage(t *testing.T) {
	for name, x := range map[string]matrix{
		"full rank":             normal(1, 300, 8).MatMul(normal(2, 8, 8)),
		"rank 2":                normal(3, 300, 2).MatMul(normal(4, 2, 40)),
		"fewer points than dim": normal(5, 10, 128),
		"dead features":         normal(6, 50, 5).Pad(1, 3, 3),
		"constant":              tensor.Full[float32](3, 20, 4),
	} {
		const scale, shift = 2, 0.5
		n := float64(x.Dim(0))
		moved := x.Mean(0).Affine(scale-1, shift)
		expected := float64(moved.Dot(moved).Item()) + float64(x.Variance(0).Sum().Item())*n/(n-1)
		near(t, name, frechet(x, x.Affine(scale, shift)), expected, 1e-5*expected)
		near(t, name+", swapped", frechet(x.Affine(scale, shift), x), expected, 1e-5*expected)
		if self := frechet(x, x); !(self >= 0 && self < 1e-9) {
			t.Errorf("%s: the distance to itself is %v", name, self)
		}
	}
}

func TestFitsRejectInvalidPoints(t *testing.T) {
	for name, fit := range map[string]func(matrix) error{
		"FitGaussian": func(x matrix) error { _, err := FitGaussian(x); return err },
		"FitManifold": func(x matrix) error { _, err := FitManifold(x); return err },
	} {
		for _, n := range []int{0, 1, MinPoints - 1} {
			if err := fit(normal(1, n, 3)); !errors.Is(err, ErrTooFew) {
				t.Errorf("%s of %d points: %v", name, n, err)
			}
		}
		for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
			x := normal(1, 20, 3)
			x.Set(float32(bad), 7, 1)
			if fit(x) == nil {
				t.Errorf("%s accepted %v", name, bad)
			}
		}
	}
}

func squaredDistance[V float32 | uint8](a, b []V) (sum float64) {
	for i := range a {
		d := float64(a[i]) - float64(b[i])
		sum += d * d
	}
	return sum
}

func bruteCoverage(points, queries matrix) float64 {
	inside := map[int]bool{}
	for i := range points.Dim(0) {
		var distances []float64
		for j := range points.Dim(0) {
			if j != i {
				distances = append(distances, squaredDistance(points.Row(i), points.Row(j)))
			}
		}
		slices.Sort(distances)
		for q := range queries.Dim(0) {
			if squaredDistance(points.Row(i), queries.Row(q)) <= distances[2] {
				inside[q] = true
			}
		}
	}
	return float64(len(inside)) / float64(queries.Dim(0))
}

func TestPrecisionRecallAgainstBruteForce(t *testing.T) {
	// The sizes cross the edges of tiles, and the offset would swamp distances that were not centred.
	data, samples := normal(1, 701, 9).Shift(1000), normal(2, 533, 9).Affine(0.8, 1000.4)
	wantPrecision, wantRecall := bruteCoverage(data, samples), bruteCoverage(samples, data)
	for _, workers := range []int{1, 0} {
		previous := tensor.SetWorkers(workers)
		precision, recall := precisionRecall(data, samples)
		tensor.SetWorkers(previous)
		near(t, "precision", precision, wantPrecision, 0)
		near(t, "recall", recall, wantRecall, 0)
	}
}

func TestPrecisionRecallAtTheirBounds(t *testing.T) {
	data := normal(1, 200, 16)
	for _, c := range []struct {
		name              string
		samples           matrix
		precision, recall float64
	}{
		{"the data", data, 1, 1},
		{"far away", data.Shift(50), 0, 0},
		{"collapsed", data.Mean(0).BroadcastTo(40, 16), 1, 0},
	} {
		precision, recall := precisionRecall(data, c.samples)
		near(t, c.name+": precision", precision, c.precision, 0)
		near(t, c.name+": recall", recall, c.recall, 0)
	}
}

func noise(seed uint64, n, height, width, channels int) *dataset.Images {
	images := &dataset.Images{Labels: make([]int, n), Height: height, Width: width, Channels: channels}
	rng := tensor.NewRNG(seed)
	for range n * images.Dim() {
		images.Pixels = append(images.Pixels, uint8(rng.IntN(256)))
	}
	return images
}

func bruteMatch(query []uint8, pool *dataset.Images, skip int) Match {
	best := Match{Distance: math.Inf(1)}
	for i := range pool.Len() {
		if d := math.Sqrt(squaredDistance(query, pixelsOf(pool, i))) / 255; d < best.Distance && i != skip {
			best = Match{i, d}
		}
	}
	return best
}

func TestNearestAgainstBruteForce(t *testing.T) {
	pool, queries := noise(1, 1100, 5, 3, 3), noise(2, 211, 5, 3, 3)
	copy(pixelsOf(pool, 1099), pixelsOf(pool, 600))
	copy(pixelsOf(queries, 7), pixelsOf(pool, 600))
	matches := Nearest(queries, pool)
	for i, got := range matches {
		if expected := bruteMatch(pixelsOf(queries, i), pool, -1); got != expected {
			t.Errorf("query %d: got %v, expected %v", i, got, expected)
		}
	}
	if matches[7] != (Match{600, 0}) {
		t.Errorf("a copy has match %v", matches[7])
	}
	indices := []int{0, 600, 1099, 512}
	for i, got := range NearestOther(pool, indices) {
		if expected := bruteMatch(pixelsOf(pool, indices[i]), pool, indices[i]); got != expected {
			t.Errorf("image %d: got %v, expected %v", indices[i], got, expected)
		}
	}
}

func TestCopyingShowsAFewCopies(t *testing.T) {
	training, samples := noise(1, 500, 6, 6, 1), noise(2, 1000, 6, 6, 1)
	heldOut := Nearest(noise(3, 1000, 6, 6, 1), training)
	fresh := MeasureCopying(Nearest(samples, training), heldOut)
	near(t, "new samples' distance", fresh.Samples, fresh.HeldOut, 0.02*fresh.HeldOut)
	near(t, "new samples' close share", fresh.Close, 0.01, 0.012)

	copy(samples.Pixels, training.Pixels[:100*training.Dim()])
	near(t, "close share with a tenth copied", MeasureCopying(Nearest(samples, training), heldOut).Close, 0.11, 0.012)
	if all := MeasureCopying(Nearest(training, training), heldOut); all.Samples != 0 || all.Close != 1 {
		t.Errorf("all copied: %+v", all)
	}
}

func TestMismatchedShapesPanic(t *testing.T) {
	for name, call := range map[string]func(){
		"Accuracy":        func() { Accuracy(normal(1, 3, 2), []int{0}) },
		"InceptionScore":  func() { InceptionScore(tensor.Zeros[float32](3)) },
		"Frechet":         func() { frechet(normal(1, 10, 2), normal(1, 10, 3)) },
		"PrecisionRecall": func() { precisionRecall(normal(1, 10, 2), normal(1, 10, 3)) },
		"Nearest":         func() { Nearest(noise(1, 2, 2, 2, 1), noise(1, 2, 2, 2, 3)) },
		"NearestOther":    func() { NearestOther(noise(1, 1, 2, 2, 1), []int{0}) },
		"MeasureCopying":  func() { MeasureCopying(nil, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if _, ok := recover().(*tensor.Error); !ok {
					t.Error("no *tensor.Error")
				}
			}()
			call()
		})
	}
}

func BenchmarkPrecisionRecall5000(b *testing.B) {
	data, samples := normal(1, 5000, 128), normal(2, 5000, 128)
	for b.Loop() {
		precisionRecall(data, samples)
	}
}

func BenchmarkFrechet5000(b *testing.B) {
	data, samples := normal(1, 5000, 128), normal(2, 5000, 128)
	for b.Loop() {
		frechet(data, samples)
	}
}

func BenchmarkNearest1000Of60000(b *testing.B) {
	queries, pool := noise(1, 1000, 28, 28, 1), noise(2, 60000, 28, 28, 1)
	for b.Loop() {
		Nearest(queries, pool)
	}
}
