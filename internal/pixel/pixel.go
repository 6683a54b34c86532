// Package pixel turns a model's values into 8-bit images.
package pixel

import (
	"image"
	"slices"
)

// Quantize sets dst[i] to (src[i] + 1)·127.5, as a [Byte].
func Quantize(dst []uint8, src []float32) {
	for i, x := range src {
		dst[i] = Byte((float64(x) + 1) * 127.5)
	}
}

// Byte returns x rounded and clamped to [0, 255]. NaN becomes 0.
func Byte(x float64) uint8 {
	if x > 0 {
		return uint8(min(x, 255) + 0.5)
	}
	return 0
}

// Image returns pixels that lie by row, then column, then channel as an image: a grey one, which
// shares their memory, if each has one value, and a colour one if each has three.
func Image(pixels []uint8, height, width int) image.Image {
	bounds := image.Rect(0, 0, width, height)
	if len(pixels) == height*width {
		return &image.Gray{Pix: pixels, Stride: width, Rect: bounds}
	}
	rgba := make([]uint8, 0, 4*height*width)
	for rgb := range slices.Chunk(pixels, 3) {
		rgba = append(rgba, rgb[0], rgb[1], rgb[2], 255)
	}
	return &image.RGBA{Pix: rgba, Stride: 4 * width, Rect: bounds}
}
