package imagefile

import (
	"image"
	"slices"

	"golang.org/x/image/draw"
)

// Resize composites an image over white, center-crops it to the aspect ratio of size, and scales it to size.
// The result has one channel if it is gray, and otherwise three.
func Resize(source image.Image, size image.Point) []uint8 {
	pixels, _ := resize(source, source.Bounds(), size)
	return pixels
}

// resize also reports whether source is white on transparent. bounds may exceed source, as a GIF's canvas does its first frame.
func resize(source image.Image, bounds image.Rectangle, size image.Point) (pixels []uint8, isInvisible bool) {
	crop := bounds.Size()
	if gray, ok := source.(*image.Gray); ok && crop == size && len(gray.Pix) == size.X*size.Y {
		return gray.Pix, false
	}
	if rgba, ok := source.(*image.RGBA); ok && crop == size && len(rgba.Pix) == 4*size.X*size.Y && rgba.Opaque() {
		return CompactChannels(rgba.Pix, 4), false
	}
	crop = image.Pt(max(min(crop.X, crop.Y*size.X/size.Y), 1), max(min(crop.Y, crop.X*size.Y/size.X), 1))
	// Catmull-Rom costs several times as much as decoding, so average pooling does all but the last factor of four.
	blockSize := max(min(crop.X/size.X, crop.Y/size.Y)/4, 1)
	crop = crop.Div(blockSize).Mul(blockSize)
	corner := bounds.Min.Add(bounds.Size().Sub(crop).Div(2))
	canvas, isInvisible := averageBlocks(source, image.Rectangle{corner, corner.Add(crop)}, blockSize)
	if canvas.Rect.Size() != size {
		scaled := image.NewRGBA(image.Rectangle{Max: size})
		draw.CatmullRom.Scale(scaled, scaled.Rect, canvas, canvas.Rect, draw.Src, nil)
		canvas = scaled
	}
	return CompactChannels(canvas.Pix, 4), isInvisible
}

// CompactChannels returns RGB or RGBA pixels without alpha, and with one channel if all are gray.
func CompactChannels(pixels []uint8, channels int) []uint8 {
	keptChannels := 1
	for i := 0; i < len(pixels) && keptChannels == 1; i += channels {
		if pixels[i] != pixels[i+1] || pixels[i] != pixels[i+2] {
			keptChannels = 3
		}
	}
	if keptChannels == channels {
		return pixels
	}
	compact := make([]uint8, 0, len(pixels)/channels*keptChannels)
	for p := range slices.Chunk(pixels, channels) {
		if compact = append(compact, p[0]); keptChannels == 3 {
			compact = append(compact, p[1], p[2])
		}
	}
	return compact
}

// averageBlocks returns the mean over white of each blockSize×blockSize square in crop. It converts one row at a time.
func averageBlocks(source image.Image, crop image.Rectangle, blockSize int) (means *image.RGBA, isInvisible bool) {
	means = image.NewRGBA(image.Rectangle{Max: crop.Size().Div(blockSize)})
	row, sums, out := image.NewRGBA(image.Rect(0, 0, crop.Dx(), 1)), make([][3]int, means.Rect.Dx()), means.Pix[:0]
	var commonBits, minAlpha, maxAlpha uint8 = 255, 255, 0
	for y := range crop.Dy() {
		clear(row.Pix)
		draw.Draw(row, row.Rect, source, crop.Min.Add(image.Pt(0, y)), draw.Src)
		for x := range sums {
			red, green, blue := sums[x][0], sums[x][1], sums[x][2]
			for p := row.Pix[4*blockSize*x:][:4*blockSize]; len(p) >= 4; p = p[4:] {
				background := 255 - p[3] // the colors are premultiplied
				r, g, b := p[0]+background, p[1]+background, p[2]+background
				commonBits, minAlpha, maxAlpha = commonBits&r&g&b, min(minAlpha, p[3]), max(maxAlpha, p[3])
				red, green, blue = red+int(r), green+int(g), blue+int(b)
			}
			sums[x] = [3]int{red, green, blue}
		}
		if n := blockSize * blockSize; (y+1)%blockSize == 0 {
			for _, sum := range sums {
				out = append(out, uint8((sum[0]+n/2)/n), uint8((sum[1]+n/2)/n), uint8((sum[2]+n/2)/n), 255)
			}
			clear(sums)
		}
	}
	return means, commonBits == 255 && minAlpha < maxAlpha
}
