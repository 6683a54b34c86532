// Package chart draws line charts. It is apart from package picture, so that a command that draws
// only images links no plotting library.
package chart

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/flowgrad/flowgrad/cmd/internal/picture"
)

// A Chart is a line chart.
type Chart struct {
	Title, XLabel, YLabel string
	LogY                  bool // a logarithmic axis, if every Y is positive and they differ
	Series                []Series
}

// A Series is one line of a Chart.
type Series struct {
	Name  string // in the legend, unless empty
	X, Y  []float64
	Notes []string // if there are any, each point has a mark and its note
}

// Draw returns the chart at 900×560 pixels. It fails if a value is not finite.
func (c Chart) Draw() (image.Image, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = c.Title, c.XLabel, c.YLabel
	p.X.Tick.Marker, p.Y.Tick.Marker = plot.TickerFunc(linearTicks), plot.TickerFunc(linearTicks)
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 225}, color.Gray{Y: 225}
	p.Add(grid)
	legend := plot.NewLegend()
	legend.Top, legend.Padding = true, 3
	for i, s := range c.Series {
		if err := s.addTo(p, &legend, i); err != nil {
			return nil, fmt.Errorf("chart %q: %w", c.Title, err)
		}
	}
	if c.LogY && 0 < p.Y.Min && p.Y.Min < p.Y.Max {
		p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, plot.TickerFunc(logTicks)
	}
	canvas := vgimg.NewWith(vgimg.UseWH(7.5*vg.Inch, 14*vg.Inch/3), vgimg.UseDPI(120))
	area := draw.Crop(draw.New(canvas), 6, -12, 6, -6)
	// The legend has a strip of its own, where it can cover no point.
	strip := legend.Rectangle(area).Size().X
	legend.Draw(draw.Crop(area, 0, 0, 0, -20))
	p.Draw(draw.Crop(area, 0, -1.1*strip, 0, 0))
	return canvas.Image(), nil
}

// SavePNG draws the chart, and writes it atomically.
func (c Chart) SavePNG(path string) error {
	drawn, err := c.Draw()
	if err != nil {
		return err
	}
	return picture.SavePNG(path, drawn)
}

func (s Series) addTo(p *plot.Plot, legend *plot.Legend, index int) error {
	points := make(plotter.XYs, len(s.X))
	for i := range points {
		points[i] = plotter.XY{X: s.X[i], Y: s.Y[i]}
	}
	line, marks, err := plotter.NewLinePoints(points)
	if err != nil {
		return err
	}
	line.Color = plotutil.DarkColors[(index+2)%len(plotutil.DarkColors)] // blue first
	line.Width, marks.Color, marks.Shape = 1.2, line.Color, plotutil.Shape(index)
	p.Add(line)
	key := []plot.Thumbnailer{line}
	if len(s.Notes) > 0 || len(points) == 1 {
		p.Add(marks)
		key = append(key, marks)
	}
	if len(s.Notes) > 0 {
		notes, err := plotter.NewLabels(plotter.XYLabels{XYs: points, Labels: s.Notes})
		if err != nil {
			return err
		}
		notes.Offset = vg.Point{X: 4, Y: 3}
		p.Add(notes)
	}
	if s.Name != "" {
		legend.Add(s.Name, key...)
	}
	return nil
}

// linearTicks labels about six round values; gonum's own are often three, such as 50, 200 and 350.
func linearTicks(lo, hi float64) []plot.Tick {
	step := math.Pow10(int(math.Floor(math.Log10((hi - lo) / 8))))
	for _, factor := range []float64{2, 2.5, 2} {
		if hi-lo > 8*step {
			step *= factor
		}
	}
	var values []float64
	for i := range 9 {
		values = append(values, (math.Ceil(lo/step)+float64(i))*step)
	}
	return ticks(values, lo, hi)
}

// logTicks labels enough values to read an axis of any span; gonum's own labels only powers of ten.
func logTicks(lo, hi float64) []plot.Tick {
	digits := []float64{1, 2, 5}
	switch {
	case hi < 4*lo:
		return linearTicks(lo, hi)
	case hi < 30*lo:
		digits = []float64{1, 1.5, 2, 3, 5, 7}
	case hi > 1e4*lo:
		digits = []float64{1}
	}
	var values []float64
	for power := int(math.Floor(math.Log10(lo))); math.Pow10(power) <= hi; power++ {
		for _, digit := range digits {
			values = append(values, digit*math.Pow10(power))
		}
	}
	return ticks(values, lo, hi)
}

func ticks(values []float64, lo, hi float64) (within []plot.Tick) {
	for _, value := range values {
		if lo <= value && value <= hi {
			within = append(within, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'g', 8, 64)})
		}
	}
	return within
}
