package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/flowgrad/flowgrad/flow/internal/csvfile"
)

// tables all hold the images of two.
var tables = map[string]string{
	"columns out of order": "p4,p3,p2,p1,class\n255,51,0,0,3\n102,255,0,0,1",
	"other columns":        "id,file,a1,a2,a3,a4,label\n7,\"a,\"\"b\"\"\nc.png\",0,0,51,255,3\n8,d.png,0,0,255,102,1\n",
	"only word":            "a1,a2,a3,a4,character\n0,0,51,255,3\n0,0,255,102,1\n",
	"title, decimal comma": "\ufeffDigits\r\na1;a2;a3;a4;label\r\n0;0;0,2;1;3\r\n;;;;\r\n0;0;1;0,4;1\r\n\r\n",
	"all quoted":           `"0","0","51","255","3"` + "\r\n" + `"0","0","255","102","1"`,
	"renamed by pandas":    "0,0.1,7,0.2,5\n0,0,51,255,3\n0,0,255,102,1\n",
	"renamed, with index":  ",5,0,0.1,0.2,0.3\n0,3,0,0,51,255\n1,1,0,0,255,102\n",
	"padded":               "label, a1, a2, a3, a4,\n3,  0 ,  0,  51, 255,\n1,  0 ,  0, 255, 102,\n",
	"savetxt":              "# a1 a2 a3 a4 y\n0.0e+00 0.0e+00 2.0e-01 1.0e+00 3.0e+00\n0.0e+00 0.0e+00 1.0e+00 4.0e-01 1.0e+00\n",
	"aligned, old Mac":     "  0   0  51 255   3\r  0   0 255 102   1\r",
	"Excel's Unicode text": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(twoRows, ",", "\t"))),
}

func TestTables(t *testing.T) {
	for name, table := range tables {
		t.Run(name, func(t *testing.T) { expectSet(t, files{"a.csv": table}.write(t), two, nil) })
	}
}

func TestLongTableWithALateFraction(t *testing.T) {
	m := newRandomImages(200, 200, 1) // more than one block
	m.Pixels[len(m.Pixels)-1] = 7
	for _, layout := range []string{"label,pixels\n", "pixels,label\n"} {
		table := encodeCSV(m, layout)
		last := strings.LastIndex(table, ",7") + 2
		expectSet(t, files{"a.csv": table[:last] + ".25" + table[last:]}.write(t), m, nil)
	}
}

func TestTextLabels(t *testing.T) {
	for _, c := range []struct{ cells, expected []string }{
		{[]string{"a", "A"}, []string{"A", "a"}},
		{[]string{"ｃａｔ５", "cat5"}, []string{"cat5"}},
		{[]string{"ℝ", "R"}, []string{"R", "ℝ"}},
		{[]string{"caf\u00e9", "cafe\u0301"}, []string{"caf\u00e9"}},
		{[]string{"'ankle boot'", "ankle\u00a0boot "}, []string{"ankle boot"}},
		{[]string{"target", "y"}, []string{"target", "y"}}, // and so no header
	} {
		set, err := Load(files{"a.csv": c.cells[0] + ",9,0,0,8\n" + c.cells[1] + ",7,0,0,6\n"}.write(t))
		if err != nil {
			t.Fatal(err)
		}
		if set.Train.Len() != 2 || !slices.Equal(set.Train.ClassNames, c.expected) {
			t.Errorf("%q: %d images of %q", c.cells, set.Train.Len(), set.Train.ClassNames)
		}
	}
}

