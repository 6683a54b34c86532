// Package attention computes softmax(q·kᵀ/√width + mask)·v and its gradients: slices in, slices out.
//
// It takes one head and a block of queries at a time, so its memory is linear in the length. The
// scores of a block have a row for each key and a column for each query. Then the keys are read where
// they lie, no matrix of scores is ever transposed, and the softmax works on whole vectors.
//
// A masked or future key has no effect on a query, whatever its elements are and at any precision.
package attention

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// Sizes are those of an Attention, whose heads lie side by side along the last axis.
type Sizes struct {
	heads, queries, keys  int
	width, valueWidth     int // of one head
	causal                bool
	scores, mask          []int // the shapes of their axes before the last two
	maskRows, maskColumns int   // the mask's last two axes: queries or 1, and keys or 1
}

// Check returns the sizes of an Attention. The mask's shape is nil if there is none. With 0 heads
// there is one, which has no axis in the scores.
func Check(op string, q, k, v, mask []int, heads int, causal bool) Sizes {
	last := len(q) - 1
	if last < 1 || len(k) != len(q) || len(v) != len(q) || !slices.Equal(q[:last-1], k[:last-1]) || !slices.Equal(k[:last], v[:last]) || q[last] != k[last] {
		panic(shapes.Errorf(op, "shapes %v, %v and %v are not [..., queries, width], [..., keys, width] and [..., keys, value width]", q, k, v))
	}
	s := Sizes{heads: max(heads, 1), queries: q[last-1], keys: k[last-1], causal: causal, scores: slices.Clone(q[:last-1])}
	if heads < 0 || q[last]%s.heads != 0 || v[last]%s.heads != 0 || q[last] == 0 {
		panic(shapes.Errorf(op, "the last axes of shapes %v and %v do not divide into %d heads", q, v, heads))
	}
	if s.width, s.valueWidth = q[last]/s.heads, v[last]/s.heads; heads > 0 {
		s.scores = append(s.scores, heads)
	}
	if mask == nil {
		return s
	}
	whole := append(slices.Clone(s.scores), s.queries, s.keys)
	full := append(slices.Repeat([]int{1}, max(len(whole)-len(mask), 0)), mask...)
	if !slices.EqualFunc(full, whole, func(m, n int) bool { return m == 1 || m == n }) {
		panic(shapes.Errorf(op, "mask.shape=%v does not broadcast to scores.shape=%v", mask, whole))
	}
	s.mask, s.maskRows, s.maskColumns = full[:len(s.scores)], full[len(full)-2], full[len(full)-1]
	return s
}

// Launch launches a loop from Attend or Back. The operands are its outputs, and then its inputs.
func (s *Sizes) Launch(loop workerpool.Loop, operands ...stream.Operand) {
	sequenceCount := max(shapes.Size("Attention", s.scores)/s.heads, 1)
	cost := sequenceCount * s.heads * s.queries * s.keys * (2 + (s.width+s.valueWidth)/stream.MultiplyAddsPerCost)
	stream.LaunchWithCost(sequenceCount, cost, loop, operands...)
}

// Operands are the elements of an Attention's inputs. The mask may be nil.
type Operands[T kernel.Float] struct {
	Sizes
	Q, K, V, Mask []T
	// Precision is that of the forward pass. The backward pass recomputes the scores at the same one.
	Precision kernel.Precision
}

const (
	blockQueries = 64 // the columns of the widest tile
	vector       = 16 // elements in the widest vector
	chunkRows    = 16 // of scores, which one call takes
)

// blockSize is smaller for a short causal sequence, where a whole block would compute many masked scores.
func (s *Sizes) blockSize() int {
	if s.causal && s.queries <= 2*blockQueries {
		return blockQueries / 2
	}
	return blockQueries
}

func (s *Sizes) blockCount() int { return (s.queries + s.blockSize() - 1) / s.blockSize() }

// headCount counts the heads of every sequence.
func (o *Operands[T]) headCount() int { return len(o.Q) / (o.queries * o.width) }

// grainSize returns the least number of tasks, each of queryCount queries, to give to one worker.
func (s *Sizes) grainSize(queryCount int) int {
	return 1 + (1<<16)/(queryCount*s.keys)/(s.width+s.valueWidth)
}

// effectivePrecision keeps a small head in float32, as it would take longer to quantize than it could gain.
func (s *Sizes) effectivePrecision(requested kernel.Precision) kernel.Precision {
	if s.keys*s.width < 64*64 {
		return Unquantized(requested)
	}
	return requested
}

// Unquantized replaces an integer precision by F32, for a sum whose terms must not share a quantization scale.
func Unquantized(requested kernel.Precision) kernel.Precision {
	if requested == kernel.BF16 {
		return requested
	}
	return kernel.F32
}

// sliceHead returns the view of one head, from firstRow on, in an operand whose heads are rows×width.
func sliceHead[T kernel.Float](s *Sizes, data []T, head, firstRow, rows, width int) kernel.Matrix[T] {
	stride := s.heads * width
	return kernel.Matrix[T]{Data: data[(head/s.heads*rows+firstRow)*stride+head%s.heads*width:], Stride: stride}
}
