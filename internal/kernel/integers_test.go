package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// forEachIntegerKernel runs a test at I16 and I8 on every kind of integer kernel that the CPU can run.
func forEachIntegerKernel(t *testing.T, test func(t *testing.T, s *Set[float32], precision Precision)) {
	run := func(name string, s *Set[float32]) {
		t.Run(name+"/i16", func(t *testing.T) { test(t, s, I16) })
		t.Run(name+"/i8", func(t *testing.T) { test(t, s, I8) })
	}
	run("go", portable[float32]())
	for _, f := range families() {
		for _, option := range f.integers {
			if f.supported && option.supported {
				s := portable[float32]()
				f.install32(s)
				option.install(s)
				run(f.name+"/"+option.name, s)
			}
		}
	}
}

// typicalError is the most that a precision's error may be on average, as a share of the size of a
// sum of random products.
var typicalError = map[Precision]float64{F32: 1e-6, BF16: 3e-3, I16: 3e-4, I8: 0.025}

// dense returns a matrix with the given elements, which ends at a guard page.
func dense(t *testing.T, rows, columns int, transposed bool, element func(i, j int) float32) Matrix[float32] {
	m := Matrix[float32]{fenced[float32](t, rows*columns), columns, transposed}
	if transposed {
		m.Stride = rows
	}
	for i := range rows {
		for j := range columns {
			m.from(i, j).Data[0] = element(i, j)
		}
	}
	return m
}

// eachLayout multiplies two matrices in every way that they can be laid out and packed.
func eachLayout(t *testing.T, s *Set[float32], precision Precision, m, k, n int, a, b func(i, j int) float32, check func(layout int, c []float32)) {
	for layout := range 4 {
		p := GEMM[float32]{M: m, K: k, N: n, A: dense(t, m, k, layout&1 != 0, a), B: dense(t, k, n, layout&2 != 0, b),
			C: fenced[float32](t, m*n), CStride: n, Precision: precision}
		if layout == 2 {
			p.Packed = s.Pack(p.B, k, n, precision)
		}
		s.MatMul(p)
		check(layout, p.C)
	}
}

// scattered is like a random number between −1 and 1 for each element.
func scattered(i, j int) float32 {
	return float32(int32(rand.NewPCG(uint64(i), uint64(j)).Uint64())) / (1 << 31)
}

func TestIntegerProductsAreCloseToThreeLoops(t *testing.T) {
	shapes := [][3]int{{1, 32, 32}, {2, 129, 33}, {7, 1030, 35}, {70, 35, 66}, {13, 288, 32}}
	for rows := 1; rows <= tileRows; rows++ {
		for columns := 2; columns <= maxPanelWidth; columns += 15 {
			shapes = append(shapes, [3]int{rows, 32 + (rows*columns)%23, 30 + columns})
		}
	}
	if !testing.Short() {
		shapes = append(shapes, [3]int{13, 520, 300}, [3]int{1700, 500, 32}, [3]int{8, 33, 9000})
	}
	forEachIntegerKernel(t, func(t *testing.T, s *Set[float32], precision Precision) {
		rng := rand.New(rand.NewPCG(5, 6))
		var squaredError, squaredSize float64
		for i, shape := range shapes {
			for variant := range 8 {
				if (testing.Short() || shape[0] > 1000) && (variant+i)%3 != 0 {
					continue
				}
				m, k, n := shape[0], shape[1], shape[2]
				c := randomMatrix[float32](t, rng, m, n, false)
				p := GEMM[float32]{M: m, K: k, N: n, C: c.Data, CStride: c.Stride, Precision: precision,
					A: randomMatrix[float32](t, rng, m, k, variant&1 != 0), B: randomMatrix[float32](t, rng, k, n, variant&2 != 0)}
				if variant&4 != 0 {
					p.Packed = s.Pack(p.B, k, n, precision)
				}
				if p.Accumulate = rng.IntN(3) == 0; !p.Accumulate && rng.IntN(2) == 0 {
					p.Bias = randomMatrix[float32](t, rng, 1, n, false).Data
				}
				want, size := naive(p), 24*math.Sqrt(float64(k)) // the elements' mean square is 24
				s.MatMul(p)
				for j, got := range p.C {
					if !near(got, want[j], 5*typicalError[precision]*size) {
						t.Fatalf("%v, variant %d: element %d is %v, want %v", shape, variant, j, got, want[j])
					}
					squaredError += math.Pow(float64(got-want[j])/size, 2)
					squaredSize++
				}
			}
		}
		if e := math.Sqrt(squaredError / squaredSize); e > typicalError[precision] || e < typicalError[precision]/100 {
			t.Errorf("the typical error is %.2g, want a little under %v", e, typicalError[precision])
		}
	})
}

