// Package table learns the rows of a CSV file with a flow model, and generates synthetic ones.
//
// [ReadFile] and [Fit] give a [Model], which samples rows, with or without conditions on their cells,
// and imputes missing cells. Identifiers, names and free text are not learned. The model stops training
// before it memorizes rows, but that is not differential privacy. docs/table.md is the manual.
package table

import (
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

// Limits on a table.
const (
	MinRows       = 20 // to train on
	MaxRows       = 2_000_000
	MaxColumns    = 500
	MaxCells      = 50_000_000
	MaxBytes      = 2 << 30 // of text in the cells
	MaxCategories = 1000    // in one column
	MaxLevels     = 5000    // categories, spikes and missing-value markers in all columns
)

// A Table is rows of text cells.
type Table struct {
	Header []string // the columns' names
	Rows   [][]string
	Dialect

	lineNumbers []int // of the rows, if they are from a file
}

// A Dialect is the syntax of a CSV file. The zero value has commas and a header.
type Dialect struct {
	Delimiter     rune
	NoHeader      bool // the names are column1, column2 and so on, and are not written
	ByteOrderMark bool // without which Excel misreads text that is not ASCII
}

func (t *Table) validate() error {
	if len(t.Header) == 0 {
		return errors.New("the table has no columns: Table.Header is empty")
	}
	if i := slices.IndexFunc(t.Rows, func(row []string) bool { return len(row) != len(t.Header) }); i >= 0 {
		return fmt.Errorf("%s has %d cells, but the table has %d columns", t.locateRow(i), len(t.Rows[i]), len(t.Header))
	}
	return validateSize(len(t.Rows), len(t.Header))
}

var (
	totalPattern = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|summe|gesamt|average|mean):?$`)
	unitPattern  = regexp.MustCompile(`^([(\[][^\d].*[)\]]|[\p{Sc}%°]\pL?|-)$`)
)

// validateNoSummary rejects a row of units below the header, and a row of totals at the end, which would be learned as data.
func (t *Table) validateNoSummary() error {
	isUnique := func(rowIndex, j int) bool { return countCells(t.Rows, j).byCell[t.Rows[rowIndex][j]] == 1 }
	last := len(t.Rows) - 1
	if j := slices.IndexFunc(t.Rows[last], totalPattern.MatchString); j >= 0 && isUnique(last, j) {
		return fmt.Errorf("%s has %q, and seems to be a total; remove it", t.locateRow(last), t.Rows[last][j])
	}
	if cells := slices.DeleteFunc(slices.Clone(t.Rows[0]), isMissing); !slices.ContainsFunc(cells, isPlainNumber) && slices.ContainsFunc(t.Rows[1], isPlainNumber) {
		if j := slices.IndexFunc(t.Rows[0], unitPattern.MatchString); j >= 0 && isUnique(0, j) {
			return fmt.Errorf("%s has %s, and seems to be a row of units; remove it", t.locateRow(0), listCells(cells))
		}
	}
	return nil
}

func validateSize(rowCount, columnCount int) error {
	if columnCount > MaxColumns {
		return fmt.Errorf("%d columns exceed the limit of %d", columnCount, MaxColumns)
	}
	if rowCount > MaxRows || rowCount*columnCount > MaxCells {
		return fmt.Errorf("%d rows of %d columns exceed the limit of %d rows or %d cells", rowCount, columnCount, MaxRows, MaxCells)
	}
	return nil
}

// locateRow names a row for an error message.
func (t *Table) locateRow(index int) string {
	if len(t.lineNumbers) == len(t.Rows) {
		return fmt.Sprintf("line %d", t.lineNumbers[index])
	}
	return fmt.Sprintf("row %d", index+1)
}

func getDefaultName(index int) string { return fmt.Sprintf("column%d", index+1) }

// findColumn returns the index of a column, given its name or else its default name.
func findColumn(header []string, name string) (int, error) {
	if j := slices.Index(header, name); j >= 0 {
		if slices.Contains(header[j+1:], name) {
			return 0, fmt.Errorf("several columns are named %q; give the position instead, as in %s", name, getDefaultName(j))
		}
		return j, nil
	}
	for j := range header {
		if strings.EqualFold(name, header[j]) || name == getDefaultName(j) {
			return j, nil
		}
	}
	return 0, fmt.Errorf("there is no column %q; the columns are %s", name, listCells(header))
}

// listCells quotes the first few cells for an error message.
func listCells(cells []string) string {
	const maxCount = 30
	list := strings.Trim(fmt.Sprintf("%.40q", cells[:min(len(cells), maxCount)]), "[]")
	if len(cells) > maxCount {
		list += " and others"
	}
	return list
}

// getFingerprint returns a SHA-256 hash of the names and cells, in hex.
func (t *Table) getFingerprint() string {
	hash := sha256.New()
	_ = csv.NewWriter(hash).WriteAll(slices.Concat([][]string{t.Header}, t.Rows)) // a hash accepts every write
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// signedNumber matches what a spreadsheet reads as a number or as text, although it starts as a formula does.
var signedNumber = regexp.MustCompile(`^[-+](\p{Sc}?\pZ?[\d.,'\pZ]+([eE][-+]?\d+)?[%\p{Sc}]?)?$`)

// isFormula reports whether a spreadsheet would evaluate the cell.
func isFormula(cell string) bool {
	return cell != "" && strings.ContainsAny(cell[:1], "=+-@\t\r") && !signedNumber.MatchString(cell)
}

// Write writes the table as CSV. A cell that a spreadsheet would evaluate gets a leading apostrophe, which [Read] removes.
func (t *Table) Write(w io.Writer) error {
	if t.ByteOrderMark {
		if _, err := io.WriteString(w, byteOrderMark); err != nil {
			return err
		}
	}
	writer, rows := csv.NewWriter(w), t.Rows
	if t.Delimiter != 0 {
		writer.Comma = t.Delimiter
	}
	if !t.NoHeader {
		rows = slices.Concat([][]string{t.Header}, rows)
	}
	var escaped []string
	for _, row := range rows {
		escaped = append(escaped[:0], row...)
		for j, cell := range row {
			if isFormula(cell) {
				escaped[j] = "'" + cell
			}
		}
		if err := writer.Write(escaped); err != nil {
			return err
		}
	}
	writer.Flush()
	return writer.Error()
}

// WriteFile is [Table.Write] to a file, which it replaces atomically.
func (t *Table) WriteFile(path string) error { return atomicfile.Write(path, t.Write) }
