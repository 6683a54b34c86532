package kernel

// An Activation is an element-wise function with f(0) = 0, so it commutes with zero padding.
type Activation uint8

// The activations, which tensor.Activation documents.
const (
	NoActivation Activation = iota
	ReLU
	SiLU
	GELU
)

// A Fusion is the element-wise work that a GEMM or a convolution does on a band while that is in the cache.
// Its slices have the layout of the result, or are nil.
type Fusion[T Float] struct {
	// Activation is applied to the input, unless there is a Preactivation.
	Activation Activation
	// Residual is added to the result.
	Residual []T
	// Preactivation is where Activation's slope is taken to multiply the result, which is then an input gradient.
	Preactivation []T
}

// From returns the fusion of the part of the result that starts at the given element.
func (f Fusion[T]) From(first int) Fusion[T] {
	if f.Residual != nil {
		f.Residual = f.Residual[first:]
	}
	if f.Preactivation != nil {
		f.Preactivation = f.Preactivation[first:]
	}
	return f
}

func (f *Fusion[T]) activatesInput() bool {
	return f.Activation != NoActivation && f.Preactivation == nil
}

// Activate sets dst to an activation of x other than NoActivation, as accurately as a product at the precision needs.
func (s *Set[T]) Activate(a Activation, precision Precision, dst, x []T) {
	if a == SiLU && s.roughSiLU != nil && s.resolve(precision) != F32 {
		s.roughSiLU(dst, x)
	} else {
		[...]func(dst, x []T){ReLU: s.ReLU, SiLU: s.SiLU, GELU: s.GELU}[a](dst, x)
	}
}

// ActivationGrad multiplies grad by the slope of Activate at x.
func (s *Set[T]) ActivationGrad(a Activation, precision Precision, dst, grad, x []T) {
	if a == SiLU && s.roughSiLUGrad != nil && s.resolve(precision) != F32 {
		s.roughSiLUGrad(dst, grad, x)
	} else {
		[...]func(dst, grad, x []T){ReLU: s.ReLUGrad, SiLU: s.SiLUGrad, GELU: s.GELUGrad}[a](dst, grad, x)
	}
}

// copyResidual sets out[lo:hi] to the residual plus a bias, which may be empty, in each row.
func (f *Fusion[T]) copyResidual(s *Set[T], out []T, lo, hi int, bias []T) {
	if len(bias) == 0 {
		copy(out[lo:hi], f.Residual[lo:hi])
	} else {
		s.AddRow(out[lo:hi], f.Residual[lo:hi], bias)
	}
}

func (f *Fusion[T]) multiplyBySlope(s *Set[T], precision Precision, out []T, lo, hi int) {
	s.ActivationGrad(f.Activation, precision, out[lo:hi], out[lo:hi], f.Preactivation[lo:hi])
}

// packActivatedRows is packRows of an activation of a, which is for a product at the given precision.
func (s packer[T]) packActivatedRows(w *workspace[T], dst []T, stride int, a Matrix[T], rows, depth int, activation Activation, precision Precision) {
	activate := func(dst []T, stride int, a Matrix[T], rows int) {
		if a.Stride == depth && stride == depth {
			s.Activate(activation, precision, dst[:rows*depth], a.Data)
			return
		}
		for i := range rows {
			s.Activate(activation, precision, dst[i*stride:][:depth], a.Data[i*a.Stride:])
		}
	}
	if s.precision == F32 {
		activate(dst, stride, a, rows)
		return
	}
	batchCount := evenBlockSize(rows, max(2048/depth, 8), 8) // rows that stay in the L1 cache
	for i := 0; i < rows; i += batchCount {
		n := min(batchCount, rows-i)
		activate(w.transposeBuffer, depth, a.from(i, 0), n)
		s.packRows(w, dst[i*stride:], stride, Matrix[T]{Data: w.transposeBuffer, Stride: depth}, n, depth)
	}
}
