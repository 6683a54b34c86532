package tensor_test

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/tensor"
)

// Each key lists what the message must hold, beginning with the operation.
func TestInvalidArgumentsPanicBeforeAllocation(t *testing.T) {
	a, b, images := normal(2, 3), normal(4, 5), normal(1, 2, 4, 4)
	column, row, filters := normal(1<<16, 1), normal(1, 1<<16), normal(3, 2, 3, 3)
	var arena tensor.Arena[float64]
	stale := a.In(&arena)
	arena.Reset()
	mistakes := map[string]func(){
		"New|[2 2]|3":                  func() { tensor.New(make([]float64, 3), 2, 2) },
		"Zeros|negative":               func() { tensor.Zeros[float64](2, -1) },
		"Zeros|exceeds the limit":      func() { tensor.Zeros[float64](1<<16, 1<<16, 1<<16, 1<<16) },
		"Zeros|more than 8 axes":       func() { tensor.Zeros[float64](1, 1, 1, 1, 1, 1, 1, 1, 1) },
		"Normal|exceeds the limit":     func() { tensor.Normal[float64](tensor.NewRNG(0), math.MaxInt, 2) },
		"Add|exceeds the limit":        func() { column.Add(row) },
		"MatMul|exceeds the limit":     func() { column.MatMul(row) },
		"Where|exceeds the limit":      func() { tensor.Where(column, row, row) },
		"Conv2D|exceeds the limit":     func() { images.Conv2D(filters, Tensor{}, 1, 1<<20) },
		"Pad|[2 3]":                    func() { a.Pad(0, math.MaxInt, math.MaxInt) },
		"Where|[2 3]|[4 5]":            func() { tensor.Where(a, a, b) },
		"Concat|[2 3]|[4 5]":           func() { tensor.Concat(0, a, b) },
		"Stack|[2 3]|[4 5]":            func() { tensor.Stack(0, a, b) },
		"Reshape|[2 3]|[4 -1]":         func() { a.Reshape(4, -1) },
		"BroadcastTo|[2 3]|[4 3]":      func() { a.BroadcastTo(4, 3) },
		"SumTo|[2 3]|[2]":              func() { a.SumTo(2) },
		"Permute|[2 3]|repeated":       func() { a.Permute(1, -1) },
		"Split|[2 3]|[1 1]":            func() { a.Split(1, 1, 1) },
		"Split|[2 3]|[4 -1]":           func() { a.Split(1, 4, -1) },
		"Gather|index 3|[2 3]":         func() { a.Gather(1, []int{3}) },
		"GatherAlong|index -4|[2 3]":   func() { a.GatherAlong(1, []int{0, -4}) },
		"GatherAlong|3 indices|[2 3]":  func() { a.GatherAlong(1, []int{0, 0, 0}) },
		"AddSlice|[2 2]|index 2|[2 3]": func() { a.AddSlice(1, 2, normal(2, 2)) },
		"AddAt|[4 5]|[2 3]":            func() { a.AddAt(0, []int{0}, b) },
		"AddAlong|overlaps":            func() { a.AddAlong(1, make([]int, 6), a) },
		"Softmax|[2 3]|axis -3":        func() { a.Softmax(-3) },
		"Max|[0 2]|empty":              func() { normal(0, 2).Max(0) },
		"ArgMax|[0 2]|empty":           func() { normal(0, 2).ArgMax(0) },
		"Item|[2 3]":                   func() { a.Item() },
		"At|index 2|[2 3]":             func() { a.At(2, 0) },
		"Conv2D|[1 2 4 4]|[3 1 3 3]":   func() { images.Conv2D(normal(3, 1, 3, 3), Tensor{}, 1, 0) },
		"Conv2D|[1 2 4 4]|[3 2 5 5]":   func() { images.Conv2D(normal(3, 2, 5, 5), Tensor{}, 2, 0) },
		"Conv2D|bias|[2 3]|[3 2 3 3]":  func() { images.Conv2D(filters, a, 1, 0) },
		"Conv2D|2 groups":              func() { images.Conv2DWith(normal(3, 1, 3, 3), Tensor{}, tensor.ConvOptions{Groups: 2}) },
		"Conv2D|Dilation:[-1 0]":       func() { images.Conv2DWith(filters, Tensor{}, tensor.ConvOptions{Dilation: [2]int{-1, 0}}) },
		"ConvTranspose2D|[3 2 3 3]":    func() { images.ConvTranspose2D(filters, Tensor{}, tensor.ConvOptions{}) },
		"ConvTranspose2D|output padding": func() {
			images.ConvTranspose2D(images.Reshape(2, 1, 4, 4), Tensor{}, tensor.ConvOptions{OutputPadding: [2]int{1, 0}})
		},
		"GroupNorm|3 groups":                func() { images.GroupNorm(3, normal(2), Tensor{}, 0) },
		"GroupNorm|[1 2 4 4]|[3]":           func() { images.GroupNorm(1, normal(3), Tensor{}, 0) },
		"Attention|[2 3]|[1 2 4 4]":         func() { a.Attention(a, images, Tensor{}, tensor.AttentionOptions{}) },
		"Attention|2 heads":                 func() { a.Attention(a, a, Tensor{}, tensor.AttentionOptions{Heads: 2}) },
		"Attention|mask|[2 3]|[2 2]":        func() { a.Attention(a, a, a, tensor.AttentionOptions{}) },
		"Upsample|factor of 0":              func() { a.Upsample(0) },
		"Chunk|2 equal parts":               func() { a.Chunk(1, 2) },
		"TopK|k=4":                          func() { a.TopK(1, 4) },
		"Tril|[3]":                          func() { normal(3).Tril(0) },
		"Categorical|row 0":                 func() { tensor.Categorical(tensor.NewRNG(0), tensor.Zeros[float64](2).Log()) },
		"Conv2D|stride 0":                   func() { images.Conv2D(filters, Tensor{}, 0, 0) },
		"MaxPool2D|[3 3]|[2 3]":             func() { a.MaxPool2D(3, 1) },
		"Mix|partially overlaps":            func() { a.Reshape(6).Rows(1, 6).SetMix(1, a.Reshape(6).Rows(0, 5), 1, a.Reshape(6).Rows(0, 5)) },
		"Exp|zero Tensor":                   func() { Tensor{}.Exp() },
		"Add|after its tape or arena was r": func() { a.Add(stale) },
	}
	for name, f := range map[string]func(a, b Tensor) Tensor{
		"Add": Tensor.Add, "Div": Tensor.Div, "Pow": Tensor.Pow, "Maximum": Tensor.Maximum, "Greater": Tensor.Greater,
		"LessEqual": Tensor.LessEqual, "MatMul": Tensor.MatMul, "Dot": Tensor.Dot, "SquaredDistance": Tensor.SquaredDistance,
		"ModulatedNorm": func(a, b Tensor) Tensor { return a.ModulatedNorm(b, 1) }, "AddProduct": func(a, b Tensor) Tensor { return a.AddProduct(a, b) },
	} {
		mistakes[name+"|[2 3]|[4 5]"] = func() { f(a, b) }
	}
	for want, mistake := range mistakes {
		t.Run(want, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			defer func() {
				recovered, parts := recover(), strings.Split(want, "|")
				err, ok := recovered.(*tensor.Error)
				if !ok || err.Op != parts[0] {
					t.Fatalf("got panic %v", recovered)
				}
				for _, part := range parts[1:] {
					if !strings.Contains(err.Problem, part) {
						t.Errorf("%q lacks %q", err, part)
					}
				}
				if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
					t.Errorf("it allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
				}
			}()
			mistake()
		})
	}
}

