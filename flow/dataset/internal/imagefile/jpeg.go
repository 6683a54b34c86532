package imagefile

import (
	"bytes"
	"errors"
	"image"
	"image/jpeg"
	"math/bits"
	"slices"
)

// The markers of ITU-T T.81, table B.1.
const (
	baselineFrame    = 0xc0
	progressiveFrame = 0xc2
	huffmanTables    = 0xc4
	firstRestart     = 0xd0
	startOfImage     = 0xd8
	endOfImage       = 0xd9
	startOfScan      = 0xda
	quantTables      = 0xdb
	restartInterval  = 0xdd
)

// A segment is a marker and its parameters. A scan's is followed by coded data.
type segment struct {
	marker        byte
	params, coded []byte
	hasRestarts   bool // coded has restart markers
}

// decodeJPEG decodes a JPEG file. In a scan of one component, a restart interval counts single
// blocks (T.81, A.2.2), but image/jpeg counts the groups of an interleaved scan. The two differ for
// the luma of a subsampled file with several scans, such as a progressive one, so that luma is decoded separately as a gray image.
func decodeJPEG(file []byte) (image.Image, error) {
	var chroma, luma []segment
	var subsampled, hasLumaRestarts, lumaHasDC bool
	var lumaID byte
	segments := splitSegments(file)
	for _, s := range segments {
		switch p := s.params; {
		case s.marker >= baselineFrame && s.marker <= progressiveFrame && len(p) == 15: // 6 bytes, then each component's name, sampling and table
			lumaID, subsampled = p[6], p[7] != 0x11
			chroma, luma = append(chroma, s), append(luma, segment{marker: s.marker, params: slices.Concat(p[:5], []byte{1, lumaID, 0x11, p[8]})})
		case s.marker != startOfScan:
			chroma, luma = append(chroma, s), append(luma, s)
		case len(p) == 6 && p[1] == lumaID: // one component and its tables, the first and last coefficient, the bits
			luma, hasLumaRestarts = append(luma, s), hasLumaRestarts || s.hasRestarts
			lumaHasDC = lumaHasDC || p[3] == 0 && p[5]>>4 == 0
		default:
			chroma = append(chroma, s)
		}
	}
	if !subsampled || !hasLumaRestarts {
		return jpeg.Decode(bytes.NewReader(file))
	}
	decoded, err := decodeSegments[*image.YCbCr](chroma)
	if err != nil {
		return nil, err
	}
	if !lumaHasDC {
		luma = appendDCScan(luma, decoded, lumaID)
	}
	lumaImage, err := decodeSegments[*image.Gray](luma)
	if err != nil {
		return nil, err
	}
	decoded.Y, decoded.YStride = lumaImage.Pix, lumaImage.Stride
	return decoded, nil
}

// splitSegments returns the segments between the start and the end of an image, or none if the file is truncated.
func splitSegments(file []byte) (segments []segment) {
	for rest := file[2:]; len(rest) >= 2; {
		switch {
		case rest[0] != 0xff || rest[1] == 0xff: // padding
			rest = rest[1:]
			continue
		case rest[1] == endOfImage:
			return segments
		case len(rest) < 4:
			return nil
		}
		end := 2 + int(rest[2])<<8 + int(rest[3])
		if end < 4 || end > len(rest) {
			return nil
		}
		s := segment{marker: rest[1], params: rest[4:end]}
		rest, end = rest[end:], 0
		for ; s.marker == startOfScan && end+1 < len(rest); end++ { // up to a marker that is no restart
			if next := rest[end+1]; rest[end] == 0xff && next != 0 && next != 0xff {
				if next&^7 != firstRestart {
					break
				}
				s.hasRestarts = true
			}
		}
		s.coded, rest = rest[:end], rest[end:]
		segments = append(segments, s)
	}
	return nil
}

func decodeSegments[I image.Image](segments []segment) (I, error) {
	file := []byte{0xff, startOfImage}
	for _, s := range segments {
		length := len(s.params) + 2
		file = append(append(append(file, 0xff, s.marker, byte(length>>8), byte(length)), s.params...), s.coded...)
	}
	decoded, err := jpeg.Decode(bytes.NewReader(append(file, 0xff, endOfImage)))
	typed, ok := decoded.(I)
	if err == nil && !ok {
		err = errors.New("subsampled RGB with restart markers")
	}
	return typed, err
}

// appendDCScan appends a scan with the mean of each 8×8 luma block, which was interleaved with the chroma scans.
func appendDCScan(luma []segment, means *image.YCbCr, lumaID byte) []segment {
	for i, s := range luma {
		if s.marker == quantTables { // a step of 8 makes the first coefficient count gray levels
			luma[i].params = slices.Clone(s.params)
			for table := luma[i].params; len(table) >= 65; {
				wide := min(int(table[0]>>4), 1)
				table[1], table[1+wide] = 0, 8
				table = table[min(65+64*wide, len(table)):]
			}
		}
	}
	// Each block is an interval of its own: a byte that counts the bits of its value, then those bits (F.1.2.1).
	var coded []byte
	blocks := 0
	for y := 0; y < means.Rect.Dy(); y += 8 {
		for x := 0; x < means.Rect.Dx(); x += 8 {
			value := int(means.Y[means.YOffset(x, y)]) - 128
			n := bits.Len(uint(max(value, -value)))
			if value < 0 {
				value--
			}
			if coded = append(coded, byte(n)); n > 0 {
				coded = append(coded, byte(value<<(8-n)))
			}
			coded = append(coded, 0xff, firstRestart+byte(blocks%8))
			blocks++
		}
	}
	byteCodes := []byte{8: 9, 17: 0, 1, 2, 3, 4, 5, 6, 7, 8} // table 0 has nine codes of 8 bits, for 0 to 8
	return append(luma,
		segment{marker: huffmanTables, params: byteCodes},
		segment{marker: restartInterval, params: []byte{0, 1}},
		segment{marker: startOfScan, params: []byte{1, lumaID, 0, 0, 0, 0}, coded: coded[:len(coded)-2]})
}
