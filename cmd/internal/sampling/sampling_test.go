package sampling_test

import (
	"flag"
	"fmt"
	"io"
	"log"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

var (
	field   = mixture.ThreeGaussians(flow.Linear)
	helpers = sampling.Helpers{Classifier: field, Weak: field}
)

func parse(line string) (sampling.Settings, error) {
	s, flags := sampling.Defaults(), flag.NewFlagSet("test", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	s.Register(flags)
	if err := flags.Parse(strings.Fields(line)); err != nil {
		return s, err
	}
	_, err := s.Sampler(field, sampling.Helpers{Classifier: field, Weak: field})
	return s, cli.NameFlag(err)
}

func requireError(t *testing.T, what string, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("%s: got error %v, expected one that says %q", what, err, phrase)
	}
}

func TestFlagsReachTheSampler(t *testing.T) {
	cfg, auto := flow.CFG{W: 2}, flow.DPMSolver{}
	for line, expected := range map[string]flow.Sampler{
		"":                                       {Guidance: cfg, Solver: auto, Steps: 25},
		"-w 0 -solver heun -steps 7":             {Guidance: flow.CFG{}, Solver: flow.Heun{}, Steps: 7},
		"-solver dopri -tolerance 0.01":          {Guidance: cfg, Solver: flow.DormandPrince{Tolerance: 0.01}, Steps: 5},
		"-solver sde -sigma 0":                   {Guidance: cfg, Solver: flow.Euler{}, Steps: 25},
		"-guidance vanilla -solver ancestral":    {Guidance: flow.Vanilla{}, Solver: flow.Ancestral{V: 0.3}, Steps: 25},
		"-guidance rescale -phi 0":               {Guidance: cfg, Solver: auto, Steps: 25},
		"-guidance interval":                     {Guidance: flow.Interval{Lo: 0.2, Hi: 0.6, Inside: cfg}, Solver: auto, Steps: 25},
		"-guidance rescale -interval 0,.5":       {Guidance: flow.Interval{Hi: 0.5, Inside: flow.Rescale{W: 2, Phi: 0.7}}, Solver: auto, Steps: 25},
		"-guidance apg -parallel .1 -radius 3":   {Guidance: flow.APG{W: 2, Parallel: 0.1, Momentum: -0.5, Radius: 3}, Solver: auto, Steps: 25},
		"-guidance cfg-zero -rest .04":           {Guidance: flow.ZeroStar{W: 2, Rest: 0.04}, Solver: auto, Steps: 25},
		"-guidance autoguidance":                 {Guidance: flow.Autoguidance{W: 2, Weak: field}, Solver: auto, Steps: 25},
		"-guidance classifier -w 4":              {Guidance: flow.ClassifierGuidance{W: 4, Classifier: field}, Solver: auto, Steps: 25},
		"-guidance classifier-conditional -w -1": {Guidance: flow.ClassifierGuidance{W: -1, Classifier: field, Conditional: true}, Solver: auto, Steps: 25},
		"-along vp":                              {Field: flow.Along(flow.VariancePreserving, field), Guidance: cfg, Solver: auto, Steps: 25},
	} {
		if expected.Field == nil {
			expected.Field = field
		}
		s, err := parse(line)
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if got, err := s.Sampler(field, helpers); err != nil || got != expected {
			t.Errorf("%q: got %+v, %v, expected %+v", line, got, err, expected)
		}
	}
}

func TestEveryPairOfNamesSamples(t *testing.T) {
	s, err := parse("-guidance apg -momentum -0.2 -w 3 -interval 0,0.5 -solver sde -sigma 2 -steps 4")
	if err != nil {
		t.Fatal(err)
	}
	for _, s.Guidance = range sampling.Guidances() {
		for _, s.Solver = range sampling.Solvers() {
			sampler, err := s.Trimmed().Sampler(field, helpers)
			if err == nil {
				_, err = sampler.Sample(t.Context(), []int{0, 1})
			}
			if err != nil {
				t.Errorf("%v: %v", s, err)
			}
		}
	}
}

func TestInvalidFlagsAreRejected(t *testing.T) {
	for line, phrase := range map[string]string{
		"-guidance magic":                   "one of cfg, vanilla",
		"-solver magic":                     "one of euler",
		"-along magic":                      `-along is "magic"`,
		"-w NaN":                            "must be finite",
		"-steps 0":                          "-steps is 0",
		"-steps 10001":                      "from 1 to 10000",
		"-sigma 1":                          "-sigma does nothing with -solver dpm3; it is for -solver sde",
		"-phi 0.5":                          "it is for -guidance rescale",
		"-guidance vanilla -w 2":            "-w does nothing",
		"-guidance vanilla -interval 0,1":   "-interval does nothing",
		"-interval 0.5":                     "give two times",
		"-interval 0,0":                     "LO < HI",
		"-interval 0.21,0.23 -solver euler": "nothing would be guided",
		"-guidance cfg-zero -rest .6 -steps 2 -solver euler": "nothing would move",
		"-solver sde -sigma -1":                              "-sigma is -1",
		"-solver dopri -tolerance 0":                         "must be positive",
		"-guidance apg -momentum 1":                          "-momentum is 1",
	} {
		_, err := parse(line)
		requireError(t, line, err, phrase)
	}
}

func TestWithoutFlagsAChangedValueCountsAsGiven(t *testing.T) {
	s := sampling.Defaults()
	s.Sigma = 2
	requireError(t, "sigma", s.Validate(), "-sigma does nothing")
}

func TestACommandMayKeepAFlagForItself(t *testing.T) {
	s, flags := sampling.Defaults(), flag.NewFlagSet("test", flag.ContinueOnError)
	s.Register(flags, "w")
	list := flags.String("w", "", "")
	if err := flags.Parse([]string{"-w", "1,2", "-guidance", "vanilla"}); err != nil || s.Validate() != nil || *list != "1,2" {
		t.Errorf("got %v and %v, with the list %q", err, s.Validate(), *list)
	}
}

func TestTightTolerancesAreInFloat32(t *testing.T) {
	s := sampling.Defaults()
	s.Solver, s.Precision = "dopri", tensor.I8
	if got := s.Trimmed().Precision; got != tensor.I16 && got != tensor.F32 {
		t.Errorf("dopri runs in %v in place of i8", got)
	}
	s.Precision = tensor.BF16
	for tolerance, expected := range map[float64]tensor.Precision{flow.DefaultTolerance: tensor.BF16, 1e-6: tensor.F32} {
		s.Tolerance = tolerance
		sampler, err := s.Sampler(mixture.ThreeGaussians(flow.Linear), sampling.Helpers{})
		if err != nil || sampler.Precision != expected || s.Trimmed().Precision != expected || strings.Contains(s.String(), "bf16") != (expected == tensor.BF16) {
			t.Errorf("%v runs in %v, expected %v: %v", s, sampler.Precision, expected, err)
		}
	}
}

func TestHelpersAreRequired(t *testing.T) {
	s := sampling.Defaults()
	requireError(t, "cfg", s.CheckFiles("file", ""), "-classifier does nothing with -guidance cfg")
	s.Guidance = "autoguidance"
	requireError(t, "autoguidance", s.CheckFiles("", ""), "needs -weak FILE")
	if err := s.CheckFiles("", "file"); err != nil || !s.NeedsWeak() || s.NeedsClassifier() {
		t.Errorf("autoguidance needs a weak model alone, but: %v", err)
	}
	s.Guidance = "classifier"
	_, err := s.Sampler(field, sampling.Helpers{})
	requireError(t, "classifier", err, "needs a classifier")
}

func Example() {
	settings, flags := sampling.Defaults(), flag.NewFlagSet("example", flag.ExitOnError)
	settings.Register(flags)
	if err := flags.Parse([]string{"-guidance", "rescale", "-w", "3.3", "-interval", "0.2,0.6", "-solver", "sde"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(settings)
	// Output: rescale guidance, w = 3.3 (the paper's w = 2.3), for t in [0.2, 0.6), phi 0.7; sde solver, 25 steps, sigma 1
}
