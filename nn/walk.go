package nn

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/autograd"
)

// walk calls found once for each *Target that a model reaches, in a fixed order, with its path.
func walk[Target, Model any](model Model, found func(name string, target *Target)) {
	for _, at := range findOccurrences[Target](model, false) {
		if !at.isAlias {
			found(at.name, at.target)
		}
	}
}

// An occurrence is one path to a target.
type occurrence[Target any] struct {
	name    string
	target  *Target
	isAlias bool // an earlier path leads there too
}

// findOccurrences returns the paths to every *Target in a model, if asked even through fields that a tag skips.
func findOccurrences[Target, Model any](model Model, skipped bool) []occurrence[Target] {
	w := walker[Target]{skipped: skipped, seen: map[reference]span{}}
	w.search(reflect.ValueOf(model), "")
	return w.occurrences
}

type walker[Target any] struct {
	skipped     bool
	occurrences []occurrence[Target]
	seen        map[reference]span
}

type reference struct {
	address uintptr
	kind    reflect.Type
}

// A span is the occurrences below a reference, and its path when they were found. It is empty until the
// search there has ended, which cuts cycles.
type span struct {
	name   string
	lo, hi int
}

// maxOccurrences bounds the search for further paths, whose number can be exponential.
const maxOccurrences = 1 << 16

func (w *walker[Target]) search(v reflect.Value, name string) {
	if !v.IsValid() || !mayHoldLayers(v.Type()) {
		return
	}
	if v.Kind() != reflect.Pointer && v.Kind() != reflect.Map {
		w.descend(v, name)
		return
	}
	key := reference{v.Pointer(), v.Type()}
	if first, ok := w.seen[key]; ok {
		for _, at := range w.occurrences[first.lo:first.hi] {
			if len(w.occurrences) < maxOccurrences {
				below := strings.TrimPrefix(strings.TrimPrefix(at.name, first.name), ".")
				w.occurrences = append(w.occurrences, occurrence[Target]{join(name, below), at.target, true})
			}
		}
	} else if !v.IsNil() {
		lo := len(w.occurrences)
		w.seen[key] = span{}
		w.descend(v, name)
		w.seen[key] = span{name, lo, len(w.occurrences)}
	}
}

func (w *walker[Target]) descend(v reflect.Value, name string) {
	if v.Type() == reflect.TypeFor[*Target]() {
		w.occurrences = append(w.occurrences, occurrence[Target]{name: name, target: (*Target)(v.UnsafePointer())})
		return
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		w.search(v.Elem(), name)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			w.search(v.Index(i), join(name, strconv.Itoa(i)))
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		for _, key := range keys {
			w.search(v.MapIndex(key), join(name, fmt.Sprint(key)))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if label := fieldLabel(field); label != "-" || w.skipped {
				w.search(value, join(name, label))
			}
		}
	}
}

// mayHoldLayers rules out plain data, and the tapes and optimizers that only refer to parameters.
func mayHoldLayers(t reflect.Type) bool {
	switch t {
	case reflect.TypeFor[autograd.Tape[float32]](), reflect.TypeFor[Params[float32]](),
		reflect.TypeFor[autograd.Tape[float64]](), reflect.TypeFor[Params[float64]]():
		return false
	}
	switch t.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map:
		return slices.Contains(containers, t.Elem().Kind())
	default:
		return slices.Contains(containers, t.Kind())
	}
}

var (
	containers = []reflect.Kind{reflect.Pointer, reflect.Interface, reflect.Struct, reflect.Slice, reflect.Array, reflect.Map}
	wordBreak  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`) // in QProj and MLPBlock, but not in MLPs
)

func fieldLabel(field reflect.StructField) string {
	if tag := field.Tag.Get("nn"); tag != "" || field.Anonymous {
		return strings.TrimPrefix(tag, ",inline")
	}
	const apart = "${1}_${2}"
	return strings.ToLower(acronymEnd.ReplaceAllString(wordBreak.ReplaceAllString(field.Name, apart), apart))
}

func join(name, part string) string {
	if name == "" || part == "" {
		return name + part
	}
	return name + "." + part
}
