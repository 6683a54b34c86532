package table

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
)

//go:embed report.html.tmpl
var reportTemplateText string

var reportTemplate = template.Must(template.New("report").Funcs(template.FuncMap{
	"formatPercent": func(fraction float64) string { return fmt.Sprintf("%.1f", 100*fraction) },
	"getOpacity":    func(pairError float64) string { return fmt.Sprintf("%.2f", min(4*pairError, 0.8)) },
	"selectLearned": func(columns []ColumnReport) []ColumnReport {
		return slices.DeleteFunc(slices.Clone(columns), func(c ColumnReport) bool { return c.Bins == nil })
	},
	"limitBins": limitBins,
	"getLargest": func(bins []Bin) (largest float64) {
		for _, bin := range bins {
			largest = max(largest, bin.Real, bin.Synthetic)
		}
		return largest
	},
	"divide": func(a, b float64) float64 { return a / b },
}).Parse(reportTemplateText))

// WriteHTML writes the report as one page, with a chart of each column. It shows categories and ranges, but no row.
func (r Report) WriteHTML(w io.Writer) error { return reportTemplate.Execute(w, r) }

// limitBins merges the bins that a chart has no room for.
func limitBins(bins []Bin) []Bin {
	const maxCount = 34
	if len(bins) <= maxCount {
		return bins
	}
	others := Bin{Label: fmt.Sprintf("(%d others)", len(bins)-maxCount+1)}
	for _, bin := range bins[maxCount-1:] {
		others.Real, others.Synthetic = others.Real+bin.Real, others.Synthetic+bin.Synthetic
	}
	return append(bins[:maxCount-1:maxCount-1], others)
}
