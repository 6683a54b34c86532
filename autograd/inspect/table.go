package inspect

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// MaxLines is the number of rows that a printed Graph or Trace has at most. Their data is complete.
const MaxLines = 1000

// table aligns a header and rows whose cells are separated by tabs.
func table(header string, rows int, row func(i int) string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, header)
	for i := range min(rows, MaxLines) {
		fmt.Fprintln(w, row(i))
	}
	if rows > MaxLines {
		fmt.Fprintf(w, "and %d more\n", rows-MaxLines)
	}
	_ = w.Flush() // a Builder does not fail
	return text.String()
}
