package autograd

// SoftClamp returns (Softplus(k·(x + 1)) − Softplus(k·(x − 1)))/k − 1, for a positive sharpness k that
// broadcasts with x. It lies between −1 and 1, and tends to Clamp(−1, 1) as k grows.
func (x Var[T]) SoftClamp(k Var[T]) Var[T] {
	return record(operator{name: "SoftClamp"}, x.View().SoftClamp(k.View()), []Var[T]{x, k}, func(g, y Var[T], i int) Var[T] {
		lowerGate, upperGate := x.Shift(1).Mul(k).Sigmoid(), x.Shift(-1).Mul(k).Sigmoid()
		if i == 0 {
			return g.Mul(lowerGate.Sub(upperGate))
		}
		return g.Mul(lowerGate.Mul(x.Shift(1)).Sub(upperGate.Mul(x.Shift(-1))).Sub(y.Shift(1))).Div(k)
	})
}
