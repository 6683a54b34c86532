// Package mixture gives everything about a mixture of Gaussians exactly: its velocity, score,
// density and posterior at every time of a path. A Mixture stands in for both a trained model and a
// trained classifier, so that guidance and solvers can be studied apart from any error of learning.
//
// At time t, a component N(μ, s²·I) has become N(α·μ, v·I), with v = α²·s² + β².
package mixture

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Component is the Gaussian N(Mean, Deviation²·I). A class may have several.
type Component struct {
	Class     int
	Weight    float64 // relative to the others
	Mean      []float64
	Deviation float64
}

// A Mixture is a flow.Field and a flow.Posterior. Its methods that take a flow.Var are differentiable
// in it, and take labels as a flow.Field does.
type Mixture struct {
	space      flow.Space
	components []Component // whose weights add up to 1
}

// New returns a mixture whose classes are numbered from 0, without gaps.
func New(path flow.Path, components ...Component) (*Mixture, error) {
	if len(components) == 0 || len(components[0].Mean) == 0 {
		return nil, errors.New("a mixture needs a component, with at least one dimension")
	}
	m := &Mixture{flow.Space{Dim: len(components[0].Mean), Path: path}, slices.Clone(components)}
	total, classes := 0.0, map[int]bool{}
	for i, c := range components {
		if err := c.validate(m.space.Dim); err != nil {
			return nil, fmt.Errorf("component %d: %w", i, err)
		}
		total, classes[c.Class] = total+c.Weight, true
	}
	m.space.Classes = len(classes)
	for i, c := range components {
		if c.Class < 0 || c.Class >= len(classes) {
			return nil, fmt.Errorf("component %d has class %d, but the %d classes must be numbered from 0", i, c.Class, len(classes))
		}
		m.components[i].Weight, m.components[i].Mean = c.Weight/total, slices.Clone(c.Mean)
	}
	if err := (flow.Sampler{Field: m}).Validate(); err != nil {
		return nil, err
	}
	return m, nil
}

func (c Component) validate(dim int) error {
	notFinite := func(x float64) bool { return !(math.Abs(x) <= math.MaxFloat32) }
	switch {
	case len(c.Mean) != dim:
		return fmt.Errorf("its mean has %d dimensions, but the first has %d", len(c.Mean), dim)
	case slices.ContainsFunc(c.Mean, notFinite):
		return fmt.Errorf("its mean %v is not finite", c.Mean)
	case c.Weight <= 0 || c.Deviation <= 0 || notFinite(c.Weight) || notFinite(c.Deviation):
		return fmt.Errorf("its weight %v and standard deviation %v must be positive and finite", c.Weight, c.Deviation)
	}
	return nil
}

// ThreeGaussians returns an example like that of Ho and Salimans's Figure 2: three equally likely classes
// in the plane, of standard deviation ½, evenly spaced on the unit circle. It panics if the path is not valid.
func ThreeGaussians(path flow.Path) *Mixture {
	var components []Component
	for class := range 3 {
		sin, cos := math.Sincos(math.Pi/2 + float64(class)*2*math.Pi/3)
		components = append(components, Component{Class: class, Weight: 1, Mean: []float64{cos, sin}, Deviation: 0.5})
	}
	m, err := New(path, components...)
	if err != nil {
		panic(tensor.Errorf("ThreeGaussians", "%v", err))
	}
	return m
}

// Blurred returns the mixture with each component 1.5 times as wide: an exact weak model, for flow.Autoguidance.
func (m *Mixture) Blurred() *Mixture {
	blurred := &Mixture{m.space, slices.Clone(m.components)}
	for i := range blurred.components {
		blurred.components[i].Deviation *= 1.5
	}
	return blurred
}

// Space returns what the mixture is defined on.
func (m *Mixture) Space() flow.Space { return m.space }

// Components returns the Gaussians, whose weights add up to 1. The caller must not change them.
func (m *Mixture) Components() []Component { return m.components }

// Draw samples n labeled points, as a data set. Point i depends only on the seed and i.
func (m *Mixture) Draw(n int, seed uint64) flow.Points {
	points := flow.Points{X: tensor.Zeros[float32](n, m.space.Dim), Labels: make([]int, n)}
	for i := range n {
		rng, x := tensor.NewRNG(seed).Stream(i), points.X.Row(i)
		c := m.pick(rng.Float64())
		tensor.FillNormal(rng, x)
		for j, mean := range c.Mean {
			x[j] = float32(mean + c.Deviation*float64(x[j]))
		}
		points.Labels[i] = c.Class
	}
	return points
}

// pick inverts the components' distribution function.
func (m *Mixture) pick(u float64) Component {
	last := len(m.components) - 1
	for _, c := range m.components[:last] {
		if u -= c.Weight; u < 0 {
			return c
		}
	}
	return m.components[last]
}
