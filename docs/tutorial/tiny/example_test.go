package tiny_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/docs/tutorial/tiny"
)

func Example() {
	var tape tiny.Tape
	x := tape.Var(3)
	fmt.Println(tiny.Backward(x.Mul(x).Add(x))[x.ID]) // 2x + 1
	// Output: 7
}
