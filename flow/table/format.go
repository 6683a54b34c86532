package table

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A format is how a column spells its numbers or dates. The value of a date is its Unix time in seconds.
type format struct {
	Layout string `json:",omitzero"` // of a date, for package time
	Offset int    `json:",omitzero"` // of a date's time zone, in seconds

	Prefix, Suffix           string `json:",omitzero"` // such as a currency or a unit
	Point, Group             string `json:",omitzero"` // the decimal and thousands separators
	MinDecimals, MaxDecimals int    `json:",omitzero"`
	Exponent                 bool   `json:",omitzero"` // scientific notation; the decimals are the mantissa's
}

var (
	affixPattern   = regexp.MustCompile(`^[-−+(]?([A-Z]{0,2}\p{Sc}\pZ?)?[-−]?[\d.,].*?(\pZ?[%\p{Sc}]|\pZ?°[CF]?|\pZ\pL{1,3})?\)?$`)
	groupedPattern = regexp.MustCompile(`^[1-9]\d{0,2}(_\d{2,3})*_\d{3}([.,]\d+)?$`) // with _ for the separator
)

// maxDigits is the length of the longest integers that a float64 holds exactly.
const maxDigits = 15

// parse returns the value of a cell, if that is in this format.
func (f format) parse(cell string) (value float64, ok bool) {
	if f.Layout != "" {
		date, err := time.Parse(f.Layout, cell)
		return float64(date.Unix()) + float64(date.Nanosecond())/1e9, err == nil && (date.Year() == 0 || date.Year() >= 1600 && date.Year() <= 2300 || date.Year() == 9999)
	}
	text, sign := f.normalize(cell)
	value, err := strconv.ParseFloat(text, 64)
	isDecimal := strings.Trim(text, "0123456789.eE+-") == "" && strings.IndexAny(text, "+-") != 0
	return sign * value, err == nil && isDecimal && (len(text) <= maxDigits || strings.ContainsAny(text, ".eE"))
}

// normalize returns the magnitude of a number in Go's syntax, or other text if the cell is not in this format.
func (f format) normalize(cell string) (text string, sign float64) {
	text, sign = strings.TrimPrefix(strings.TrimPrefix(cell, "+"), f.Prefix), 1
	for _, brackets := range [...][2]string{{"-", ""}, {"−", ""}, {"(", ")"}} {
		if inner, ok := strings.CutPrefix(text, brackets[0]); ok && strings.HasSuffix(inner, brackets[1]) {
			text, sign = strings.TrimPrefix(strings.TrimSuffix(inner, brackets[1]), f.Prefix), -1
			break
		}
	}
	text = strings.TrimSuffix(text, f.Suffix)
	if f.Group != "" && strings.Contains(text, f.Group) {
		if !groupedPattern.MatchString(strings.ReplaceAll(text, f.Group, "_")) {
			return "", sign
		}
		text = strings.ReplaceAll(text, f.Group, "")
	}
	if f.Point == "," {
		text = strings.Replace(strings.ReplaceAll(text, ".", "_"), ",", ".", 1)
	}
	return text, sign
}

// spell returns the cell for a value.
func (f format) spell(value float64) string {
	if f.Layout != "" {
		return time.UnixMicro(int64(math.Round(value * 1e6))).In(time.FixedZone("", f.Offset)).Format(f.Layout)
	}
	text := strconv.FormatFloat(math.Abs(value), 'f', -1, 64)
	if f.Exponent {
		text = strconv.FormatFloat(math.Abs(value), 'e', f.MaxDecimals, 64)
	} else if _, decimals, _ := strings.Cut(text, "."); len(decimals) > f.MaxDecimals {
		text = strconv.FormatFloat(math.Abs(value), 'f', f.MaxDecimals, 64)
	}
	integer, decimals, _ := strings.Cut(text, ".")
	if !f.Exponent {
		decimals = strings.TrimRight(decimals, "0")
	}
	for i := len(integer) - 3; i > 0 && f.Group != "" && !f.Exponent; i -= 3 {
		integer = integer[:i] + f.Group + integer[i:]
	}
	cell := f.Prefix + integer
	if value < 0 && strings.Trim(text, "0.") != "" {
		cell = "-" + cell
	}
	if decimals += strings.Repeat("0", max(f.MinDecimals-len(decimals), 0)); decimals != "" {
		cell += f.Point + decimals
	}
	return cell + f.Suffix
}

