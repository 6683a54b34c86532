package dataset

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// writeLabelTable writes a table and one-pixel images, of which number i has the value grayLevels[i]. It returns the table's path.
func writeLabelTable(t *testing.T, table string, imagePaths ...string) string {
	layout := files{"train.csv": table}
	for i, path := range imagePaths {
		layout[path] = encodeUniformPNG(1, 1, grayLevels[i])
	}
	return filepath.Join(layout.write(t), "train.csv")
}

func TestEachRowGetsItsOwnImage(t *testing.T) {
	for name, c := range map[string]struct{ table, imagePaths string }{
		"same name":           {"cat/0.png,cat\ndog/0.png,dog\n", "cat/0.png dog/0.png"},
		"leading zeros":       {"file,label\n1.png,cat\n01.png,dog\n", "1.png 01.png"},
		"stems":               {"id,label\n1,cat\n01,dog\n", "1.png 01.png"},
		"extensions":          {"1.png,cat\n1.gif,dog\n", "1.png 1.gif"},
		"absolute paths":      {`C:\data\a\x\0.png,cat` + "\n" + `C:\data\b\x\0.png,dog`, "a/x/0.png b/x/0.png"},
		"relative path":       {"0.png,cat\na/0.png,dog\n", "0.png a/0.png"},
		"own split":           {"id,label\n0,cat\n1,dog\n", "train/0.png train/1.png test/0.png test/1.png"},
		"named split":         {"train/0.png,cat\ntest/0.png,dog\n", "train/0.png test/0.png"},
		"row number and name": {"row,file,label\n0,1.png,cat\n1,0.png,dog\n", "1.png 0.png"},
		"name before stem":    {"a.png,cat\na.png.png,dog\n", "images/a.png images/a.png.png"},
		"moved files":         {"cat/a.png,cat\ndog/b.png,dog\n", "images/a.png images/b.png"},
		"decomposed accent":   {"caf\u00e9.png,cat\nb.png,dog\n", "cafe\u0301.png b.png"},
		"pandas' header":      {"0,1\na,cat\nb,dog\n", "a.png b.png"},
	} {
		t.Run(name, func(t *testing.T) {
			expectSet(t, writeLabelTable(t, c.table, strings.Fields(c.imagePaths)...), newUniformImages(Size{1, 1}, grayLevels[:2], []int{0, 1}, "cat", "dog"), nil)
		})
	}
}

func TestAmbiguousOrMissingImageIsAnError(t *testing.T) {
	for _, c := range []struct{ table, imagePaths, cause string }{
		{"file,label\n0.png,cat\n", "cat/0.png dog/0.png", `line 2, column 1: "0.png" is ambiguous`},
		{"id,label\n1,cat\n", "01.png 001.png", `"1" is ambiguous`},
		{"id,label\na,cat\n", "a.png a.gif", `"a" is ambiguous`},
		{"1.png,cat\n01.png,dog\n", "1.png", "both match only"},
		{"cat/0.png,cat\ndog/0.png,dog\n", "dog/0.png", `no image matches "cat/0.png"`},
		{"cat/0.png,cat\ndog/1.png,dog\n", "dog/0.png dog/1.png", `no image matches "cat/0.png"`},
		{"mask,image,label\na_mask.png,a.png,cat\n", "a.png a_mask.png", "whether column 1 or 2 names the images"},
		{"cat/0.png,cat\ndog/1.png,dog\n", "cat/1.png dog/0.png dog/1.png", `no image matches "cat/0.png"`},
		{"id,label\n0,cat\n1,dog\n", "train/0.png test/1.png", `no image matches "1"`},
		{"7.png,cat\n1.png,dog\n", "1.png", "line 1, column 1: no image matches"},
		{"7,cat\n1,dog\n", "1.png", "line 1, column 1: no image matches"},
		{"row,number,label\n0,1,cat\n1,0,dog\n", "0.png 1.png", "whether column 1 or 2 names the images"},
	} {
		_, err := Load(writeLabelTable(t, c.table, strings.Fields(c.imagePaths)...))
		expectError(t, err, "train.csv", c.cause)
	}
}

func TestPixelValuesDoNotNameImages(t *testing.T) {
	table := twoRows + strings.Repeat("1,0,0,255,102\n", 8)
	if m := must(Load(writeLabelTable(t, table, "images/0.png"))).Train; m.Len() != 10 || m.Dim() != 4 {
		t.Errorf("%d images of %s, expected 10 of 2×2×1", m.Len(), m.formatShape())
	}
}

func TestIdentifiersAreNotLabels(t *testing.T) {
	encodeTable := func(name, cellFormat string, rowCount int) string {
		table := name + ",p0,p1,p2,p3\n"
		for i := range rowCount {
			table += fmt.Sprintf(cellFormat+",0,0,51,255\n", i)
		}
		return files{"a.csv": table}.write(t)
	}
	for _, name := range []string{"filename", "File_Name", "path", "image_path"} {
		if classNames := must(Load(encodeTable(name, "%d.png", 3))).Train.ClassNames; len(classNames) != 1 {
			t.Errorf("column %s gives the classes %q", name, classNames)
		}
	}
	for path, rowCount := range map[string]int{encodeTable("source", "scan_%d", 3): 3, encodeTable("serial", "%d", 20): 20} {
		_, err := Load(path)
		expectError(t, err, "labels or identifiers", "Options.LabelColumn")
		for column, expected := range map[string]int{"none": 1, "1": rowCount} {
			if actual := must(Options{LabelColumn: column}.Load(t.Context(), path)).Train.Classes(); actual != expected {
				t.Errorf("LabelColumn %s gives %d classes, expected %d", column, actual, expected)
			}
		}
	}
}

func TestBlankLastColumnIsAMissingLabel(t *testing.T) {
	unlabeled := &Images{two.Pixels, []int{0, 0}, 2, 2, 1, []string{"0"}}
	path := files{"a.csv": encodeCSV(two, "pixels,\n")}.write(t)
	_, err := Load(path)
	expectError(t, err, "line 1, column 5: the label is missing", "Options.LabelColumn")
	expectLoad(t, Options{LabelColumn: "none"}, path, unlabeled, nil)
	expectSet(t, files{"a.csv": encodeCSV(two, "pixels,label,\n")}.write(t), two, nil)
	expectSet(t, files{"a.csv": strings.ReplaceAll(encodeCSV(two, "pixels,\n"), ",", " ")}.write(t), unlabeled, nil)
}

func TestLabelTableInTheTrainingDirectory(t *testing.T) {
	layout := files{
		"train/metadata.csv": "file_name,label\na.png,cat\nb.png,dog\n",
		"train/a.png":        encodeUniformPNG(1, 1, 40), "train/b.png": encodeUniformPNG(1, 1, 80), "valid/c.png": onePNG,
	}
	train := newUniformImages(Size{1, 1}, grayLevels[:2], []int{0, 1}, "cat", "dog")
	expectSet(t, layout.write(t), train, nil)
	layout["test/metadata.csv"], layout["test/a.png"] = "file_name,label\na.png,dog\n", encodeUniformPNG(1, 1, 120)
	expectSet(t, layout.write(t), train, newUniformImages(Size{1, 1}, grayLevels[2:3], []int{1}, "cat", "dog"))
}

func TestRepeatedFileNamesAreNotLabels(t *testing.T) {
	_, err := Load(files{"a.csv": "source,p0,p1,p2,p3\n" + strings.Repeat("a.png,0,0,51,255\nb.png,0,0,51,255\n", 5)}.write(t))
	expectError(t, err, "labels or identifiers", "Options.LabelColumn")
}
