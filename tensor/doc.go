// Package tensor provides dense N-dimensional arrays of float32 or float64, with NumPy's rules for
// broadcasting and negative axes, on SIMD kernels and all cores.
//
// Operations return new tensors and do not modify their operands. Only [New], [Tensor.Rows],
// [Tensor.In], and [Tensor.Reshape] and its relatives share storage. Results live on the heap unless
// an operand belongs to an [Arena].
//
// An invalid shape or axis panics with an [*Error]. Results are the same, bit for bit, for any
// number of workers.
package tensor
