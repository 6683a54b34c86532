package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Progress shows how far a job is, with its speed and the time left: as a bar on a terminal, and
// elsewhere as a plain line every few seconds.
type Progress struct {
	w           io.Writer
	bar         *progressbar.ProgressBar // nil unless w is a terminal
	room        int                      // for the status beside the bar
	first, done int
	total       int
	samples     int
	note        string
	start       time.Time
	shown       time.Time
	interval    time.Duration
}

// NewProgress starts the clock on a job of total units, of which some may be done already.
// Each unit stands for so many samples in the speed.
func NewProgress(w io.Writer, done, total, samples int) *Progress {
	now := time.Now()
	p := &Progress{w: w, first: done, done: done, total: total, samples: samples, start: now, shown: now, interval: 5 * time.Second}
	if columns := terminalWidth(w); columns > 0 {
		const usualStatus, trimmings = 56, 14 // the percentage, the bar's ends, and room for a ^C
		width := min(max(columns-usualStatus-trimmings, 5), 40)
		p.interval, p.room = 100*time.Millisecond, max(columns-width-trimmings, 0)
		p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(width),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish())
	}
	return p
}

// terminalWidth returns 0 for what is not a terminal.
func terminalWidth(w io.Writer) (columns int) {
	if f, ok := w.(*os.File); ok {
		columns, _, _ = term.GetSize(int(f.Fd()))
	}
	return columns
}

// Update records how many units are done, with a note such as "loss 0.12". It is cheap enough for every unit.
func (p *Progress) Update(done int, note string) {
	p.done, p.note = done, note
	if time.Since(p.shown) < p.interval || done <= p.first || done >= p.total {
		return
	}
	p.shown = time.Now()
	left := time.Since(p.start).Seconds() * float64(p.total-done) / float64(done-p.first)
	status := p.status((time.Duration(left+0.5) * time.Second).String() + " left")
	if p.bar == nil {
		fmt.Fprintln(p.w, status)
		return
	}
	for len(status) > p.room { // a line that wraps cannot be redrawn
		_, status, _ = strings.Cut(status, "  ")
	}
	p.bar.Describe(status)
	_ = p.bar.Set(done) // a broken terminal must not stop the job
}

// Close takes the bar away, and leaves a line with the speed and the time taken.
func (p *Progress) Close() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	if p.done > p.first {
		fmt.Fprintln(p.w, p.status("took "+time.Since(p.start).Round(100*time.Millisecond).String()))
	}
}

func (p *Progress) status(clock string) string {
	speed := float64(p.done-p.first) * float64(p.samples) / time.Since(p.start).Seconds()
	count := strings.TrimSpace(fmt.Sprintf("%d/%d  %s", p.done, p.total, p.note))
	return fmt.Sprintf("%s  %.0f samples/s  %s", count, speed, clock)
}
