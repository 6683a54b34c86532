package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// A query is the parsed conditions of SampleOptions.Where.
type query struct {
	conditions flow.Tensor    // one that has the fixed cells, and one that hides their columns
	fixedCells map[int]string // by column index
	filters    []func(row []string) bool
}

// A comparison is an operator and its meaning. The longer operators come first, to be matched first.
type comparison struct {
	operator string
	holds    func(a, b float64) bool
}

var comparisons = []comparison{
	{"<=", func(a, b float64) bool { return a <= b }}, {">=", func(a, b float64) bool { return a >= b }}, {"!=", nil},
	{"<", func(a, b float64) bool { return a < b }}, {">", func(a, b float64) bool { return a > b }}, {"=", nil},
}

func (s *schema) parseQuery(conditions []string) (*query, error) {
	q := &query{conditions: tensor.Zeros[float32](2, s.getConditionSize()), fixedCells: map[int]string{}}
	for _, text := range conditions {
		if err := q.add(s, text); err != nil {
			return nil, fmt.Errorf("in the condition %q: %w", text, err)
		}
	}
	return q, nil
}

// add splits a condition at the first operator that follows a column's name, as names and values may contain operators too.
func (q *query) add(s *schema, text string) (err error) {
	for i := range text {
		k := slices.IndexFunc(comparisons, func(c comparison) bool { return strings.HasPrefix(text[i:], c.operator) })
		if k < 0 {
			continue
		}
		index, nameErr := findColumn(s.getNames(), strings.TrimSpace(text[:i]))
		if nameErr == nil {
			return q.addComparison(s, index, comparisons[k], strings.TrimSpace(text[i+len(comparisons[k].operator):]))
		} else if err == nil {
			err = nameErr
		}
	}
	if err == nil {
		err = fmt.Errorf("expected a column, one of = != < <= > >=, and a value, as in %s=VALUE", s.Columns[0].Name)
	}
	return err
}

func (q *query) addComparison(s *schema, index int, comparison comparison, text string) error {
	c := s.Columns[index]
	if !c.isLearned() {
		return fmt.Errorf("column %q has the type %s, which is not learned", c.Name, c.Type)
	}
	if comparison.holds != nil {
		bound, ok := c.parseValue(text)
		if !ok {
			return fmt.Errorf("%s needs a number or a date on both sides, but column %q has the type %s and the value is %q", comparison.operator, c.Name, c.Type, text)
		}
		if low, high := c.getRange(); !comparison.holds(low, bound) && !comparison.holds(high, bound) {
			return fmt.Errorf("no value of column %q meets it: %s", c.Name, c.describe().Detail)
		}
		q.filters = append(q.filters, func(row []string) bool {
			value, ok := c.Format.parse(row[index])
			return ok && comparison.holds(value, bound)
		})
		return nil
	}
	cell, err := c.findCell(text)
	switch previous, isFixed := q.fixedCells[index]; {
	case err != nil:
		return err
	case comparison.operator == "!=":
		q.filters = append(q.filters, func(row []string) bool { return row[index] != cell })
	case isFixed && previous != cell:
		return fmt.Errorf("another condition sets column %q to %q", c.Name, previous)
	default:
		q.fixedCells[index] = cell
		s.observe(q.conditions.Row(0), c, c.encode(cell))
		s.hide(q.conditions.Row(1), c)
	}
	return nil
}

// apply writes the fixed cells to a row, and those that dependencies determine. It reports whether the row then meets the conditions.
func (q *query) apply(s *schema, row []string) bool {
	for index, cell := range q.fixedCells {
		row[index] = cell
	}
	for _, d := range s.Dependencies {
		row[d.Target] = s.resolveCell(d, row[d.Source], row[d.Target])
		if cell, isFixed := q.fixedCells[d.Target]; isFixed && s.Columns[d.Target].encode(cell) != s.Columns[d.Target].encode(row[d.Target]) {
			return false
		}
	}
	return !slices.ContainsFunc(q.filters, func(passes func([]string) bool) bool { return !passes(row) })
}

// parseValue parses a number or a date in the column's format, or else as 1234.5 or 2024-01-31.
func (c *column) parseValue(text string) (value float64, ok bool) {
	if value, ok = c.Format.parse(text); ok || !c.isNumeric() {
		return value, ok && c.isNumeric()
	}
	if c.Format.Layout != "" {
		return format{Layout: "2006-01-02"}.parse(text)
	}
	return format{Point: "."}.parse(text)
}

// findCell returns the column's own spelling of a value that it can hold.
func (c *column) findCell(text string) (string, error) {
	if _, ok := c.indexByCell[text]; ok {
		return text, nil
	}
	var cells []string
	for i, l := range c.Levels {
		if !c.isContinuous(i) {
			cells = append(cells, l.Cell)
		}
	}
	if i := slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(cell, text) }); i >= 0 {
		return cells[i], nil
	}
	value, ok := c.parseValue(text)
	cell := c.Format.spell(value)
	rounded, _ := c.Format.parse(cell)
	level := c.encode(cell).level
	switch low, high := c.getRange(); {
	case !ok || rounded != value || value < low || value > high || c.Type == Integer && value != float64(int64(value)):
	case c.isContinuous(int(level)):
		return cell, nil
	case level != unknownLevel:
		return c.Levels[level].Cell, nil
	}
	if c.Quantiles != nil {
		return "", fmt.Errorf("column %q cannot hold %q: it is of type %s, %s", c.Name, text, c.Type, c.describe().Detail)
	}
	return "", fmt.Errorf("column %q has no value %q; its values are %s", c.Name, text, listCells(cells))
}