func TestResultsShareNoElementsWithOperands(t *testing.T) {
	x := tensor.Full(1.0, 1, 2)
	for i, y := range []Tensor{
		x.Sum(0), x.Max(0), x.SumTo(1, 2), x.BroadcastTo(1, 2), x.Permute(0, 1), x.Transpose(), x.PowScalar(1),
		x.Slice(0, 0, 1), x.Split(0, 1)[0], x.Pad(0, 0, 0), tensor.Stack(0, x), x.MaxPool2D(1, 1), x.Clone(),
	} {
		if y.Data()[0] = 7; x.At(0, 0) != 1 {
			t.Fatalf("result %d shares its operand's elements", i)
		}
	}
}

func TestRandomNumbers(t *testing.T) {
	const n = 40001
	draw := func(Tensor) Tensor { return tensor.Normal[float64](tensor.NewRNG(1), n) }
	x := draw(Tensor{})
	check(t, "Normal", x, x, draw)
	uniform := tensor.Uniform(tensor.NewRNG(1), 2.0, 5, n)
	streams := tensor.Normal[float64](tensor.NewRNG(1).Stream(0), n).Mul(tensor.Normal[float64](tensor.NewRNG(1).Stream(1), n))
	moments := tensor.Stack(0, x.Mean(), x.Variance(), x.PowScalar(4).Mean(), uniform.Mean(), uniform.Variance(), uniform.Min(), uniform.Max(), streams.Mean())
	requireClose(t, "the moments", moments, tensor.New([]float64{0, 1, 3, 3.5, 0.75, 2, 5, 0}), 0.04)
}

func Example() {
	m := tensor.New([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	centred := m.Sub(m.Mean(0))
	fmt.Println(centred)
	fmt.Printf("%.2f\n", centred.MatMul(m.Transpose()))
	// Output:
	// [[-1.5 -1.5 -1.5]
	//  [ 1.5  1.5  1.5]]
	// [[ -9.00 -22.50]
	//  [  9.00  22.50]]
}

func ExampleTensor_String() {
	fmt.Println(tensor.Scalar(math.Pi), tensor.Zeros[float64](0, 3), tensor.Tensor[float64]{})
	fmt.Println(tensor.Linspace(1.0, 8, 8).Reshape(2, 2, 2))
	fmt.Println(tensor.Linspace(0.0, 1999, 2000).Reshape(2, -1))
	// Output:
	// 3.1416 [] of shape [0 3] <zero Tensor>
	// [[[1 2]
	//   [3 4]]
	//
	//  [[5 6]
	//   [7 8]]]
	// [[   0    1    2 ...  997  998  999]
	//  [1000 1001 1002 ... 1997 1998 1999]] of shape [2 1000]
}
