package nn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/tensor"
)

// Snapshot returns a copy of each parameter by name, which Assign restores.
func (ps Params[T]) Snapshot() map[string]tensor.Tensor[T] {
	values := ps.Views()
	for name, view := range values {
		values[name] = view.Clone()
	}
	return values
}

// Views returns each parameter's [autograd.Param.View] by name. They change as the parameters do.
func (ps Params[T]) Views() map[string]tensor.Tensor[T] {
	ps.Check("Params")
	views := make(map[string]tensor.Tensor[T], len(ps))
	for _, p := range ps {
		views[p.Name] = p.View()
	}
	return views
}

// Assign copies values into the parameters of the same names. A shared parameter may come under any
// of its names. If the names or shapes differ, it changes nothing and returns a *MismatchError.
func (ps Params[T]) Assign(values map[string]tensor.Tensor[T]) error {
	views := ps.Views()
	if len(ps) > 0 && maps.Equal(views, values) {
		return errors.New("the values are the parameters' own Views, so assigning them restores nothing; keep a Snapshot instead")
	}
	values, conflicts := ps.resolveAliases(values)
	if e := mismatch(views, values); e != nil || conflicts != nil {
		e = cmp.Or(e, new(MismatchError))
		e.Conflicting = conflicts
		return e
	}
	versions := map[*storage.Version]bool{}
	for _, view := range views {
		versions[versionOf(view)] = true
	}
	for name, value := range values {
		if versions[versionOf(value)] { // it may be overwritten before its turn, as in a swap
			values[name] = value.Clone()
		}
	}
	for _, p := range ps {
		p.Set(values[p.Name])
	}
	return nil
}

// resolveAliases returns the values with each alias replaced by its parameter's name, and lists
// the aliases whose value differs from one that the parameter already has.
func (ps Params[T]) resolveAliases(values map[string]tensor.Tensor[T]) (renamed map[string]tensor.Tensor[T], conflicts []string) {
	renamed = maps.Clone(values)
	for _, p := range ps {
		for _, alias := range p.Aliases {
			value, ok := renamed[alias]
			if !ok {
				continue
			}
			delete(renamed, alias)
			if first, ok := renamed[p.Name]; !ok {
				renamed[p.Name] = value
			} else if !identical(first, value) {
				conflicts = append(conflicts, p.Name+" and "+alias)
			}
		}
	}
	return renamed, conflicts
}

func identical[T tensor.Float](a, b tensor.Tensor[T]) bool {
	return a.Shape().Equal(b.Shape()) && slices.Compare(a.Clone().Data(), b.Clone().Data()) == 0 // NaN equals NaN
}

func versionOf[T tensor.Float](t tensor.Tensor[T]) *storage.Version {
	return storage.Of[storage.View[T]](t).Version
}

// A MismatchError lists the names at which a set of tensors differs from a model's parameters.
type MismatchError struct {
	Missing, Extra []string
	Misshapen      []string // each with both shapes
	Conflicting    []string // pairs of names of one shared parameter, with different values
}

func (e *MismatchError) Error() string {
	var parts []string
	for i, names := range [][]string{e.Missing, e.Extra, e.Misshapen, e.Conflicting} {
		if len(names) > 0 {
			parts = append(parts, []string{"missing: ", "extra: ", "wrong shape: ", "shared, but given different values: "}[i]+strings.Join(names, ", "))
		}
	}
	return "the weights do not match the model; " + strings.Join(parts, "; ")
}

// CheckFit returns a *MismatchError unless actual has exactly the names and shapes of expected.
func CheckFit[T tensor.Float](expected, actual map[string]tensor.Tensor[T]) error {
	if e := mismatch(expected, actual); e != nil {
		return e
	}
	return nil
}

func mismatch[T tensor.Float](expected, actual map[string]tensor.Tensor[T]) *MismatchError {
	var e MismatchError
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		if value, ok := actual[name]; !ok {
			e.Missing = append(e.Missing, name)
		} else if !value.Shape().Equal(expected[name].Shape()) {
			e.Misshapen = append(e.Misshapen, fmt.Sprintf("%s is %v, not %v", name, value.Shape(), expected[name].Shape()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(actual)) {
		if _, ok := expected[name]; !ok {
			e.Extra = append(e.Extra, name)
		}
	}
	if len(e.Missing)+len(e.Extra)+len(e.Misshapen) > 0 {
		return &e
	}
	return nil
}
