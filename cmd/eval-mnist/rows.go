package main

import (
	"slices"

	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
)

var defaultWeights = []float64{1, 1.5, 2, 4}

// rows returns the settings that the sweep scores, given whether a classifier is available.
func (o *options) rows(classifier bool) []sampling.Settings {
	var rows []sampling.Settings
	if o.guidances == nil && o.weights == nil && o.solvers == nil {
		rows = o.listDefaultRows()
	} else {
		rows = o.combine(orDefault(o.guidances, "cfg", "classifier", "autoguidance"), orDefault(o.weights, defaultWeights...), orDefault(o.solvers, o.settings.Solver))
	}
	if o.guidances != nil {
		return rows
	}
	return slices.DeleteFunc(rows, func(row sampling.Settings) bool {
		return row.NeedsClassifier() && !classifier || row.NeedsWeak() && o.weak == ""
	})
}

// resolveAutoSolver replaces auto by the name of the model's own solver.
func (o *options) resolveAutoSolver(model flow.Field) {
	o.settings = o.settings.For(model)
	if i := slices.Index(o.solvers, sampling.Auto); i >= 0 && slices.Contains(o.solvers, o.settings.Solver) {
		o.solvers = slices.Delete(o.solvers, i, i+1)
	} else if i >= 0 {
		o.solvers[i] = o.settings.Solver
	}
}

// listDefaultRows sweeps w for CFG and classifier guidance. It has one weight for each other guidance method, and
// for each fixed-step solver that suits images.
func (o *options) listDefaultRows() []sampling.Settings {
	defaults := []string{o.settings.Solver}
	others := slices.DeleteFunc(sampling.Solvers(), func(name string) bool { return name == defaults[0] || name == "dopri" || name == "dpm3" })
	return slices.Concat(
		o.combine([]string{"cfg"}, defaultWeights, defaults),
		o.combine([]string{"classifier"}, []float64{1, 2, 4}, defaults),
		o.combine([]string{"classifier-conditional", "interval", "rescale", "apg", "cfg-zero", "autoguidance"}, []float64{2}, defaults),
		o.combine([]string{"cfg"}, []float64{1}, others),
	)
}

// combine returns a row for every guidance method, solver and weight. A method without a weight gets one row.
func (o *options) combine(guidances []string, weights []float64, solvers []string) (rows []sampling.Settings) {
	weights = slices.Sorted(slices.Values(weights))
	row := o.settings
	for _, row.Guidance = range guidances {
		for _, row.Solver = range solvers {
			for _, row.W = range weights {
				if rows = append(rows, row.Trimmed()); !row.Reads("w") {
					break
				}
			}
		}
	}
	return rows
}

func weightOf(row sampling.Settings) float64 {
	if !row.Reads("w") {
		return 1
	}
	return row.W
}

// canonicalize returns the canonical settings that give the same samples as row. At w = 1 most methods
// are u(x|y), and at w = 0 a classifier adds nothing to u(x|∅).
func canonicalize(row sampling.Settings) sampling.Settings {
	switch method := row.Guidance; {
	case row.W == 1 && slices.Contains([]string{"cfg", "classifier-conditional", "interval", "rescale", "apg", "autoguidance"}, method),
		row.W == 1 && method == "cfg-zero" && row.Rest == 0:
		row.Guidance = "vanilla"
	case row.W == 0 && method == "classifier", method == "interval" && row.Interval != (sampling.Interval{}):
		row.Guidance = "cfg"
	}
	return row.Trimmed()
}

func anyReads(rows []sampling.Settings, setting string) bool {
	return slices.ContainsFunc(rows, func(row sampling.Settings) bool { return row.Reads(setting) })
}

func orDefault[V string | float64](given []V, defaults ...V) []V {
	if given != nil {
		return given
	}
	return defaults
}
