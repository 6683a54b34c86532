// Package imagefile decodes an image file to 8-bit pixels of a given size, upright and composited over white.
package imagefile

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"regexp"
	"slices"

	"github.com/hhrutter/tiff"
	"github.com/jsummers/gobmp"
	"github.com/kovidgoyal/imaging/netpbm"
	"golang.org/x/image/bmp"
	"golang.org/x/image/webp"
	"golang.org/x/text/encoding/charmap"
)

// MaxPixels is the limit on the pixel count of an image. The largest phone cameras have 200 million.
const MaxPixels = 1 << 28

// A format has no functions if no decoder is available. Package image's registry is not
// used, as there the order of a program's imports would choose among TIFF decoders.
type format struct {
	name             string
	signature        *regexp.Regexp // of the first bytes, as Latin-1
	decodeConfig     func(io.Reader) (image.Config, error)
	decode           func(content []byte) (image.Image, error)
	maxPixelsPerByte int // the highest compression ratio, or 0
}

var formats = []format{
	{"PNG", regexp.MustCompile(`^\x89PNG`), png.DecodeConfig, adaptDecoder(png.Decode), 1032 * 8}, // Deflate's ratio, at one bit per pixel
	{"JPEG", regexp.MustCompile(`^\xff\xd8`), jpeg.DecodeConfig, decodeJPEG, 8 * 8 * 8},           // one bit per 8×8 block
	{name: "animated WebP", signature: regexp.MustCompile(`(?s)^RIFF.{4}WEBPVP8X.{14}ANIM`)},
	{"WebP", regexp.MustCompile(`(?s)^RIFF.{4}WEBP`), webp.DecodeConfig, decodeWebP, 0},
	{"BMP", regexp.MustCompile(`(?s)^BM.{4}\x00{4}`), gobmp.DecodeConfig, decodeBMP, 128},
	{"GIF", regexp.MustCompile(`^GIF8[79]a`), gif.DecodeConfig, adaptDecoder(gif.Decode), 0},
	{"TIFF", regexp.MustCompile(`^(II\*\x00|MM\x00\*)`), tiff.DecodeConfig, adaptDecoder(tiff.Decode), 0},
	{"Netpbm", regexp.MustCompile(`^P[1-6]\s+[#\d]`), netpbm.DecodeConfig, adaptDecoder(netpbm.Decode), 8},
	{name: "BigTIFF", signature: regexp.MustCompile(`^(II\+\x00|MM\x00\+)`)},
	{name: "HEIC or AVIF", signature: regexp.MustCompile(`(?s)^.{4}ftyp(hei|hev|mif|msf|avi)`)},
	{name: "JPEG XL", signature: regexp.MustCompile(`^(\xff\x0a|\x00\x00\x00\x0cJXL )`)},
	{name: "JPEG 2000", signature: regexp.MustCompile(`^(\xff\x4f\xff\x51|\x00\x00\x00\x0cjP  )`)},
	{name: "Photoshop", signature: regexp.MustCompile(`^8BPS`)},
	{name: "OpenEXR", signature: regexp.MustCompile(`^v/1\x01`)},
	{name: "DICOM", signature: regexp.MustCompile(`(?s)^.{128}DICM`)},
}

func adaptDecoder(decode func(io.Reader) (image.Image, error)) func([]byte) (image.Image, error) {
	return func(content []byte) (image.Image, error) { return decode(bytes.NewReader(content)) }
}

func findFormat(content []byte) int {
	head, _ := charmap.ISO8859_1.NewDecoder().Bytes(content[:min(len(content), 132)]) // DICOM's signature ends last
	return slices.IndexFunc(formats, func(f format) bool { return f.signature.Match(head) })
}

// HasSignature reports whether content starts like an image file, of a supported format or not.
func HasSignature(content []byte) bool { return findFormat(content) >= 0 }

// A File is an image file whose header has been parsed.
type File struct {
	format
	tags
	content []byte
	bounds  image.Rectangle // before the orientation is applied
}

