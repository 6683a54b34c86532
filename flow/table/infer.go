package table

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Type is the kind of value in a column.
type Type string

// The types. [Fit] infers them, unless [Options] names them.
const (
	Number     Type = "number"
	Integer    Type = "integer"
	Date       Type = "date" // with or without a time of day
	Category   Type = "category"
	Boolean    Type = "boolean"
	Identifier Type = "identifier" // is not learned; a sample has new keys
	Text       Type = "text"       // is not learned; a sample has empty cells

	// These resolve a date such as 01/02/2024.
	DayFirstDate   Type = "date-dmy"
	MonthFirstDate Type = "date-mdy"
)

// Types returns every type.
func Types() []Type {
	return []Type{Number, Integer, Date, DayFirstDate, MonthFirstDate, Category, Boolean, Identifier, Text}
}

// A TypeError is a column that cannot have the type that was inferred or given. Another Type in [Options] may resolve it.
type TypeError struct {
	Column     string
	Reason     string
	Suggestion Type
}

// Error returns the column and the reason.
func (e *TypeError) Error() string { return fmt.Sprintf("column %q: %s", e.Column, e.Reason) }

// personWords are the alternatives of a regular expression for the words that denote a person in a column's name.
const personWords = "user|customer|cust|kunde|client|patient|employee|student|member|person|contact|manager|supervisor|doctor|physician|nurse|teacher|owner|author|agent|rep|salesperson|driver"

var (
	missingMarkers = []string{"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", `\N`}
	// numericMarkers are missing values too among numbers and dates, but may be categories.
	numericMarkers = []string{"-", "--", "–", "—", ".", "None", "none", "na", "missing", "unknown", "Unknown"}

	booleanPattern  = regexp.MustCompile(`(?i)^(true|false|yes|no|t|f|y|n|0|1)$`)
	codePattern     = regexp.MustCompile(`^0\d+$`)
	acronymPattern  = regexp.MustCompile(`^[A-Z]{2,5}$`)
	keyPattern      = regexp.MustCompile(`^[\w-]*\d{3}[\w-]*$`)
	contactPattern  = regexp.MustCompile(`^(\S+@\S+\.\S+|https?://\S+|\+?\(?\d+\)?([-. ]\(?\d{2,}\)?){2,}|[[:xdigit:]-]{32,})$`)
	fullNamePattern = regexp.MustCompile(`^\p{Lu}[\pL'’.-]+,?( \p{Lu}\.?| \p{Ll}{2,3})? \p{Lu}[\pL'’-]+$`)
	sentencePattern = regexp.MustCompile(`^(\S+\s+){6}`)

	// These match a column's name, as splitWords returns it.
	personalName = regexp.MustCompile(`^(name|nome?|nombre)$|\b(first|last|full|given|family|middle|maiden|nick|sur|fore|f|l|vor|nach|` + personWords + `) ?name\b|` +
		`\b(comments?|notes?|remarks?|message|street|address)$`)
	personRole   = regexp.MustCompile(`\b(` + personWords + `|by|to)$`) // as in created_by
	personalKey  = regexp.MustCompile(`\b(e ?mail|(tele)?phone|mobile|fax|ssn|mrn|ip|passport|iban|password)( number| no| address)?$|\b(` + personWords + `) ?(id|no|nr|number)$`)
	categoryName = regexp.MustCompile(`\b(title|job|role|occupation|department|team|city|county|state|country|region|store|product|item|brand|category|course|plan)( name)?$`)
	keyName      = regexp.MustCompile(`\b(id|uuid|guid|name)$| (key|no|nr)$|^id\b|\b(account|card|order|invoice|serial|customer|record|ticket) ?(number|num|id)$|^(user|customer|cust|client|patient)$`)
	postalName   = regexp.MustCompile(`\b(zip|zipcode|postcode|postal|plz|code)\b`)
	timeName     = regexp.MustCompile(`\b(time|timestamp|ts|epoch|date|year|week|day|at)\b`)

	wordBoundary = regexp.MustCompile(`(\p{Ll})(\p{Lu})|[^\pL]+`)
)

// splitWords returns "customer id" for CustomerID and for customer_id.
func splitWords(name string) string {
	return strings.ToLower(strings.TrimSpace(wordBoundary.ReplaceAllString(name, "$1 $2")))
}

func isMissing(cell string) bool { return slices.Contains(missingMarkers, cell) }

func isMissingNumber(cell string) bool {
	return isMissing(cell) || slices.Contains(numericMarkers, cell)
}

// cellCounts is the histogram of a column.
type cellCounts struct {
	byCell       map[string]int
	sorted       []string // the keys of byCell
	distinct     []string // the same without the missing-value markers
	presentCount int      // of cells that are not missing
}

