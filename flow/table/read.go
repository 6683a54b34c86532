package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/flowgrad/flowgrad/flow/internal/csvfile"
)

// ReadOptions adjust [Read]. The zero value detects everything.
type ReadOptions struct {
	// Header, unless it is nil, says whether the first row has the columns' names, as in new(true).
	Header *bool

	// These describe the training table, in the options of [Model.ReadOptions].
	names       []string
	lacksHeader bool
}

// ErrAmbiguousHeader is wrapped by the error for a first row that may be either names or data.
var ErrAmbiguousHeader = errors.New("may be either a header or data")

const byteOrderMark = "\uFEFF"

// ReadFile is [Read] for the file at a path, which its errors name.
func ReadFile(path string, options ReadOptions) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	t, err := Read(file, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// Read reads CSV text. It detects the delimiter and the header, trims the cells, and skips titles and empty rows.
func Read(source io.Reader, options ReadOptions) (*Table, error) {
	t, err := readRows(source)
	if err != nil {
		return nil, err
	}
	const maxTitleCount = 20
	allRows, allLineNumbers := slices.Clone(t.Rows), slices.Clone(t.lineNumbers)
	if err := t.alignRows(maxTitleCount); err != nil {
		return nil, err
	}
	first := t.Rows[0]
	hasHeader, isCertain := t.detectHeader(options)
	switch {
	case !isCertain:
		return nil, fmt.Errorf("%s, %s, %w", t.locateRow(0), listCells(first), ErrAmbiguousHeader)
	case hasHeader:
		t.Header = first
		t.deleteRows(func(i int) bool { return slices.Equal(t.Rows[i], first) }) // concatenated files repeat it
	default:
		// Only a header has titles above it. These rows may be data with many missing cells.
		t.Rows, t.lineNumbers, t.NoHeader = allRows, allLineNumbers, true
		if err := t.alignRows(0); err != nil {
			return nil, fmt.Errorf("%w, or quote the numbers if they have decimal commas", err)
		}
		for j := range t.Rows[0] {
			t.Header = append(t.Header, getDefaultName(j))
		}
	}
	return t, nil
}

func readRows(source io.Reader) (*Table, error) {
	buffered := bufio.NewReader(source)
	start, _ := buffered.Peek(len(byteOrderMark)) // NewReader reports any error
	hasMark := string(start) == byteOrderMark || len(start) > 0 && start[0] >= 0xFE
	reader, err := csvfile.NewReader(buffered)
	if err != nil {
		return nil, err
	}
	t := &Table{Delimiter: reader.Separator()}
	for byteCount, columnCount := int64(0), 0; ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) && len(t.Rows) > 0 {
			return t, nil
		} else if errors.Is(err, io.EOF) {
			return nil, errors.New("the file has no rows")
		} else if err != nil {
			return nil, err
		}
		columnCount = max(columnCount, len(csvfile.TrimRow(cells)))
		if err := validateSize(len(t.Rows), columnCount); err != nil {
			return nil, fmt.Errorf("line %d: %w", reader.Line, err)
		}
		row := slices.Clone(cells[:min(len(cells), MaxColumns)])
		for j, cell := range row {
			if !utf8.ValidString(cell) {
				return nil, fmt.Errorf("line %d: %.40q is not UTF-8; save the file as CSV UTF-8", reader.Line, cell)
			}
			if byteCount += int64(len(cell)); byteCount > MaxBytes {
				return nil, fmt.Errorf("line %d: the text exceeds the limit of %d bytes", reader.Line, MaxBytes)
			}
			t.ByteOrderMark = t.ByteOrderMark || hasMark && utf8.RuneCountInString(cell) != len(cell)
			if row[j] = strings.TrimSpace(cell); strings.HasPrefix(row[j], "'") && isFormula(row[j][1:]) {
				row[j] = row[j][1:]
			}
		}
		t.Rows, t.lineNumbers = append(t.Rows, row), append(t.lineNumbers, reader.Line)
	}
}

