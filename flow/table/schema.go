package table

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"github.com/flowgrad/flowgrad/flow"
)

// A schema maps the rows of a table to the points of a flow. A point has a one-hot vector for each column
// with several levels, and then the normal score Φ⁻¹(F(value)) for each column with continuous values.
type schema struct {
	Columns      []*column
	Dependencies []dependency `json:",omitzero"`
	Dialect      Dialect

	levelCount, valueCount int // in a point
}

func fitSchema(t *Table, types map[string]Type) (*schema, error) {
	given := make([]Type, len(t.Header))
	for name, columnType := range types {
		j, err := findColumn(t.Header, name)
		if err != nil {
			return nil, err
		}
		if given[j] = columnType; !slices.Contains(Types(), columnType) {
			return nil, fmt.Errorf("the type of column %q is %q, but must be one of %v", name, columnType, Types())
		}
	}
	s := &schema{Dialect: t.Dialect}
	for j := range t.Header {
		c, err := fitColumn(t, j, given[j])
		if err != nil {
			return nil, err
		}
		s.Columns = append(s.Columns, c)
	}
	if err := s.assignOffsets(); err != nil {
		return s, err
	}
	s.findDependencies(t.Rows)
	return s, nil
}

func (s *schema) assignOffsets() error {
	s.levelCount, s.valueCount = 0, 0
	for _, c := range s.Columns {
		c.levelOffset, c.valueOffset, c.indexByCell = s.levelCount, s.valueCount, map[string]int{}
		if len(c.Levels) > 1 {
			s.levelCount += len(c.Levels)
		}
		if c.Quantiles != nil {
			s.valueCount++
		}
		for i, l := range c.Levels {
			if !c.isContinuous(i) {
				c.indexByCell[l.Cell] = i
			}
		}
	}
	switch {
	case s.getDim() == 0:
		return errors.New("there is nothing to learn: every column is constant, an identifier or text")
	case s.levelCount > MaxLevels:
		return fmt.Errorf("the columns have %d categories in all, which exceeds the limit of %d; give the largest the type %s", s.levelCount, MaxLevels, Text)
	}
	return nil
}

func (s *schema) getDim() int { return s.levelCount + s.valueCount }

func (s *schema) getNames() (names []string) {
	for _, c := range s.Columns {
		names = append(names, c.Name)
	}
	return names
}

func (s *schema) getReadOptions() ReadOptions {
	return ReadOptions{names: s.getNames(), lacksHeader: s.Dialect.NoHeader}
}

// getLevels returns a column's part of a point or a condition, which is empty if it has one level.
func (c *column) getLevels(point []float32) []float32 {
	if len(c.Levels) < 2 {
		return nil
	}
	return point[c.levelOffset : c.levelOffset+len(c.Levels)]
}

// decode returns a column's cell in a point.
func (s *schema) decode(c *column, point []float32) string {
	level, z := 0, float32(0)
	if scores := c.getLevels(point); scores != nil {
		level = slices.Index(scores, slices.Max(scores))
	}
	if c.Quantiles != nil {
		z = point[s.levelCount+c.valueOffset]
	}
	return c.decode(level, z)
}

// A schema is a [flow.Setting] of its design, and so is saved and loaded with the model, as JSON.

func (*schema) Describe() (key, usage string) { return "schema", "the columns and their encodings" }

func (s *schema) Format(flow.Config) string {
	text, _ := json.Marshal(s) // which Validate has checked
	return string(text)
}

func (s *schema) Parse(_ *flow.Config, text string) error {
	if err := json.Unmarshal([]byte(text), s); err != nil {
		return err
	}
	for j, c := range s.Columns {
		if c == nil || slices.ContainsFunc(c.Levels, func(l level) bool { return l.Count < 1 }) ||
			c.Quantiles != nil && (!c.isLearned() || len(c.Quantiles.Values) < 2 || len(c.Quantiles.Values) != len(c.Quantiles.Probabilities)) {
			return fmt.Errorf("column %d is corrupt", j+1)
		}
	}
	if slices.ContainsFunc(s.Dependencies, func(d dependency) bool { return !s.isValidDependency(d) }) {
		return errors.New("a dependency between columns is corrupt")
	}
	return s.assignOffsets()
}

func (s *schema) Validate(c flow.Config) error {
	if c.Dim != s.getDim() || c.Condition != s.getConditionSize() {
		return fmt.Errorf("the schema has %d dimensions, but the network has %d", s.getDim(), c.Dim)
	}
	_, err := json.Marshal(s)
	return err
}
