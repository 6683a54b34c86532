package dataset

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/flowgrad/flowgrad/flow/internal/csvfile"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

// encodeLabels returns the index of each label in classNames. If classNames is nil, it is the distinct labels in natural order.
func encodeLabels(labels, classNames []string) (indices []int, _ []string, _ error) {
	namesByLabel, indicesByName := map[string]string{}, map[string]int{}
	for i, label := range labels {
		if namesByLabel[label] == "" {
			if namesByLabel[label] = normalizeLabel(label); namesByLabel[label] == "" || !utf8.ValidString(label) {
				return nil, nil, fmt.Errorf("image %d: the label %.40q is empty or not UTF-8", i+1, label)
			}
		}
	}
	if classNames == nil {
		classNames = slices.Collect(maps.Values(namesByLabel))
		sortNaturally(classNames, func(name string) string { return name })
		classNames = slices.Compact(classNames)
	}
	for i, name := range classNames {
		indicesByName[name] = i
	}
	indices = make([]int, len(labels))
	for i, label := range labels {
		var ok bool
		if indices[i], ok = indicesByName[namesByLabel[label]]; !ok {
			return nil, nil, fmt.Errorf("the test images have the label %.40q, which no training image has", label)
		}
	}
	return indices, classNames, nil
}

// normalizeLabel collapses spaces, folds character widths and composes accents, which macOS decomposes in directory names.
func normalizeLabel(label string) string {
	return strings.Join(strings.Fields(norm.NFC.String(width.Fold.String(label))), " ")
}

// sortNaturally sorts items stably by name, with numbers in numeric order: -2, -1, 2, 10, a2, a10.
func sortNaturally[T any](items []T, getName func(T) string) {
	type keyedItem struct {
		key  string
		item T
	}
	sorted := make([]keyedItem, len(items))
	for i, item := range items {
		sorted[i] = keyedItem{getSortKey(getName(item)) + "\x00" + getName(item), item}
	}
	slices.SortStableFunc(sorted, func(a, b keyedItem) int { return strings.Compare(a.key, b.key) })
	for i := range items {
		items[i] = sorted[i].item
	}
}

var digitRun = regexp.MustCompile(`\d+`)

// getSortKey returns a string whose byte order is the natural order of names. It ignores leading zeros.
func getSortKey(name string) string {
	if n, err := strconv.ParseInt(name, 10, 64); err == nil {
		return fmt.Sprintf("\x00%016x", uint64(n)^1<<63)
	}
	return digitRun.ReplaceAllStringFunc(name, func(digits string) string { return strings.Repeat("0", max(0, 20-len(digits))) + digits })
}

// formatIntegerLabel formats a numeric label, so that 3.0 and 3 are one class.
func formatIntegerLabel(x float64) (string, error) {
	if x != math.Floor(x) || math.Abs(x) >= 1<<53 {
		return "", fmt.Errorf("the label %v is not an integer of up to 15 digits", x)
	}
	return strconv.FormatInt(int64(x), 10), nil
}

// parseLabelArray returns the labels of count images from a vector, a single column or row, or one-hot rows.
func parseLabelArray(a npy.Array, count int) ([]string, error) {
	isOneHot := len(a.Shape) == 2 && a.Shape[0] == count && a.Shape[1] > 1 && !a.DType.IsText()
	if !isOneHot && (a.Len() != count || count > 1 && !slices.Contains(a.Shape, count)) {
		return nil, fmt.Errorf("labels of shape %v do not match %d images: expected one label or one one-hot row per image", a.Shape, count)
	}
	if a.DType.IsText() {
		return npy.Strings(a)
	}
	labels, row := make([]string, count), make([]float64, a.Len()/count)
	for i := range labels {
		err := npy.Convert(row, a, i*len(row))
		x := row[0]
		if hotIndex := slices.Index(row, 1); err == nil && isOneHot {
			if x, row[max(hotIndex, 0)] = float64(hotIndex), 0; hotIndex < 0 || slices.Min(row) != 0 || slices.Max(row) != 0 {
				err = fmt.Errorf("its row of %d labels is not one-hot", len(row))
			}
		}
		if err == nil {
			labels[i], err = formatIntegerLabel(x)
		}
		if err != nil {
			return nil, fmt.Errorf("image %d: %w", i+1, err)
		}
	}
	return labels, nil
}

// missingValue matches what pandas, R, databases and spreadsheets write for a missing value.
var missingValue = regexp.MustCompile(`^((?i:nan|#?n/a)|NULL|<NA>|#[A-Z/0]+[!?]|)$`)

// parseLabelCells converts the cells of a column to labels, in place. Unless LabelColumn is set, it rejects likely
// errors: one word among numbers, two spellings of a word, and identifiers in a column that is not named like a label.
func (l *loader) parseLabelCells(labels []string, lines []int, column int, columnName string, r *csvfile.Reader) error {
	const remedy = "or set Options.LabelColumn to %d to use the labels as they are"
	var wordRows []int // the first row of each distinct word
	numbers, spellings := map[float64]bool{}, map[string]string{}
	for i, cell := range labels {
		label := normalizeLabel(cell)
		if last := len(label) - 1; last > 0 && label[0] == '\'' && label[last] == '\'' { // OpenML's quotes
			label = label[1:last]
		}
		x, parseErr := r.ParseNumber(label)
		folded := strings.ToLower(strings.TrimSuffix(label, "."))
		var err error
		switch spelling, isKnown := spellings[folded]; {
		case missingValue.MatchString(label):
			err = fmt.Errorf("the label is missing: the cell is %q; label the row or remove it", label)
		case parseErr == nil:
			if numbers[x] = true; strings.ContainsAny(label, ".,+") {
				label, err = formatIntegerLabel(x)
			}
		case !isKnown:
			spellings[folded], wordRows = label, append(wordRows, i)
		case spelling != label && utf8.RuneCountInString(label) > 1 && l.LabelColumn == "":
			err = newOptionError("it is ambiguous whether %.40q and %.40q are one class: use one spelling, "+remedy, spelling, label, column+1)
		}
		if labels[i] = label; err != nil {
			return newCellError(lines[i], column, err)
		}
	}
	maxRowsWithUniqueLabels := 10
	if len(wordRows) > 0 && strings.ContainsAny(labels[wordRows[0]], "0123456789./") { // like a file name
		maxRowsWithUniqueLabels = 2
	} else if columnName == strconv.Itoa(column+1) { // a file without a header rarely has identifiers
		maxRowsWithUniqueLabels = 100
	}
	switch classCount := len(numbers) + len(wordRows); {
	case l.LabelColumn != "":
	case len(numbers) > 0 && len(wordRows) == 1:
		return newCellError(lines[wordRows[0]], column, newOptionError("it is ambiguous whether %.40q is a class, as all other labels are numbers: remove its rows, "+remedy, labels[wordRows[0]], column+1))
	case csvfile.LabelName.MatchString(columnName) || len(labels) == 0:
	case hasImageExtension(labels[0]) || 10*classCount > 9*len(labels) && len(labels) > maxRowsWithUniqueLabels:
		return newOptionError("it is ambiguous whether column %d holds labels or identifiers, as it has %d distinct values in %d rows: "+
			"set Options.LabelColumn to %[1]d for labels, or to none for one class", column+1, classCount, len(labels))
	}
	return nil
}
