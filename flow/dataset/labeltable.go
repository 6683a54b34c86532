package dataset

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/flowgrad/flowgrad/flow/internal/csvfile"
)

// maxLabelTableColumns is less than the pixel count of an 8×8 image, so that a pixel table is not read as a label table.
const maxLabelTableColumns = 63

// A labelTable is a CSV file of which one column names image files.
type labelTable struct {
	reader     *csvfile.Reader
	rows       [][]string
	lines      []int
	fileColumn int
	matches    [][]string // for each row, the files that its cell in fileColumn may name; nil if no column names a file
	err        error      // set if fileColumn is ambiguous
}

// parseLabelTable returns the rows below any titles, or none if the table is too wide.
func parseLabelTable(r *bufio.Reader) (t labelTable, err error) {
	t.reader, err = csvfile.NewReader(r)
	for width := 0; err == nil; {
		var row []string
		if row, err = t.reader.Read(); len(row) > maxLabelTableColumns {
			return labelTable{}, nil
		}
		if row = csvfile.TrimRow(row); width == 1 && len(row) > 1 { // the rows so far were titles
			t.rows, t.lines = nil, nil
		}
		if width = max(width, len(row)); err == nil {
			t.rows, t.lines = append(t.rows, slices.Clone(row)), append(t.lines, t.reader.Line)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return t, err
}

func getCell(row []string, column int) string { return append(row[min(column, len(row)):], "")[0] }

// An imageIndex finds the files that a cell of a label table names.
type imageIndex struct {
	paths     map[string][]string // by the sort keys, which ignore leading zeros, of name and stem; directories by name and "/"
	root      string              // the table's directory
	splitPath string              // the directory of the table's split, or ""
}

func (l *loader) indexImages(paths map[string][]string, dir *directory, depth int) {
	for _, path := range dir.entries[imageEntry] {
		name := norm.NFC.String(filepath.Base(path))
		for _, key := range slices.Compact([]string{getSortKey(name), getSortKey(trimExtension(name))}) {
			paths[key] = append(paths[key], path)
		}
	}
	if depth < maxSearchDepth {
		for _, sub := range l.listSubdirectories(dir) {
			paths[norm.NFC.String(filepath.Base(sub.path))+"/"] = []string{sub.path}
			l.indexImages(paths, sub, depth+1)
		}
	}
}

func splitPath(cell string) []string {
	return strings.Split(norm.NFC.String(strings.ReplaceAll(strings.TrimSpace(cell), `\`, "/")), "/")
}

// findImages returns the files that match cell best: by most trailing directories, then exact name, exact stem, and whole relative path.
// If usesDirectories, a file must be in the directory that cell names. If cell names none, it must be in the table's split.
func (index imageIndex) findImages(cell string, usesDirectories bool) (best []string) {
	parts := splitPath(cell)
	name, bestScore := parts[len(parts)-1], 0
	for _, path := range index.paths[getSortKey(name)] {
		dir, i, score := filepath.Dir(path), len(parts)-2, 0
		for ; i >= 0 && dir != index.root && norm.NFC.String(filepath.Base(dir)) == parts[i]; i-- {
			dir, score = filepath.Dir(dir), score+8
		}
		if score == 0 && (i >= 0 && usesDirectories || !strings.HasPrefix(path, index.splitPath)) || i >= 0 && dir != index.root && index.paths[parts[i]+"/"] != nil {
			continue
		}
		switch base := norm.NFC.String(filepath.Base(path)); name {
		case base:
			score += 4
		case trimExtension(base):
			score += 2
		}
		if dir == index.root {
			score++
		}
		if score > bestScore {
			best, bestScore = []string{path}, score
		} else if score == bestScore {
			best = append(best, path)
		}
	}
	return best
}

// readLabelTable reads a table of the given split, and finds the column that names the most images. Names with an extension take precedence.
func (l *loader) readLabelTable(path string, s split) (labelTable, error) {
	t, err := l.parseFile(path, parseLabelTable)
	if err != nil || len(t.rows) == 0 {
		return t, err
	}
	dir := l.listDirectory(filepath.Dir(path))
	index := imageIndex{paths: map[string][]string{}, root: dir.path}
	if splits := l.findSplitDirectories(dir); len(splits[s]) == 1 {
		index.splitPath = splits[s][0].path + string(filepath.Separator)
	}
	l.indexImages(index.paths, dir, 0)
	bestScore := 0
	for column, name := range csvfile.NormalizeNames(t.rows[0]) {
		if csvfile.LabelName.MatchString(name) || pandasIndexName.MatchString(name) || name == strings.ToLower(l.LabelColumn) { // these match files by chance
			continue
		}
		usesDirectories := slices.ContainsFunc(t.rows, func(row []string) bool { // or else the paths may be those of another machine
			parts := splitPath(getCell(row, column))
			return len(parts) > 1 && index.paths[parts[len(parts)-2]+"/"] != nil
		})
		matches, distinct, extensionCount := make([][]string, len(t.rows)), map[string]bool{}, 0
		for i, row := range t.rows {
			if matches[i] = index.findImages(getCell(row, column), usesDirectories); len(matches[i]) > 0 {
				if distinct[matches[i][0]] = true; hasImageExtension(strings.TrimSpace(row[column])) {
					extensionCount++
				}
			}
		}
		if extensionCount == 0 && 4*len(distinct) < len(t.rows) { // numbers that match by chance
			continue
		}
		if score := extensionCount*len(t.rows) + len(distinct); score > bestScore {
			t.fileColumn, t.matches, t.err, bestScore = column, matches, nil, score
		} else if score == bestScore && !slices.EqualFunc(matches, t.matches, slices.Equal) {
			t.err = fmt.Errorf("it is ambiguous whether column %d or %d names the images: remove the other column", t.fileColumn+1, column+1)
		}
	}
	return t, nil
}

func (l *loader) isLabelTable(path string) bool {
	t, err := l.readLabelTable(path, trainSplit)
	return err == nil && t.matches != nil && !strings.Contains(strings.ToLower(getStem(path)), "submission")
}

// loadLabelTable loads the images that a table lists, and those of its test table.
func (l *loader) loadLabelTable(path string) (rawSet, error) {
	var test []imageFile
	train, err := l.listTableImages(path, trainSplit)
	if testPath := l.findTestTable(path); err == nil && testPath != "" {
		test, err = l.listTableImages(testPath, testSplit)
	}
	if err != nil {
		return rawSet{}, err
	}
	l.addNote("%s lists %d images, and no others are read.", path, len(train))
	return l.loadImageFiles(path, train, test)
}

// findTestTable returns the test table beside path or, for a path such as train/metadata.csv, test/metadata.csv. It returns "" if there is none.
func (l *loader) findTestTable(path string) string {
	dir := filepath.Dir(path)
	testPath := findTestSource(parseName(path), parseNames(l.listDirectory(dir).matchFiles(csvName))).images
	if parent := l.directories[filepath.Dir(dir)]; testPath == "" && parent != nil && parseName(dir).split == trainSplit {
		for _, testDir := range l.findSplitDirectories(parent)[testSplit] {
			if sibling := filepath.Join(testDir.path, filepath.Base(path)); slices.Contains(testDir.entries[fileEntry], sibling) {
				return sibling
			}
		}
	}
	return testPath
}

// listTableImages returns the images that a table lists, in its order. It returns none for a test table without labels.
func (l *loader) listTableImages(path string, s split) ([]imageFile, error) {
	t, err := l.readLabelTable(path, s)
	if err = cmp.Or(err, wrapError(path, t.err)); err != nil || t.matches == nil {
		return nil, err
	}
	names := csvfile.NormalizeNames(t.rows[0])
	_, parseErr := strconv.Atoi(names[t.fileColumn])
	hasHeader := t.matches[0] == nil && !hasImageExtension(names[t.fileColumn]) && (parseErr != nil || slices.Equal(names[len(names)-min(len(names), 2):], []string{"0", "1"}))
	var otherColumns []int
	for column := range names {
		if !hasHeader {
			names[column] = strconv.Itoa(column + 1)
		}
		if column != t.fileColumn && !identifierName.MatchString(names[column]) {
			otherColumns = append(otherColumns, column)
		}
	}
	labelColumn, err := l.findLabelColumn(names, otherColumns)
	if s == testSplit && (labelColumn < 0 || labelColumn == t.fileColumn) {
		return nil, nil
	}
	if hasHeader {
		t.rows, t.lines, t.matches = t.rows[1:], t.lines[1:], t.matches[1:]
	}
	labels := make([]string, len(t.rows))
	if err == nil && labelColumn >= 0 && l.LabelColumn != noLabels {
		for i, row := range t.rows {
			labels[i] = getCell(row, labelColumn)
		}
		err = l.parseLabelCells(labels, t.lines, labelColumn, names[labelColumn], t.reader)
	}
	files, cellsByPath := make([]imageFile, len(labels)), map[string]string{}
	for i := 0; i < len(files) && err == nil; i++ {
		switch cell, matches := strings.TrimSpace(getCell(t.rows[i], t.fileColumn)), t.matches[i]; {
		case len(matches) == 0:
			err = newCellError(t.lines[i], t.fileColumn, fmt.Errorf("no image matches %.60q", cell))
		case len(matches) > 1:
			err = newCellError(t.lines[i], t.fileColumn, fmt.Errorf("%.60q is ambiguous: write the path of one of %s", cell, formatList(matches)))
		case cmp.Or(cellsByPath[matches[0]], cell) != cell:
			err = newCellError(t.lines[i], t.fileColumn, fmt.Errorf("%.60q and %.60q both match only %s", cellsByPath[matches[0]], cell, matches[0]))
		default:
			files[i], cellsByPath[matches[0]] = imageFile{matches[0], labels[i]}, cell
		}
	}
	l.markLoaded(path)
	return files, wrapError(path, err)
}