// fit returns the format with the decimal places or the time zone of some cells.
func (f format) fit(cells []string) format {
	const maxDecimals = 330 // which the smallest float64 needs
	cells = slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { _, ok := f.parse(cell); return !ok })
	if f.Layout != "" && len(cells) > 0 {
		date, _ := time.Parse(f.Layout, cells[0])
		_, f.Offset = date.Zone()
		return f
	}
	f.Exponent = !slices.ContainsFunc(cells, func(cell string) bool { return !strings.ContainsAny(cell, "eE") })
	f.MinDecimals, f.MaxDecimals = maxDecimals, 0
	for _, cell := range cells {
		text, _ := f.normalize(cell)
		mantissa, exponentText, _ := strings.Cut(strings.ToLower(text), "e")
		_, decimals, _ := strings.Cut(mantissa, ".")
		count := len(decimals)
		if exponent, _ := strconv.Atoi(exponentText); !f.Exponent {
			count -= exponent
		}
		count = min(max(count, 0), maxDecimals)
		f.MinDecimals, f.MaxDecimals = min(f.MinDecimals, count), max(f.MaxDecimals, count)
	}
	return f
}

// The layouts of dates. An ambiguous one has the day first in dayFirstLayouts, and the month first in monthFirstLayouts.
var (
	dayFirstLayouts   = []string{"02/01/2006", "2/1/2006", "02/01/06", "2/1/06", "02-01-2006", "2-1-2006"}
	monthFirstLayouts = []string{"01/02/2006", "1/2/2006", "01/02/06", "1/2/06", "01-02-2006", "1-2-2006"}
	otherLayouts      = []string{
		"2006-01-02", "2006/01/02", "2006/1/2", "2006.01.02", "20060102", "02.01.2006", "2.1.2006", "02.01.06", "2006-01", "01/2006", "Jan 2006", "January 2006",
		"2 Jan 2006", "02 Jan 2006", "2 January 2006", "02-Jan-2006", "2-Jan-2006", "02-Jan-06", "2-Jan-06", "Jan 2, 2006", "Jan 02, 2006", "January 2, 2006",
	}
	clockLayouts = []string{"15:04", "15:04:05", "15:04:05.000", "15:04:05.000000", "15:04:05.999999", "3:04 PM", "03:04 PM", "3:04:05 PM", "03:04:05 PM"}
	zoneLayouts  = []string{"", "Z07:00", "-07:00", "-0700", " -0700", "-07", " UTC"}
)

// listDateFormats returns each date alone, and with each time of day. An empty layout gives the times alone.
func listDateFormats(dateLayouts ...string) (formats []format) {
	for _, date := range dateLayouts {
		separators := []string{""}
		if date != "" {
			formats, separators = append(formats, format{Layout: date}), []string{" ", "T"}
		}
		for _, separator := range separators {
			for _, clock := range clockLayouts {
				for _, zone := range zoneLayouts {
					if isISO := date == time.DateOnly; isISO || zone == "" && separator != "T" {
						formats = append(formats, format{Layout: date + separator + clock + zone})
					}
				}
			}
		}
	}
	return formats
}

var dateFormats = listDateFormats(slices.Concat(otherLayouts, dayFirstLayouts, monthFirstLayouts, []string{""})...)

// listNumberFormats returns the formats that have the currency, unit or percent sign of a typical cell, the likeliest first.
func listNumberFormats(typicalCell string, delimiter rune) (formats []format) {
	separators := [][2]string{{".", ""}, {",", ""}, {".", ","}, {",", "."}}
	if cmp.Or(delimiter, ',') == ',' {
		separators[1], separators[2] = separators[2], separators[1]
	}
	for _, group := range [...]string{" ", "\u00A0", "\u202F", "'", "’"} {
		separators = append(separators, [2]string{",", group}, [2]string{".", group})
	}
	var f format
	if match := affixPattern.FindStringSubmatch(typicalCell); match != nil {
		f.Prefix, f.Suffix = match[1], match[2]
	}
	for _, pair := range separators {
		f.Point, f.Group = pair[0], pair[1]
		formats = append(formats, f)
	}
	return formats
}

// chooseFormat returns the first candidate that parses the most cells and, of those, spells the most again as they are.
// The second test tells 1,250 beside 980 from 1,25 beside 0,98. It reports whether 95% of the distinct cells parse.
func chooseFormat(cells []string, candidates []format) (best format, isValid bool) {
	sample, probes := selectEvenly(cells, 1000), selectEvenly(cells, 7)
	var bestScore [2]int
	for _, f := range candidates {
		if !slices.ContainsFunc(probes, func(cell string) bool { _, ok := f.parse(cell); return ok }) {
			continue
		}
		f = f.fit(sample)
		var score [2]int
		for _, cell := range sample {
			if value, ok := f.parse(cell); ok {
				if score[0]++; f.spell(value) == cell {
					score[1]++
				}
			}
		}
		if slices.Compare(score[:], bestScore[:]) > 0 {
			best, bestScore = f, score
		}
	}
	return best, bestScore[0] > 0 && 20*bestScore[0] >= 19*len(sample)
}

// selectEvenly returns up to maxCount elements at equal intervals.
func selectEvenly[E any](elements []E, maxCount int) []E {
	selected := make([]E, min(len(elements), maxCount))
	for i := range selected {
		selected[i] = elements[(2*i+1)*len(elements)/(2*len(selected))]
	}
	return selected
}
