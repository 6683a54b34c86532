// Package sampling maps the names and settings that users give to a flow.Sampler, in one way for
// every command. It loads no files.
package sampling

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/setting"
	"github.com/flowgrad/flowgrad/tensor"
)

// Settings choose a guidance method and a solver. Start from Defaults.
type Settings struct {
	Guidance string // one of Guidances
	W        float64
	Interval Interval // restricts any guidance method; the zero Interval does not
	Phi      float64  // rescale
	Parallel float64  // apg
	Momentum float64  // apg
	Radius   float64  // apg
	Rest     float64  // cfg-zero

	Solver    string  // one of Solvers, or Auto
	Steps     int     // 0 for the solver's default
	Churn     float64 // multistep
	Tolerance float64 // dopri
	Sigma     float64 // sde
	V         float64 // ancestral
	Along     string  // the path to follow; empty for the model's own

	Precision tensor.Precision

	flags  *flag.FlagSet // if registered, knows what the user gave
	except []string      // the flags there that are not these settings'
}

// Defaults returns CFG at w = 2 with the model's own solver, and each variant's default settings.
func Defaults() Settings {
	return Settings{
		Guidance: "cfg", W: 2, Phi: 0.7, Momentum: -0.5,
		Solver: Auto, Churn: flow.DefaultChurn, Tolerance: flow.DefaultTolerance, Sigma: 1, V: 0.3,
	}
}

// ForImages returns Defaults at the precision that is fastest on this CPU, whose images look like those of float32.
func ForImages() Settings {
	s := Defaults()
	s.Precision = tensor.SamplingPrecision()
	return s
}

// precision returns the one that the sampler uses, which an adaptive solver may raise.
func (s Settings) precision() tensor.Precision {
	solver, err := s.solver()
	if err != nil {
		return s.Precision
	}
	return flow.Sampler{Solver: solver.build(s, Helpers{}), Precision: s.Precision}.WithDefaults().Precision
}

// numbers are the settings that only some guidance methods or solvers read, except the interval.
func (s *Settings) numbers() setting.Table {
	number := func(flag string, value *float64, usage string) setting.Setting {
		return setting.Setting{Flag: flag, Value: setting.Number(value), Usage: usage}
	}
	return setting.Table{
		number("w", &s.W, "guidance `weight`: 0 is unconditional, 1 conditional, above 1 guided; the paper's w is this minus 1"),
		number("phi", &s.Phi, "rescale: the `fraction` of the rescaled velocity in the result"),
		number("parallel", &s.Parallel, "apg: the `weight` of the update's component parallel to the data estimate"),
		number("momentum", &s.Momentum, "apg: the momentum `coefficient` of the guidance update"),
		number("radius", &s.Radius, "apg: the maximum `norm` of the guidance update, or 0 for no limit"),
		number("rest", &s.Rest, "cfg-zero: zero-init, the `time` before which the velocity is zero, such as 0.04"),
		number("churn", &s.Churn, "multistep (DPM-Solver++(2M)): the `rate` at which it resamples the noise; 0 is the ODE"),
		number("tolerance", &s.Tolerance, "dopri (Dormand–Prince): the local error `tolerance`; below the default, -precision is always f32"),
		number("sigma", &s.Sigma, "sde (Euler–Maruyama): the diffusion `coefficient`; 0 is the ODE"),
		number("variance", &s.V, "ancestral (DDPM): the paper's `v`, from the posterior's variance (0) to the noising step's (1)"),
	}
}

// optional are all the settings that only some guidance methods or solvers read.
func (s *Settings) optional() setting.Table {
	return append(s.numbers(), setting.Setting{
		Flag: "interval", Value: setting.Parsed(&s.Interval, parseInterval),
		Usage: "guide only at times in `LO,HI`, where 0 is noise and 1 is data (default " + defaultInterval.String() + " for -guidance interval, otherwise always)",
	})
}

// Register adds a flag for each setting, with its present value as the default. It leaves out the
// named ones, for a command that takes a list of them instead.
func (s *Settings) Register(flags *flag.FlagSet, except ...string) {
	steps := "`number` of steps, which dopri divides further"
	if s.Steps == 0 {
		steps += fmt.Sprintf(" (default %d, or %d for dopri, or %d for a student, which can also take 1 or 2)",
			flow.DefaultSteps(flow.Euler{}), flow.DefaultSteps(flow.DormandPrince{}), flow.DefaultSteps(flow.DistilledSolver{}))
	}
	append(s.optional(), setting.Table{
		{Flag: "guidance", Value: setting.Word(&s.Guidance), Usage: "guidance `method`: " + strings.Join(Guidances(), ", ")},
		{Flag: "solver", Value: setting.Word(&s.Solver), Usage: "`solver`: " + strings.Join(Solvers(), ", ") + ", or " + Auto + " for the model's own"},
		{Flag: "steps", Value: setting.Integer(&s.Steps), Usage: steps},
		{Flag: "along", Value: setting.Word(&s.Along), Usage: "sample along this probability `path` instead of the model's own: linear, cosine or vp"},
		{
			Flag: "precision", Value: setting.Precision(&s.Precision, tensor.SamplingPrecision),
			Usage: "the `type` that matmuls quantize their operands to: f32, bf16, i16, i8, or auto for the fastest on this CPU",
		},
	}...).Register(flags, except...)
	s.flags, s.except = flags, except
}

