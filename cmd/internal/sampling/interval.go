package sampling

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
)

// An Interval is the times from Lo up to Hi. As a flag it is written LO,HI.
type Interval struct{ Lo, Hi float64 }

// defaultInterval is that of the method named "interval", unless the user gives another.
var defaultInterval = Interval{0.2, 0.6}

// String returns LO,HI, or nothing for the zero Interval.
func (i Interval) String() string {
	if i == (Interval{}) {
		return ""
	}
	return fmt.Sprintf("%v,%v", i.Lo, i.Hi)
}

func parseInterval(text string) (Interval, error) {
	first, second, _ := strings.Cut(text, ",")
	lo, loErr := strconv.ParseFloat(strings.TrimSpace(first), 64)
	hi, hiErr := strconv.ParseFloat(strings.TrimSpace(second), 64)
	if loErr != nil || hiErr != nil {
		return Interval{}, errors.New("give two times as LO,HI, such as 0.2,0.6")
	}
	return Interval{lo, hi}, flow.Interval{Lo: lo, Hi: hi, Inside: flow.Vanilla{}}.Validate()
}

func (s Settings) interval() Interval {
	if s.Guidance == "interval" && s.Interval == (Interval{}) {
		return defaultInterval
	}
	return s.Interval
}
