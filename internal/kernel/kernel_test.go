package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func Example() {
	x := []float32{1, 2, 3}
	For[float32]().Affine(x, x, 10, 0.5)
	fmt.Println(x)
	// Output: [10.5 20.5 30.5]
}

// forEachSet runs a test on every family that the CPU has, in both element types unless test64 is nil.
func forEachSet(t *testing.T, test32 func(*testing.T, *Set[float32]), test64 func(*testing.T, *Set[float64])) {
	for _, name := range Available() {
		single, double := build(name)
		if single.pairs != nil && os.Getenv("FLOWGRAD_TEST_BOCHS") != "" { // which computes VCVTNE2PS2BF16 wrongly
			pairInGo(single)
		}
		t.Run(name+"/f32", func(t *testing.T) { test32(t, single) })
		if test64 != nil {
			t.Run(name+"/f64", func(t *testing.T) { test64(t, double) })
		}
	}
}

func epsilon[T Float]() float64 { return map[int]float64{4: 0x1p-23, 8: 0x1p-52}[sizeOf[T]()] }

// near reports whether got is within tolerance of want, or the same NaN or infinity.
func near[T Float](got, want T, tolerance float64) bool {
	return got == want || got != got && want != want || math.Abs(float64(got)-float64(want)) <= tolerance && want-want == 0
}

func TestRoutinesMatchGo(t *testing.T) { forEachSet(t, matchGo[float32], matchGo[float64]) }

// matchGo calls every exported routine and its portable twin on slices that end at a guard page.
func matchGo[T Float](t *testing.T, s *Set[T]) {
	const longest = 200
	var buffers [6][]T
	for i := range buffers {
		buffers[i] = fenced[T](t, longest)
	}
	rng, truth := rand.New(rand.NewPCG(1, 2)), reflect.ValueOf(portable[T]().Loops)
	for field, routine := range reflect.ValueOf(s.Loops).Fields() {
		if !field.IsExported() {
			continue
		}
		for _, n := range []int{0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 100, 199} {
			var args, twinArgs []reflect.Value
			var got, want [][]T
			for i := range field.Type.NumIn() {
				arg := reflect.ValueOf(T(0.1 + rng.Float64()))
				twin := arg
				switch field.Type.In(i).Kind() {
				case reflect.Uint32:
					arg = reflect.ValueOf(rng.Uint32())
					twin = arg
				case reflect.Slice:
					for j := range buffers[i] {
						buffers[i][j] = T(rng.NormFloat64() * float64(rng.IntN(4))) // a quarter are zero
					}
					clone := slices.Clone(buffers[i])
					got, want = append(got, buffers[i]), append(want, clone)
					arg, twin = reflect.ValueOf(buffers[i][longest-n:]), reflect.ValueOf(clone[longest-n:])
				}
				args, twinArgs = append(args, arg), append(twinArgs, twin)
			}
			tolerance := 16 * epsilon[T]()
			for i := 0; field.Name == "SoftClamp" && i < longest; i++ { // whose sharpness is positive
				got[2][i] = 1 + max(got[2][i], -got[2][i])
				want[2][i] = got[2][i]
			}
			if results := routine.Call(args); len(results) > 0 {
				got = append(got, []T{T(results[0].Float())})
				want = append(want, []T{T(truth.FieldByIndex(field.Index).Call(twinArgs)[0].Float())})
				tolerance *= 4
			} else {
				truth.FieldByIndex(field.Index).Call(twinArgs)
			}
			for i := range got {
				for j, w := range want[i] {
					if !near(got[i][j], w, tolerance*(1+math.Abs(float64(w)))) {
						t.Fatalf("%s of %d elements: slice %d has %v at %d, want %v", field.Name, n, i, got[i][j], j-longest+n, w)
					}
				}
			}
		}
	}
}

func TestFunctionsOverTheirWholeRange(t *testing.T) {
	forEachSet(t, wholeRange[float32], wholeRange[float64])
}

func wholeRange[T Float](t *testing.T, s *Set[T]) {
	x := []T{0, T(math.NaN()), 1, 87, 88.5, 90, 100, 709, 1e5, 3e7, math.MaxFloat32, T(math.Inf(1))}
	for v := 1e-44; v < 1e38; v *= 1.37 {
		x = append(x, T(v))
	}
	for _, v := range x {
		x = append(x, -v)
	}
	got, want := make([]T, len(x)), make([]T, len(x))
	truth := reflect.ValueOf(portable[T]().Loops)
	for field, routine := range reflect.ValueOf(s.Loops).Fields() {
		if !field.IsExported() || field.Type != reflect.TypeOf(s.Exp) {
			continue
		}
		routine.Interface().(func(dst, x []T))(got, x)
		truth.FieldByIndex(field.Index).Interface().(func(dst, x []T))(want, x)
		floor := map[string]float64{"NormalCDF": 2 * epsilon[T](), "GELU": 4 * epsilon[T](), "Sin": epsilon[T]() / 4, "Cos": epsilon[T]() / 4}[field.Name] + 1e-36
		for i := range x {
			if !near(got[i], want[i], 4*epsilon[T]()*math.Abs(float64(want[i]))+floor) {
				t.Errorf("%s(%v) = %v, want %v", field.Name, x[i], got[i], want[i])
			}
		}
	}
}

