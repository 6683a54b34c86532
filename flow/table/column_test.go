package table

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowgrad/flowgrad/flow"
)

// newColumnTable returns one column of 300 rows.
func newColumnTable(name string, getCell func(i int) string) *Table {
	t := &Table{Header: []string{name}}
	for i := range 300 {
		t.Rows = append(t.Rows, []string{getCell(i)})
	}
	return t
}

func cycle(cells ...string) func(int) string {
	return func(i int) string { return cells[i%len(cells)] }
}

func formatDates(layout string) func(int) string {
	return func(i int) string { return time.Unix(1.6e9+int64(i)*100_003, 0).UTC().Format(layout) }
}

// formatNumbers spreads its values irregularly, so that they are not taken for serial numbers.
func formatNumbers(pattern string) func(int) string {
	return func(i int) string { return fmt.Sprintf(pattern, 1+i*i%97, i*37%1000) }
}

func spellWord(i int) string { return string([]rune{'A' + rune(i%26), 'a' + rune(i/26%26), 'x'}) }

func TestColumnsKeepTheirTypeAndSpelling(t *testing.T) {
	for _, c := range []struct {
		name     string
		getCell  func(int) string
		expected Type
		pattern  string // of every decoded cell
	}{
		{"x", formatNumbers("%d.%03d"), Number, `\d+\.\d{3}`},
		{"x", formatNumbers("0,%02d%03d"), Number, `0,\d{5}`},
		{"x", formatNumbers("%d,%03d"), Integer, `\d+,\d{3}`},
		{"x", formatNumbers("-$%d,%03d.50"), Number, `-\$\d+,\d{3}\.\d\d`},
		{"x", formatNumbers("%d.%03d,25 €"), Number, `\d+\.\d{3},\d\d €`},
		{"x", formatNumbers("%d.%d%%"), Number, `\d+\.\d{1,3}%`},
		{"x", formatNumbers("%d.%03d kg"), Number, `\d+\.\d{3} kg`},
		{"x", formatNumbers("%d.%03de-20"), Number, `\d\.\d{3}e-\d\d`},
		{"x", formatNumbers("%d%03d00"), Integer, `\d+00`},
		{"x", formatNumbers("%d%03d.0"), Integer, `\d+\.0`},
		{"x", cycle("1", "2", "NA", "", "-"), Integer, `1|2|NA||-`},
		{"x", cycle("1", "2", "3", "4+"), Category, `[1-3]|4\+`},
		{"x", cycle("TRUE", "FALSE", ""), Boolean, `TRUE|FALSE|`},
		{"x", cycle(""), Category, ``},
		{"zip", cycle("02134", "90210", "10001"), Category, `02134|90210|10001`},
		{"store_id", cycle("7", "19", "23", "40"), Integer, `7|19|23|40`},
		{"x", formatDates(time.DateOnly), Date, `202\d-\d\d-\d\d`},
		{"x", formatDates(time.RFC3339), Date, `202\d-\d\d-\d\dT\d\d:\d\d:\d\dZ`},
		{"x", formatDates("1/2/2006 3:04 PM"), Date, `1?\d/[1-3]?\d/202\d 1?\d:\d\d [AP]M`},
		{"x", formatDates("02/01/2006"), Date, `[0-3]\d/(0\d|1[0-2])/202\d`},
		{"x", formatDates("20060102"), Date, `202\d(0\d|1[0-2])[0-3]\d`},
		{"x", formatDates("15:04"), Date, `[0-2]\d:[0-5]\d`},
		{"x", func(i int) string { return fmt.Sprint(1000 + i) }, Identifier, ""},
		{"x", func(i int) string { return fmt.Sprint(4_000_000_000 + i*i*977) }, Identifier, ""},
		{"CustomerID", func(i int) string { return fmt.Sprint(i % 60 * 91) }, Identifier, ""},
		{"x", func(i int) string { return fmt.Sprintf("AB-%04d", i) }, Identifier, ""},
		{"x", func(i int) string { return spellWord(i%10) + "@example.com" }, Identifier, ""},
		{"manager", cycle("Ann Lee", "Bob Wu"), Text, ""},
		{"doctor_name", cycle("Lee", "Wu"), Text, ""},
		{"fname", cycle("Ann", "Bob"), Text, ""},
		{"patient_id", cycle("P1", "P2", "P3", "P4"), Identifier, ""},
		{"department_name", func(i int) string { return spellWord(i % 9) }, Category, `\w+`},
		{"job_title", func(i int) string { return spellWord(i%30) + " Analyst" }, Category, `\w+ Analyst`},
		{"NO2", func(i int) string { return fmt.Sprint(i * i % 97) }, Integer, `\d+`},
		{"age", func(i int) string { return strings.Replace(fmt.Sprint(20+i%71), "90", "90+", 1) }, Integer, `\d\d|90\+`},
		{"first_name", func(i int) string { return spellWord(i % 5) }, Text, ""},
		{"x", func(i int) string { return spellWord(i%30) + " " + spellWord(i%30+1) }, Text, ""},
		{"x", func(i int) string { return "about " + spellWord(i) }, Text, ""},
	} {
		data := newColumnTable(c.name, c.getCell)
		s, _ := fitSchema(data, nil) // which rejects a table with nothing to learn
		if s == nil || s.Columns[0].Type != c.expected {
			t.Errorf("%s, such as %q: got %+v, expected the type %s", c.name, c.getCell(1), s, c.expected)
			continue
		}
		column, pattern := s.Columns[0], regexp.MustCompile("^("+c.pattern+")$")
		for level := range column.Levels {
			for z := float32(-5); z < 5; z += 0.37 {
				if cell := column.decode(level, z); !pattern.MatchString(cell) {
					t.Fatalf("cells such as %q gave %q", c.getCell(1), cell)
				}
			}
		}
	}
}

