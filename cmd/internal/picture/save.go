package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/gif"
	"image/png"
	"io"
	"slices"
	"time"

	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

// SavePNG writes a figure atomically, with a comment by which package dataset excludes it from training data.
func SavePNG(path string, figure image.Image) error {
	var encoded bytes.Buffer
	if err := WritePNG(&encoded, figure); err != nil {
		return err
	}
	encoded.Truncate(encoded.Len() - len(PNGTrailer("")))
	encoded.WriteString(PNGTrailer("flowgrad figure"))
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := encoded.WriteTo(w)
		return err
	})
}

// PNGTrailer returns the last chunks of a PNG file: a comment, unless that is empty, and IEND.
func PNGTrailer(comment string) string {
	encodeChunk := func(chunkType, data string) string {
		chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), chunkType+data...)
		return string(binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:])))
	}
	if comment == "" {
		return encodeChunk("IEND", "")
	}
	return encodeChunk("tEXt", "Comment\x00"+comment) + encodeChunk("IEND", "")
}

// WritePNG encodes an image at the fastest compression level.
func WritePNG(w io.Writer, m image.Image) error {
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, m)
}

// An Animation collects frames of one size, at a byte for each pixel. Gray ones stay exact.
type Animation struct{ frames []*image.Paletted }

// Add appends a frame, which must not change afterwards.
func (a *Animation) Add(frame image.Image) {
	if gray, ok := frame.(*image.Gray); ok {
		shades := make(color.Palette, 256)
		for i := range shades {
			shades[i] = color.Gray{Y: uint8(i)}
		}
		a.frames = append(a.frames, &image.Paletted{Pix: gray.Pix, Stride: gray.Stride, Rect: gray.Rect, Palette: shades})
		return
	}
	a.frames = append(a.frames, dither(frame))
}

// dither quantizes to the 6×6×6 color cube by Bayer's fixed pattern. Unlike error diffusion, that does
// not flicker from frame to frame, and needs no search of the palette.
func dither(frame image.Image) *image.Paletted {
	thresholds := [4][4]int{{0, 8, 2, 10}, {12, 4, 14, 6}, {3, 11, 1, 9}, {15, 7, 13, 5}}
	bounds := frame.Bounds()
	rgba, result := image.NewRGBA(bounds), image.NewPaletted(bounds, palette.WebSafe)
	draw.Draw(rgba, bounds, frame, bounds.Min, draw.Src)
	for i := range result.Pix {
		threshold := thresholds[i/bounds.Dx()%4][i%bounds.Dx()%4]
		for _, value := range rgba.Pix[4*i:][:3] {
			result.Pix[i] = 6*result.Pix[i] + uint8((int(value)*16/51+threshold)/16)
		}
	}
	return result
}

// WriteGIF writes a loop that plays the frames in about the given time, then pauses on the last.
func (a *Animation) WriteGIF(w io.Writer, duration time.Duration) error {
	const tick, minTicks, pauseTicks = 10 * time.Millisecond, 2, 200 // browsers slow down a frame of one tick
	delays := slices.Repeat([]int{max(int(duration/tick)/max(len(a.frames), 1), minTicks)}, len(a.frames))
	if len(delays) > 0 {
		delays[len(delays)-1] = pauseTicks
	}
	return gif.EncodeAll(w, &gif.GIF{Image: a.frames, Delay: delays})
}
