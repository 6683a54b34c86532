package dataset

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/flow/internal/csvfile"
	"github.com/flowgrad/flowgrad/internal/pixel"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

// A pixelTable is a CSV file with one image per row.
type pixelTable struct {
	reader       *csvfile.Reader
	names        []string // of the columns
	shape        Images
	pixelColumns []int
	labelColumns []int       // none, one, or two candidates, which are then the first and last of pixelColumns
	labelCells   [2][]string // of labelColumns
	values       []npy.Array // of pixelColumns, for each row: uint8 if they fit, or else float32
	lines        []int       // the line number of each row
}

var (
	pandasIndexName = regexp.MustCompile(`^(|unnamed: \d+(\.\d+)?)$`)
	identifierName  = regexp.MustCompile(`^(id|index|((image|img)[ _]?)?(file[ _]?(name|path)?|path))$|` + pandasIndexName.String())
)

func newCellError(line, column int, err error) error {
	return fmt.Errorf("line %d, column %d: %w", line, column+1, err)
}

func (l *loader) loadPixelTable(path string) (rawSet, error) {
	raw, err := l.parseFile(path, l.parsePixelTable)
	if err == nil {
		raw.path = path
		l.markLoaded(path)
		raw.transposeEMNIST()
	}
	return rawSet{train: raw}, err
}

func (l *loader) parsePixelTable(r *bufio.Reader) (*rawImages, error) {
	reader, err := csvfile.NewReader(r)
	if err != nil {
		return nil, err
	}
	row, err := reader.SkipTitles()
	if errors.Is(err, io.EOF) || err == nil && len(csvfile.TrimRow(row)) < 4 {
		return nil, errors.New("not a dataset: the rows are too short for pixels, and most name no images beside this file")
	} else if err != nil {
		return nil, err
	}
	t := &pixelTable{reader: reader, names: csvfile.NormalizeNames(csvfile.TrimRow(row))}
	hasHeader := csvfile.IsHeader(t.names)
	if err = l.findColumns(t, hasHeader); err == nil && hasHeader {
		row, err = reader.Read()
	} else if err == nil && t.labelColumns == nil && len(row) > len(t.names) && l.LabelColumn != noLabels {
		err = newCellError(reader.Line, len(t.names), newOptionError("the label is missing: label the rows, or set Options.LabelColumn to none for one class"))
	}
	for err == nil {
		if err = t.addRow(row); err == nil {
			row, err = reader.Read()
		}
	}
	if errors.Is(err, io.EOF) {
		err = t.shape.checkLimits(len(t.lines))
	}
	if err == nil && len(t.labelColumns) == 2 {
		err = l.chooseLabelColumn(t)
	}
	raw := &rawImages{Images: t.shape}
	if err == nil && len(t.labelColumns) == 1 && l.LabelColumn != noLabels {
		raw.labels = t.labelCells[0]
		err = l.parseLabelCells(raw.labels, t.lines, t.labelColumns[0], t.names[t.labelColumns[0]], reader)
	}
	if err == nil {
		raw.Pixels, err = l.convertPixels(t.values...)
	}
	if err != nil {
		return nil, err
	}
	return raw, l.interleaveChannels(&raw.Images)
}

// findLabelColumn returns the column that LabelColumn names, or the one that is named like a label, or the only one of otherColumns, or -1.
func (l *loader) findLabelColumn(names []string, otherColumns []int) (int, error) {
	if l.hasTable = true; l.hasLabelColumn() {
		name := strings.ToLower(strings.TrimSpace(l.LabelColumn))
		number, err := strconv.Atoi(name)
		if err != nil {
			number = cmp.Or(slices.Index(names, name)+1, map[string]int{"first": 1, "last": len(names)}[name])
		}
		if number < 1 || number > len(names) {
			return -1, newOptionError("Options.LabelColumn is %q, but the columns are %s", l.LabelColumn, formatList(names))
		}
		return number - 1, nil
	}
	var columns []int
	for column, name := range names {
		if csvfile.LabelName.MatchString(name) {
			columns = append(columns, column)
		}
	}
	if columns == nil {
		columns = otherColumns
	}
	switch {
	case len(columns) == 1:
		return columns[0], nil
	case len(columns) == 0 || l.LabelColumn == noLabels:
		return -1, nil
	}
	return -1, newOptionError("it is ambiguous whether the labels are in column %.40q or %.40q: set Options.LabelColumn to a name, a number or none", names[columns[0]], names[columns[1]])
}

