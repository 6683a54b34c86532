package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// randomMatrix holds small integers, whose products and sums are exact in every precision.
func randomMatrix[T Float](t *testing.T, rng *rand.Rand, rows, columns int, transposed bool) Matrix[T] {
	if transposed {
		rows, columns = columns, rows
	}
	stride := columns + rng.IntN(2)*3
	m := Matrix[T]{fenced[T](t, max((rows-1)*stride+columns, 0)), stride, transposed}
	for i := range m.Data {
		m.Data[i] = T(rng.IntN(17) - 8)
	}
	return m
}

func TestMatMulMatchesThreeLoops(t *testing.T) {
	forEachSet(t, threeLoops[float32], threeLoops[float64])
}

func threeLoops[T Float](t *testing.T, s *Set[T]) {
	rng := rand.New(rand.NewPCG(3, 4))
	shapes := [][3]int{{0, 3, 3}, {3, 3, 0}, {2, 0, 5}, {1, 1, 1}, {9, 40, 1}, {1, 600, 70}, {5, 130, 83}, {7, 1030, 19}, {101, 9, 66}}
	for rows := 1; rows <= tileRows; rows++ {
		for columns := 2; columns <= maxPanelWidth; columns += 7 {
			shapes = append(shapes, [3]int{rows, 1 + rng.IntN(11), columns})
		}
	}
	if !testing.Short() {
		shapes = append(shapes, [3]int{13, 520, 300}, [3]int{200, 37, 77}, [3]int{1100, 500, 3}, [3]int{8, 3, 9000})
	}
	for _, shape := range shapes {
		for variant := range 8 * (3 - sizeOf[T]()/4) {
			m, k, n := shape[0], shape[1], shape[2]
			c := randomMatrix[T](t, rng, m, n, false)
			p := GEMM[T]{M: m, K: k, N: n, C: c.Data, CStride: c.Stride,
				A: randomMatrix[T](t, rng, m, k, variant&1 != 0), B: randomMatrix[T](t, rng, k, n, variant&2 != 0)}
			p.Precision = Precision(variant / 8)
			if variant&4 != 0 {
				p.Packed = s.Pack(p.B, k, n, p.Precision)
			}
			switch rng.IntN(3) {
			case 0:
				p.Bias = randomMatrix[T](t, rng, 1, n, false).Data
			case 1:
				p.Accumulate = true
			}
			want := naive(p)
			s.MatMul(p)
			if !slices.Equal(p.C, want) {
				t.Fatalf("%v, variant %d, bias %t, accumulate %t: wrong product", shape, variant, p.Bias != nil, p.Accumulate)
			}
		}
	}
}

func naive[T Float](p GEMM[T]) []T {
	strides := func(m Matrix[T]) (row, column int) {
		if m.Transposed {
			return 1, m.Stride
		}
		return m.Stride, 1
	}
	aRow, aColumn := strides(p.A)
	bRow, bColumn := strides(p.B)
	c := slices.Clone(p.C)
	for i := range p.M {
		for j := range p.N {
			out := &c[i*p.CStride+j]
			if p.Bias != nil {
				*out = p.Bias[j]
			} else if !p.Accumulate {
				*out = 0
			}
			for k := range p.K {
				*out += p.A.Data[i*aRow+k*aColumn] * p.B.Data[k*bRow+j*bColumn]
			}
		}
	}
	return c
}

// pairInGo makes a Set round and pair its operands in Go.
func pairInGo(s *Set[float32]) {
	pair := func(low, high float32) float32 { return math.Float32frombits(bfloat16(low) | bfloat16(high)<<16) }
	s.pairs.pairRows = func(dst *float32, dstStride int, src *float32, srcStride, rows, n int) {
		for r := range rows {
			padded := append(slices.Clone(row(src, srcStride, r, n)), make([]float32, roundUp(n, 2*s.lanes)-n)...)
			for i := range len(padded) / 2 {
				row(dst, dstStride, r, i+1)[i] = pair(padded[2*i], padded[2*i+1])
			}
		}
	}
	s.pairs.pairPanel = func(dst, src *float32, stride, rows int) {
		for i := range rows / 2 {
			for j, low := range row(src, stride, 2*i, s.panelWidth) {
				row(dst, s.panelWidth, i, s.panelWidth)[j] = pair(low, row(src, stride, 2*i+1, s.panelWidth)[j])
			}
		}
	}
}

// The pair layout is tested on every CPU, through tiles in Go that do what VDPBF16PS does.
func TestPairLayout(t *testing.T) {
	s := portable[float32]()
	s.pairs = new(pairKernels[float32])
	pairInGo(s)
	half := func(pair float32, shift int) float32 {
		return math.Float32frombits(math.Float32bits(pair) >> shift << 16)
	}
	for r := range tileRows {
		s.pairs.tiles[r][0] = newPortableTile(r+1, false, func(out *[portableWidth]float32, depth int, a *float32, aStep int, b *float32, bStride int) int {
			for k := range depth {
				x := *advance(a, k*aStep)
				for j, y := range row(b, bStride, k, portableWidth) {
					out[j] += half(x, 0)*half(y, 0) + half(x, 16)*half(y, 16)
				}
			}
			return depth
		})
	}
	threeLoops(t, s)
}