// Parallel vectors make the largest sums that their norms allow.
func TestIntegerSumsNeverOverflow(t *testing.T) {
	forEachIntegerKernel(t, func(t *testing.T, s *Set[float32], precision Precision) {
		const depth = 512
		// Vector i is ±1 on a stretch of the depth, so it is parallel to itself.
		stretches := [][2]int{{0, 1}, {0, 2}, {0, 33}, {0, 64}, {64, 128}, {0, 128}, {32, 96}, {0, 256}, {0, depth}}
		for _, sign := range []float32{1, -1} {
			vector := func(i, k int) float32 { return pick[float32](stretches[i][0] <= k && k < stretches[i][1], 1, 0) }
			const n = 32
			eachLayout(t, s, precision, len(stretches), depth, n, vector, func(k, j int) float32 { return sign * vector(j%len(stretches), k) }, func(layout int, c []float32) {
				for i, x := range stretches {
					for j, y := range stretches {
						want := sign * float32(max(min(x[1], y[1])-max(x[0], y[0]), 0))
						if got := c[i*n+j]; !near(got, want, 3*typicalError[precision]*math.Abs(float64(want))) {
							t.Fatalf("layout %d: %v times %v is %v, want %v", layout, x, y, got, want)
						}
					}
				}
			})
		}
	})
}

// One row of A and one column of B are spoiled or scaled, and nothing else may change by a bit.
func TestIntegerRowsAndColumnsAreIndependent(t *testing.T) {
	const m, k, n, odd = 2, 133, 32, 1
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	one := func(at int, value float32) func(k int, x float32) float32 {
		return func(k int, x float32) float32 { return pick(k == at, value, x) }
	}
	times := func(scale float32) func(int, float32) float32 {
		return func(_ int, x float32) float32 { return scale * x }
	}
	changes := []func(k int, x float32) float32{
		one(0, nan), one(70, nan), one(k-1, nan), one(5, inf), one(k-1, -inf), one(9, 1e30), times(0), times(1e-28), times(1e-20), times(1e25),
	}
	forEachIntegerKernel(t, func(t *testing.T, s *Set[float32], precision Precision) {
		var before [4][]float32
		eachLayout(t, s, precision, m, k, n, scattered, scattered, func(layout int, c []float32) { before[layout] = slices.Clone(c) })
		for number, change := range changes {
			for _, left := range []bool{true, false} {
				if testing.Short() && left == (number%2 == 0) {
					continue
				}
				a := func(i, p int) float32 { return pick(left && i == odd, change(p, scattered(i, p)), scattered(i, p)) }
				b := func(p, j int) float32 { return pick(!left && j == odd, change(p, scattered(p, j)), scattered(p, j)) }
				eachLayout(t, s, precision, m, k, n, a, b, func(layout int, c []float32) {
					for at, got := range c {
						i, j := at/n, at%n
						want, tolerance := before[layout][at], 0.0
						if left && i == odd || !left && j == odd {
							want, tolerance = exactly(k, func(p int) (x, y float32) { return a(i, p), b(p, j) })
						}
						if !near(got, want, 8*typicalError[precision]*tolerance) {
							t.Fatalf("change %d, left %t, layout %d: element (%d, %d) is %v, want %v", number, left, layout, i, j, got, want)
						}
					}
				})
			}
		}
	})
}

// exactly returns a sum of n products, or NaN if it is not finite, and the size of a sum of random ones like them.
func exactly(n int, factors func(i int) (x, y float32)) (sum float32, size float64) {
	var total, left, right float64
	for i := range n {
		x, y := factors(i)
		total, left, right = total+float64(x)*float64(y), math.Hypot(left, float64(x)), math.Hypot(right, float64(y))
	}
	return float32(total + 0*total), left * right / math.Sqrt(float64(n))
}

func TestIntegerRowsDoNotDependOnTheBatch(t *testing.T) {
	const m, k, n = 14, 150, 35
	forEachIntegerKernel(t, func(t *testing.T, s *Set[float32], precision Precision) {
		a, b := dense(t, m, k, false, scattered), dense(t, k, n, true, scattered)
		rows := func(first, count int) []float32 {
			c := make([]float32, count*n)
			s.MatMul(GEMM[float32]{M: count, K: k, N: n, A: a.from(first, 0), B: b, C: c, CStride: n, Precision: precision})
			return c
		}
		together := rows(0, m)
		for i := range m {
			if !slices.Equal(rows(i, 1), together[i*n:][:n]) {
				t.Errorf("row %d has other bits alone", i)
			}
		}
	})
}
