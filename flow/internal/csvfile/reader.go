// Package csvfile reads the rows of CSV files as spreadsheets, pandas and NumPy write them.
package csvfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxRowBytes is the limit on the size of a row.
const MaxRowBytes = 32 << 20

// A Reader returns the rows of a table that are not blank.
type Reader struct {
	Line      int // the line number at which the last row starts
	lineCount int
	separator byte
	newline   byte
	text      *bufio.Reader
	limit     io.LimitedReader // the source of text
	cells     []string
	quotedRow bytes.Buffer // the source of csv
	csv       *csv.Reader
}

// NewReader returns a Reader of UTF-8 text, or of UTF-16 with a byte order mark. The first 64 KiB determine the separator.
func NewReader(source io.Reader) (*Reader, error) {
	r := &Reader{newline: '\n', limit: io.LimitedReader{R: transform.NewReader(source, unicode.BOMOverride(transform.Nop)), N: MaxRowBytes}}
	r.text = bufio.NewReaderSize(&r.limit, 64<<10)
	head, err := r.text.Peek(r.text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	count := func(c byte) int { return bytes.Count(head, []byte{c}) }
	if count(0) > 0 {
		return nil, fmt.Errorf("not a CSV file: it is binary, and starts with %.16q", head)
	}
	if count('\n') == 0 && count('\r') > 0 { // Excel's "CSV (Macintosh)"
		r.newline = '\r'
	}
	r.separator = detectSeparator(string(head), r.newline)
	r.csv = csv.NewReader(&r.quotedRow)
	r.csv.Comma, r.csv.TrimLeadingSpace, r.csv.FieldsPerRecord, r.csv.ReuseRecord = rune(r.separator), r.separator != '\t', -1, true
	return r, nil
}

// Separator returns the character between cells.
func (r *Reader) Separator() rune { return rune(r.separator) }

// Read returns the next row, which is valid until the next call, or io.EOF.
func (r *Reader) Read() ([]string, error) {
	for {
		r.limit.N, r.Line = MaxRowBytes, r.lineCount+1
		row, err := r.readRow()
		if r.limit.N == 0 {
			return nil, fmt.Errorf("line %d: the row exceeds the limit of %d bytes", r.Line, MaxRowBytes)
		}
		if err != nil || len(TrimRow(row)) > 0 {
			return row, err
		}
	}
}

// readRow uses encoding/csv only for rows with quotes, as it is several times slower on cells this short.
func (r *Reader) readRow() ([]string, error) {
	line, err := r.readLine()
	if err != nil || !strings.Contains(line, `"`) {
		return r.splitLine(line), err
	}
	r.quotedRow.WriteString(line + "\n")
	for quoteCount := strings.Count(line, `"`); quoteCount%2 == 1 && err == nil; quoteCount += strings.Count(line, `"`) {
		line, err = r.readLine()
		r.quotedRow.WriteString(line + "\n")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	row, err := r.csv.Read()
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", r.Line, errors.Unwrap(err)) // csv counts only the lines that it has read
	}
	return row, nil
}

func (r *Reader) readLine() (string, error) {
	r.lineCount++
	line, err := r.text.ReadString(r.newline)
	if errors.Is(err, io.EOF) && line != "" {
		err = nil
	}
	return strings.TrimRight(line, " \r\n"), err
}

// splitLine splits a line without quotes. Spaces before a cell are padding, even if the separator is a space.
func (r *Reader) splitLine(line string) []string {
	cells, separator, start := r.cells[:0], r.separator, 0
	for i := range len(line) {
		switch c := line[i]; {
		case c == ' ' && i == start:
			start++
		case c == separator:
			cells, start = append(cells, line[start:i]), i+1
		}
	}
	r.cells = append(cells, line[start:])
	return r.cells
}

// ParseNumber parses a finite number, with a decimal comma if the separator is not a comma.
func (r *Reader) ParseNumber(cell string) (float64, error) {
	text := strings.TrimSpace(cell)
	if r.separator != ',' {
		text = strings.Replace(text, ",", ".", 1)
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, fmt.Errorf("%.40q is not a number", cell)
	}
	return x, nil
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

// TrimRow returns row without its trailing blank cells.
func TrimRow(row []string) []string {
	for len(row) > 0 && isBlank(row[len(row)-1]) {
		row = row[:len(row)-1]
	}
	return row
}