func TestBF16RoundsOperandsAndSumsInFloat32(t *testing.T) {
	for _, name := range Available() {
		s, _ := build(name)
		// With 8 significant bits, 257 ties to 256 and 258.9 rounds to 258. Their sum with 1 needs 10 bits.
		a, ones, c := []float32{257, 258.9, 1}, []float32{1, 1, 1}, []float32{0}
		s.MatMul(GEMM[float32]{M: 1, K: 3, N: 1, A: Matrix[float32]{a, 3, false}, B: Matrix[float32]{ones, 1, false}, C: c, CStride: 1, Precision: BF16})
		if c[0] != 256+258+1 {
			t.Errorf("%s: got %v, want 515", name, c[0])
		}
	}
}

func TestMatMulIsTheSameForAnyWorkers(t *testing.T) {
	defer workerpool.OverrideCPUCount(7)()
	defer workerpool.SetWorkers(workerpool.SetWorkers(0))
	for _, shape := range [][3]int{{3, 700, 301}, {37, 600, 45}, {9, 1601, 19}, {130, 64, 100}} {
		m, k, n := shape[0], shape[1], shape[2]
		data := make([]float32, max(m, n)*k)
		for i := range data {
			data[i] = float32(math.Sin(float64(i)))
		}
		for variant := range 2 * int(Mixed) {
			a, b, precision := Matrix[float32]{data, k, false}, Matrix[float32]{data, k, true}, Precision(variant/2)
			if variant%2 != 0 {
				a, b = Matrix[float32]{data, m, true}, Matrix[float32]{data, n, false}
			}
			var first []float32
			for _, workers := range []int{1, 2, 3, 7} {
				workerpool.SetWorkers(workers)
				c := make([]float32, m*n)
				For[float32]().MatMul(GEMM[float32]{M: m, K: k, N: n, A: a, B: b, C: c, CStride: n, Precision: precision})
				if first == nil {
					first = c
				} else if !slices.Equal(c, first) {
					t.Errorf("%v, variant %d: %d workers give other bits than one", shape, variant, workers)
				}
			}
		}
	}
}

func TestGridKeepsManyWorkersBusy(t *testing.T) {
	for _, shape := range [][2]int{{256, 1024}, {256, 256}, {1024, 256}, {256, 784}} {
		for _, workers := range []int{4, 6, 8, 12, 16, 32, 64} {
			job := gemmJob[float32]{set: For[float32]().packer(F32), M: shape[0], K: 256, N: shape[1]}
			job.partition(workers)
			width := job.set.panelWidth
			largest := ceilDiv(job.M, job.rowParts) * ceilDiv(ceilDiv(job.N, width), job.columnParts) * width
			if share := float64(job.M*job.N) / float64(workers*largest); share < 0.75 {
				t.Errorf("%v on %d workers: they are busy for %.0f%% of the time", shape, workers, 100*share)
			}
		}
	}
}

// BenchmarkLayouts times the three products of a layer's training step, and one with a packed weight.
func BenchmarkLayouts(b *testing.B) {
	for _, layer := range [][3]int{{256, 256, 1024}, {256, 512, 256}, {256, 64, 512}, {256, 1024, 1024}, {128, 256, 256}, {196, 288, 32}} {
		batch, in, out := layer[0], layer[1], layer[2]
		x, w, y, c := Aligned[float32](batch*in), Aligned[float32](out*in), Aligned[float32](batch*out), Aligned[float32](max(batch, in)*max(in, out))
		for _, data := range [][]float32{x, w, y} {
			For[float32]().Normal(data, data, 1, 2, 3)
		}
		forward := GEMM[float32]{M: batch, K: in, N: out, A: Matrix[float32]{x, in, false}, B: Matrix[float32]{w, in, true}}
		for i, p := range []GEMM[float32]{
			forward, forward,
			{M: batch, K: out, N: in, A: Matrix[float32]{y, out, false}, B: Matrix[float32]{w, in, false}},
			{M: out, K: batch, N: in, A: Matrix[float32]{y, out, true}, B: Matrix[float32]{x, in, false}},
		} {
			for precision, name := range []string{"f32", "bf16", "i16", "i8"} {
				if p.C, p.CStride, p.Precision = c, p.N, Precision(precision); p.Precision != F32 && !IsFaster(p.Precision) {
					continue
				}
				if i == 0 {
					p.Packed = For[float32]().Pack(p.B, in, out, p.Precision)
				}
				b.Run(fmt.Sprintf("%dx%dx%d/%s/%s", batch, in, out, []string{"packed", "forward", "input", "weight"}[i], name), func(b *testing.B) {
					for b.Loop() {
						For[float32]().MatMul(p)
					}
					b.ReportMetric(2*float64(batch*in*out)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
				})
			}
		}
	}
}
