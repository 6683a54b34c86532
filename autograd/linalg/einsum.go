package linalg

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// Einsum sums products of the operands' elements by Einstein's notation, as in NumPy and PyTorch: "bij,bjk->bik"
// is a batched MatMul, and "ii" a trace. An ellipsis stands for any other axes, and axes of size 1 broadcast.
// Without "->", the result has those axes and then the subscripts that occur once, in alphabetical order.
//
// It contracts two operands at a time by MatMul, each time the pair with the smallest result.
func Einsum[T tensor.Float](equation string, operands ...autograd.Var[T]) autograd.Var[T] {
	shapes := make([]tensor.Shape, len(operands))
	for i, operand := range operands {
		shapes[i] = operand.Shape()
	}
	e := parseEquation(equation, shapes)
	terms := make([]term[T], len(operands))
	for i, operand := range operands {
		terms[i] = term[T]{operand, e.inputs[i]}.takeDiagonals().dropBroadcastAxes(e.sizes)
	}
	for len(terms) > 1 {
		i, j, kept := selectPair(terms, e)
		terms[i] = contractPair(terms[i], terms[j], kept, e.sizes)
		terms = slices.Delete(terms, j, j+1)
	}
	return terms[0].sumExcept(e.output).permute(e.output)
}

// A term is an operand or an intermediate result, with the subscript of each axis.
type term[T tensor.Float] struct {
	value      autograd.Var[T]
	subscripts subscripts
}

// permute returns the value with its axes in the order of the given subscripts, which are all of t's.
func (t term[T]) permute(order subscripts) autograd.Var[T] {
	if slices.Equal(order, t.subscripts) {
		return t.value
	}
	axes := make([]int, len(order))
	for i, subscript := range order {
		axes[i] = slices.Index(t.subscripts, subscript)
	}
	return t.value.Permute(axes...)
}

// takeDiagonals replaces each pair of axes that have the same subscript with their diagonal.
func (t term[T]) takeDiagonals() term[T] {
	for second, subscript := range t.subscripts {
		if first := slices.Index(t.subscripts, subscript); first < second {
			var axes []int
			var rest subscripts
			for axis, other := range t.subscripts {
				if axis != first && axis != second {
					axes, rest = append(axes, axis), append(rest, other)
				}
			}
			if first != len(axes) {
				t.value = t.value.Permute(append(axes, first, second)...)
			}
			return term[T]{Diagonal(t.value, 0), append(rest, subscript)}.takeDiagonals()
		}
	}
	return t
}

// dropBroadcastAxes removes the axes of size 1 whose subscript has another size in another operand.
func (t term[T]) dropBroadcastAxes(sizes *subscriptSizes) term[T] {
	for axis, subscript := range slices.Backward(t.subscripts) {
		if t.value.Dim(axis) != sizes[subscript] {
			t = term[T]{t.value.Squeeze(axis), t.subscripts.subtract(subscripts{subscript})}
		}
	}
	return t
}

// sumExcept sums along every axis whose subscript is not kept.
func (t term[T]) sumExcept(kept subscripts) term[T] {
	var axes []int
	for axis, subscript := range t.subscripts {
		if !slices.Contains(kept, subscript) {
			axes = append(axes, axis)
		}
	}
	if len(axes) == 0 {
		return t
	}
	return term[T]{t.value.Sum(axes...), t.subscripts.intersect(kept)}
}

// selectPair returns the terms i < j whose contraction has the fewest elements, and its subscripts.
func selectPair[T tensor.Float](terms []term[T], e parsedEquation) (i, j int, kept subscripts) {
	smallest := math.Inf(1)
	for second := range terms {
		for first := range second {
			needed := slices.Clone(e.output)
			for other, t := range terms {
				if other != first && other != second {
					needed = append(needed, t.subscripts...)
				}
			}
			a, b := terms[first].subscripts, terms[second].subscripts
			result, size := slices.Concat(a, b.subtract(a)).intersect(needed), 1.0
			for _, subscript := range result {
				size *= float64(e.sizes[subscript])
			}
			if size < smallest {
				i, j, kept, smallest = first, second, result, size
			}
		}
	}
	return i, j, kept
}

// contractPair multiplies a as [batch, rows, summed] by b as [batch, summed, columns].
func contractPair[T tensor.Float](a, b term[T], kept subscripts, sizes *subscriptSizes) term[T] {
	a = a.sumExcept(slices.Concat(kept, b.subscripts))
	b = b.sumExcept(slices.Concat(kept, a.subscripts))
	shared, rows, columns := a.subscripts.intersect(b.subscripts), a.subscripts.subtract(b.subscripts), b.subscripts.subtract(a.subscripts)
	batch, summed := shared.intersect(kept), shared.subtract(kept)
	merge := func(t term[T], first, second subscripts) autograd.Var[T] {
		return t.permute(slices.Concat(batch, first, second)).Reshape(sizes.getShape(batch).Size(), sizes.getShape(first).Size(), sizes.getShape(second).Size())
	}
	var product autograd.Var[T]
	switch left := merge(a, rows, summed); {
	case len(summed) == 0:
		product = left.Mul(merge(b, summed, columns))
	case len(rows)+len(columns) == 0:
		product = left.Dot(merge(b, columns, summed))
	default:
		product = left.MatMul(merge(b, summed, columns))
	}
	result := slices.Concat(batch, rows, columns)
	return term[T]{product.Reshape(sizes.getShape(result)...), result}
}
