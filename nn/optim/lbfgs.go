package optim

import (
	"fmt"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// LBFGS is the limited-memory BFGS method with a strong-Wolfe line search, for a smooth and deterministic loss.
// It evaluates the loss itself, so it is not an [Optimizer]. The fields may change between calls.
type LBFGS[T tensor.Float] struct {
	// Rate is the first step length that each line search tries.
	Rate float64
	// MaxIterations limits the line searches in one call of Minimize.
	MaxIterations int
	// HistorySize limits the corrections that approximate the Hessian. Each has two vectors of all the parameters.
	HistorySize int
	// Minimize has converged when no element of the gradient exceeds GradientTolerance, or when an iteration
	// changes the loss, or every parameter, by at most ChangeTolerance.
	GradientTolerance, ChangeTolerance float64

	params  nn.Params[T]
	history []correction[T] // oldest first
}

// A correction is the change s of the parameters in one iteration, and the change y of the gradient.
type correction[T tensor.Float] struct {
	s, y      tensor.Tensor[T]
	curvature float64 // s·y, which is positive
}

// An LBFGSResult describes one call of [LBFGS.Minimize].
type LBFGSResult struct {
	Loss                            float64 // at the parameters' final values
	IterationCount, EvaluationCount int
	Converged                       bool // a tolerance ended the call, or no step lowered the loss
}

// NewLBFGS returns an optimizer with PyTorch's defaults: a Rate of 1, 20 iterations per call, a HistorySize
// of 100, and tolerances of 1e-7 for the gradient and 1e-9 for the change.
func NewLBFGS[T tensor.Float](params nn.Params[T]) *LBFGS[T] {
	registerParams("NewLBFGS", params)
	return &LBFGS[T]{Rate: 1, MaxIterations: 20, HistorySize: 100, GradientTolerance: 1e-7, ChangeTolerance: 1e-9, params: params}
}

// Minimize runs up to MaxIterations iterations. Each evaluation resets the tape and calls forward, which
// computes the loss on it. A later call continues with the same history.
//
// The line search backs away from a point whose loss or gradient is not finite. If forward returns an error,
// Minimize returns it, with the parameters of the last complete iteration. It leaves the tape reset.
func (o *LBFGS[T]) Minimize(tape *autograd.Tape[T], forward func() (autograd.Var[T], error)) (result LBFGSResult, err error) {
	if !(o.Rate > 0) || o.MaxIterations < 1 || o.HistorySize < 1 {
		panic(tensor.Errorf("LBFGS", "Rate=%v, MaxIterations=%d and HistorySize=%d must be positive", o.Rate, o.MaxIterations, o.HistorySize))
	}
	evaluate := func(position tensor.Tensor[T]) (point[T], error) {
		result.EvaluationCount++
		return o.evaluate(tape, forward, position)
	}
	current := point[T]{position: o.flatten(func(p *autograd.Param[T]) (tensor.Tensor[T], bool) { return p.View(), true })}
	defer func() {
		tape.Reset()
		o.setPosition(current.position)
		result.Loss = current.loss
	}()
	if current, err = evaluate(current.position); err != nil {
		return result, err
	}
	if !current.isFinite() {
		return result, fmt.Errorf("LBFGS: the initial loss or its gradient is not finite: loss=%v", current.loss)
	}
	result.Converged = computeMaxNorm(current.gradient) <= o.GradientTolerance
	for !result.Converged && result.IterationCount < o.MaxIterations {
		direction, step := o.computeDirection(current.gradient), o.Rate
		if len(o.history) == 0 { // nothing is known about the scale yet
			step *= min(1, 1/float64(current.gradient.Norm(1).Item()))
		}
		next, err := searchLine(evaluate, current, direction, step, o.ChangeTolerance)
		if err != nil {
			return result, err
		}
		result.IterationCount++
		if next.step == 0 && len(o.history) > 0 { // the history may be that of another loss, so retry without it
			o.history = nil
			continue
		}
		change := next.position.Sub(current.position)
		o.appendCorrection(change, next.gradient.Sub(current.gradient))
		result.Converged = computeMaxNorm(next.gradient) <= o.GradientTolerance || min(computeMaxNorm(change), current.loss-next.loss) <= o.ChangeTolerance
		current = next
	}
	return result, nil
}

// computeDirection returns −H·gradient by the two-loop recursion, where H approximates the inverse Hessian.
func (o *LBFGS[T]) computeDirection(gradient tensor.Tensor[T]) tensor.Tensor[T] {
	o.history = slices.Delete(o.history, 0, max(len(o.history)-o.HistorySize, 0))
	direction, alphas := gradient.Neg(), make([]float64, len(o.history))
	for i, c := range slices.Backward(o.history) {
		alphas[i] = computeDot(c.s, direction) / c.curvature
		direction.SetMix(1, direction, T(-alphas[i]), c.y)
	}
	if len(o.history) > 0 {
		latest := o.history[len(o.history)-1]
		direction = direction.Scale(T(latest.curvature / computeDot(latest.y, latest.y)))
	}
	for i, c := range o.history {
		direction.SetMix(1, direction, T(alphas[i]-computeDot(c.y, direction)/c.curvature), c.s)
	}
	return direction
}

// appendCorrection skips a pair that is nearly orthogonal or has negative curvature, so that H stays positive definite.
func (o *LBFGS[T]) appendCorrection(s, y tensor.Tensor[T]) {
	const minCosine = 1e-10
	if curvature := computeDot(s, y); curvature > minCosine*math.Sqrt(computeDot(s, s)*computeDot(y, y)) {
		o.history = append(o.history, correction[T]{s, y, curvature})
	}
}

func (o *LBFGS[T]) evaluate(tape *autograd.Tape[T], forward func() (autograd.Var[T], error), position tensor.Tensor[T]) (point[T], error) {
	tape.Reset()
	o.setPosition(position)
	loss, err := forward()
	if err != nil {
		return point[T]{position: position, loss: math.NaN()}, err
	}
	grads := autograd.Backward(loss)
	validateGradients(grads)
	return point[T]{position: position, gradient: o.flatten(grads.View), loss: float64(loss.Item())}, nil
}

// flatten concatenates a tensor for each parameter, or zeros where lookup has none.
func (o *LBFGS[T]) flatten(lookup func(*autograd.Param[T]) (tensor.Tensor[T], bool)) tensor.Tensor[T] {
	vector := tensor.Zeros[T](o.params.Count())
	o.forEachPart(vector, func(p *autograd.Param[T], part tensor.Tensor[T]) {
		if value, ok := lookup(p); ok {
			part.CopyFrom(value)
		}
	})
	return vector
}

func (o *LBFGS[T]) setPosition(position tensor.Tensor[T]) {
	o.forEachPart(position, func(p *autograd.Param[T], part tensor.Tensor[T]) { p.Set(part) })
}

// forEachPart visits each parameter that is not frozen, with its part of a vector of all the parameters.
func (o *LBFGS[T]) forEachPart(vector tensor.Tensor[T], visit func(p *autograd.Param[T], part tensor.Tensor[T])) {
	offset := 0
	for _, p := range o.params {
		if p.IsBuffer {
			continue
		}
		if offset += p.View().Size(); !p.Frozen {
			visit(p.Param, vector.Rows(offset-p.View().Size(), offset).Reshape(p.Shape()...))
		}
	}
}

func computeDot[T tensor.Float](a, b tensor.Tensor[T]) (sum float64) {
	x, y := a.Data(), b.Data()
	for lo := 0; lo < len(x); lo += runLength {
		sum += float64(kernel.For[T]().Dot(x[lo:min(lo+runLength, len(x))], y[lo:]))
	}
	return sum
}

// computeMaxNorm returns the largest magnitude in a vector: NaN if it has one, and 0 if it is empty.
func computeMaxNorm[T tensor.Float](vector tensor.Tensor[T]) float64 {
	if vector.Size() == 0 {
		return 0
	}
	return float64(max(vector.Max().Item(), -vector.Min().Item()))
}
