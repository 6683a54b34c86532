// Ch10 simulates ODEs and SDEs with the Euler–Maruyama method, and compares the results with their closed forms.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

// Tensor holds one coordinate for each particle.
type Tensor = tensor.Tensor[float64]

const (
	particleCount = 10_000
	stepSize      = 0.01
)

// An sde is dx = drift(x)·dt + sigma·dW. It is an ODE if sigma is 0.
type sde struct {
	drift func(x Tensor) Tensor
	sigma float64
}

// simulate takes Euler–Maruyama steps of size h. It returns the initial x, and x after each step.
func (e sde) simulate(x Tensor, h, duration float64) []Tensor {
	rng, trajectory := tensor.NewRNG(1), []Tensor{x}
	for range int(math.Round(duration / h)) {
		noise := tensor.Normal[float64](rng, x.Shape()...)
		x = x.Add(e.drift(x).Scale(h)).Add(noise.Scale(e.sigma * math.Sqrt(h)))
		trajectory = append(trajectory, x)
	}
	return trajectory
}

func printConvergence() {
	decay, brownianMotion := sde{drift: Tensor.Neg}, sde{func(x Tensor) Tensor { return x.Scale(0) }, 1}
	fmt.Println("    h  error of the ODE  variance of W")
	for _, h := range []float64{0.1, 0.05, 0.025} {
		x, w := decay.simulate(tensor.Scalar(1.0), h, 1), brownianMotion.simulate(tensor.Zeros[float64](particleCount), h, 1)
		fmt.Printf("%5.3f  %16.4f  %13.2f\n", h, math.Exp(-1)-x[len(x)-1].Item(), w[len(w)-1].Variance())
	}
}

// An ouProcess is the Ornstein–Uhlenbeck process dx = −theta·x·dt + sigma·dW, from x = start.
type ouProcess struct{ theta, sigma, start float64 }

func (p ouProcess) simulate(duration float64) []Tensor {
	drift := func(x Tensor) Tensor { return x.Scale(-p.theta) }
	return sde{drift, p.sigma}.simulate(tensor.Full(p.start, particleCount), stepSize, duration)
}

// computeMoments returns the closed form of the mean and the variance at time t.
func (p ouProcess) computeMoments(t float64) (mean, variance float64) {
	return p.start * math.Exp(-p.theta*t), p.sigma * p.sigma / (2 * p.theta) * (1 - math.Exp(-2*p.theta*t))
}

func printMoments(p ouProcess, trajectory []Tensor) {
	fmt.Println("   t  mean  exact  variance  exact")
	for _, t := range []float64{0.25, 1, 4} {
		x := trajectory[int(math.Round(t/stepSize))]
		mean, variance := p.computeMoments(t)
		fmt.Printf("%4.2f  %4.2f  %5.2f  %8.2f  %5.2f\n", t, x.Mean(), mean, x.Variance(), variance)
	}
}

// computeLogDensity returns log(0.3·N(x; −1, 0.5²) + 0.7·N(x; 1, 0.5²)), up to a constant.
func computeLogDensity(x autograd.Var[float64]) autograd.Var[float64] {
	left := x.Shift(1).Square().Scale(-2).Shift(math.Log(0.3))
	right := x.Shift(-1).Square().Scale(-2).Shift(math.Log(0.7))
	return autograd.Stack(0, left, right).LogSumExp(0)
}

// newLangevin returns dx = ∇log p(x)·dt + √2·dW.
func newLangevin(logDensity autograd.Func[float64]) sde {
	// The particles are independent, so the gradient of the sum has the score of each.
	score := autograd.Gradient(func(x autograd.Var[float64]) autograd.Var[float64] { return logDensity(x).Sum() })
	return sde{drift: score.At, sigma: math.Sqrt2}
}

func printLangevin(trajectory []Tensor) {
	fmt.Println("    t   mean  variance  P(x < 0)")
	for _, t := range []float64{0.1, 1, 3, 10} {
		x := trajectory[int(math.Round(t/stepSize))]
		fmt.Printf("%5v  %5.2f  %8.2f  %8.2f\n", t, x.Mean(), x.Variance(), x.Less(tensor.Scalar(0.0)).Mean())
	}
	mean, tail := 0.7-0.3, tensor.Scalar(-1/0.5).NormalCDF().Item() // of each component, beyond 0
	fmt.Printf("exact  %5.2f  %8.2f  %8.2f\n", mean, 1+0.5*0.5-mean*mean, 0.3*(1-tail)+0.7*tail)
}

// compareSolvers samples class 0 of three Gaussians from the same initial noise, along the ODE and along SDEs.
func compareSolvers() error {
	field, noise := mixture.ThreeGaussians(flow.Linear), tensor.Normal[float32](tensor.NewRNG(1), 4000, 2)
	fmt.Println("solver             mean x₂   std  correlation with ε")
	for _, solver := range []flow.Solver{flow.Euler{}, flow.SDE{Sigma: 1}, flow.SDE{Sigma: 3}} {
		sampler := flow.Sampler{Field: field, Solver: solver, Steps: 200, Start: noise}
		samples, err := sampler.Sample(context.Background(), make([]int, noise.Dim(0)))
		if err != nil {
			return err
		}
		mean := samples.X.Mean(0)
		centered := samples.X.Sub(mean)
		correlation := centered.Mul(noise).Mean().Div(centered.Std().Mul(noise.Std()))
		fmt.Printf("%-17s  %7.2f  %4.2f  %18.2f\n", fmt.Sprintf("%#v", solver), mean.At(1), centered.Std(), correlation)
	}
	return nil
}

func main() {
	path := flag.String("out", "sdes.png", "the PNG file to write")
	flag.Parse()

	fmt.Println("# Convergence")
	printConvergence()

	fmt.Println("\n# Ornstein–Uhlenbeck")
	process := ouProcess{theta: 1, sigma: 1, start: 2}
	ouTrajectory := process.simulate(4)
	printMoments(process, ouTrajectory)

	fmt.Println("\n# Langevin")
	langevinTrajectory := newLangevin(computeLogDensity).simulate(tensor.Full(-2.5, particleCount), stepSize, 10)
	printLangevin(langevinTrajectory)

	fmt.Println("\n# Sampling")
	if err := compareSolvers(); err != nil {
		log.Fatal(err)
	}
	if err := saveFigure(*path, process, ouTrajectory, langevinTrajectory); err != nil {
		log.Fatal(err)
	}
	fmt.Println("\n# Figure\nwrote", *path)
}
