package inspect_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/inspect"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

func Example() {
	var names inspect.Names[float64]
	tape := autograd.NewTape[float64]()
	x := names.Var("x", tape.Var(tensor.New([]float64{1, 2})))
	loss := names.Var("loss", x.Square().Add(x).Sum())

	trace := inspect.TraceBackward(loss, &names)
	fmt.Print(trace)
	// Output:
	// step  VJP of           input  VJP result  accumulated gradient
	// 1     loss = Sum(v2)   v2     [1 1]       [1 1]
	// 2     v2 = Add(v1, x)  v1     [1 1]       [1 1]
	// 3     v2 = Add(v1, x)  x      [1 1]       [1 1]
	// 4     v1 = Square(x)   x      [2 4]       [3 5]
}

func ExampleGraph_Mermaid() {
	tape := autograd.NewTape[float64]()
	y := tape.Var(tensor.Scalar(3.0)).Square()
	fmt.Print(inspect.TraceBackward(y, nil).Graph.Mermaid())
	// Output:
	// flowchart TD
	//   classDef variable fill:#cfe6ff,stroke:#57606a,color:#000
	//   classDef operation fill:#ffffff,stroke:#57606a,color:#000
	//   classDef constant fill:#eeeeee,stroke:#57606a,color:#000,stroke-dasharray:4
	//   n0("v0 = Var<br>value 3<br>gradient 6"):::variable
	//   n0 --> n1
	//   n1("v1 = Square(v0)<br>value 9<br>gradient 1"):::operation
}

func ExampleNames_Param() {
	model := nn.NewZeroLinear[float32](100, 2)
	var names inspect.Names[float32]
	for _, p := range nn.ParamsOf[float32](model) {
		names.Param(p.Name, p.Param)
	}
	tape := autograd.NewTape[float32]()
	model.Forward(tape.Const(tensor.Linspace[float32](0, 1, 100)))
	fmt.Print(inspect.NewGraph(tape, &names))
	// Output:
	// id  node                           shape    tracked  value
	// 0   v0 = Const                     [100]    false    0 to 1, mean 0.5
	// 1   weight = Param                 [2 100]  true     0 to 0, mean 0
	// 2   bias = Param                   [2]      true     [0 0]
	// 3   v3 = Linear(v0, weight, bias)  [2]      true     [0 0]
}

func ExampleProfile() {
	rng := tensor.NewRNG(1)
	model := nn.Sequential[float32]{nn.NewLinear[float32](rng, 784, 512), nn.SiLU[float32](), nn.NewLinear[float32](rng, 512, 784)}
	batch := tensor.Normal[float32](rng, 256, 784)

	var profile inspect.Profile[float32]
	tape := autograd.NewTape[float32]()
	for range 100 {
		tape.Reset()
		loss := profile.Forward(tape, func() autograd.Var[float32] {
			x := tape.Const(batch)
			return nn.MSE(model.Forward(x), x)
		})
		profile.Backward(loss) // returns the gradients
	}
	fmt.Print(profile)
}
