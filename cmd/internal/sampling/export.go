package sampling

import (
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
)

// RegisterExportable is Register for an exported sampler. That follows the ODE in float32 with the
// model's own guidance method, and has w as an input.
func (s *Settings) RegisterExportable(flags *flag.FlagSet) {
	except := []string{"guidance", "along", "precision"}
	for _, number := range s.numbers() {
		except = append(except, number.Flag)
	}
	s.Churn = 0
	s.Register(flags, except...)

	odeSolvers := slices.DeleteFunc(Solvers(), func(name string) bool {
		solver, _ := find("Sampler.Solver", solvers, name)
		traits := flow.TraitsOf(solver.build(*s, Helpers{}))
		return traits.Stochastic || traits.Tolerance > 0
	})
	flags.Lookup("solver").Usage = "`solver`: " + strings.Join(odeSolvers, ", ") + ", or " + Auto + " for the model's own"
	flags.Lookup("steps").Usage = fmt.Sprintf("`number` of steps, at most %d (default that of the model's solver)", flow.MaxTraceSteps)
	flags.Lookup("interval").Usage = "guide only at times in `LO,HI`, where 0 is noise and 1 is data (default always)"
}
