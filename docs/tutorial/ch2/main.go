// Ch2 shows the real tape before, during and after a backward pass.
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/inspect"
	"github.com/flowgrad/flowgrad/tensor"
)

func runForward(names *inspect.Names[float64]) (x, y, loss autograd.Var[float64]) {
	tape := autograd.NewTape[float64]()
	x = names.Var("x", tape.Var(tensor.New([]float64{2, 0})))
	y = names.Var("y", tape.Var(tensor.New([]float64{3, 1})))
	loss = names.Var("loss", x.Mul(y).Add(x.Sin()).Sum())
	return x, y, loss
}

func countPrunedNodes() {
	x, y, loss := runForward(new(inspect.Names[float64]))
	tape := loss.Tape()
	start := tape.Len()
	autograd.Grad(loss, x, y)
	middle := tape.Len()
	autograd.Grad(loss, y)
	fmt.Printf("x and y take %d nodes, and y alone takes %d\n", middle-start, tape.Len()-middle)
}

func main() {
	format := flag.String("graph", "", "print only the graph, as `dot` or mermaid")
	flag.Parse()

	var names inspect.Names[float64]
	_, _, loss := runForward(&names)
	trace := inspect.TraceBackward(loss, &names)
	switch *format {
	case "":
		fmt.Print("# Forward\n", trace.Graph)
		fmt.Print("\n# Backward\n", trace)
		fmt.Print("\n# Recorded backward pass\n", inspect.NewGraph(loss.Tape(), &names)[loss.ID()+1:])
		fmt.Println("\n# Pruning")
		countPrunedNodes()
	case "dot":
		fmt.Print(trace.Graph.DOT())
	case "mermaid":
		fmt.Print(trace.Graph.Mermaid())
	default:
		log.Fatalf("-graph is %q, but must be dot or mermaid", *format)
	}
}
