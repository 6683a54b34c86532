package sampling

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
)

// Helpers are the auxiliary networks that some guidance methods need. A method ignores those that it does not.
type Helpers struct {
	Classifier flow.Posterior
	Weak       flow.Field
}

// A method is a guidance method or a solver, with the flags that it reads.
type method[T any] struct {
	name  string
	reads []string
	build func(Settings, Helpers) T
}

func weighted(more ...string) []string { return append(more, "w", "interval") }

func buildCFG(s Settings, _ Helpers) flow.Guidance { return flow.CFG{W: s.W} }

var guidanceMethods = []method[flow.Guidance]{
	{"cfg", weighted(), buildCFG},
	{"vanilla", nil, func(Settings, Helpers) flow.Guidance { return flow.Vanilla{} }},
	{"classifier", weighted("classifier"), func(s Settings, h Helpers) flow.Guidance {
		return flow.ClassifierGuidance{W: s.W, Classifier: h.Classifier}
	}},
	{"classifier-conditional", weighted("classifier"), func(s Settings, h Helpers) flow.Guidance {
		return flow.ClassifierGuidance{W: s.W, Classifier: h.Classifier, Conditional: true}
	}},
	{"interval", weighted(), buildCFG},
	{"rescale", weighted("phi"), func(s Settings, _ Helpers) flow.Guidance {
		if s.Phi == 0 {
			return flow.CFG{W: s.W}
		}
		return flow.Rescale{W: s.W, Phi: s.Phi}
	}},
	{"apg", weighted("parallel", "momentum", "radius"), func(s Settings, _ Helpers) flow.Guidance {
		return flow.APG{W: s.W, Parallel: s.Parallel, Momentum: s.Momentum, Radius: s.Radius}
	}},
	{"cfg-zero", weighted("rest"), func(s Settings, _ Helpers) flow.Guidance { return flow.ZeroStar{W: s.W, Rest: s.Rest} }},
	{"autoguidance", weighted("weak"), func(s Settings, h Helpers) flow.Guidance { return flow.Autoguidance{W: s.W, Weak: h.Weak} }},
	{Distilled, []string{"w"}, func(s Settings, _ Helpers) flow.Guidance { return flow.Distilled{W: s.W} }},
}

var solvers = []method[flow.Solver]{
	{"euler", nil, func(Settings, Helpers) flow.Solver { return flow.Euler{} }},
	{"multistep", []string{"churn"}, func(s Settings, _ Helpers) flow.Solver { return flow.Multistep{Churn: s.Churn} }},
	{"dpm3", nil, func(Settings, Helpers) flow.Solver { return flow.DPMSolver{} }},
	{"heun", nil, func(Settings, Helpers) flow.Solver { return flow.Heun{} }},
	{"dopri", []string{"tolerance"}, func(s Settings, _ Helpers) flow.Solver { return flow.DormandPrince{Tolerance: s.Tolerance} }},
	{"sde", []string{"sigma"}, func(s Settings, _ Helpers) flow.Solver {
		if s.Sigma == 0 {
			return flow.Euler{}
		}
		return flow.SDE{Sigma: s.Sigma}
	}},
	{"ancestral", []string{"variance"}, func(s Settings, _ Helpers) flow.Solver { return flow.Ancestral{V: s.V} }},
	{Distilled, nil, func(Settings, Helpers) flow.Solver { return flow.DistilledSolver{} }},
}

// Auto stands for the solver that a model was made for, until [Settings.For] names it.
const Auto = "auto"

// For returns the settings with a field's own solver instead of Auto, and its own guidance method instead of CFG.
func (s Settings) For(field flow.Field) Settings {
	for _, m := range solvers {
		if s.Solver == Auto && m.build(Defaults(), Helpers{}) == flow.DefaultSolver(field) {
			s.Solver = m.name
		}
	}
	return s.useDistilledGuidance(field)
}

// solver returns the chosen solver. That of Auto builds nil, which a flow.Sampler reads in the same way.
func (s Settings) solver() (method[flow.Solver], error) {
	auto := method[flow.Solver]{Auto, nil, func(Settings, Helpers) flow.Solver { return nil }}
	return find("Sampler.Solver", append(slices.Clip(solvers), auto), s.Solver)
}

// Guidances returns the names of the guidance methods, except a student's.
func Guidances() []string { return names(guidanceMethods[:len(guidanceMethods)-1]) }

// Solvers returns the names of the solvers, except a student's.
func Solvers() []string { return names(solvers[:len(solvers)-1]) }

func names[T any](methods []method[T]) (names []string) {
	for _, m := range methods {
		names = append(names, m.name)
	}
	return names
}

func namesReading[T any](methods []method[T], setting string) []string {
	return names(slices.DeleteFunc(slices.Clone(methods), func(m method[T]) bool { return !slices.Contains(m.reads, setting) }))
}

func find[T any](field string, methods []method[T], name string) (method[T], error) {
	if i := slices.Index(names(methods), name); i >= 0 {
		return methods[i], nil
	}
	return method[T]{}, &flow.SettingError{Field: field, Problem: fmt.Sprintf("is %.40q, but must be one of %s", name, strings.Join(names(methods), ", "))}
}

// NeedsClassifier reports whether the guidance method needs Helpers.Classifier.
func (s Settings) NeedsClassifier() bool { return s.Reads("classifier") }

// NeedsWeak reports whether the guidance method needs Helpers.Weak.
func (s Settings) NeedsWeak() bool { return s.Reads("weak") }

// CheckFiles is for a command with the flags -classifier and -weak. Given their values, it returns an
// error if the method would ignore a file, or lacks the weak model, which unlike a classifier is not searched for.
func (s Settings) CheckFiles(classifier, weak string) error {
	switch {
	case classifier != "" && !s.NeedsClassifier():
		return s.ignored("classifier")
	case weak != "" && !s.NeedsWeak():
		return s.ignored("weak")
	case weak == "" && s.NeedsWeak():
		return fmt.Errorf("-guidance %s needs -weak FILE", s.Guidance)
	}
	return nil
}

func (s Settings) steps() int {
	solver, err := s.solver()
	if err != nil {
		return s.Steps
	}
	return cmp.Or(s.Steps, flow.DefaultSteps(solver.build(s, Helpers{})))
}

// Sampler validates the settings and returns their sampler for a field. The caller sets its Seed.
// An error about one setting is a *flow.SettingError, for the caller to word.
func (s Settings) Sampler(field flow.Field, helpers Helpers) (flow.Sampler, error) {
	s = s.For(field)
	if err := s.Validate(); err != nil {
		return flow.Sampler{}, err
	}
	guidance, _ := find("Sampler.Guidance", guidanceMethods, s.Guidance)
	solver, _ := s.solver()
	sampler := flow.Sampler{Field: field, Guidance: guidance.build(s, helpers), Solver: solver.build(s, helpers), Steps: s.steps(), Precision: s.precision()}
	if interval := s.interval(); interval != (Interval{}) {
		sampler.Guidance = flow.Interval{Lo: interval.Lo, Hi: interval.Hi, Inside: sampler.Guidance}
	}
	if s.Along != "" {
		sampler.Field = flow.Along(flow.StandardPath(s.Along), field)
	}
	return sampler, sampler.Validate()
}
