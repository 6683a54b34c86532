package table

import (
	"maps"
	"math"
	"slices"
)

// A dependency is a functional dependency: in every real row, the Source column's category determines the Target
// column's cell, as a city does its country. The network learns that only approximately, and from few rows poorly.
type dependency struct {
	Source, Target int
	Cells          []*string // by level of the source; nil where no row shows the target
}

// findDependencies gives each target at most one source: the first, in descending order of their levels. A source
// is never a target, since whatever determines it determines its targets too.
func (s *schema) findDependencies(rows [][]string) {
	var sources []int
	for j, c := range s.Columns {
		if len(c.Levels) > 1 && c.Quantiles == nil {
			sources = append(sources, j)
		}
	}
	slices.SortStableFunc(sources, func(a, b int) int { return len(s.Columns[b].Levels) - len(s.Columns[a].Levels) })
	isTarget, isSource := make([]bool, len(s.Columns)), make([]bool, len(s.Columns))
	for _, source := range sources {
		for target, c := range s.Columns {
			if target == source || isTarget[source] || isTarget[target] || isSource[target] || len(c.Levels) < 2 && c.Quantiles == nil {
				continue
			}
			if d, ok := s.fitDependency(rows, source, target); ok {
				s.Dependencies, isSource[source], isTarget[target] = append(s.Dependencies, d), true, true
			}
		}
	}
}

// fitDependency ignores missing cells. It accepts a dependency that independent columns would show with a probability below e⁻³⁰.
func (s *schema) fitDependency(rows [][]string, source, target int) (dependency, bool) {
	const minEvidence = 30
	d, from, to := dependency{source, target, make([]*string, len(s.Columns[source].Levels))}, s.Columns[source], s.Columns[target]
	counts, repeatCounts, rowCount := map[string]int{}, map[string]int{}, 0
	for _, row := range rows {
		level, cell := from.encode(row[source]).level, row[target]
		if !from.isPresent(level) || !to.isPresent(to.encode(cell).level) {
			continue
		}
		if d.Cells[level] == nil {
			d.Cells[level] = &cell
		} else if repeatCounts[cell]++; *d.Cells[level] != cell {
			return d, false
		}
		counts[cell], rowCount = counts[cell]+1, rowCount+1
	}
	evidence := 0.0
	for _, cell := range slices.Sorted(maps.Keys(repeatCounts)) {
		evidence -= float64(repeatCounts[cell]) * math.Log(float64(counts[cell])/float64(rowCount))
	}
	return d, evidence > minEvidence
}

// resolveCell returns the target's cell, given the source's and the one that the network chose. A missing one stays missing.
func (s *schema) resolveCell(d dependency, sourceCell, targetCell string) string {
	level, target := s.Columns[d.Source].encode(sourceCell).level, s.Columns[d.Target]
	if level == unknownLevel || d.Cells[level] == nil || !target.isPresent(target.encode(targetCell).level) {
		return targetCell
	}
	return *d.Cells[level]
}

func (s *schema) isValidDependency(d dependency) bool {
	return min(d.Source, d.Target) >= 0 && max(d.Source, d.Target) < len(s.Columns) && len(d.Cells) == len(s.Columns[d.Source].Levels)
}
