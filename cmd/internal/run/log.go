package run

import (
	"fmt"
	"io"
	"os"

	"github.com/flowgrad/flowgrad/cmd/internal/chart"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

// openLog writes the log afresh from the checkpoint's own record, so that it has each step exactly
// once whatever a crash left, and opens it for more rows.
func (l *Loop) openLog() (*os.File, error) {
	path := l.Directory.Path(l.Task.Log)
	err := atomicfile.Write(path, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, "step,loss,lr")
		for step := 1; step <= l.StepsDone && err == nil; step++ {
			err = l.writeRow(w, step)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
}

func (l *Loop) writeRow(w io.Writer, step int) error {
	_, err := fmt.Fprintf(w, "%d,%v,%v\n", step, l.Losses[step-1], l.Rates[step-1])
	return err
}

// getRecentLoss returns the mean loss of the last steps, which is steady enough to read as it changes.
func (l *Loop) getRecentLoss() float64 { return mean(l.Losses[max(len(l.Losses)-50, 0):]) }

func (l *Loop) saveChart() error {
	const maxPoints = 300
	if l.StepsDone == 0 {
		return nil
	}
	var line chart.Series
	window := (l.StepsDone + maxPoints - 1) / maxPoints
	for end := (l.StepsDone-1)%window + 1; end <= l.StepsDone; end += window { // the last point is the last step
		line.X, line.Y = append(line.X, float64(end)), append(line.Y, mean(l.Losses[max(end-window, 0):end]))
	}
	losses := chart.Chart{Title: "Training loss of the " + l.Task.Learner, XLabel: "step", YLabel: "loss", LogY: true, Series: []chart.Series{line}}
	if window > 1 {
		losses.YLabel = fmt.Sprintf("loss, mean of %d steps", window)
	}
	return losses.SavePNG(l.Directory.Path(l.Task.Chart))
}

func mean(values []float32) float64 {
	sum := 0.0
	for _, x := range values {
		sum += float64(x)
	}
	return sum / float64(len(values))
}
