package flow_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestEverySolverRecoversEachClass(t *testing.T) {
	labels := cycleLabels(3000, 3)
	for name, solver := range solvers {
		t.Run(name, func(t *testing.T) {
			s := flow.Sampler{Field: three, Guidance: flow.CFG{W: 1}, Solver: solver, Steps: 2 * flow.DefaultSteps(solver)}
			expectMoments(t, three, mustSample(t, s, labels).X, labels, 0.06)
		})
	}
}

// The coordinates of one sample of an isotropic Gaussian are so many samples in one dimension.
func TestEverySolverRecoversAGaussianOnEveryPath(t *testing.T) {
	const dim = 2048
	for pathName, path := range paths {
		m := gaussian(path, 0.5, slices.Repeat([]float64{2}, dim)...)
		for _, predicts := range predictions {
			for name, solver := range solvers {
				t.Run(fmt.Sprint(pathName, "/", predicts, "/", name), func(t *testing.T) {
					x := mustSample(t, flow.Sampler{Field: newExactModel(m, predicts), Solver: solver, Steps: 4 * flow.DefaultSteps(solver)}, []int{0}).X
					expectMoments(t, gaussian(path, 0.5, 2), x.Reshape(dim, 1), make([]int, dim), 0.05)
				})
			}
		}
	}
}

// An untrained network is as wrong as one can be where its output is singular.
func TestWrongNetworksStayFinite(t *testing.T) {
	for pathName, path := range paths {
		for _, predicts := range predictions {
			config := newSmallConfig(4, 2)
			config.Path, config.Predicts = path, predicts
			model := newRandomModel(config)
			for name, solver := range solvers {
				for _, steps := range []int{1, 25} {
					got, err := flow.Sampler{Field: model, Guidance: flow.CFG{W: 2}, Solver: solver, Steps: steps}.Sample(t.Context(), []int{0, 1})
					if err != nil || got.X.Abs().Max().Item() > 1e5 {
						t.Errorf("%d %s steps on %s predicting %s: %v, %v", steps, name, pathName, predicts, got.X, err)
					}
				}
			}
		}
	}
}

// measureODEError uses that the flow to N(μ, s²) takes x to μ + s·x.
func measureODEError(t *testing.T, solver flow.Solver, steps int) (maxError, evaluations float64) {
	start := tensor.New([]float32{-2, 0.5, 1.5}, 3, 1)
	got := mustSample(t, flow.Sampler{Field: gaussian(flow.Linear, 0.3, 2), Solver: solver, Steps: steps, Start: start}, make([]int, 3))
	return computeMaxDifference(got.X, start.Affine(0.3, 2)), got.Evaluations
}

func expectOrder(t *testing.T, name string, coarse, fine, expected float64) {
	t.Helper()
	if order := math.Log2(coarse / fine); !(math.Abs(order-expected) <= 0.15*expected) {
		t.Errorf("%s: halving the step took the error from %.3g to %.3g, which is order %.2f, not %v", name, coarse, fine, order, expected)
	}
}

// The last steps of Multistep make its error h²·log h.
func TestFixedStepSolversHaveTheirOrders(t *testing.T) {
	for solver, order := range map[flow.Solver]float64{flow.Euler{}: 1, flow.Heun{}: 2, flow.Multistep{}: 1.7} {
		coarse, _ := measureODEError(t, solver, 40)
		fine, _ := measureODEError(t, solver, 80)
		expectOrder(t, fmt.Sprintf("%T", solver), coarse, fine, order)
	}
}

// With a tolerance that accepts every step, and short of the last, the method is one of fixed steps.
func TestDormandPrinceHasOrderFive(t *testing.T) {
	swing := flow.ModelOf(flow.Space{Dim: 2, Classes: 1, Path: flow.Linear}, flow.Velocity, func(x flow.Var, t float64, _ []int) flow.Var {
		return autograd.Concat(1, x.Slice(1, 1, 2).Neg(), x.Slice(1, 0, 1)).Scale(float32(8 + 16*t))
	})
	maxError := func(steps int) float64 {
		s := flow.Sampler{Field: swing, Solver: flow.DormandPrince{Tolerance: 1}, Steps: steps, Start: tensor.New([]float32{1, 0}, 1, 2), Trajectory: true}
		halfway := mustSample(t, s, []int{0}).Trajectory[steps/2].Data() // after turning by 6
		return math.Hypot(float64(halfway[0])-math.Cos(6), float64(halfway[1])-math.Sin(6))
	}
	expectOrder(t, "Dormand–Prince", maxError(16), maxError(32), 5)
}

