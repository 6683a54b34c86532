package tensor

import (
	"cmp"
	"slices"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// Reshape returns a tensor that shares t's elements. One size may be −1, and is then inferred.
func (t Tensor[T]) Reshape(shape ...int) Tensor[T] {
	t.check("Reshape")
	resolved := t.arena.copyShape(shape)
	if free := slices.Index(resolved, -1); free >= 0 {
		resolved[free] = 1
		if rest := shapes.Size("Reshape", resolved); rest > 0 {
			resolved[free] = len(t.data()) / rest
		} else {
			fail("Reshape", "the −1 in %v cannot be inferred, because another axis has size 0", slices.Clone(shape))
		}
	}
	if shapes.Size("Reshape", resolved) != len(t.data()) {
		fail("Reshape", "cannot reshape %v to %v: the element counts differ", t.shape, slices.Clone(shape))
	}
	return t.alias(t.data(), resolved)
}

// Unsqueeze returns t reshaped with a new axis of size 1, which is the given axis of the result.
func (t Tensor[T]) Unsqueeze(axis int) Tensor[T] {
	if t.check("Unsqueeze"); axis < -len(t.shape)-1 || axis > len(t.shape) {
		fail("Unsqueeze", "axis %d is out of range [%d, %d] for shape %v", axis, -len(t.shape)-1, len(t.shape), t.shape)
	}
	if axis < 0 {
		axis += len(t.shape) + 1
	}
	return t.Reshape(append(append(append(new(shapeBuffer)[:0], t.shape[:axis]...), 1), t.shape[axis:]...)...)
}

// Squeeze returns t reshaped without an axis of size 1.
func (t Tensor[T]) Squeeze(axis int) Tensor[T] {
	if axis = t.axis("Squeeze", axis); t.shape[axis] != 1 {
		fail("Squeeze", "axis %d of shape %v does not have size 1", axis, t.shape)
	}
	return t.Reshape(append(append(new(shapeBuffer)[:0], t.shape[:axis]...), t.shape[axis+1:]...)...)
}

// Transpose returns t with its last two axes swapped.
func (t Tensor[T]) Transpose() Tensor[T] {
	last := t.Rank() - 1
	if last < 1 {
		fail("Transpose", "shape %v has fewer than two axes", t.shape)
	}
	rows, columns := t.shape[last-1], t.shape[last]
	out := t.result("Transpose", append(append(new(shapeBuffer)[:0], t.shape[:last-1]...), columns, rows)...)
	if len(t.data()) > 0 {
		job := transposeJob[T]{out.data(), t.data(), rows, columns}
		stream.Split(t.shape[:last-1].Size(), len(t.data())/rows, ops.RowGrain(rows), job, out.operand(writeRows), t.operand(readRows))
	}
	return out
}

// A transposeJob writes rows of dst from a batch of rows×columns matrices.
type transposeJob[T Float] struct {
	dst, src      []T
	rows, columns int
}

func (j transposeJob[T]) Run(lo, hi int) {
	const side = 64 // of a square that fits the L1 cache twice
	for lo < hi {
		matrix, column := lo/j.columns, lo%j.columns
		width := min(side, j.columns-column, hi-lo)
		for i := 0; i < j.rows; i += side {
			kernels[T]().Transpose(j.dst[lo*j.rows+i:], j.rows, j.src[(matrix*j.rows+i)*j.columns+column:], j.columns, min(side, j.rows-i), width)
		}
		lo += width
	}
}

// Permute returns the tensor whose i-th axis is t's axes[i].
func (t Tensor[T]) Permute(axes ...int) Tensor[T] {
	if len(axes) != t.Rank() {
		fail("Permute", "axes=%v is not a permutation of the axes of shape %v", slices.Clone(axes), t.shape)
	}
	shapes.AxisSet("Permute", t.shape, axes)
	var w iterator
	shape := new(shapeBuffer)[:len(axes)]
	for i, axis := range slices.Backward(axes) {
		_, n, stride := t.shape.around(shapes.Axis("Permute", t.shape, axis))
		shape[i] = n
		w.addAxis(n, stride, 0)
	}
	// After merging, many permutations are a batch of transposes.
	if strides := w.strides[0]; len(t.data()) > 0 && strides[1] == 1 && strides[0] == w.sizes[1] && w.rank <= 3 {
		return t.Reshape(-1, w.sizes[0], w.sizes[1]).Transpose().Reshape(shape...)
	}
	out := t.result("Permute", shape...)
	mode := readAll
	if len(axes) > 0 && shapes.Axis("Permute", t.shape, axes[0]) == 0 {
		mode = readRows
	}
	stream.Split(out.rowCount(), len(out.data()), grain, stridedCopy[T]{w, out.data(), t.data()}, out.operand(writeRows), t.operand(mode))
	return out
}

// Slice returns a copy of the index range [lo, hi) along an axis. As in NumPy, negative
// bounds count from the end, and out-of-range bounds are clamped.
func (t Tensor[T]) Slice(axis, lo, hi int) Tensor[T] {
	axis = t.axis("Slice", axis)
	outer, n, inner := t.shape.around(axis)
	lo, hi = shapes.Bounds(n, lo, hi)
	out := t.result("Slice", new(shapeBuffer).with(t.shape, axis, hi-lo)...)
	if len(out.data()) > 0 {
		width := (hi - lo) * inner
		launchCopy(out, t, outer, outer*width, copyJob[T]{out.data(), t.data()[lo*inner:], width, n * inner, width, false})
	}
	return out
}

// AddSlice adds u to t in place, at the positions from lo on along an axis.
func (t Tensor[T]) AddSlice(axis, lo int, u Tensor[T]) {
	axis = t.axis("AddSlice", axis)
	t.requireAddend("AddSlice", axis, u.Dim(axis), u)
	outer, n, inner := t.shape.around(axis)
	if lo < 0 || lo > n-u.shape[axis] {
		fail("AddSlice", "a slice of shape %v at index %d is out of range for axis %d of shape %v", u.shape, lo, axis, t.shape)
	}
	if t.incrementVersion(); len(u.data()) > 0 {
		width := u.shape[axis] * inner
		launchCopy(t, u, outer, outer*width, copyJob[T]{t.data()[lo*inner:], u.data(), n * inner, width, width, true})
	}
}

// Rows is Slice along the first axis, but shares t's elements.
func (t Tensor[T]) Rows(lo, hi int) Tensor[T] {
	axis := t.axis("Rows", 0)
	_, n, inner := t.shape.around(axis)
	lo, hi = shapes.Bounds(n, lo, hi)
	return t.alias(t.data()[lo*inner:hi*inner:hi*inner], t.arena.copyShape(new(shapeBuffer).with(t.shape, 0, hi-lo)))
}

// Pad returns t with zeros before and after it along an axis.
func (t Tensor[T]) Pad(axis, before, after int) Tensor[T] {
	axis = t.axis("Pad", axis)
	if min(before, after) < 0 || before > MaxSize-t.shape[axis] || after > MaxSize-t.shape[axis]-before {
		fail("Pad", "cannot pad shape %v by %d and %d", t.shape, before, after)
	}
	outer, n, inner := t.shape.around(axis)
	out := t.result("Pad", new(shapeBuffer).with(t.shape, axis, before+n+after)...)
	if out.fill(0); len(t.data()) > 0 {
		launchCopy(out, t, outer, len(t.data()), copyJob[T]{out.data()[before*inner:], t.data(), (before + n + after) * inner, n * inner, n * inner, false})
	}
	return out
}

// Concat joins tensors along an axis. Their other axes must agree.
func Concat[T Float](axis int, parts ...Tensor[T]) Tensor[T] {
	if len(parts) == 0 {
		fail("Concat", "the list of tensors is empty")
	}
	first, total := parts[0], 0
	axis = first.axis("Concat", axis)
	arena := first.arena
	for _, part := range parts {
		if part.Rank() != len(first.shape) || !new(shapeBuffer).with(first.shape, axis, part.shape[axis]).Equal(part.shape) {
			fail("Concat", "shapes %v and %v differ outside axis %d", first.shape, part.shape, axis)
		}
		total += part.shape[axis]
		arena = cmp.Or(arena, part.arena)
	}
	out := arena.empty("Concat", new(shapeBuffer).with(first.shape, axis, total))
	offset := 0
	for _, part := range parts {
		if outer, n, inner := part.shape.around(axis); len(part.data()) > 0 {
			launchCopy(out, part, outer, len(part.data()), copyJob[T]{out.data()[offset:], part.data(), total * inner, n * inner, n * inner, false})
			offset += n * inner
		}
	}
	return out
}

// launchCopy copies elementCount elements from src to dst, which both have rowCount rows.
func launchCopy[T Float](dst, src Tensor[T], rowCount, elementCount int, job copyJob[T]) {
	stream.Split(rowCount, elementCount, 2*grain, job, dst.operand(writeRows), src.operand(readRows))
}

// A copyJob copies or adds rows of one width that lie a stride apart.
type copyJob[T Float] struct {
	dst, src                    []T
	dstStride, srcStride, width int
	add                         bool
}

func (j copyJob[T]) Run(lo, hi int) {
	if lo == hi {
		return
	}
	for row, column := lo/j.width, lo%j.width; lo < hi; row, column = row+1, 0 {
		dst, src := j.dst[row*j.dstStride+column:][:min(j.width-column, hi-lo)], j.src[row*j.srcStride+column:]
		if lo += len(dst); j.add {
			mixJob[T]{dst, dst, src, 1, 1}.Run(0, len(dst))
		} else {
			copy(dst, src)
		}
	}
}

// fill sets every element of t, which is new, to value.
func (t Tensor[T]) fill(value T) {
	if len(t.data()) <= maxRun { // too small to be reused memory with pending kernels
		kernels[T]().Fill(t.data(), value)
		return
	}
	stream.Split(t.rowCount(), len(t.data()), 2*grain, fillJob[T]{t.data(), value}, t.operand(writeRows))
}

type fillJob[T Float] struct {
	dst   []T
	value T
}

func (j fillJob[T]) Run(lo, hi int) { kernels[T]().Fill(j.dst[lo:hi], j.value) }
