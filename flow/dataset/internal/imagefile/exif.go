package imagefile

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"strconv"

	"github.com/bep/imagemeta"
)

// tags holds values of the first TIFF or EXIF directory. Orientations 2 to 4 are flips, and 5 to 8 are 1 to 4 after a transposition.
type tags struct{ orientation, compression, photometric, planarConfiguration, sampleCount, extraSamples, fillOrder int }

const whiteIsZero, blackIsZero, colorRGB = 0, 1, 2 // values of photometric

var metadataFormats = map[string]imagemeta.ImageFormat{"JPEG": imagemeta.JPEG, "TIFF": imagemeta.TIFF, "WebP": imagemeta.WebP, "PNG": imagemeta.PNG}

func readTags(content []byte, formatName string) (t tags) {
	if formatName == "PNG" && !bytes.Contains(content, []byte("eXIf")) { // faster than parsing the chunks
		return tags{}
	}
	format, fields := metadataFormats[formatName], map[string]*int{"Orientation": &t.orientation}
	switch format {
	case imagemeta.TIFF:
		fields["Compression"], fields["PhotometricInterpretation"], fields["FillOrder"] = &t.compression, &t.photometric, &t.fillOrder
		fields["PlanarConfiguration"], fields["SamplesPerPixel"], fields["ExtraSamples"] = &t.planarConfiguration, &t.sampleCount, &t.extraSamples
	case imagemeta.WebP, imagemeta.PNG: // some encoders keep JPEG's prefix, which imagemeta rejects here
		if _, exif, found := bytes.Cut(content, []byte("Exif\x00\x00")); found {
			content, format = exif, imagemeta.TIFF
		}
	}
	// Viewers show an image with corrupt or no metadata as it is stored, so errors are ignored.
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(content), ImageFormat: format, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Namespace == "IFD0" && fields[tag.Tag] != nil },
		HandleTag: func(tag imagemeta.TagInfo) (err error) {
			*fields[tag.Tag], err = strconv.Atoi(fmt.Sprint(tag.Value)) // encoders use several integer types
			return err
		},
	})
	return t
}

func (t tags) isCCITT() bool { return t.compression >= 2 && t.compression <= 4 }

// checkTIFFLayout rejects the layouts whose tags the TIFF decoder ignores, and for which it may return wrong pixels.
func (t tags) checkTIFFLayout() error {
	switch {
	case t.planarConfiguration == 2 && t.sampleCount > 1:
		return errors.New("planar TIFF is not supported")
	case t.sampleCount == 2 || t.sampleCount > 4 || t.sampleCount > 1 && t.photometric <= blackIsZero,
		t.sampleCount == 4 && t.photometric == colorRGB && t.extraSamples == 0:
		return errors.New("TIFF with extra channels, such as gray with alpha, is not supported")
	case t.fillOrder == 2 && !t.isCCITT():
		return errors.New("TIFF with reversed bit order is not supported")
	}
	return nil
}

// orientSize converts between the stored size and the upright size.
func (t tags) orientSize(size image.Point) image.Point {
	if t.orientation > 4 && t.orientation <= 8 {
		return image.Pt(size.Y, size.X)
	}
	return size
}

// orientPixels returns stored pixels as an upright image of the given size.
func (t tags) orientPixels(stored []uint8, size image.Point) []uint8 {
	if t.orientation < 2 || t.orientation > 8 {
		return stored
	}
	flip, channels := t.orientation, len(stored)/(size.X*size.Y)
	offset, xStride, yStride := 0, channels, channels*size.X
	if flip > 4 {
		flip, xStride, yStride = flip-4, channels*size.Y, channels
	}
	if flip == 2 || flip == 3 {
		offset, xStride = offset+(size.X-1)*xStride, -xStride
	}
	if flip == 3 || flip == 4 {
		offset, yStride = offset+(size.Y-1)*yStride, -yStride
	}
	upright := make([]uint8, 0, len(stored))
	for i := range size.X * size.Y {
		upright = append(upright, stored[offset+i/size.X*yStride+i%size.X*xStride:][:channels]...)
	}
	return upright
}
