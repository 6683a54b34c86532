package nn

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// ParamsOf finds every parameter and [Buffer] that a model reaches through struct fields (exported or
// not), pointers, interfaces, slices, arrays and maps. One that is shared is listed once, with its other
// names as aliases.
//
// A name joins field names in snake case, indices and map keys with dots, as PyTorch's do. The tag
// `nn:"name"` renames a field and `nn:"-"` skips it. An embedded field adds nothing to the name, and
// neither does one with the tag `nn:",inline"`.
func ParamsOf[T tensor.Float, Model any](model Model) Params[T] {
	var params Params[T]
	occurrences, positions, taken := findOccurrences[autograd.Param[T]](model, false), map[*autograd.Param[T]]int{}, map[string]bool{}
	for _, at := range occurrences {
		if at.isAlias {
			continue
		}
		if taken[at.name] {
			panic(tensor.Errorf("ParamsOf", "two parameters are named %q; rename one with an nn tag", at.name))
		}
		taken[at.name], positions[at.target] = true, len(params)
		params = append(params, NamedParam[T]{Name: at.name, Param: at.target})
	}
	for _, at := range occurrences {
		if p := &params[positions[at.target]]; !taken[at.name] {
			taken[at.name], p.Aliases = true, append(p.Aliases, at.name)
		}
	}
	walk(model, func(_ string, buffer *Buffer[T]) {
		if index, ok := positions[buffer.bufferStorage]; ok {
			params[index].IsBuffer = true
		}
	})
	// Optimizers reject a parameter that no model lists. One that a tag skips is left out on purpose.
	for _, at := range findOccurrences[autograd.Param[T]](model, true) {
		at.target.Register()
	}
	return params
}
