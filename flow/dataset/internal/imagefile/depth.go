package imagefile

import (
	"encoding/binary"
	"image"
	"math"
	"math/bits"
	"sync/atomic"
)

// A BitDepth is the number of bits that the 16-bit images of a dataset use. It is safe for concurrent use.
type BitDepth struct {
	mask     atomic.Uint32
	isFrozen bool
}

// Freeze keeps the current depth, if there is one, so that brighter images saturate. No decoding may be in progress.
func (d *BitDepth) Freeze() { d.isFrozen = d.mask.Load() != 0 }

// Bits returns the least count from 8 to 14 that suffices for the images decoded so far. It returns 16 if none does, or if all were black.
func (d *BitDepth) Bits() int {
	if length := bits.Len32(d.mask.Load()); length > 0 && length <= 14 {
		return max(length, 8)
	}
	return 16
}

// expand adds a 16-bit image to d, shifts its values left from d.Bits() to 16 bits, and returns d.Bits(). For other
// images it returns 0. The brightest √n/4 of the n pixels may be hot pixels, so they do not count, and saturate.
func (d *BitDepth) expand(decoded image.Image, isInverted bool) (bitCount int) {
	var data []uint8
	pixelBytes, colorBytes := 8, 6
	switch m := decoded.(type) {
	case *image.Gray16:
		data, pixelBytes, colorBytes = m.Pix, 2, 2
	case *image.RGBA64:
		data = m.Pix
	case *image.NRGBA64:
		data = m.Pix
	default:
		return 0
	}
	if isInverted {
		invertBytes(data)
		defer invertBytes(data)
	}
	var histogram [17]int // of the pixels' bit lengths
	var byteDifference uint8
	outlierCount := int(math.Sqrt(float64(len(data)/pixelBytes)) / 4)
	for start := 0; start < len(data) && !d.isFrozen && d.mask.Load() < 1<<14; start += pixelBytes {
		var mask uint16
		for i := start; i < start+colorBytes; i += 2 {
			mask, byteDifference = mask|binary.BigEndian.Uint16(data[i:]), byteDifference|(data[i]^data[i+1])
		}
		histogram[bits.Len16(mask)]++
	}
	length := 16
	for ; length > 0 && histogram[length] <= outlierCount; length-- {
		outlierCount -= histogram[length]
	}
	if length > 8 && byteDifference == 0 { // 8-bit values times 257
		length = 16
	}
	d.mask.Or(1<<length - 1)
	bitCount = d.Bits()
	for start := 0; start < len(data) && bitCount < 16; start += pixelBytes {
		for i := start; i < start+colorBytes; i += 2 {
			binary.BigEndian.PutUint16(data[i:], uint16(min(int(binary.BigEndian.Uint16(data[i:]))<<(16-bitCount), math.MaxUint16)))
		}
	}
	return bitCount
}

func invertBytes(data []uint8) {
	for i := range data {
		data[i] ^= 0xff
	}
}
