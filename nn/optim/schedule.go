package optim

import "math"

// A Schedule gives the learning rate of each step, counted from 0.
type Schedule func(step int) float64

// Trapezoid rises linearly to peak over the first warmup steps, and falls linearly to zero over the
// last cooldown of so many steps in all.
func Trapezoid(peak float64, warmup, cooldown, steps int) Schedule {
	return func(step int) float64 {
		rise := float64(step+1) / float64(max(warmup, 1))
		fall := float64(steps-step) / float64(max(cooldown, 1))
		return peak * max(min(rise, 1, fall), 0)
	}
}

// Cosine falls from peak to floor along half a cosine over so many steps, and stays there.
func Cosine(peak, floor float64, steps int) Schedule {
	return func(step int) float64 {
		progress := min(float64(step)/float64(max(steps, 1)), 1)
		return floor + (peak-floor)*(1+math.Cos(math.Pi*progress))/2
	}
}

// Staircase starts at rate, and multiplies it by factor after every period of so many steps.
func Staircase(rate, factor float64, period int) Schedule {
	return func(step int) float64 { return rate * math.Pow(factor, float64(step/max(period, 1))) }
}

// WithWarmup returns s scaled by a factor that rises linearly to 1 over the first steps.
func (s Schedule) WithWarmup(steps int) Schedule {
	return func(step int) float64 { return s(step) * min(float64(step+1)/float64(max(steps, 1)), 1) }
}
