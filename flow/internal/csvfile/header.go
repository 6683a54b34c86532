package csvfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// LabelName matches the conventional names of a label column, as [NormalizeNames] returns them.
var LabelName = regexp.MustCompile(`^(labels?|class|target|y|digit|category)$`)

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(cell), ",", ".", 1), 64)
	return err == nil
}

// SkipTitles returns the first row that is not a title. A title has under five cells and no number,
// or under three cells and text in the first, so this suits only tables that are wider.
func (r *Reader) SkipTitles() ([]string, error) {
	for {
		row, err := r.Read()
		if err != nil {
			return nil, err
		}
		cells := slices.DeleteFunc(slices.Clone(row), isBlank)
		if len(cells) < 5 && !slices.ContainsFunc(cells, isNumber) || len(cells) < 3 && !isNumber(cells[0]) {
			continue
		}
		if r.separator == ' ' && row[0] == "#" { // numpy.savetxt's header prefix
			row = row[1:]
		}
		return row, nil
	}
}

// IsHeader reports whether the first row of a numeric table names the columns, with words or with pandas' column numbers.
func IsHeader(names []string) bool {
	if len(names) < 3 {
		return false
	}
	inner := names[1 : len(names)-1] // the first or last cell may be a text label
	words := slices.DeleteFunc(slices.Clone(inner), func(name string) bool { return name == "" || isNumber(name) })
	// "target" or "y" may be a class too, but values repeat or have fractions, and column names do neither.
	namesLabel := slices.ContainsFunc(names, LabelName.MatchString) && len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names) &&
		!slices.ContainsFunc(names, func(name string) bool { return isNumber(name) && strings.ContainsAny(name, ".,") })
	return 2*len(words) > len(inner) || namesLabel || isDeduplicatedRow(names) || IsRange(names[1:]) || IsRange(names[:len(names)-1]) ||
		names[0] == "" && IsHeader(names[1:min(len(names), 20)])
}

// IsRange reports whether names is 0, 1, 2, ….
func IsRange(names []string) bool {
	for i, name := range names {
		if name != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

// isDeduplicatedRow reports whether names is a data row that pandas read as a header and made unique: 5, 0, 0.1, 0.2, 18, 18.1.
func isDeduplicatedRow(names []string) bool {
	counts := map[string]int{}
	for _, name := range names {
		value, suffix, hasSuffix := strings.Cut(name, ".")
		if hasSuffix != (counts[value] > 0) || hasSuffix && suffix != strconv.Itoa(counts[value]) {
			return false
		}
		counts[value]++
	}
	return len(names)-len(counts) > 1
}

// NormalizeNames returns the cells of a header in lower case, without padding, OpenML's quotes and NumPy's #.
func NormalizeNames(row []string) []string {
	names := make([]string, len(row))
	for i, cell := range row {
		names[i] = strings.ToLower(strings.Trim(cell, " \t'#"))
	}
	return names
}
