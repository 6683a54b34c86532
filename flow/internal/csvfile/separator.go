package csvfile

import (
	"regexp"
	"strings"
)

var (
	quotedPattern       = regexp.MustCompile(`"[^"]*("|$)`)
	decimalCommaPattern = regexp.MustCompile(`\d,\d`)
)

// detectSeparator returns the separator that most lines have outside quotes. The header decides between one
// that separates cells and one that is in a cell of every row. Without a header, the more frequent one does.
func detectSeparator(head string, newline byte) byte {
	head = quotedPattern.ReplaceAllString(head, "x")
	lines, commaCount := strings.Split(head, string(newline)), strings.Count(head, ",")
	for _, separator := range []string{"\t", ";", "|"} {
		lead := 0 // over the comma, in lines
		for _, line := range lines {
			hasSeparator := strings.Contains(line, separator)
			if hasSeparator {
				lead++
				line = decimalCommaPattern.ReplaceAllString(line, "")
			}
			if strings.Contains(line, ",") {
				lead--
			}
		}
		// With another separator, every cell may have a decimal comma.
		if count := strings.Count(head, separator); count > 0 && (2*lead > len(lines) || lead >= 0 && count > commaCount/2 || lead > 0 && len(lines) > 2) {
			return separator[0]
		}
	}
	if strings.Count(head, " ") > 50*commaCount && strings.Count(head, " ") >= len(lines) { // numpy.savetxt; the factor allows for padded cells
		return ' '
	}
	return ','
}
