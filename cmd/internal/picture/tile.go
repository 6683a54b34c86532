// Package picture draws images as labeled grids and animations, and saves them atomically.
package picture

import (
	"image"
	"slices"

	"github.com/flowgrad/flowgrad/internal/pixel"
)

// A Format is the layout of one image's values: by row, then column, then channel.
type Format struct {
	Height, Width int
	Channels      int // 1 for gray, 3 for RGB
}

// Tiles returns the images whose values, from −1 to 1, are concatenated.
func (f Format) Tiles(values []float32) []image.Image {
	pixels := make([]uint8, len(values))
	pixel.Quantize(pixels, values)
	return f.ByteTiles(pixels)
}

// ByteTiles is Tiles for values from 0 to 255. Gray tiles share the memory of pixels.
func (f Format) ByteTiles(pixels []uint8) []image.Image {
	var tiles []image.Image
	for tile := range slices.Chunk(pixels, f.Height*f.Width*f.Channels) {
		tiles = append(tiles, pixel.Image(tile, f.Height, f.Width))
	}
	return tiles
}