func (t *Table) deleteRows(isDeleted func(index int) bool) {
	keptCount := 0
	for i := range t.Rows {
		if !isDeleted(i) {
			t.Rows[keptCount], t.lineNumbers[keptCount] = t.Rows[i], t.lineNumbers[i]
			keptCount++
		}
	}
	t.Rows, t.lineNumbers = t.Rows[:keptCount], t.lineNumbers[:keptCount]
}

// alignRows removes up to maxTitleCount titles, and the columns at the right that are empty throughout. It rejects a row of another length.
func (t *Table) alignRows(maxTitleCount int) error {
	rowCounts, width, usedWidth := map[int]int{}, 0, 0
	for _, row := range t.Rows {
		if rowCounts[len(row)]++; rowCounts[len(row)] >= rowCounts[width] {
			width = len(row)
		}
	}
	for _, row := range t.Rows {
		usedWidth = max(usedWidth, min(len(csvfile.TrimRow(row)), width))
	}
	titleCount := slices.IndexFunc(t.Rows, func(row []string) bool { return 2*len(csvfile.TrimRow(row)) > usedWidth && len(row) >= usedWidth })
	if titleCount <= maxTitleCount {
		t.deleteRows(func(i int) bool { return i < titleCount })
	}
	for i, row := range t.Rows {
		if len(row) < usedWidth || len(csvfile.TrimRow(row)) > usedWidth {
			return fmt.Errorf("%s has %d cells, but most lines have %d; correct or remove it", t.locateRow(i), len(row), width)
		}
		t.Rows[i] = row[:usedWidth]
	}
	return nil
}

// detectHeader lets each column vote on whether its first cell is like the others.
func (t *Table) detectHeader(options ReadOptions) (hasHeader, isCertain bool) {
	first, others := t.Rows[0], t.Rows[1:min(len(t.Rows), 2000)]
	if options.Header != nil {
		return *options.Header, true
	}
	if options.names != nil {
		hasName := slices.ContainsFunc(first, func(cell string) bool {
			return cell != "" && slices.ContainsFunc(options.names, func(name string) bool { return strings.EqualFold(name, cell) })
		})
		if hasName || options.lacksHeader || slices.ContainsFunc(first, isPlainNumber) {
			return hasName, true
		}
	}
	if len(first) > 2 && (csvfile.IsRange(first) || first[0] == "" && csvfile.IsRange(first[1:]) || hasConsecutiveYears(first)) {
		return true, true // pandas numbers unnamed columns from 0
	}
	likeCount, unlikeCount := 0, 0
	others = slices.DeleteFunc(slices.Clone(others), func(row []string) bool { return slices.Equal(row, first) })
	for j, cell := range first {
		counts := countCells(others, j)
		format, isNumeric := counts.detectFormat("", t.Delimiter)
		_, isNumber := format.parse(cell)
		switch {
		case isMissing(cell):
		case counts.byCell[cell] > 0 || isNumeric && isNumber:
			likeCount++
		case isNumeric:
			unlikeCount += 3 // a rare category is common, but a word among numbers is not
		case counts.getSingletonFraction() < 0.05:
			unlikeCount++
		}
	}
	hasHeader = unlikeCount > likeCount || likeCount == 0
	return hasHeader, hasHeader || unlikeCount < 3
}

// hasConsecutiveYears reports whether three adjacent cells are years in sequence, as in the header of a wide table.
func hasConsecutiveYears(row []string) bool {
	for j, cell := range row[:len(row)-2] {
		if year, _ := strconv.Atoi(cell); year >= 1900 && year <= 2100 && row[j+1] == strconv.Itoa(year+1) && row[j+2] == strconv.Itoa(year+2) {
			return true
		}
	}
	return false
}

func isPlainNumber(cell string) bool {
	_, ok := format{Point: "."}.parse(cell)
	return ok
}
