package sampling

import "github.com/flowgrad/flowgrad/flow"

// Distilled is the name of a student's guidance method and solver.
const Distilled = "distilled"

// useDistilledGuidance replaces CFG, for a student, by the method in which it has learned CFG.
func (s Settings) useDistilledGuidance(field flow.Field) Settings {
	if model, ok := field.(*flow.Model); !ok || !model.Config().IsStudent() {
		return s
	}
	switch s.Guidance {
	case "vanilla":
		s.Guidance, s.W = Distilled, 1
	case "cfg":
		s.Guidance = Distilled
	}
	return s
}
