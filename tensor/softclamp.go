package tensor

// SoftClamp returns (Softplus(k·(t + 1)) − Softplus(k·(t − 1)))/k − 1, for a positive sharpness k that
// broadcasts with t. It lies between −1 and 1, and tends to Clamp(−1, 1) as k grows.
func (t Tensor[T]) SoftClamp(sharpness Tensor[T]) Tensor[T] {
	return binary("SoftClamp", kernels[T]().SoftClamp, t, sharpness)
}
