package table

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, expected one with %q", err, part)
		}
	}
}

func readText(text string) (*Table, error) { return Read(strings.NewReader(text), ReadOptions{}) }

func TestReadAcceptsFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "city,size,tags\nKöln,12,a|b|c\nBonn,7,a|b|d\nKöln,3,b|c|d\n"
	expected, err := readText(clean)
	requireNoError(t, err)
	if !slices.Equal(expected.Header, []string{"city", "size", "tags"}) || len(expected.Rows) != 3 {
		t.Fatalf("got %v", expected)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	requireNoError(t, err)
	for name, text := range map[string]string{
		"semicolons":      strings.ReplaceAll(clean, ",", ";"),
		"padding":         strings.ReplaceAll(clean, ",", " , "),
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order mark": byteOrderMark + clean,
		"UTF-16":          utf16,
		"quotes":          `"` + strings.TrimSuffix(strings.NewReplacer(",", `","`, "\n", "\"\n\"").Replace(clean), `"`),
		"titles":          "Cities\nExported,2027-01-08\n\n" + clean,
		"padded title":    "Cities,,\n,,\n" + clean,
		"empty rows":      strings.ReplaceAll(clean, "\n", "\n,,\n\n"),
		"empty columns":   strings.ReplaceAll(clean, "\n", ",,\n"),
		"repeated header": clean + "city,size,tags\n",
	} {
		actual, err := readText(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff([][][]string{{expected.Header}, expected.Rows}, [][][]string{{actual.Header}, actual.Rows}); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestReadDetectsTheHeader(t *testing.T) {
	for text, expected := range map[string]bool{
		"red,1.5\nblue,2\nred,3\n":                     false,
		"red;1,5\nblue;2,5\nred;3,5\n":                 false,
		"red,yes\nblue,no\nred,yes\nblue,yes\nred,no":  false,
		"color,ok\nblue,no\nred,yes\nblue,yes\nred,no": true,
		"0,1,2\n0.5,1,2\n0.7,3,4\n":                    true,
		"land,2019,2020,2021\nA,5,6,7\nB,8,9,3\n":      true,
		",x\n0,1.5\n1,2.5\n":                           true,
		"city\nNew York\nSan Jose\nNew York\n":         true,
	} {
		actual, err := readText(text)
		if err != nil || actual.NoHeader == expected {
			t.Errorf("%q: got %+v and %v, expected a header: %v", text, actual, err, expected)
		}
	}
	const ambiguous = "size,1,2,3,4\n5,1,2,3,5\n6,2,2,4,4\n"
	if _, err := readText(ambiguous); !errors.Is(err, ErrAmbiguousHeader) {
		t.Errorf("got %v", err)
	}
	if actual, err := Read(strings.NewReader(ambiguous), ReadOptions{Header: new(true)}); err != nil || len(actual.Rows) != 2 {
		t.Errorf("got %+v and %v", actual, err)
	}
}

func TestReadKeepsSparseFirstRowsWithoutAHeader(t *testing.T) {
	actual, err := readText("7,,,\n1,2,3,4\n5,6,7,8\n")
	requireNoError(t, err)
	if !actual.NoHeader || len(actual.Rows) != 3 || actual.Rows[0][0] != "7" {
		t.Errorf("got %+v, expected 3 rows and no header", actual)
	}
}

func TestReadNamesTheCauseOfAnError(t *testing.T) {
	for text, expected := range map[string]string{
		"":                                 "no rows",
		"a,b\n1,2\n3,4,5\n6,7\n":           "line 3 has 3 cells",
		"a,b\n1,2\n3,4\nTotal\n":           "line 4 has 1 cells",
		"a,b\nK\xf6ln,2\n":                 "line 2: \"K\\xf6ln\" is not UTF-8",
		"mass\n71,5\n80,2\n65,5\n":         "decimal commas",
		"a,b\n\"open,2\n":                  "line 2",
		"PK\x03\x04\x00":                   "binary",
		strings.Repeat("1,", MaxColumns+1): "limit of 500",
	} {
		_, err := readText(text)
		expectError(t, err, expected)
	}
}

func TestRowsOfUnitsAndTotalsAreErrors(t *testing.T) {
	rows := strings.Repeat("a,1\nb,2\n", MinRows)
	for text, expected := range map[string]string{"item,mass\n,(kg)\n" + rows: "line 2", "item,mass\n" + rows + "Total,60\n": "line 42"} {
		data, err := readText(text)
		requireNoError(t, err)
		_, err = NewJob(data, Options{})
		expectError(t, err, expected, "remove it")
	}
}

func TestWriteKeepsFormulasAsText(t *testing.T) {
	original := &Table{Header: []string{"=a", "b"}, Rows: [][]string{{"=1+1", "-1.5e-3"}, {"@x", "-$2,000.50"}, {"-1+1", "-"}, {"+cmd|x", "+3"}}}
	var text strings.Builder
	requireNoError(t, original.Write(&text))
	if expected := "'=a,b\n'=1+1,-1.5e-3\n'@x,\"-$2,000.50\"\n'-1+1,-\n'+cmd|x,+3\n"; text.String() != expected {
		t.Errorf("got %q, expected %q", &text, expected)
	}
	again, err := Read(strings.NewReader(text.String()), ReadOptions{Header: new(true)})
	requireNoError(t, err)
	if diff := cmp.Diff(original.Rows, again.Rows); diff != "" {
		t.Error(diff)
	}
}
