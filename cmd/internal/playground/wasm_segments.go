//go:build !js

package playground

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// mergeDataSegments returns a WebAssembly module of the Go linker with its initial memory in one data segment.
// The linker omits runs of zeros by writing up to 100,000 segments, whose headers compress far worse than the zeros.
// A module with any other kind of segment is returned unchanged.
func mergeDataSegments(module []byte) []byte {
	const (
		headerSize    = 8 // the magic number and the version
		dataSectionID = 11
		endOpcode     = 0x0b
	)
	segmentPrefix := []byte{0, 0x41} // an active segment of memory 0, at the address that i32.const gives
	merged := slices.Clone(module[:headerSize])
	for sections := bytes.NewBuffer(module[headerSize:]); sections.Len() > 0; {
		id, content := sections.Next(1)[0], sections.Next(readLEB128(sections))
		if id == dataSectionID {
			var memory []byte
			segments := bytes.NewBuffer(content)
			for range readLEB128(segments) {
				prefix, address, end := segments.Next(len(segmentPrefix)), readLEB128(segments), segments.Next(1)
				if !bytes.Equal(prefix, segmentPrefix) || end[0] != endOpcode {
					return module
				}
				data := segments.Next(readLEB128(segments))
				memory = append(memory, make([]byte, max(address+len(data)-len(memory), 0))...)
				copy(memory[address:], data)
			}
			content = appendWithLength(slices.Concat([]byte{1}, segmentPrefix, []byte{0, endOpcode}), memory)
		}
		merged = appendWithLength(append(merged, id), content)
	}
	return merged
}

func readLEB128(buffer *bytes.Buffer) int {
	value, size := binary.Uvarint(buffer.Bytes())
	buffer.Next(size)
	return int(value)
}

func appendWithLength(dst, content []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}
