package flow

import (
	"cmp"

	"github.com/flowgrad/flowgrad/autograd"
)

// The methods here guide with a second network.

// A Posterior gives p(y|x) for a noisy x: a trained Classifier, or an exact formula.
// Several goroutines may evaluate it at once, each on its own tape. It may also be a [LabelChecker].
type Posterior interface {
	Space() Space
	// Logits returns log p(y|x) up to a constant, of shape [n, Classes] and differentiable in the
	// normalized points x. There is one time for all points or one for each.
	Logits(x Var, times []float64) Var
}

// ClassifierGuidance adds the gradient of a classifier, with weight W.
type ClassifierGuidance struct {
	W          float64
	Classifier Posterior
	// Conditional starts from u(x|y), and so never needs the label ∅.
	Conditional bool
}

// Velocity returns u(x|∅) + w·a_t·∇log p(y|x), or if Conditional, u(x|y) + (w − 1)·a_t·∇log p(y|x).
func (g ClassifierGuidance) Velocity(q *Query) Var {
	base, weight := q.Unconditional, g.W
	if g.Conditional {
		base, weight = q.Conditional, g.W-1
	}
	if weight == 0 {
		return base()
	}
	return autograd.Mix(1, base(), float32(weight), q.Attraction(g.Classifier))
}

// Validate returns an error unless W is finite.
func (g ClassifierGuidance) Validate() error { return validateFinite("ClassifierGuidance.W", g.W) }

func (g ClassifierGuidance) validateSampler(s Sampler) error {
	if g.Classifier == nil {
		return settingErrorf("ClassifierGuidance.Classifier", "is not set, but this method needs a classifier")
	}
	_, err := s.Field.Space().matchClassifier(g.Classifier)
	return err
}

func (s Space) matchClassifier(classifier Posterior) (coordinateChange, error) {
	change, err := s.matchAuxiliary("ClassifierGuidance.Classifier", classifier.Space())
	return change, cmp.Or(s.requireGaussianSource("Sampler.Guidance", "converts a classifier's score to a velocity"), err)
}

// Autoguidance extrapolates away from a smaller or less trained model, with weight W (Karras et al. 2024).
type Autoguidance struct {
	W    float64
	Weak Field
}

// Velocity returns weak + w·(main − weak), both conditional, which takes one pass at w = 0 or 1.
func (g Autoguidance) Velocity(q *Query) Var {
	switch g.W {
	case 0:
		return q.ConditionalOf(g.Weak)
	case 1:
		return q.Conditional()
	}
	return extrapolate(g.W, q.ConditionalOf(g.Weak), q.Conditional())
}

// Validate returns an error unless W is finite.
func (g Autoguidance) Validate() error { return validateFinite("Autoguidance.W", g.W) }

func (g Autoguidance) validateSampler(s Sampler) error {
	if g.Weak == nil {
		return settingErrorf("Autoguidance.Weak", "is not set, but this method needs a weak model")
	}
	_, err := s.Field.Space().matchAuxiliary("Autoguidance.Weak", g.Weak.Space())
	return err
}
