// Ch3 traces the gradients of a broadcast and of a matrix product.
package main

import (
	"flag"
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/inspect"
	"github.com/flowgrad/flowgrad/tensor"
)

func traceBroadcast() inspect.Trace {
	var names inspect.Names[float64]
	tape := autograd.NewTape[float64]()
	x := names.Var("x", tape.Const(tensor.New([]float64{1, 2, 3, 4, 5, 6}, 2, 3)))
	row := names.Var("row", tape.Var(tensor.New([]float64{1, 1, 1}, 3)))
	column := names.Var("column", tape.Var(tensor.New([]float64{1, 1}, 2, 1)))
	loss := names.Var("loss", x.Mul(row).Mul(column).Sum())
	return inspect.TraceBackward(loss, &names)
}

func checkMatMulVJP() {
	a := tensor.New([]float64{1, 2, 3, 4, 5, 6}, 2, 3)
	b := tensor.New([]float64{1, 0, 0, 1, 2, 2}, 3, 2)
	g := tensor.New([]float64{1, 0, 0, 10}, 2, 2)

	tape := autograd.NewTape[float64]()
	va, vb := tape.Var(a), tape.Var(b)
	grads := autograd.VJP(va.MatMul(vb), tape.Const(g), va, vb)
	fmt.Println("gradient of A:", grads[0].View().Data())
	fmt.Println("G·Bᵀ:         ", g.MatMul(b.Transpose()).Data())
	fmt.Println("gradient of B:", grads[1].View().Data())
	fmt.Println("Aᵀ·G:         ", a.Transpose().MatMul(g).Data())
}

func main() {
	mermaid := flag.Bool("mermaid", false, "print only the graph of the broadcast")
	if flag.Parse(); *mermaid {
		fmt.Print(traceBroadcast().Graph.Mermaid())
		return
	}
	fmt.Print("# Broadcasting\n", traceBroadcast())
	fmt.Println("\n# Matmul")
	checkMatMulVJP()
}
