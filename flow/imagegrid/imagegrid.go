// Package imagegrid lays images out in rows and columns, as torchvision's make_grid does, and saves them
// as one PNG file. flow.ImageSize.MakeGrid returns the grid of a model's samples.
package imagegrid

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

// Border is the width in pixels of the light gray frame around each image, which shows where a white one ends.
const Border = 1

const borderShade = 204

// A Grid is a row-major layout of images on white. Only Images is required. Its methods panic if
// Columns, TileSize or Gap is negative, except SavePNG, which returns an error.
type Grid struct {
	Images  []image.Image // a nil image leaves its cell empty
	Columns int           // by default, the square root of the number of images, rounded up
	// TileSize is the size to which each image is resampled, by nearest neighbor. By default it is that of the first.
	TileSize image.Point
	Gap      image.Point // the pixels between the borders of adjacent columns (X) and rows (Y)
}

func (g Grid) validate() error {
	if min(g.Columns, g.TileSize.X, g.TileSize.Y, g.Gap.X, g.Gap.Y) < 0 {
		return fmt.Errorf("imagegrid: Columns=%d, TileSize=%v and Gap=%v must not be negative", g.Columns, g.TileSize, g.Gap)
	}
	return nil
}

func (g Grid) withDefaults() Grid {
	if err := g.validate(); err != nil {
		panic(err)
	}
	g.Columns = cmp.Or(g.Columns, int(math.Ceil(math.Sqrt(float64(len(g.Images))))), 1)
	if first := slices.IndexFunc(g.Images, func(m image.Image) bool { return m != nil }); first >= 0 {
		size := g.Images[first].Bounds().Size()
		g.TileSize = image.Pt(cmp.Or(g.TileSize.X, size.X), cmp.Or(g.TileSize.Y, size.Y))
	}
	return g
}

// Tile returns the rectangle of the rendered grid that the image in a row and a column fills, without its border.
func (g Grid) Tile(row, column int) image.Rectangle {
	g = g.withDefaults()
	stride := g.TileSize.Add(g.Gap).Add(image.Pt(2*Border, 2*Border))
	return image.Rectangle{Max: g.TileSize}.Add(image.Pt(Border+column*stride.X, Border+row*stride.Y))
}

// Size returns the width and height of the rendered grid, which are 0 if it has no images.
func (g Grid) Size() image.Point {
	if g = g.withDefaults(); len(g.Images) == 0 {
		return image.Point{}
	}
	return g.Tile((len(g.Images)-1)/g.Columns, g.Columns-1).Inset(-Border).Max
}

// IsGray reports whether every image has the color model [color.GrayModel].
func (g Grid) IsGray() bool {
	return !slices.ContainsFunc(g.Images, func(m image.Image) bool { return m != nil && m.ColorModel() != color.GrayModel })
}

// Render returns the grid as an *image.Gray if it [Grid.IsGray], and otherwise as an *image.RGBA.
func (g Grid) Render() image.Image {
	g = g.withDefaults()
	canvas := newCanvas(g.Size(), g.IsGray())
	canvas.fill(canvas.Bounds(), 255)
	for i, m := range g.Images {
		if m != nil {
			tile := g.Tile(i/g.Columns, i%g.Columns)
			canvas.fill(tile.Inset(-Border), borderShade)
			canvas.resample(tile, m)
		}
	}
	return canvas.Image
}

// SavePNG renders the grid, and replaces the file at path atomically.
func (g Grid) SavePNG(path string) error {
	if err := g.validate(); err != nil {
		return err
	}
	if len(g.Images) == 0 {
		return fmt.Errorf("cannot write %s: the grid has no images", path)
	}
	return atomicfile.Write(path, func(w io.Writer) error { return png.Encode(w, g.Render()) })
}

// A canvas is a gray or RGBA image whose bytes are accessed directly, as package draw is slow on gray ones.
type canvas struct {
	draw.Image
	pixels    []uint8
	pixelSize int // in bytes
}

func newCanvas(size image.Point, isGray bool) canvas {
	if isGray {
		m := image.NewGray(image.Rectangle{Max: size})
		return canvas{m, m.Pix, 1}
	}
	m := image.NewRGBA(image.Rectangle{Max: size})
	return canvas{m, m.Pix, 4}
}

// getRow returns the bytes of row y of a rectangle, counted from its top.
func (c canvas) getRow(r image.Rectangle, y int) []uint8 {
	return c.pixels[((r.Min.Y+y)*c.Bounds().Dx()+r.Min.X)*c.pixelSize:][:r.Dx()*c.pixelSize]
}

func (c canvas) fill(r image.Rectangle, shade uint8) {
	row := slices.Repeat([]uint8{shade, shade, shade, 255}[:c.pixelSize], r.Dx())
	for y := range r.Dy() {
		copy(c.getRow(r, y), row)
	}
}

// resample sets each pixel of r to the pixel of m that is nearest to its center.
func (c canvas) resample(r image.Rectangle, m image.Image) {
	if m.Bounds().Empty() {
		return
	}
	size := m.Bounds().Size()
	source := newCanvas(size, c.pixelSize == 1)
	draw.Draw(source.Image, source.Bounds(), m, m.Bounds().Min, draw.Src)
	for y := range r.Dy() {
		dst, src := c.getRow(r, y), source.getRow(source.Bounds(), (2*y+1)*size.Y/(2*r.Dy()))
		for x := range r.Dx() {
			copy(dst[x*c.pixelSize:][:c.pixelSize], src[(2*x+1)*size.X/(2*r.Dx())*c.pixelSize:])
		}
	}
}