// findColumns sets t's pixel columns, label columns and image shape from its column names.
func (l *loader) findColumns(t *pixelTable, hasHeader bool) error {
	var otherColumns []int
	for i, name := range t.names {
		switch {
		case !hasHeader:
			t.pixelColumns, t.names[i] = append(t.pixelColumns, i), strconv.Itoa(i+1)
		case csvfile.LabelName.MatchString(name) || identifierName.MatchString(name):
		case strings.ContainsAny(name, "0123456789"):
			t.pixelColumns = append(t.pixelColumns, i)
		default:
			otherColumns = append(otherColumns, i)
		}
	}
	if t.pixelColumns == nil {
		t.pixelColumns, otherColumns = otherColumns, nil
	}
	labelColumn, err := l.findLabelColumn(t.names, otherColumns)
	if labelColumn >= 0 {
		t.labelColumns, t.pixelColumns = []int{labelColumn}, filter(t.pixelColumns, func(column int) bool { return column != labelColumn })
	}
	dim := len(t.pixelColumns)
	if err != nil || dim == 0 {
		return cmp.Or(err, errors.New("there are no pixel columns"))
	}
	var ok bool
	t.shape, ok = findSquareShape(dim)
	getPrefix := func(column int) string { return strings.TrimRight(t.names[column], "0123456789") }
	if prefix := getPrefix(t.pixelColumns[0]); (ok || labelColumn >= 0) && !slices.ContainsFunc(t.pixelColumns, func(column int) bool { return getPrefix(column) != prefix }) {
		sortNaturally(t.pixelColumns, func(column int) string { return t.names[column] }) // undoes a lexicographic sort: pixel1, pixel10, pixel2
	}
	var height, width int
	_, _ = fmt.Sscanf(t.names[t.pixelColumns[dim-1]], "%dx%d", &height, &width) // any other name leaves width 0
	isGrid := width > 0
	for i := 0; i < dim && isGrid; i++ {
		isGrid = t.names[t.pixelColumns[i]] == fmt.Sprintf("%dx%d", i/width+1, i%width+1)
	}
	if isGrid {
		t.shape, ok = Images{Height: height, Width: width, Channels: 1}, height*width == dim
	} else if !ok && labelColumn < 0 {
		t.labelColumns = []int{t.pixelColumns[0], t.pixelColumns[dim-1]}
		t.shape, ok = findSquareShape(dim - 1)
	}
	if !ok {
		return fmt.Errorf("the image size is ambiguous: %d columns are not a square image; remove other columns, or name the pixels 1x1 to HxW in a header", dim)
	}
	return nil
}

func (t *pixelTable) addRow(row []string) error {
	line := t.reader.Line
	if len(row) < len(t.names) || len(csvfile.TrimRow(row)) > len(t.names) {
		return fmt.Errorf("line %d has %d cells, but the first row has %d: the file is truncated or its images have mixed sizes", line, len(row), len(t.names))
	}
	for i, column := range t.labelColumns {
		t.labelCells[i] = append(t.labelCells[i], strings.Clone(row[column])) // a substring would keep the whole line in memory
		if _, err := t.reader.ParseNumber(row[column]); err != nil {
			row[column] = "0" // a candidate is parsed as a pixel too
		}
	}
	bytes, fitsBytes := make([]uint8, len(t.pixelColumns)), true
	for i := 0; i < len(bytes) && fitsBytes; i++ { // the fast path, for nearly every row
		bytes[i], fitsBytes = parseByte(row[t.pixelColumns[i]])
	}
	values := npy.Array{DType: npy.Uint8, Data: bytes}
	if !fitsBytes {
		floats, fitsBytes := make([]float32, len(bytes)), true
		for i, column := range t.pixelColumns {
			x, err := t.reader.ParseNumber(row[column])
			if err != nil {
				return newCellError(line, column, err)
			}
			floats[i], bytes[i] = float32(x), pixel.Byte(x)
			fitsBytes = fitsBytes && x == float64(bytes[i])
		}
		if !fitsBytes {
			values = npy.Of(floats)
		}
	}
	t.lines, t.values = append(t.lines, line), append(t.values, values)
	return t.shape.checkLimits(len(t.lines))
}

func parseByte(cell string) (uint8, bool) {
	n := 0
	for _, c := range []byte(cell) {
		if n = 10*n + int(c-'0'); c-'0' > 9 || n > 255 {
			return 0, false
		}
	}
	return uint8(n), cell != ""
}

// chooseLabelColumn takes the labels from the candidate with the higher score, and removes it from the pixels.
func (l *loader) chooseLabelColumn(t *pixelTable) error {
	order := cmp.Compare(t.scoreCandidate(1), t.scoreCandidate(0))
	if order == 0 {
		return newOptionError("it is ambiguous whether the first or the last column holds the labels: set Options.LabelColumn to first or last")
	}
	chosen := max(order, 0)
	for i, row := range t.values {
		if _, err := t.reader.ParseNumber(t.labelCells[1-chosen][i]); err != nil {
			return newCellError(t.lines[i], t.labelColumns[1-chosen], err)
		}
		t.values[i].Data = row.Data[(1-chosen)*row.DType.Size() : len(row.Data)-chosen*row.DType.Size()]
	}
	t.labelColumns, t.labelCells[0] = t.labelColumns[chosen:chosen+1], t.labelCells[chosen]
	l.addNote("The labels are in the %s column.", []string{"first", "last"}[chosen])
	return nil
}

// scoreCandidate returns 2 for a column of words, 1 for class numbers and 0 for gray levels. Class numbers are integers,
// do not repeat the adjacent pixel as a background does, and either exceed 255 or stay under it with fewer than 100 unused.
func (t *pixelTable) scoreCandidate(candidate int) int {
	low, high, distinct := math.Inf(1), math.Inf(-1), map[float64]bool{}
	wordCount, repeatCount, isInteger := 0, 0, true
	for i, cell := range t.labelCells[candidate] {
		x, err := t.reader.ParseNumber(cell)
		if err != nil {
			wordCount++
			continue
		}
		var adjacent [1]float64
		if npy.Convert(adjacent[:], t.values[i], 1+candidate*(len(t.pixelColumns)-3)) == nil && adjacent[0] == x {
			repeatCount++
		}
		low, high, distinct[x], isInteger = min(low, x), max(high, x), true, isInteger && x == math.Floor(x)
	}
	switch rowCount := len(t.lines); {
	case 2*wordCount > rowCount:
		return 2
	case isInteger && (high > 255 || high < 255 && high-low < float64(len(distinct)+99)) && 10*repeatCount < 9*rowCount:
		return 1
	}
	return 0
}
