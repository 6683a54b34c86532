// Package plots renders the figures of chapters 10 and 11 with gonum/plot.
package plots

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/flowgrad/flowgrad/flow/imagegrid"
)

// The line styles of simulated and of closed-form values.
var (
	Simulated = draw.LineStyle{Color: color.NRGBA{G: 114, B: 178, A: 130}, Width: 0.5}
	Exact     = draw.LineStyle{Color: color.NRGBA{R: 213, G: 94, A: 255}, Width: 1.2}
)

// A Panel is one square plot with fixed axes.
type Panel struct {
	Title, XLabel, YLabel string
	XRange, YRange        [2]float64
	layers                []plot.Plotter
}

// AddLine adds the polyline through the points (x, y) that getPoint returns for each index below pointCount.
func (p *Panel) AddLine(style draw.LineStyle, pointCount int, getPoint func(index int) (x, y float64)) {
	line := &plotter.Line{XYs: make(plotter.XYs, pointCount), LineStyle: style}
	for i := range line.XYs {
		line.XYs[i].X, line.XYs[i].Y = getPoint(i)
	}
	p.layers = append(p.layers, line)
}

// AddArrow adds an arrow from (x0, y0) to (x1, y1).
func (p *Panel) AddArrow(x0, y0, x1, y1 float64) {
	const headLength, headWidth = 0.35, 0.2 // as fractions of the arrow's length
	dx, dy := x1-x0, y1-y0
	baseX, baseY, tip := x1-headLength*dx, y1-headLength*dy, plotter.XY{X: x1, Y: y1}
	left, right := plotter.XY{X: baseX - headWidth*dy, Y: baseY + headWidth*dx}, plotter.XY{X: baseX + headWidth*dy, Y: baseY - headWidth*dx}
	p.layers = append(p.layers, &plotter.Line{XYs: plotter.XYs{{X: x0, Y: y0}, tip, left, tip, right}, Color: color.Black, Width: 0.5})
}

// AddPoints adds a scatter plot of the coordinates x₀, y₀, x₁, y₁, ….
func (p *Panel) AddPoints(coordinates []float32) {
	scatter := &plotter.Scatter{Color: Simulated.Color, Radius: 0.6, Shape: draw.CircleGlyph{}}
	for xy := range slices.Chunk(coordinates, 2) {
		scatter.XYs = append(scatter.XYs, plotter.XY{X: float64(xy[0]), Y: float64(xy[1])})
	}
	p.layers = append(p.layers, scatter)
}

// AddHistogram adds the density of values, in binCount bins that cover XRange.
func (p *Panel) AddHistogram(values []float64, binCount int) {
	low, width := p.XRange[0], (p.XRange[1]-p.XRange[0])/float64(binCount)
	bins := make([]plotter.HistogramBin, binCount)
	for i := range bins {
		bins[i].Min, bins[i].Max = low+float64(i)*width, low+float64(i+1)*width
	}
	for _, value := range values {
		if index := (value - low) / width; 0 <= index && index < float64(binCount) {
			bins[int(index)].Weight += 1 / (width * float64(len(values)))
		}
	}
	p.layers = append(p.layers, &plotter.Histogram{Bins: bins, Width: width, FillColor: Simulated.Color, LineStyle: Simulated})
}

// SavePNG writes the panels as a grid with the given number of columns.
func SavePNG(path string, columns int, panels ...*Panel) error {
	const side, margin = 200, 6 // in points
	grid := imagegrid.Grid{Columns: columns}
	for _, panel := range panels {
		p := plot.New()
		p.Title.Text, p.X.Label.Text, p.Y.Label.Text = panel.Title, panel.XLabel, panel.YLabel
		p.Title.TextStyle.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 10}
		p.Add(panel.layers...)
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = panel.XRange[0], panel.XRange[1], panel.YRange[0], panel.YRange[1]
		canvas := vgimg.NewWith(vgimg.UseWH(side, side), vgimg.UseDPI(120))
		p.Draw(draw.Crop(draw.New(canvas), margin, -margin, margin, -margin))
		grid.Images = append(grid.Images, canvas.Image())
	}
	return grid.SavePNG(path)
}
