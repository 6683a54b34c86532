package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/flow"
)

// splitLabels reads -labels as CSV, so that a name in double quotes may have commas.
func splitLabels(list string) ([]string, error) {
	r := csv.NewReader(strings.NewReader(list))
	r.TrimLeadingSpace, r.LazyQuotes, r.FieldsPerRecord = true, true, -1
	lines, err := r.ReadAll()
	names := slices.Concat(lines...)
	if err != nil || len(names) == 0 || slices.Contains(names, "") {
		return nil, errors.New("give class names separated by commas, such as 2,0,2,7")
	}
	return names, nil
}

// resolveLabels returns the label of each name, or every class if there are no names.
func resolveLabels(names, classNames []string) ([]int, error) {
	if len(names) == 0 {
		all := make([]int, len(classNames))
		for y := range all {
			all[y] = y
		}
		return all, nil
	}
	// Numeric class names may start from 1, so a bare index would be ambiguous.
	numbered := slices.ContainsFunc(classNames, func(name string) bool {
		_, err := strconv.Atoi(name)
		return err == nil
	})
	known := map[string]int{"∅": flow.Null, "null": flow.Null}
	for y := range classNames {
		if known["#"+strconv.Itoa(y)] = y; !numbered {
			known[strconv.Itoa(y)] = y
		}
	}
	for y, name := range classNames {
		known[normalizeName(name)] = y
	}
	labels := make([]int, len(names))
	for i, name := range names {
		var ok bool
		if labels[i], ok = known[normalizeName(name)]; !ok {
			return nil, cli.Usagef("the model has no class %q; it has %s, and null for any class", name, listClasses(classNames))
		}
	}
	return labels, nil
}

// normalizeName makes a typed accent equal to one from a macOS directory name.
func normalizeName(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

func listClasses(names []string) string {
	const maxListed = 30
	var quoted []string
	for _, name := range names[:min(len(names), maxListed)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > maxListed {
		quoted = append(quoted, fmt.Sprintf("%d more", len(names)-maxListed))
	}
	return strings.Join(quoted, ", ")
}
