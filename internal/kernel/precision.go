package kernel

// A Precision is the number format that a GEMM rounds its float32 operands to.
type Precision uint8

// The precisions, which tensor.Precision documents.
const (
	F32 Precision = iota
	BF16
	I16
	I8
	Mixed // to a kernel, which has no backward pass, I16 if that is faster, and otherwise F32

	precisions = iota

	// I8InPlace is I8 for packing a right operand, whose elements it also replaces by their rounded values.
	I8InPlace Precision = iota - 1
)

// IsFaster reports whether the kernels in use multiply faster at p than at F32.
func IsFaster(p Precision) bool {
	if p == Mixed {
		p = I8
	}
	return selectionErr == nil && p < precisions && For[float32]().faster[p]
}

// resolve returns the precision that products of a Set's elements run at when p is asked for.
func (s *Set[T]) resolve(p Precision) Precision {
	switch {
	case p == Mixed && s.faster[I16]:
		return I16
	case p == I8InPlace && sizeOf[T]() == 4:
		return I8
	case p >= Mixed || sizeOf[T]() == 8:
		return F32
	}
	return p
}