func TestAmbiguousColumnsAreErrors(t *testing.T) {
	dates := newColumnTable("joined", func(i int) string { return fmt.Sprintf("%02d/01/20%02d", 1+i%12, i%25) })
	_, err := fitSchema(dates, nil)
	expectError(t, err, `"joined"`, "day first", "month first")
	s, err := fitSchema(dates, map[string]Type{"joined": MonthFirstDate})
	requireNoError(t, err)
	if detail := s.Columns[0].describe().Detail; detail != "01/01/2000 to 12/01/2024" {
		t.Errorf("got %s", detail)
	}

	numbers := newColumnTable("size", formatNumbers("%d.%d"))
	_, err = fitSchema(numbers, map[string]Type{"size": Integer})
	expectError(t, err, "not of type integer")
	_, err = fitSchema(numbers, map[string]Type{"size": Date})
	expectError(t, err, "not of type date")
	_, err = fitSchema(numbers, map[string]Type{"mass": Number})
	expectError(t, err, `no column "mass"`, `"size"`)
	numbers.Rows[41][0] = "1O.5"
	_, err = fitSchema(numbers, nil)
	expectError(t, err, "row 42", `"1O.5"`)
}

func TestRareCategoriesAreNotStored(t *testing.T) {
	s, err := fitSchema(newColumnTable("reason", func(i int) string {
		if i%10 == 0 {
			return "secret " + spellWord(i)
		}
		return cycle("price", "moved")(i)
	}), nil)
	requireNoError(t, err)
	if text := s.Format(flow.Config{}); strings.Contains(text, "secret") || !strings.Contains(text, "price") {
		t.Errorf("the schema is %s", text)
	}
}

func TestQuantilesMatchTheEmpiricalDistribution(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"heavy tail": func() float64 { return math.Exp(3 * rng.NormFloat64()) },
		"ties":       func() float64 { return math.Floor(20 * rng.ExpFloat64()) },
		"mixed":      func() float64 { return min(rng.Float64(), 0.8) },
	} {
		values := make([]float64, 20_000)
		for i := range values {
			values[i] = draw()
		}
		q := fitQuantiles(values)
		for p := 0.0005; p < 1; p += 0.001 {
			value := q.getValue(p)
			below, isPresent := slices.BinarySearch(values, value)
			upTo, _ := slices.BinarySearch(values, math.Nextafter(value, math.Inf(1)))
			low, high := q.getProbabilities(value)
			if p < float64(below)/20_000-0.004 || p > float64(upTo)/20_000+0.004 || p < low-1e-9 || p > high+1e-9 || name == "ties" && !isPresent {
				t.Fatalf("%s: the quantile at %v is %v, with ranks %d to %d and probabilities %v to %v", name, p, value, below, upTo, low, high)
			}
		}
	}
}
