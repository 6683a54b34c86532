package flow

// Euler is the first-order method, with one evaluation a step.
type Euler struct{}

// Step sets x ← x + h·u(x, t).
func (Euler) Step(r *Run, from, to float64) {
	r.X.SetMix(1, r.X, float32(to-from), r.Velocity(r.X, from))
}

// Heun is the second-order method, with two evaluations a step.
type Heun struct{}

// Step sets x ← x + h·(k + u(x + h·k, t + h))/2, with k = u(x, t). The last step is Euler's, which
// keeps the order and avoids t = 1, where a data estimate gives no velocity.
func (Heun) Step(r *Run, from, to float64) {
	if to == 1 {
		Euler{}.Step(r, from, to)
		return
	}
	h, k, predicted := float32(to-from), r.Velocity(r.X, from), r.newScratch()
	predicted.SetMix(1, r.X, h, k)
	r.X.SetMix(1, r.X, h/2, k)
	r.X.SetMix(1, r.X, h/2, r.Velocity(predicted, to))
}
