package optim

import (
	"math"

	"github.com/flowgrad/flowgrad/tensor"
)

// A point is one evaluation of the loss.
type point[T tensor.Float] struct {
	position, gradient tensor.Tensor[T]
	loss               float64
	step, slope        float64 // in a line search: the multiple of the direction, and the loss's derivative in that
}

func (p point[T]) isFinite() bool { return isFinite(p.loss) && isFinite(computeMaxNorm(p.gradient)) }

// searchLine returns a point on the ray from start that meets the strong Wolfe conditions: the loss has fallen
// in proportion to the step, and the slope's magnitude has shrunk. Failing that, it returns the lowest point that
// meets the first, which may be start. It extrapolates until it has bracketed such a point, and then narrows the bracket.
func searchLine[T tensor.Float](evaluate func(tensor.Tensor[T]) (point[T], error), start point[T], direction tensor.Tensor[T], step, changeTolerance float64) (point[T], error) {
	const decreaseFactor, curvatureFactor, maxEvaluations = 1e-4, 0.9, 25
	start.step, start.slope = 0, computeDot(start.gradient, direction)
	if !(start.slope < 0) {
		return start, nil
	}
	best, other := start, start // the ends of the bracket; until there is one, the last two points
	isBracketed, wasNearEnd := false, false
	for range maxEvaluations {
		trial, err := evaluate(tensor.Mix(1, start.position, T(step), direction))
		if err != nil {
			return start, err
		}
		trial.step, trial.slope = step, computeDot(trial.gradient, direction)
		switch {
		case !trial.isFinite() || trial.loss > start.loss+decreaseFactor*step*start.slope || trial.loss >= best.loss:
			other, isBracketed = trial, true
		case math.Abs(trial.slope) <= -curvatureFactor*start.slope:
			return trial, nil
		case trial.slope*(step-best.step) > 0: // the minimum is between the previous best and the trial
			best, other, isBracketed = trial, best, true
		case isBracketed:
			best = trial
		default:
			best, other = trial, best
		}

		if !isBracketed {
			step = minimizeCubic(other, best, step+(step-other.step)/100, 10*step)
			continue
		}
		lo, hi := min(best.step, other.step), max(best.step, other.step)
		if (hi-lo)*computeMaxNorm(direction) <= changeTolerance {
			break
		}
		// A trial near an end may barely narrow the bracket, so two in succession are not allowed.
		step = minimizeCubic(other, best, lo, hi)
		interior := min(max(step, lo+(hi-lo)/10), hi-(hi-lo)/10)
		if wasNearEnd = step != interior && !wasNearEnd && lo < step && step < hi; !wasNearEnd {
			step = interior
		}
	}
	return best, nil
}

// minimizeCubic returns the local minimum of the cubic with the losses and slopes of a and b, clamped
// to [lo, hi]. If there is none, it returns the middle of that interval.
func minimizeCubic[T tensor.Float](a, b point[T], lo, hi float64) float64 {
	// With u = (step − a.step)/width, the cubic is a.loss + c1·u + c2·u² + c3·u³.
	width, rise := b.step-a.step, b.loss-a.loss
	c1 := a.slope * width
	c3 := c1 + b.slope*width - 2*rise
	c2 := rise - c1 - c3
	step := a.step - width*c1/(c2+math.Sqrt(c2*c2-3*c1*c3))
	if math.IsNaN(step) || !isFinite(rise) {
		return (lo + hi) / 2
	}
	return min(max(step, lo), hi)
}
