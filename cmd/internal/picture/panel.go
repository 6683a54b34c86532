package picture

import (
	"image"
	"slices"

	"golang.org/x/image/draw"

	"github.com/flowgrad/flowgrad/flow/imagegrid"
)

// A Panel is an [imagegrid.Grid] with a title and captions. Only Tiles is required.
type Panel struct {
	Title   string
	Tiles   []image.Image // row-major, of one size; a nil tile leaves its cell empty
	Columns int           // by default, about as many as rows
	// Captions are drawn left of each row and above each column. Long ones are truncated.
	RowCaptions, ColumnCaptions []string
	// MaxSide downscales tiles to at most that many pixels on each side. Small tiles are always upscaled,
	// by an integer factor, to at least 48.
	MaxSide int
}

const (
	minSide    = 48
	margin     = 12 // around panels
	maxCaption = 180
)

// Draw renders panels side by side on white. The result is an *image.Gray unless some tile has color.
func Draw(panels ...Panel) image.Image {
	writer, bounds := newTextWriter(), image.Rectangle{Max: Size(panels...)}
	var dst draw.Image = image.NewGray(bounds)
	if slices.ContainsFunc(panels, func(p Panel) bool { return !imagegrid.Grid{Images: p.Tiles}.IsGray() }) {
		dst = image.NewRGBA(bounds)
	}
	draw.Draw(dst, bounds, image.White, image.Point{}, draw.Src)
	origin := image.Pt(margin, margin)
	for _, p := range panels {
		l := p.computeLayout(writer)
		p.draw(dst, writer, l, origin)
		origin.X += l.size.X + margin
	}
	return dst
}

// Size returns the width and height that Draw would give.
func Size(panels ...Panel) image.Point {
	writer, size := newTextWriter(), image.Pt(margin, 0)
	for _, p := range panels {
		panelSize := p.computeLayout(writer).size
		size = image.Pt(size.X+panelSize.X+margin, max(size.Y, panelSize.Y+2*margin))
	}
	return size
}

type layout struct {
	grid      imagegrid.Grid
	firstTile image.Point // its top left corner, relative to the panel's
	size      image.Point
}

// border is the offset of a grid's first tile. The outer border lies in the panel's margin.
var border = image.Pt(imagegrid.Border, imagegrid.Border)

func (p Panel) computeLayout(writer textWriter) layout {
	l := layout{grid: imagegrid.Grid{Images: p.Tiles, Columns: p.Columns, TileSize: p.computeTileSize()}}
	for _, caption := range p.RowCaptions {
		l.firstTile.X = max(l.firstTile.X, min(writer.measureWidth(caption), maxCaption)+margin/2)
		l.grid.Gap.Y = max(lineHeight-l.grid.TileSize.Y-2*border.Y, 0)
	}
	if p.Title != "" {
		l.firstTile.Y += lineHeight
	}
	if len(p.ColumnCaptions) > 0 {
		l.firstTile.Y += lineHeight
	}
	inner := l.grid.Size().Sub(border.Mul(2))
	l.size = l.firstTile.Add(image.Pt(max(inner.X, writer.measureWidth(p.Title)), inner.Y+l.grid.Gap.Y))
	return l
}

func (p Panel) computeTileSize() image.Point {
	size := imagegrid.Grid{Images: p.Tiles}.Tile(0, 0).Size()
	switch side := max(size.X, size.Y); {
	case side == 0:
		return image.Pt(minSide, minSide)
	case p.MaxSide > 0 && side > p.MaxSide:
		return image.Pt(max(size.X*p.MaxSide/side, 1), max(size.Y*p.MaxSide/side, 1))
	default:
		return size.Mul((minSide + side - 1) / side)
	}
}

func (p Panel) draw(dst draw.Image, writer textWriter, l layout, origin image.Point) {
	first := origin.Add(l.firstTile)
	gridOrigin := first.Sub(border)
	writer.drawText(dst, image.Rect(first.X, origin.Y, origin.X+l.size.X, origin.Y+lineHeight), alignLeft, p.Title)
	for row, caption := range p.RowCaptions {
		tile := l.grid.Tile(row, 0).Add(gridOrigin)
		writer.drawText(dst, image.Rect(origin.X, tile.Min.Y, first.X-margin/2, tile.Max.Y), alignRight, caption)
	}
	for column, caption := range p.ColumnCaptions {
		tile := l.grid.Tile(0, column).Add(gridOrigin)
		writer.drawText(dst, image.Rect(tile.Min.X, first.Y-lineHeight, tile.Max.X, first.Y), alignCenter, caption)
	}
	l.grid.Images = downscaleTiles(p.Tiles, l.grid.TileSize)
	copyImage(dst, gridOrigin, l.grid.Render())
}

// downscaleTiles filters the tiles that exceed size, which the grid's nearest-neighbor resampling would alias.
func downscaleTiles(tiles []image.Image, size image.Point) []image.Image {
	tiles = slices.Clone(tiles)
	for i, tile := range tiles {
		if tile != nil && (tile.Bounds().Dx() > size.X || tile.Bounds().Dy() > size.Y) {
			scaled := image.NewRGBA(image.Rectangle{Max: size}) // the only destination for which Scale is fast
			draw.BiLinear.Scale(scaled, scaled.Rect, tile, tile.Bounds(), draw.Src, nil)
			tiles[i] = scaled
		}
	}
	return tiles
}

// copyImage copies src to dst at origin. Package draw has no fast path for gray images.
func copyImage(dst draw.Image, origin image.Point, src image.Image) {
	grayDst, isDstGray := dst.(*image.Gray)
	graySrc, isSrcGray := src.(*image.Gray)
	if !isDstGray || !isSrcGray {
		draw.Draw(dst, src.Bounds().Add(origin), src, image.Point{}, draw.Src)
		return
	}
	for y := range graySrc.Rect.Dy() {
		copy(grayDst.Pix[grayDst.PixOffset(origin.X, origin.Y+y):], graySrc.Pix[y*graySrc.Stride:][:graySrc.Stride])
	}
}