func TestTableErrors(t *testing.T) {
	digits := strings.Repeat("1,0,0,0,0\n", 30)
	for cause, table := range map[string]string{
		"set Options.LabelColumn to first":        "3,9,8,7,6\n1,5,6,7,8\n",
		`column "label" or "class"`:               "label,a1,a2,a3,a4,class\n1,0,0,0,0,1\n",
		"image size is ambiguous":                 "label,a1,a2,a3,a4,a5\n1,0,0,0,0,0\n",
		"no images":                               "label,a1,a2,a3,a4\n",
		`line 34, column 1: the label is missing`: twoRows + digits + "n/a,0,0,0,0\n" + digits + "n/a,0,0,0,0\n",
		`"cat" and "Cat" are one class`:           "cat,0,0,0,0\nCat,0,0,0,0\n",
		`the cell is "#DIV/0!"`:                   twoRows + digits[:100] + "#DIV/0!,0,0,0,0\n",
		"not UTF-8":                               "caf\xe9,0,0,0,0\n",
		"line 1, column 1: the label is missing":  ",0,0,51,255\ncat,0,0,9,255\ndog,0,0,9,255\n", // not the header that pandas starts with a blank
		`line 4, column 3: "" is not a number`:    twoRows + "1,0,,0,0\n",
		`line 6, column 2: "x" is not a number`:   twoRows + "\"a\nb\",0,0,0,0\n1,x,0,0,0\n",
		`line 4: extraneous or missing "`:         twoRows + "\"1,0,0,0,0\n1,0,0,0,0\n",
		"line 4: the row exceeds the limit":       twoRows + strings.Repeat("0", csvfile.MaxRowBytes+1<<16),
	} {
		_, err := Load(files{"a.csv": table}.write(t))
		expectError(t, err, "a.csv", cause)
	}
}

func TestStrayLabelsAreRejectedAtAnyFraction(t *testing.T) {
	for _, stray := range []string{"n/a", "unknown", "?", "inf"} {
		for _, n := range []int{1, 30, 60, 900} {
			table := twoRows + strings.Repeat("1,0,0,0,0\n", 1000-n) + strings.Repeat(stray+",0,0,0,0\n", n)
			_, err := Load(files{"a.csv": table}.write(t))
			expectError(t, err, fmt.Sprintf("line %d, column 1", 1004-n), strconv.Quote(stray))
		}
	}
}

func TestLabelColumn(t *testing.T) {
	for column, table := range map[string]string{
		"first": "3,0,0,51,255\n1,0,0,255,102\n",
		"last":  "0,0,51,255,3\n0,0,255,102,1\n",
		"3":     "0,0,3,51,255\n0,0,1,255,102\n",
		"Fine":  "label,fine,a1,a2,a3,a4\n7,3,0,0,51,255\n7,1,0,0,255,102\n",
		"1":     twoRows,
	} {
		expectLoad(t, Options{LabelColumn: column}, files{"train.csv": table, "test.csv": "a1,a2,a3,a4,a5,a6,a7,a8,a9\n0,0,0,0,0,0,0,0,255\n"}.write(t), two, nil)
	}
	set := must(Options{LabelColumn: "label"}.Load(t.Context(), files{"a.csv": twoRows + "other,0,0,0,0\n"}.write(t)))
	if !slices.Equal(set.Train.ClassNames, []string{"1", "3", "other"}) {
		t.Error(set.Train.ClassNames)
	}
	for cause, layout := range map[string]files{"the columns are": {"a.csv": twoRows}, "not come from a CSV": {"1.png": onePNG}} {
		_, err := Options{LabelColumn: "breed"}.Load(t.Context(), layout.write(t))
		expectError(t, err, `"breed"`, cause)
	}
}

func FuzzCSV(f *testing.F) {
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		f.Add(tables[name])
	}
	fuzzImages(f, (*loader).parsePixelTable)
}

func FuzzLabelTable(f *testing.F) {
	for _, table := range []string{"id,label\n1,cat\n", "Pets\n1.png;2\n", "file\n1\n"} {
		f.Add(table)
	}
	f.Fuzz(func(t *testing.T, table string) {
		set, err := Load(files{"train/1.png": onePNG, "train.csv": table, "test.csv": table}.write(t))
		if err == nil && len(set.Train.Pixels) != set.Train.Len()*set.Train.Dim() {
			t.Errorf("%d values in %d images of %s", len(set.Train.Pixels), set.Train.Len(), set.Train.formatShape())
		}
	})
}