func TestRoughSiLUIsWithinItsErrorBound(t *testing.T) {
	x := []float32{float32(math.NaN()), float32(math.Inf(1)), -math.MaxFloat32, -1e4, 1e4}
	for v := float32(-100); v < 100; v += 0.013 {
		x = append(x, v)
	}
	ones, actual, expected := slices.Repeat([]float32{1}, len(x)), make([]float32, 2*len(x)), make([]float32, 2*len(x))
	portable[float32]().SiLU(expected[:len(x)], x)
	portable[float32]().SiLUGrad(expected[len(x):], ones, x)
	forEachSet(t, func(t *testing.T, s *Set[float32]) {
		s.Activate(SiLU, I16, actual[:len(x)], x)
		s.ActivationGrad(SiLU, I16, actual[len(x):], ones, x)
		for i, value := range expected {
			if tolerance := 1e-4 * pick(i < len(x), math.Abs(float64(value))+1e-30, 1); !near(actual[i], value, tolerance) {
				t.Fatalf("x=%v: result %d is %v, expected %v", x[i%len(x)], i/len(x), actual[i], value)
			}
		}
	}, nil)
}

func TestExtremesKeepNaN(t *testing.T) { forEachSet(t, keepNaN[float32], keepNaN[float64]) }

func keepNaN[T Float](t *testing.T, s *Set[T]) {
	for at := range 70 {
		x, zeros, left, right := make([]T, 70), make([]T, 70), make([]T, 70), make([]T, 70)
		x[at] = T(math.NaN())
		s.Max(left, x, zeros)
		s.Min(right, zeros, x)
		for i, v := range []T{s.Largest(x), s.Smallest(x), left[at], right[at]} {
			if !math.IsNaN(float64(v)) {
				t.Fatalf("case %d lost a NaN at %d", i, at)
			}
		}
	}
}

// The expected words are the known answers published with Random123.
func TestThreefryKnownAnswers(t *testing.T) {
	for _, c := range [][6]uint32{
		{0, 0, 0, 0, 0x6b200159, 0x99ba4efe},
		{0x13198a2e, 0x03707344, 0x243f6a88, 0x85a308d3, 0xc4923a9c, 0x483df7a0},
	} {
		if x, y := threefry(c[0], c[1], c[2], c[3]); x != c[4] || y != c[5] {
			t.Errorf("threefry(%x) = %x, %x, want %x", c[:4], x, y, c[4:])
		}
	}
}

func TestAdamMomentsNeverBecomeSubnormal(t *testing.T) {
	forEachSet(t, noSubnormals[float32], noSubnormals[float64])
}

func noSubnormals[T Float](t *testing.T, s *Set[T]) {
	weight, mean, square, grad := []T{1}, []T{0}, []T{0}, []T{1}
	for step := range 2000 {
		s.Adam(weight, mean, square, weight, grad, 0.9, 0.1, 0.9, 0.1, 1, 1e-3, 1e-8, 0, 1)
		grad[0] = 0
		if mean[0] != 0 && mean[0] < 0x1p-126 || square[0] != 0 && square[0] < 0x1p-126 {
			t.Fatalf("step %d left moments %v and %v", step, mean[0], square[0])
		}
	}
}

func TestUseExplainsARefusal(t *testing.T) {
	for _, name := range []string{"avx512", "avx2", "neon", "simd128", "sse"} {
		if slices.Contains(Available(), name) {
			continue
		}
		if err := Use(name); err == nil || !strings.Contains(err.Error(), name) || !strings.HasSuffix(err.Error(), "go") {
			t.Errorf("Use(%q) = %v, want an error that names it and the choices", name, err)
		}
	}
}

// BenchmarkRoutines times every element-wise routine on float32s in the L1 cache.
func BenchmarkRoutines(b *testing.B) {
	const n = 1024
	s, x, y, dst := For[float32](), Aligned[float32](n), Aligned[float32](n), Aligned[float32](2*n)
	s.Normal(x, y, 1, 2, 3)
	for field, routine := range reflect.ValueOf(s.Loops).Fields() {
		if !field.IsExported() {
			continue
		}
		var run func()
		switch f := routine.Interface().(type) {
		case func(dst, x []float32):
			run = func() { f(dst[:n], x) }
		case func(dst, a, b []float32):
			run = func() { f(dst[:n], x, y) }
		case func(da, db, grad, a, b []float32):
			run = func() { f(dst[:n], dst[n:], x, x, y) }
		case func(cos, sin []float32, key0, key1, first uint32):
			run = func() { f(dst[:n], dst[n:], 1, 2, 3) }
		default:
			continue
		}
		b.Run(field.Name, func(b *testing.B) {
			for b.Loop() {
				run()
			}
		})
	}
}
