package autograd

import (
	"fmt"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// CheckGradients is PyTorch's gradcheck and gradgradcheck. It compares f's derivatives at the given inputs with
// central finite differences, up to the given order, and returns an error for the first mismatch. The result of f
// may have any shape. It calls f twice for each element and order, so keep inputs small, and away from points
// where f is not differentiable.
func CheckGradients(f func(xs ...Var[float64]) Var[float64], order int, inputs ...tensor.Tensor[float64]) error {
	if order < 1 || len(inputs) == 0 {
		panic(tensor.Errorf("CheckGradients", "order=%d and len(inputs)=%d must be at least 1", order, len(inputs)))
	}
	c := checker{f: f, tape: NewTape[float64]()}
	for _, input := range inputs {
		c.inputs = append(c.inputs, input.Clone())
	}
	rng := tensor.NewRNG(1)
	for n := 1; n <= order; n++ {
		// With random weights, errors in different elements of the result do not cancel.
		_, y := c.evaluate()
		weights := tensor.Uniform(rng, 0.5, 1.5, y.Shape()...)
		if err := c.compare(weights, len(inputs)); err != nil {
			return fmt.Errorf("order %d: %w", n, err)
		}
		c.f, c.inputs = weightedGradient(c.f), append(c.inputs, weights)
	}
	return nil
}

// weightedGradient returns the function that takes f's inputs and then weights for its result, and
// returns every VJP in one vector. Its first derivatives are f's second.
func weightedGradient(f func(xs ...Var[float64]) Var[float64]) func(xs ...Var[float64]) Var[float64] {
	return func(all ...Var[float64]) Var[float64] {
		xs, weights := all[:len(all)-1], all[len(all)-1]
		grads := VJP(f(xs...), weights, xs...)
		for i, g := range grads {
			grads[i] = g.Reshape(g.View().Size())
		}
		return Concat(0, grads...)
	}
}

type checker struct {
	f      func(xs ...Var[float64]) Var[float64]
	inputs []tensor.Tensor[float64]
	tape   *Tape[float64]
}

func (c *checker) evaluate() (xs []Var[float64], y Var[float64]) {
	c.tape.Reset()
	for _, input := range c.inputs {
		xs = append(xs, c.tape.Var(input))
	}
	return xs, c.f(slices.Clone(xs)...)
}

// compare checks the gradient of Sum(weights·f) from both Backward and Grad, since a VJP function may
// compute it differently for each. Inputs past the caller's own are the weights of lower orders.
func (c *checker) compare(weights tensor.Tensor[float64], callerInputCount int) error {
	xs, y := c.evaluate()
	loss := y.Mul(c.tape.Const(weights)).Sum()
	noise := 1e-8 * y.View().Abs().Sum().Item() // rounding in y, which the small step magnifies
	final, analytic := Backward(loss), make([][2]tensor.Tensor[float64], len(xs))
	for i, g := range Grad(loss, xs...) {
		analytic[i] = [...]tensor.Tensor[float64]{final.Of(xs[i]), g.Value()}
	}
	for i, input := range c.inputs {
		for at := range input.Data() {
			expected := c.difference(&input.Data()[at], weights)
			for _, gradient := range analytic[i] {
				if got := gradient.Data()[at]; !(math.Abs(got-expected) <= 1e-8+noise+1e-5*math.Abs(expected)) || math.IsInf(expected, 0) {
					name := fmt.Sprint("input ", i)
					if i >= callerInputCount {
						name = "the incoming gradient"
					}
					return fmt.Errorf("at element %d of %s, the VJP functions give %.8g but finite differences give %.8g", at, name, got, expected)
				}
			}
		}
	}
	return nil
}

// difference estimates the derivative of Sum(weights·f) with respect to one element.
func (c *checker) difference(element *float64, weights tensor.Tensor[float64]) float64 {
	center := *element
	defer func() { *element = center }()
	step := 1e-6 * max(math.Abs(center), 1)
	at := func(x float64) tensor.Tensor[float64] {
		*element = x
		_, y := c.evaluate()
		return y.Value()
	}
	return at(center+step).Sub(at(center-step)).Mul(weights).Sum().Item() / (2 * step)
}
