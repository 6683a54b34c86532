package autograd

import (
	"reflect"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/tensor"
)

// An operator is the part of a node that describes its operation. Each operation declares its own,
// in its call to record, so no other file lists operations.
type operator struct {
	name       string
	attributes any     // a struct whose exported fields are the arguments that are not Vars, or nil
	flops      float64 // 0 for one per element of the largest input or result
	movesData  bool    // it does no arithmetic
	isSoftmax  bool    // its input is logits: see precision.go
	custom     bool    // it came from Record, so its VJP function may read any Var
}

// withFusedVJP gives v's VJP function an equivalent that runs one kernel in place of several operations.
// That one's result is not differentiable, so only a pass with noGrad set uses it.
func (v Var[T]) withFusedVJP(fused Rule[T]) Var[T] {
	v.node().fusedVJP = fused
	return v
}

// withJointVJP is withFusedVJP for a kernel that computes the gradients of the first three inputs together.
// They are cached until the pass has asked for each. Further inputs use the VJP function.
func (v Var[T]) withJointVJP(name string, kernel func(g Var[T]) [3]tensor.Tensor[T]) Var[T] {
	var cachedFor Var[T]
	var grads [3]tensor.Tensor[T]
	return v.withFusedVJP(func(g, y Var[T], i int) Var[T] {
		if i >= len(grads) {
			return y.n.vjp(g, y, i)
		}
		if g != cachedFor || grads[i].Freed() {
			cachedFor, grads = g, kernel(g)
		}
		return constant(name, grads[i], g, y.n.inputs[i])
	})
}

// applyVJP returns the gradient contribution of y to its input i.
func (p *pass[T]) applyVJP(g, y Var[T], i int) Var[T] {
	if p.isMixed {
		p.selectPrecision(y, y.n.inputs[i])
	}
	if y.n.fusedVJP != nil && p.tape.noGrad {
		return y.n.fusedVJP(g, y, i)
	}
	return y.n.vjp(g, y, i)
}

// mapElements records a constant: an element-wise backward kernel applied to g and x.
func mapElements[T tensor.Float](name string, kernel func(dst, g, x []T), g, x Var[T]) Var[T] {
	out := g.arena().Empty(g.Shape()...)
	if dst := viewOf(out); len(dst.Data) <= ops.MaxRunLength && !g.n.tape.stream.Recording() {
		kernel(dst.Data, viewOf(g.View()).Data, viewOf(x.View()).Data)
	} else {
		ops.MapElements(kernel, dst, viewOf(g.View()), viewOf(x.View()))
	}
	return constant(name, out, g, x)
}

// mapRows records a constant of the given shape: a backward kernel applied along the inputs' last axis.
func mapRows[T tensor.Float, K ops.RowKernel[T]](name string, kernel K, shape tensor.Shape, inputs ...Var[T]) Var[T] {
	var views [3]*storage.View[T]
	for i, input := range inputs {
		views[i] = viewOf(input.View())
	}
	out := inputs[0].arena().Empty(shape...)
	ops.MapRows(kernel, viewOf(out), shape[len(shape)-1], views)
	return constant(name, out, inputs...)
}

// viewOf returns the storage of t, or nil for the zero Tensor.
func viewOf[T tensor.Float](t tensor.Tensor[T]) *storage.View[T] {
	if t.IsZero() {
		return nil
	}
	return storage.Of[storage.View[T]](t)
}

func readRows[T tensor.Float](t tensor.Tensor[T]) stream.Operand {
	return viewOf(t).Operand(stream.ReadRows)
}
func writeRows[T tensor.Float](t tensor.Tensor[T]) stream.Operand {
	return viewOf(t).Operand(stream.WriteRows)
}

// matMulFLOPs returns the FLOPs of a result whose every element is a sum of depth products.
func matMulFLOPs[T tensor.Float](result tensor.Tensor[T], depth int) float64 {
	return 2 * float64(result.Size()) * float64(depth)
}

// Op returns the name of the operation that computed v. For a leaf it is "Var", "Const" or "Param".
func (v Var[T]) Op() string { return v.node().op.name }

// Custom reports whether v was computed by a call to [Record], and not by an operation of this package.
func (v Var[T]) Custom() bool { return v.node().op.custom }

// Attributes returns, by name, the arguments of v's operation that are not Vars, such as "Axis" or
// "Epsilon". An argument that only gives the shape of the result is omitted. Slices must not be modified.
func (v Var[T]) Attributes() map[string]any {
	attributes := map[string]any{}
	if fields := v.node().op.attributes; fields != nil {
		for field, value := range reflect.ValueOf(fields).Fields() {
			attributes[field.Name] = value.Interface()
		}
	}
	return attributes
}

// FLOPs returns the floating-point operations that computed v: two for each multiply-add of a matrix
// product, none for data movement, and otherwise one for each element of the largest input or result.
func (v Var[T]) FLOPs() float64 {
	n := v.node()
	if n.op.flops > 0 || n.op.movesData || len(n.inputs) == 0 {
		return n.op.flops
	}
	largest := n.value.Size()
	for _, input := range n.inputs {
		largest = max(largest, input.View().Size())
	}
	return float64(largest)
}