func TestDormandPrinceMeetsItsTolerance(t *testing.T) {
	cheaper := 0.0
	for _, tolerance := range []float64{1e-2, 1e-4, 1e-6} {
		maxError, evaluations := measureODEError(t, flow.DormandPrince{Tolerance: tolerance}, 1)
		if maxError > 15*tolerance || evaluations <= cheaper || evaluations > 200 {
			t.Errorf("tolerance %v: error %.3g after %v evaluations", tolerance, maxError, evaluations)
		}
		cheaper = evaluations
	}
}

func TestDormandPrinceGivesUpOnAFieldThatIsNotFinite(t *testing.T) {
	nan := float32(math.NaN())
	_, err := flow.Sampler{Field: newConstantField([3]float32{nan}, [3]float32{}), Solver: flow.DormandPrince{}}.Sample(t.Context(), []int{0})
	expectError(t, err, "cannot meet")
}

// On a Gaussian a step is linear in x and in its noise, so the weak error shows in the variance.
func TestNoisySolversHaveWeakOrderOne(t *testing.T) {
	const dim = 1 << 17
	field := gaussian(flow.Linear, 0.5, make([]float64, dim)...)
	for _, solver := range []flow.Solver{flow.SDE{Sigma: 1}, flow.Ancestral{}} {
		maxError := func(steps int) float64 {
			x := mustSample(t, flow.Sampler{Field: field, Solver: solver, Steps: steps}, []int{0}).X
			return math.Abs(math.Log(float64(x.Mul(x).Mean().Item()) / 0.25))
		}
		expectOrder(t, fmt.Sprintf("%T", solver), maxError(16), maxError(32), 1)
	}
}

// oneStep is a solver that takes a single step of another, between any two times.
type oneStep struct {
	flow.Solver
	from, to float64
}

func (s oneStep) Step(r *flow.Run, _, _ float64) { s.Solver.Step(r, s.from, s.to) }

// noiseOnly is a solver that replaces each point by the first noise that it is given.
type noiseOnly struct{}

func (noiseOnly) Step(r *flow.Run, _, _ float64) { r.X.CopyFrom(r.Noise()) }

func TestNoisyStepsFollowTheirFormulas(t *testing.T) {
	const from, to, v, sigma = 0.3, 0.45, 0.3, 1.5
	path, x, labels := flow.VariancePreserving, normal(6, 2), cycleLabels(6, 3)
	field, at, next := mixture.ThreeGaussians(path), path.At(from), path.At(to)
	step := func(field flow.Field, solver flow.Solver, x flow.Tensor) flow.Tensor {
		return mustSample(t, flow.Sampler{Field: field, Solver: solver, Steps: 1, Start: x}, labels).X
	}
	noise, score := step(field, noiseOnly{}, x), field.Score(constant(x), from, labels).Value()

	diffusion := sigma * at.Beta
	drift := tensor.Mix(1, field.Velocity(constant(x), from, labels).Value(), float32(diffusion*diffusion/2), score)
	expected := x.Add(tensor.Mix(to-from, drift, float32(diffusion*math.Sqrt(to-from)), noise))
	expectClose(t, "SDE", step(field, oneStep{flow.SDE{Sigma: sigma}, from, to}, x), expected, 1e-5)

	r := math.Exp(2*math.Log(at.Alpha/at.Beta) - 2*math.Log(next.Alpha/next.Beta))
	data := tensor.Mix(float32(1/at.Alpha), x, float32(at.Beta*at.Beta/at.Alpha), score)
	variance := math.Pow((1-r)*next.Beta*next.Beta, 1-v) * math.Pow((1-r)*at.Beta*at.Beta, v)
	expected = tensor.Mix(float32(r*next.Alpha/at.Alpha), x, float32((1-r)*next.Alpha), data).Add(noise.Scale(float32(math.Sqrt(variance))))
	expectClose(t, "ancestral", step(field, oneStep{flow.Ancestral{V: v}, from, to}, x), expected, 1e-5)
	expectClose(t, "the last ancestral step", step(field, oneStep{flow.Ancestral{V: v}, from, 1}, x), data, 1e-5)

	linear := step(three, oneStep{flow.Ancestral{V: v}, at.Progress(), next.Progress()}, x.Scale(float32(1/(at.Alpha+at.Beta))))
	expectClose(t, "ancestral on the linear path", linear.Scale(float32(next.Alpha+next.Beta)), expected, 1e-5)
}

// midpoint does plain tensor arithmetic on velocities, as a solver from outside would.
type midpoint struct{}

func (midpoint) Step(r *flow.Run, from, to float64) {
	h := float32(to - from)
	halfway := r.X.Add(r.Velocity(r.X, from).Scale(h / 2))
	r.X.SetMix(1, r.X, h, r.Velocity(halfway, (from+to)/2))
}

func TestASolverFromOutside(t *testing.T) {
	if maxError, evaluations := measureODEError(t, midpoint{}, 20); maxError > 1e-3 || evaluations != 40 {
		t.Errorf("error %.3g after %v evaluations", maxError, evaluations)
	}
}

