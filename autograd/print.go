package autograd

import "fmt"

// String returns [tensor.Tensor.String] of v's value.
func (v Var[T]) String() string { return fmt.Sprint(v) }

// Format prints v's value as [tensor.Tensor.Format] does.
func (v Var[T]) Format(f fmt.State, verb rune) {
	switch {
	case v.IsZero():
		fmt.Fprint(f, "<zero Var>")
	case v.Freed():
		fmt.Fprint(f, "<freed Var>")
	default:
		v.View().Format(f, verb)
	}
}
