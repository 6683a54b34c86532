package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/internal/pixel"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

// minWhiteLevel is the least maximum of pixels that are on a scale of 0 to 255.
const minWhiteLevel = 32

// findWhiteLevel returns the maximum of pixels if that is positive and under minWhiteLevel, and otherwise 255.
func findWhiteLevel(pixels []uint8) int {
	if slices.ContainsFunc(pixels, func(p uint8) bool { return p >= minWhiteLevel }) {
		return 255
	}
	return cmp.Or(int(slices.Max(pixels)), 255)
}

// convertPixels concatenates numeric arrays of one length, and converts them to pixels from 0 to 255.
func (l *loader) convertPixels(arrays ...npy.Array) ([]uint8, error) {
	if !slices.ContainsFunc(arrays, func(a npy.Array) bool { return a.DType != npy.Uint8 }) {
		pixels := slices.Grow(arrays[0].Data, (len(arrays)-1)*arrays[0].Len())
		for _, a := range arrays[1:] {
			pixels = append(pixels, a.Data...)
		}
		return pixels, nil
	}
	low, high, hasFractions := math.Inf(1), math.Inf(-1), false
	err := visitChunks(arrays, func(values []float64) {
		low, high = min(low, slices.Min(values)), max(high, slices.Max(values))
		hasFractions = hasFractions || slices.ContainsFunc(values, func(x float64) bool { return x != math.Floor(x) })
	})
	isWithin := func(black, white float64) bool { // to half a gray level, for rounding errors
		return low >= black-(white-black)/512 && high <= white+(white-black)/512
	}
	black, white := 0.0, 255.0
	switch {
	case err != nil:
		return nil, err
	case isWithin(0, 1):
		white = 1
	case isWithin(-1, 1) && !isWithin(-0.5, 0.5):
		black, white = -1, 1
	case !isWithin(0, 255) || hasFractions && high < minWhiteLevel: // small fractions are standardized, or overshoot 1
		return nil, fmt.Errorf("the scale of the pixels is ambiguous: they range from %.4g to %.5g; save them from 0 to 255 or from 0 to 1", low, high)
	}
	if white != 255 {
		l.addNote("In the pixels, %g is black and %g is white.", black, white)
	}
	pixels, gain := make([]uint8, 0, len(arrays)*arrays[0].Len()), 255/(white-black)
	err = visitChunks(arrays, func(values []float64) {
		for _, x := range values {
			pixels = append(pixels, pixel.Byte((x-black)*gain))
		}
	})
	return pixels, err
}

// visitChunks converts the elements of arrays to float64, one buffer at a time.
func visitChunks(arrays []npy.Array, visit func(values []float64)) error {
	buffer := make([]float64, 4096)
	for _, a := range arrays {
		for start := 0; start < a.Len(); start += len(buffer) {
			chunk := buffer[:min(len(buffer), a.Len()-start)]
			if err := npy.Convert(chunk, a, start); err != nil {
				return err
			}
			visit(chunk)
		}
	}
	return nil
}

func expandGray(gray []uint8) []uint8 {
	rgb := make([]uint8, 0, 3*len(gray))
	for _, p := range gray {
		rgb = append(rgb, p, p, p)
	}
	return rgb
}

// transposeMatrices transposes consecutive rows×columns matrices in place.
func transposeMatrices(pixels []uint8, rows, columns int) {
	original := make([]uint8, rows*columns)
	for matrix := range slices.Chunk(pixels, len(original)) {
		copy(original, matrix)
		for r := range rows {
			for c := range columns {
				matrix[c*rows+r] = original[r*columns+c]
			}
		}
	}
}

// findSquareShape returns the shape of a square gray or RGB image of dim values. No number is both a square and three times one.
func findSquareShape(dim int) (shape Images, ok bool) {
	for _, channels := range []int{1, 3} {
		if side := int(math.Sqrt(float64(dim / channels))); side > 0 && side*side*channels == dim {
			return Images{Height: side, Width: side, Channels: channels}, true
		}
	}
	return Images{}, false
}

// interleaveChannels converts flattened RGB images from the layout that Channels names. It rejects undeclared planes,
// in which values that are Width apart are neighbors. In interleaved images, those 3·Width apart are.
func (l *loader) interleaveChannels(m *Images) error {
	const minSampleSize = 1000 // below it, chance decides
	sample := m.Pixels[:min(len(m.Pixels), MaxDim)]
	variation := func(lag int) (sum float64) {
		for i := lag; i < len(sample); i++ {
			sum += math.Abs(float64(sample[i]) - float64(sample[i-lag]))
		}
		return sum
	}
	switch {
	case m.Channels == 1 || l.Channels == "last":
	case l.Channels == "first":
		transposeMatrices(m.Pixels, m.Channels, m.Height*m.Width)
	case len(sample) >= minSampleSize && variation(m.Width) < 0.8*variation(3*m.Width) && variation(1) < 0.8*variation(3):
		return newOptionError("the channel order is ambiguous: set Options.Channels to first for three planes, or to last for interleaved RGB")
	}
	return nil
}
