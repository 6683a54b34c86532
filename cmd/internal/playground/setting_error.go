package playground

import (
	"errors"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
)

// describeSettingError rephrases a sampler's error for the page, and attributes it to a control.
func (n Networks) describeSettingError(err error) apiError {
	settingErr, ok := errors.AsType[*flow.SettingError](err)
	if !ok {
		return inputErrorf("guidance", "%v", err)
	}
	switch field := settingErr.Field; {
	case field == "ClassifierGuidance.Classifier" && n.Classifier == nil:
		return inputErrorf("guidance", "this method needs a classifier; %s", n.NoClassifier)
	case field == "Autoguidance.Weak" && n.Weak == nil:
		return inputErrorf("guidance", "this method needs a weaker model; %s", n.NoWeak)
	case field == "Sampler.Steps":
		return inputErrorf("steps", "the number of steps %s", settingErr.Problem)
	case field == "Sampler.Solver":
		return inputErrorf("solver", "the solver %s", settingErr.Problem)
	case strings.HasSuffix(field, ".W"):
		return inputErrorf("w", "w %s", settingErr.Problem)
	}
	return inputErrorf("guidance", "the guidance method %s", settingErr.Problem)
}