// assigningHeun assigns to r.X, and keeps a velocity across another evaluation.
type assigningHeun struct{}

func (assigningHeun) Step(r *flow.Run, from, to float64) {
	h, start, slope := float32(to-from), r.X, r.Velocity(r.X, from)
	r.X = start.Add(slope.Scale(h))
	if to < 1 {
		r.X = start.Add(r.Velocity(r.X, to).Add(slope).Scale(h / 2))
	}
}

func TestASolverMayAssignToX(t *testing.T) {
	s, labels := flow.Sampler{Field: three, Solver: flow.Heun{}}, cycleLabels(40, 3)
	expected := mustSample(t, s, labels).X
	s.Solver = assigningHeun{}
	expectClose(t, "samples", mustSample(t, s, labels).X, expected, 1e-5)
}

// The flow to N(μ, s²) takes x to μ + s·x. On the steep path, the resolution of t limits the last step.
func TestDefaultSolverKeepsFineDetailAndConverges(t *testing.T) {
	for pathName, path := range paths {
		for _, deviation := range []float64{1, 0.1, 0.01} {
			previous := math.Inf(1)
			for _, steps := range []int{25, 50, 200, 1000} {
				s := flow.Sampler{Field: gaussian(path, deviation, 0), Steps: steps, Start: tensor.Full[float32](1, 1, 1)}
				relativeError := math.Abs(float64(mustSample(t, s, []int{0}).X.Item())/deviation - 1)
				if relativeError > 0.025 || relativeError > previous+1e-3 && pathName != "steep at 1" {
					t.Errorf("%s, deviation %v: the error is %.4f in %d steps, and %.4f in fewer", pathName, deviation, relativeError, steps, previous)
				}
				previous = relativeError
			}
		}
	}
}

func TestDefaultSolverKeepsTheWeightOfARareCluster(t *testing.T) {
	field := must(mixture.New(flow.Linear,
		mixture.Component{Weight: 0.95, Mean: []float64{-0.2}, Deviation: 0.01}, mixture.Component{Weight: 0.05, Mean: []float64{4}, Deviation: 0.01}))
	// The 95th percentile of the noise is 1.645.
	x := mustSample(t, flow.Sampler{Field: field, Start: tensor.New([]float32{1.62, 1.67}, 2, 1)}, []int{0, 0}).X
	expectClose(t, "either side of the boundary", x, tensor.New([]float32{-0.2, 4}, 2, 1), 0.1)
}

func TestEveryGridIncreasesFromTheStartToOne(t *testing.T) {
	for pathName, path := range paths {
		for name, solver := range solvers {
			for _, start := range []float64{0, 0.01, 0.04, 0.5, 0.9995} {
				for _, steps := range []int{1, 2, 3, 25, 400} {
					times := flow.Sampler{Field: gaussian(path, 1, 0), Solver: solver, Steps: steps, Edit: flow.Edit{T: start}}.Times()
					if times[0] != start || times[steps] != 1 || !slices.IsSorted(times) || len(slices.Compact(slices.Clone(times))) != steps+1 {
						t.Errorf("%s on %s, %d steps from %v: %.6g", name, pathName, steps, start, times[:min(steps, 5)])
					}
				}
			}
		}
	}
}

func TestTheStartDecidesTheSample(t *testing.T) {
	model := newRandomModel(newSmallConfig(2, 3)) // whose own solver adds noise
	s := flow.Sampler{Field: model, Start: normal(4, 2)}
	expected := mustSample(t, s, make([]int, 4)).X
	s.Seed = 1
	expectSame(t, "another seed", mustSample(t, s, make([]int, 4)).X, expected)

	const dim = 4096
	for name, solver := range solvers {
		s := flow.Sampler{Field: gaussian(flow.Linear, 1, make([]float64, dim)...), Solver: solver, Start: normal(1, dim)}
		x := mustSample(t, s, []int{0}).X
		s.Start = s.Start.Neg()
		if computeMaxDifference(x, mustSample(t, s, []int{0}).X) < 0.01 || math.Abs(float64(x.Variance().Item())-1) > 0.25 {
			t.Errorf("%s ignores the start, or gives the variance %v", name, x.Variance())
		}
	}
}

func TestAdaptiveSolverIgnoresACoarsePrecision(t *testing.T) {
	config := newSmallConfig(40, 3)
	config.Width, config.Inner = 64, 64
	s := flow.Sampler{Field: newRandomModel(config), Solver: flow.DormandPrince{Tolerance: 1e-5}}
	expected := mustSample(t, s, cycleLabels(3, 3)).X
	s.Precision = tensor.I8
	expectSame(t, "at I8", mustSample(t, s, cycleLabels(3, 3)).X, expected)
	if s.Solver = (flow.DormandPrince{}); s.WithDefaults().Precision == tensor.I8 {
		t.Error("the default tolerance keeps I8")
	}
}
