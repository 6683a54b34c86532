package main

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/flowgrad/flowgrad/flow"
)

// classColors are from Okabe and Ito's color-blind-safe palette.
var classColors = [classes]color.NRGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}}

func withAlpha(classColor color.NRGBA, alpha uint8) color.NRGBA {
	classColor.A = alpha
	return classColor
}

var rows = []struct {
	caption string
	layers  func(column) []plot.Plotter
}{
	{"Tilted density\nwith 90% of each class outlined", tiltedLayers},
	{"Where samples land\nagainst the same outlines", sampleLayers},
	{"Trajectories\nfrom noise to the dots", trajectoryLayers},
}

// drawFigure lays out a square panel for each row and column, all to one scale.
func drawFigure(title string, columns []column) image.Image {
	const side, gap, left, top vg.Length = 170, 6, 40, 50
	heading, label := newTextStyle(12), newTextStyle(10)
	width := max(left+vg.Length(len(columns))*(side+gap), heading.Width(title)+2*gap)
	height := top + vg.Length(len(rows))*(side+gap)
	raster := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(132))
	canvas, extent := draw.New(raster), extentOf(columns)
	canvas.FillText(heading, vg.Point{X: width / 2, Y: height - 15}, title)
	rotated := label
	rotated.Rotation = math.Pi / 2

	for i, row := range rows {
		y := height - top - side - vg.Length(i)*(side+gap)
		canvas.FillText(rotated, vg.Point{X: left / 2, Y: y + side/2}, row.caption)
		for j, c := range columns {
			corner := vg.Point{X: left + vg.Length(j)*(side+gap), Y: y}
			if i == 0 {
				canvas.FillText(label, corner.Add(vg.Point{X: side / 2, Y: side + 10}), fmt.Sprintf("w = %.6g  (the paper's %.6g)", c.w, c.w-1))
			}
			panel := vg.Rectangle{Min: corner, Max: corner.Add(vg.Point{X: side, Y: side})}
			drawPanel(draw.Canvas{Canvas: raster, Rectangle: panel}, extent, row.layers(c))
		}
	}
	return raster.Image()
}

func newTextStyle(size vg.Length) text.Style {
	return text.Style{
		Color: color.Gray{Y: 30}, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		XAlign: text.XCenter, YAlign: text.YCenter, Handler: plot.DefaultTextHandler,
	}
}

// extentOf returns the half-width of a panel, which covers the grid and nearly every sample.
func extentOf(columns []column) float64 {
	extent := gridExtent
	for _, c := range columns {
		sizes := slices.Sorted(slices.Values(c.samples.X.Abs().Data()))
		extent = max(extent, 1.05*float64(sizes[len(sizes)*999/1000]))
	}
	return extent
}

func drawPanel(canvas draw.Canvas, extent float64, layers []plot.Plotter) {
	axes := plot.New()
	axes.X.Min, axes.X.Max, axes.Y.Min, axes.Y.Max = -extent, extent, -extent, extent
	for _, layer := range layers {
		layer.Plot(canvas, axes)
	}
	canvas.SetLineStyle(draw.LineStyle{Color: color.Gray{Y: 190}, Width: 0.6})
	canvas.Stroke(canvas.Path())
}

// tiltedLayers tints by each class's color in proportion to its density. Overlaps blend multiplicatively.
func tiltedLayers(c column) []plot.Plotter {
	var maxDensity float32
	for _, d := range c.densities {
		maxDensity = max(maxDensity, slices.Max(d))
	}
	heatmap := image.NewNRGBA(image.Rect(0, 0, cells, cells))
	for i := range cells * cells {
		r, g, b := float32(255), float32(255), float32(255)
		for class, classColor := range classColors {
			transmittance := func(channel uint8) float32 { return 1 - c.densities[class][i]/maxDensity*(1-float32(channel)/255) }
			r, g, b = r*transmittance(classColor.R), g*transmittance(classColor.G), b*transmittance(classColor.B)
		}
		heatmap.SetNRGBA(i%cells, cells-1-i/cells, color.NRGBA{uint8(r + 0.5), uint8(g + 0.5), uint8(b + 0.5), 255})
	}
	return append([]plot.Plotter{plotter.NewImage(heatmap, -gridExtent, -gridExtent, gridExtent, gridExtent)}, outlines(c)...)
}

func outlines(c column) (layers []plot.Plotter) {
	for _, d := range c.densities {
		contour := plotter.NewContour(d, []float64{d.findContourLevel(0.9)}, nil)
		contour.LineStyles = []draw.LineStyle{{Color: color.Gray{Y: 70}, Width: 0.6}}
		layers = append(layers, contour)
	}
	return layers
}

func sampleLayers(c column) []plot.Plotter {
	const maxPointCount = 3000 * classes // more dots only hide one another
	return append([]plot.Plotter{newScatter(c.samples.X.Slice(0, 0, maxPointCount), 0.8, 110)}, outlines(c)...)
}

func trajectoryLayers(c column) (layers []plot.Plotter) {
	last := c.trajectories[len(c.trajectories)-1]
	for i := range last.Dim(0) {
		line := &plotter.Line{Color: withAlpha(classColors[i%classes], 130), Width: 0.6}
		for _, frame := range c.trajectories {
			line.XYs = append(line.XYs, point(frame, i))
		}
		layers = append(layers, line)
	}
	return append(layers, newScatter(last, 1.5, 255))
}

func point(points flow.Tensor, i int) plotter.XY {
	return plotter.XY{X: float64(points.At(i, 0)), Y: float64(points.At(i, 1))}
}

func newScatter(points flow.Tensor, radius vg.Length, alpha uint8) plot.Plotter {
	xys := make(plotter.XYs, points.Dim(0))
	for i := range xys {
		xys[i] = point(points, i)
	}
	return &plotter.Scatter{XYs: xys, GlyphStyleFunc: func(i int) draw.GlyphStyle {
		return draw.GlyphStyle{Color: withAlpha(classColors[i%classes], alpha), Radius: radius, Shape: draw.CircleGlyph{}}
	}}
}