// Parse parses the header of an image file. Decoders allocate the size that
// a header declares, so Parse rejects a size that the file is too short for.
func Parse(content []byte) (*File, error) {
	index := findFormat(content)
	switch {
	case len(content) == 0:
		return nil, errors.New("the file is empty")
	case index < 0:
		return nil, fmt.Errorf("not a PNG, JPEG, WebP, BMP, GIF, TIFF or Netpbm image: it starts with %.16q", content)
	case formats[index].decodeConfig == nil:
		return nil, fmt.Errorf("%s is not supported", formats[index].name)
	}
	f := &File{format: formats[index], tags: readTags(content, formats[index].name), content: content}
	config, err := f.decodeConfig(bytes.NewReader(content))
	switch f.bounds = image.Rect(0, 0, config.Width, config.Height); {
	case err != nil:
		return nil, f.wrapDecodeError(err)
	case config.Height <= 0 || config.Width <= 0 || config.Height > MaxPixels/config.Width:
		return nil, fmt.Errorf("a %d×%d image is empty or exceeds the limit of %d pixels", config.Height, config.Width, MaxPixels)
	case f.maxPixelsPerByte > 0 && config.Height*config.Width/f.maxPixelsPerByte > len(content):
		return nil, f.wrapDecodeError(io.ErrUnexpectedEOF)
	}
	return f, f.checkTIFFLayout()
}

func (f *File) wrapDecodeError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("truncated %s file", f.name)
	}
	return fmt.Errorf("%s file that the decoder rejects (%w)", f.name, err)
}

// Size returns the width and height of the upright image.
func (f *File) Size() image.Point { return f.orientSize(f.bounds.Size()) }

// Decode returns the first frame or page, as [Resize] does. A 16-bit image is added to depth and scaled
// by depth.Bits(), which is returned as bitCount. For other images, bitCount is 0.
func (f *File) Decode(size image.Point, depth *BitDepth) (pixels []uint8, bitCount int, err error) {
	decoded, err := f.decode(f.content)
	if err != nil {
		return nil, 0, f.wrapDecodeError(err)
	}
	if gray, ok := decoded.(*image.Gray); ok && f.isCCITT() && f.photometric == blackIsZero { // the decoder assumes whiteIsZero
		invertBytes(gray.Pix)
	}
	bitCount = depth.expand(decoded, f.name == "TIFF" && f.photometric == whiteIsZero)
	pixels, isInvisible := resize(decoded, f.bounds, f.orientSize(size))
	if isInvisible {
		return nil, 0, errors.New("the image is white on transparent, so its background is ambiguous: save it with a background")
	}
	return f.orientPixels(pixels, size), bitCount, nil
}

// decodeBMP uses package bmp for the uncompressed variants, which it decodes twice as fast as gobmp.
func decodeBMP(content []byte) (image.Image, error) {
	if _, err := bmp.DecodeConfig(bytes.NewReader(content)); err != nil {
		return gobmp.Decode(bytes.NewReader(content))
	}
	return bmp.Decode(bytes.NewReader(content))
}

// decodeWebP converts lossy images from BT.601's limited range, which package webp returns, to the full range that package image assumes.
func decodeWebP(content []byte) (image.Image, error) {
	decoded, err := webp.Decode(bytes.NewReader(content))
	m, isLossy := decoded.(*image.YCbCr)
	if withAlpha, ok := decoded.(*image.NYCbCrA); ok {
		m, isLossy = &withAlpha.YCbCr, true
	}
	if err != nil || !isLossy {
		return decoded, err
	}
	for i, y := range m.Y {
		m.Y[i] = uint8((min(max(int(y)-16, 0), 219)*255 + 109) / 219)
	}
	for _, plane := range [][]uint8{m.Cb, m.Cr} {
		for i, c := range plane {
			plane[i] = uint8(min(max((int(c)-128)*255+128*224+112, 0)/224, 255))
		}
	}
	return decoded, nil
}