// given reports whether the user chose a setting: by its flag, or without flags, by a value that differs.
func (s Settings) given(name string, differs bool) bool {
	if s.flags == nil {
		return differs
	}
	return setting.Given(s.flags, name) && !slices.Contains(s.except, name)
}

// Validate returns an error for an unknown name, a value out of range, or a setting that the chosen
// method and solver would ignore. It needs no model.
func (s Settings) Validate() error {
	guidance, guidanceErr := find("Sampler.Guidance", guidanceMethods, s.Guidance)
	solver, solverErr := s.solver()
	if err := cmp.Or(guidanceErr, solverErr); err != nil {
		return err
	}
	defaults := new(Defaults()).optional()
	for i, row := range s.optional() {
		if !s.Reads(row.Flag) && s.given(row.Flag, !row.Value.Equal(defaults[i].Value)) {
			return s.ignored(row.Flag)
		}
	}
	switch {
	case s.Steps < 0 || s.Steps > flow.MaxSamplerSteps || s.Steps == 0 && s.given("steps", false):
		return fmt.Errorf("-steps is %d, but must be from 1 to %d", s.Steps, flow.MaxSamplerSteps)
	case s.Tolerance == 0 && s.Reads("tolerance"):
		return errors.New("-tolerance is 0, but must be positive")
	case s.Along != "":
		if err := flow.StandardPath(s.Along).Validate(); err != nil {
			return fmt.Errorf("-along is %.40q, but must be linear, cosine or vp", s.Along)
		}
	}
	// An Interval validates the method inside it.
	interval := cmp.Or(s.interval(), Interval{0, 1})
	if err := (flow.Interval{Lo: interval.Lo, Hi: interval.Hi, Inside: guidance.build(s, Helpers{})}).Validate(); err != nil {
		return err
	}
	if validator, ok := solver.build(s, Helpers{}).(flow.Validator); ok {
		return validator.Validate()
	}
	return nil
}

func (s Settings) ignored(name string) error {
	if readers := namesReading(solvers, name); len(readers) > 0 {
		return fmt.Errorf("-%s does nothing with -solver %s; it is for -solver %s", name, s.Solver, strings.Join(readers, ", "))
	}
	return fmt.Errorf("-%s does nothing with -guidance %s; it is for -guidance %s", name, s.Guidance, strings.Join(namesReading(guidanceMethods, name), ", "))
}

// Reads reports whether the chosen method or solver reads one of the settings that only some do,
// named by its flag, such as "w", "interval" or "sigma". Auto may turn out to read "churn".
func (s Settings) Reads(name string) bool {
	return s.Solver == Auto && name == "churn" || slices.Contains(namesReading(guidanceMethods, name), s.Guidance) || slices.Contains(namesReading(solvers, name), s.Solver)
}

// Trimmed returns the settings without those that the chosen method and solver ignore. A sweep or a
// form, which holds settings for several methods at once, calls it after choosing one.
func (s Settings) Trimmed() Settings {
	s.optional().Take(new(Defaults()).optional(), func(flag string) bool { return !s.Reads(flag) })
	s.Precision, s.flags, s.except = s.precision(), nil, nil
	return s
}

// String describes the settings in one line, with the paper's w beside ours.
func (s Settings) String() string { return s.describe(s.Reads("w")) }

// Method is String without w, for a command that sweeps it.
func (s Settings) Method() string { return s.describe(false) }

func (s Settings) describe(withW bool) string {
	guidance, solver := s.Guidance+" guidance", fmt.Sprintf("%s solver, %d steps", s.Solver, s.steps())
	if s.Solver == "dopri" {
		solver = fmt.Sprintf("%s solver, at least %d steps", s.Solver, s.steps())
	}
	if withW {
		guidance += fmt.Sprintf(", w = %.6g (the paper's w = %.6g)", s.W, s.W-1)
	}
	if interval := s.interval(); interval != (Interval{}) {
		guidance += fmt.Sprintf(", for t in [%v, %v)", interval.Lo, interval.Hi)
	}
	for _, n := range s.numbers() {
		switch text := fmt.Sprintf(", %s %v", n.Flag, n.Value); {
		case slices.Contains(namesReading(solvers, n.Flag), s.Solver):
			solver += text
		case n.Flag != "w" && slices.Contains(namesReading(guidanceMethods, n.Flag), s.Guidance):
			guidance += text
		}
	}
	if s.Along != "" {
		solver += ", along the " + s.Along + " path"
	}
	if s.precision() != tensor.F32 {
		solver += ", in " + s.precision().String()
	}
	return guidance + "; " + solver
}