func countCells(rows [][]string, column int) cellCounts {
	c := cellCounts{byCell: map[string]int{}}
	for _, row := range rows {
		c.byCell[row[column]]++
	}
	c.sorted = slices.Sorted(maps.Keys(c.byCell))
	c.distinct = slices.DeleteFunc(slices.Clone(c.sorted), isMissing)
	for _, cell := range c.distinct {
		c.presentCount += c.byCell[cell]
	}
	return c
}

// getSingletonFraction returns the fraction of cells whose value occurs once: the Good–Turing estimate of the probability of a new value.
func (c cellCounts) getSingletonFraction() float64 {
	count := 0
	for _, cell := range c.distinct {
		if c.byCell[cell] == 1 {
			count++
		}
	}
	return float64(count) / float64(max(c.presentCount, 1))
}

// hasFewValues reports whether the values are few and frequent enough to learn each one separately.
func (c cellCounts) hasFewValues() bool {
	return len(c.distinct) <= 3 || len(c.distinct) <= 32 && c.presentCount >= minLevelCount*len(c.distinct)
}

// matchesMost reports whether 80% of the distinct cells match a pattern.
func (c cellCounts) matchesMost(pattern *regexp.Regexp) bool {
	sample := selectEvenly(c.distinct, 200)
	sampleCount := len(sample)
	return sampleCount > 0 && 5*len(slices.DeleteFunc(sample, pattern.MatchString)) <= sampleCount
}

// detectFormat returns the format of the cells, among those of a type or, if that is empty, among all.
func (c cellCounts) detectFormat(given Type, delimiter rune) (f format, isNumeric bool) {
	cells := slices.DeleteFunc(slices.Clone(c.distinct), isMissingNumber)
	if len(cells) == 0 {
		return f, false
	}
	candidates := listNumberFormats(cells[len(cells)/2], delimiter)
	switch given {
	case "":
		candidates = slices.Concat(dateFormats, candidates)
	case Date:
		candidates = dateFormats
	case DayFirstDate:
		candidates = listDateFormats(slices.Concat(otherLayouts, dayFirstLayouts)...)
	case MonthFirstDate:
		candidates = listDateFormats(slices.Concat(otherLayouts, monthFirstLayouts)...)
	default:
	}
	return chooseFormat(cells, candidates)
}

// inferType returns the type of a column, from its name and its cells.
func (c cellCounts) inferType(name string, f format, isNumeric bool) Type {
	words := splitWords(name)
	hasManyValues, isCategoryName := len(c.distinct) > 20, categoryName.MatchString(words)
	isCode := slices.ContainsFunc(c.distinct, codePattern.MatchString) || postalName.MatchString(words)
	switch {
	case len(c.distinct) == 0:
		return Category
	case len(c.distinct) <= 2 && c.matchesMost(booleanPattern):
		return Boolean
	case isNumeric && f.Layout != "":
		return Date
	case personalName.MatchString(words) && !isNumeric, personRole.MatchString(words) && c.matchesMost(fullNamePattern):
		return Text
	case personalKey.MatchString(words) && len(c.distinct) > 3, keyName.MatchString(words) && !isCategoryName && !c.hasFewValues() && (!isNumeric || c.isWhole(f)):
		return Identifier
	case isNumeric && !isCode && !c.isWhole(f):
		return Number
	case isNumeric && !isCode && !timeName.MatchString(words) && c.isSerial(f):
		return Identifier
	case isNumeric && !isCode:
		return Integer
	case c.matchesMost(contactPattern), c.matchesMost(keyPattern) && (c.getSingletonFraction() > 0.3 || !isCode && len(c.distinct) > 100):
		return Identifier
	case c.getSingletonFraction() > 0.3, len(c.distinct) > MaxCategories, hasManyValues && (!isCategoryName && c.matchesMost(fullNamePattern) || c.matchesMost(sentencePattern)):
		return Text
	}
	return Category
}

// isWhole reports whether every number is an integer, even if it is spelled as 3.0.
func (c cellCounts) isWhole(f format) bool {
	return !slices.ContainsFunc(c.distinct, func(cell string) bool { value, ok := f.parse(cell); return ok && value != float64(int64(value)) })
}

// isSerial reports whether unique integers are nearly consecutive, or as long as account numbers are.
func (c cellCounts) isSerial(f format) bool {
	var values []float64
	for _, cell := range c.distinct {
		if value, ok := f.parse(cell); ok {
			values = append(values, value)
		}
	}
	low, high := slices.Min(values), slices.Max(values)
	isPlain := f.Group == "" && f.Prefix == "" && f.Suffix == ""
	return isPlain && c.getSingletonFraction() > 0.95 && (high-low < 3*float64(len(values)) || low >= 1e7 && high < 10*low && high >= 1e8)
}
