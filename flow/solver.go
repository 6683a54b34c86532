package flow

// A Solver integrates the guided field. Several goroutines use it at once, each with its own Run, so
// it keeps any state in [Run.State]. It may also be a [Validator] or a [TraitDeclarer].
type Solver interface {
	// Step advances r.X from one time to a later one.
	Step(r *Run, from, to float64)
}

// SolverTraits tell a Sampler and a Likelihood how to use a Solver. The zero value suits an ODE
// solver with steps of equal length.
type SolverTraits struct {
	DefaultSteps int // 25 if 0
	// Grid returns stepCount + 1 increasing times from start to 1. It is uniform if nil.
	Grid func(space Space, start float64, stepCount int) []float64
	// Stochastic declares that the solver adds Gaussian noise.
	Stochastic bool
	// ForwardOnly declares that it cannot integrate from data back to noise.
	ForwardOnly bool
	// Tolerance is positive if it divides steps until their estimated error is below that.
	Tolerance float64
}

// A TraitDeclarer is a Solver whose traits are not the default ones.
type TraitDeclarer interface{ Traits() SolverTraits }

// TraitsOf returns a solver's traits, with the defaults filled in.
func TraitsOf(solver Solver) (traits SolverTraits) {
	if declarer, ok := solver.(TraitDeclarer); ok {
		traits = declarer.Traits()
	}
	if traits.DefaultSteps == 0 {
		traits.DefaultSteps = 25
	}
	if traits.Grid == nil {
		traits.Grid = func(_ Space, start float64, stepCount int) []float64 { return newGrid(start, stepCount, identity) }
	}
	return traits
}

// DefaultSteps returns the number of steps of a Sampler that has none.
func DefaultSteps(solver Solver) int { return TraitsOf(solver).DefaultSteps }

// newGrid applies an increasing map of [0, 1] to uniform times, and rescales them to [start, 1].
func newGrid(start float64, stepCount int, warp func(fraction float64) float64) []float64 {
	times := make([]float64, stepCount+1)
	for i := range times {
		times[i] = warp(float64(i) / float64(stepCount))
		times[i] += (1 - times[i]) * start
	}
	return times
}

// A SolverProvider is a Field that has a default solver of its own.
type SolverProvider interface{ Solver() Solver }

// DefaultSolver returns the field's own solver, if it is a [SolverProvider], and otherwise DPMSolver.
func DefaultSolver(field Field) Solver {
	if provider, ok := field.(SolverProvider); ok {
		return provider.Solver()
	}
	return DPMSolver{}
}

// A churningSolver is a stochastic default solver that has an ODE variant.
type churningSolver interface{ withoutNoise() Solver }

// A StandardSolver is the name of a solver that a model can be saved with.
type StandardSolver string

// The standard solvers.
const (
	EulerSolver      StandardSolver = "euler"
	MultistepSolver  StandardSolver = "multistep" // Multistep with DefaultChurn
	ThirdOrderSolver StandardSolver = "dpm3"      // DPMSolver
)

var standardSolvers = map[StandardSolver]Solver{
	"": Euler{}, EulerSolver: Euler{}, MultistepSolver: Multistep{Churn: DefaultChurn}, ThirdOrderSolver: DPMSolver{},
}

// Solver returns the solver of that name, which is Euler for the empty one.
func (s StandardSolver) Solver() Solver { return standardSolvers[s] }

// Validate returns an error unless s is empty or one of the standard solvers.
func (s StandardSolver) Validate() error {
	if s.Solver() == nil {
		return settingErrorf("Config.Solver", "is %.40q, but must be euler, multistep or dpm3", string(s))
	}
	return nil
}
