package doctest_test

import (
	"bytes"
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

func Example_tensor() {
	m := tensor.New([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	fmt.Println(m.Sub(m.KeepDims().Mean(1)).Data()) // [-1 0 1 -1 0 1]
	// Output: [-1 0 1 -1 0 1]
}

//nolint:errcheck // the manual omits error checks
func Example_npz() {
	file, batches, labels := new(bytes.Buffer), [][]uint8{make([]uint8, 784), make([]uint8, 784)}, []int{3, 8}

	w := npy.NewArchiveWriter(file, npy.Compressed)
	w.Begin("images", npy.Uint8, len(labels), 28, 28)
	for _, pixels := range batches {
		w.Append(npy.Of(pixels))
	}
	w.Add("labels", npy.Of(labels)) // []int is stored as int64
	err := w.Close()

	fmt.Println(err)
	// Output: <nil>
}

func Example_backward() {
	tape := autograd.NewTape[float32]()
	x := tape.Var(tensor.New([]float32{1, 2, 3}))
	y := x.Square().Sum()
	fmt.Println(y, autograd.Backward(y).Of(x)) // 14 [2 4 6]
	// Output: 14 [2 4 6]
}

func Example_transforms() {
	f, x := cube, tensor.Scalar(2.0)

	hessian := autograd.Hessian(f).At(x)
	third := autograd.Jacobian(autograd.Hessian(f)).At(x)

	fmt.Println(hessian, third)
	// Output: 12 6
}

func cube(x autograd.Var[float64]) autograd.Var[float64] {
	type V = autograd.Var[float64]
	return autograd.Record("Cube", x.View().PowScalar(3), []V{x}, func(g, y V, i int) V {
		return g.Mul(x.Square()).Scale(3)
	})
}
