package playground

import (
	"context"
	"time"

	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
)

// Limits on the controls.
const (
	maxW     = 10
	maxSteps = 100
)

// controls are the settings that the Digits and Plane views share.
type controls struct {
	Guidance string  `json:"guidance"`
	W        float64 `json:"w"`
	Solver   string  `json:"solver"`
	Steps    int     `json:"steps"`
	Seed     uint64  `json:"seed"`
	Time     float64 `json:"time"`
}

// Networks are a field and the auxiliary networks that can guide it.
type Networks struct {
	Field flow.Field
	sampling.Helpers
	// NoClassifier and NoWeak say how to get a network that is absent.
	NoClassifier, NoWeak string
}

// applyTo returns s with the values of the controls.
func (c controls) applyTo(s sampling.Settings) sampling.Settings {
	s.Guidance, s.W, s.Solver, s.Steps = c.Guidance, c.W, c.Solver, c.Steps
	return s.Trimmed()
}

// isWeighted reports whether the guidance method reads w.
func (c controls) isWeighted() bool { return c.applyTo(sampling.Defaults()).Reads("w") }

func (n Networks) newSampler(c controls, defaults sampling.Settings) (flow.Sampler, error) {
	s := c.applyTo(defaults)
	switch {
	case c.W < 0 || c.W > maxW:
		return flow.Sampler{}, inputErrorf("w", "w is %v, but must be from 0 to %d", c.W, maxW)
	case c.Steps < 1 || c.Steps > maxSteps:
		return flow.Sampler{}, inputErrorf("steps", "the number of steps is %d, but must be from 1 to %d", c.Steps, maxSteps)
	case c.Time < 0 || c.Time > 1:
		return flow.Sampler{}, inputErrorf("time", "the time is %v, but must be from 0 to 1", c.Time)
	}
	sampler, err := s.Sampler(n.Field, n.Helpers)
	if err != nil {
		return flow.Sampler{}, n.describeSettingError(err)
	}
	sampler.Seed = c.Seed
	return sampler, nil
}

// A cost is the NFE of one sample, and the time of the whole batch.
type cost struct {
	Evaluations           float64 `json:"evaluations"`
	ClassifierEvaluations float64 `json:"classifierEvaluations"`
	Milliseconds          float64 `json:"milliseconds"`
}

func timeSampling(ctx context.Context, sampler flow.Sampler, labels []int) (flow.Samples, cost, error) {
	start := time.Now()
	samples, err := sampler.Sample(ctx, labels)
	return samples, cost{samples.Evaluations, samples.ClassifierEvaluations, 1000 * time.Since(start).Seconds()}, err
}
