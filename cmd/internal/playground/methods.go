package playground

import (
	"context"
	"errors"
	"fmt"

	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
)

// samplerOptions are the guidance methods and solvers that the page offers for some networks.
type samplerOptions struct {
	Methods      []methodOption `json:"methods"`
	Solvers      []solverOption `json:"solvers"`
	WeightRanges weightRanges   `json:"weightRanges"`
}

type methodOption struct {
	Name       string `json:"name"`
	IsWeighted bool   `json:"weighted"` // it reads w
	Error      string `json:"problem"`  // why these networks do not support it, or ""
	methodDescription
}

// A methodDescription says what a guidance method does at w = 0 and above w = 1. At w = 1 every method is the conditional model.
type methodDescription struct {
	AtZero   string `json:"atZero"`
	AboveOne string `json:"aboveOne"`
}

var methodDescriptions = map[string]methodDescription{
	"cfg":                    {"Unconditional", "Extrapolated away from the unconditional model"},
	"interval":               {"Unconditional", "Extrapolated away from the unconditional model"},
	"classifier":             {"Unconditional", "Unconditional, plus w times the classifier's gradient"},
	"classifier-conditional": {"Conditional, minus the classifier's gradient", "Conditional, plus w − 1 times the classifier's gradient"},
	"rescale":                {"The unconditional velocity, rescaled toward the conditional one's standard deviation", "CFG, rescaled toward the conditional velocity's standard deviation"},
	"apg":                    {"Conditional, with APG's update reversed", "Conditional, plus the part of CFG's update that is orthogonal to the data estimate"},
	"cfg-zero":               {"The unconditional velocity, scaled to fit the conditional one", "CFG, from an unconditional velocity that is scaled to fit"},
	"autoguidance":           {"The weak model alone, which is given the label", "Extrapolated away from the weak model"},
}

type solverOption struct {
	Name         string `json:"name"`
	Title        string `json:"title"`
	DefaultSteps int    `json:"steps"`
}

func (n Networks) listOptions(ctx context.Context) samplerOptions {
	options := samplerOptions{WeightRanges: n.findWeightRanges(ctx)}
	for _, name := range sampling.Guidances() {
		options.Methods = append(options.Methods, n.describeMethod(ctx, name))
	}
	s := sampling.Defaults()
	s.W = n.getDefaultW()
	for _, s.Solver = range append([]string{sampling.Auto}, sampling.Solvers()...) {
		sampler, err := s.Sampler(n.Field, n.Helpers)
		option := solverOption{s.Solver, s.Solver, sampler.Steps}
		if err != nil {
			option.Title, option.DefaultSteps = s.Solver+" (unavailable)", flow.DefaultSteps(flow.DefaultSolver(n.Field))
		} else if resolved := s.For(n.Field).Solver; resolved != s.Solver {
			option.Title += ": " + resolved
		}
		options.Solvers = append(options.Solvers, option)
	}
	return options
}

func (n Networks) describeMethod(ctx context.Context, name string) methodOption {
	m := methodOption{Name: name, IsWeighted: controls{Guidance: name}.isWeighted(), methodDescription: methodDescriptions[name]}
	guidance, err := n.probeMethod(ctx, name, n.getDefaultW())
	if err != nil {
		m.Error = err.Error()
	}
	if interval, ok := guidance.(flow.Interval); ok {
		suffix := fmt.Sprintf(" from t = %v to %v, and conditional at other times", interval.Lo, interval.Hi)
		m.methodDescription = methodDescription{m.AtZero + suffix, m.AboveOne + suffix}
	}
	return m
}

// probeMethod draws one sample with a guidance method, so that only the method itself needs to know what it requires.
func (n Networks) probeMethod(ctx context.Context, name string, w float64) (flow.Guidance, error) {
	sampler, err := n.newSampler(controls{Guidance: name, W: w, Solver: sampling.Auto, Steps: 4}, sampling.Defaults())
	if err == nil {
		_, err = sampler.Sample(ctx, []int{0})
	}
	if errors.Is(err, flow.ErrNotFinite) {
		err = nil
	}
	return sampler.Guidance, err
}

// getDefaultW returns a weight that guides, within the range of a student.
func (n Networks) getDefaultW() float64 {
	if model, ok := n.Field.(*flow.Model); ok && model.Config().IsStudent() {
		return model.GuidanceRange().Clamp(sampling.Defaults().W)
	}
	return sampling.Defaults().W
}
