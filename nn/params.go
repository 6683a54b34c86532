package nn

import (
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A NamedParam is a parameter with its path in a model, such as "blocks.0.up.weight".
type NamedParam[T tensor.Float] struct {
	Name string
	*autograd.Param[T]
	// Aliases are its other paths, if the model shares it.
	Aliases []string
	// IsBuffer marks the storage of a [Buffer], which gets no gradient.
	IsBuffer bool
}

func (p NamedParam[T]) paths() []string { return append([]string{p.Name}, p.Aliases...) }

// Params lists the parameters and the buffers of a model, as PyTorch's state_dict does.
type Params[T tensor.Float] []NamedParam[T]

// Count returns the number of elements in all parameters, without the buffers.
func (ps Params[T]) Count() int {
	count := 0
	for _, p := range ps {
		if !p.IsBuffer {
			count += p.Shape().Size()
		}
	}
	return count
}

// Partition returns the parameters for which isSelected is true, and the others. It makes the parameter groups of optimizers.
func (ps Params[T]) Partition(isSelected func(NamedParam[T]) bool) (selected, others Params[T]) {
	for _, p := range ps {
		if isSelected(p) {
			selected = append(selected, p)
		} else {
			others = append(others, p)
		}
	}
	return selected, others
}

// Buffers returns the entries that are buffers.
func (ps Params[T]) Buffers() Params[T] {
	return slices.DeleteFunc(slices.Clone(ps), func(p NamedParam[T]) bool { return !p.IsBuffer })
}

// Under returns the parameters at or below a path, such as "blocks.0". It panics if there are
// none, since a misspelled path would otherwise freeze or train nothing.
func (ps Params[T]) Under(path string) Params[T] {
	inside := func(name string) bool { return strings.HasPrefix(name+".", path+".") }
	below := slices.DeleteFunc(slices.Clone(ps), func(p NamedParam[T]) bool { return !slices.ContainsFunc(p.paths(), inside) })
	if len(below) == 0 {
		panic(tensor.Errorf("Under", "there is no parameter at or below %q", path))
	}
	return below
}

// Freeze makes the parameters constants, which get no gradients and which optimizers skip.
// It also stops layers from updating the buffers, so a [BatchNorm] normalizes by its running statistics.
func (ps Params[T]) Freeze() {
	for _, p := range ps {
		p.Frozen = true
	}
}

// Unfreeze undoes Freeze.
func (ps Params[T]) Unfreeze() {
	for _, p := range ps {
		p.Frozen = false
	}
}

// Check panics on behalf of op if a name or a parameter is listed twice, as it may be in two lists
// joined with append. Files and optimizers keep one tensor for each name.
func (ps Params[T]) Check(op string) {
	const hint = "; to join models, pass ParamsOf one struct or slice that holds them all"
	taken, names := map[string]bool{}, map[*autograd.Param[T]]string{}
	for _, p := range ps {
		if taken[p.Name] {
			panic(tensor.Errorf(op, "two parameters are named %q"+hint, p.Name))
		}
		if name, ok := names[p.Param]; ok {
			panic(tensor.Errorf(op, "%q and %q are one parameter"+hint, name, p.Name))
		}
		taken[p.Name], names[p.Param] = true, p.Name
	}
}
