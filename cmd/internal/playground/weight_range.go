package playground

import (
	"context"
	"math"

	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
)

// A weightRange is the guidance weights that a model supports, if it does not support all.
type weightRange struct {
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	Reason string  `json:"reason"` // a clause that follows "because"
}

// weightRanges are keyed by guidance method. A method that works at every weight, or at none, is absent.
type weightRanges map[string]weightRange

func (n Networks) findWeightRanges(ctx context.Context) weightRanges {
	model, ok := n.Field.(*flow.Model)
	if !ok || math.IsInf(model.GuidanceRange().Most, 1) {
		return nil
	}
	supported, ranges := model.GuidanceRange(), weightRanges{}
	reason := "the model has η = 0 and never learned the unconditional field"
	if config := model.Config(); config.IsStudent() {
		reason = "the student was distilled for those weights"
	} else if config.Eta == 1 {
		reason = "the model has η = 1 and never learned the conditional field"
	}
	for _, name := range sampling.Guidances() {
		_, insideErr := n.probeMethod(ctx, name, supported.Least)
		_, outsideErr := n.probeMethod(ctx, name, supported.Most+0.5)
		if insideErr == nil && outsideErr != nil {
			ranges[name] = weightRange{supported.Least, supported.Most, reason}
		}
	}
	return ranges
}

// findWeightRangesByEta returns the ranges of the Plane view's models, for the two label dropout rates that restrict them.
func findWeightRangesByEta(ctx context.Context) map[int]weightRanges {
	ranges := map[int]weightRanges{}
	for _, eta := range []int{0, 1} {
		s, _ := newUntrainedSnapshot(maxClasses, float64(eta)) // cannot fail for these constants
		ranges[eta] = Networks{Field: s.model, Classifier: s.classifier, Weak: s.model}.findWeightRanges(ctx)
	}
	return ranges
}
