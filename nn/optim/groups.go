package optim

import (
	"maps"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Group is an optimizer of some of a model's parameters, like an entry of PyTorch's param_groups.
type Group[T tensor.Float] struct {
	Optimizer Optimizer[T]
	RateScale float64 // the group's learning rate over the one that [Groups.SetRate] is given
}

// Groups is one Optimizer that is made of several, each with its own parameters and settings.
type Groups[T tensor.Float] struct {
	groups []Group[T]
	params nn.Params[T] // of the built-in optimizers
}

// NewGroups joins optimizers. It panics if two have a parameter in common.
func NewGroups[T tensor.Float](groups ...Group[T]) *Groups[T] {
	g := &Groups[T]{groups: slices.Clone(groups)}
	stateSize := 0
	for i, group := range groups {
		if group.Optimizer == nil || !(group.RateScale > 0) {
			panic(tensor.Errorf("NewGroups", "group %d needs an Optimizer and a positive RateScale: RateScale=%v", i, group.RateScale))
		}
		if lister, ok := group.Optimizer.(paramLister[T]); ok {
			g.params = append(g.params, lister.getParams()...)
		}
		stateSize += len(group.Optimizer.State())
	}
	if g.params.Check("NewGroups"); len(g.State()) != stateSize {
		panic(tensor.Errorf("NewGroups", "two optimizers use the same name in their State"))
	}
	return g
}

// Step calls each group's Step. An Adam with an EMA is last, as that may cover the other groups' parameters.
func (g *Groups[T]) Step(grads autograd.Gradients[T]) {
	for _, isLast := range [...]bool{false, true} {
		for _, group := range g.groups {
			if adam, ok := group.Optimizer.(*Adam[T]); isLast == (ok && adam.Average != nil) {
				group.Optimizer.Step(grads)
			}
		}
	}
}

// SetRate sets each group's learning rate to rate·RateScale.
func (g *Groups[T]) SetRate(rate float64) {
	for _, group := range g.groups {
		group.Optimizer.SetRate(rate * group.RateScale)
	}
}

// State returns the union of the groups' states.
func (g *Groups[T]) State() map[string]tensor.Tensor[T] {
	state := map[string]tensor.Tensor[T]{}
	for _, group := range g.groups {
		maps.Copy(state, group.Optimizer.State())
	}
	return state
}

func (g *Groups[T]) getParams() nn.Params[T] { return g.params }

func (g *Groups[T]) isIncremental() bool {
	return !slices.ContainsFunc(g.groups, func(group Group[T]) bool { return asIncremental(group.Optimizer) == nil })
}

func (g *Groups[T]) launchUpdate(u update[T]) {
	for _, group := range g.groups {
		asIncremental(group.Optimizer).launchUpdate(u)
	}
}

func (g *Groups[T]) commitUpdate(p *autograd.Param[T]) {
	for _, group := range g.groups {
		asIncremental(group.Optimizer).commitUpdate(p)
	}
}

func (g *Groups[T]) endStep(isApplied bool) {
	for _, group := range g.groups {
		asIncremental(group.Optimizer).endStep(isApplied)
	}
}
