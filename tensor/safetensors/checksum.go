package safetensors

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"regexp"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// The checksum is two CRC-32s in hex: of the header, with this value's digits set to zero, and of the data.
const (
	checksumKey   = "flowgrad_crc32"
	blankChecksum = "00000000 00000000"
	// checkedPadding follows the alignment padding of a header with a checksum. Other writers pad with
	// fewer bytes, so it distinguishes a corrupt header from one that was saved again with the old metadata.
	checkedPadding = "        "
)

var checksumPattern = regexp.MustCompile(`^[0-9a-f]{8} [0-9a-f]{8}$`)

// ErrDamaged is the error of a file that does not match the checksum of [WriteChecked].
var ErrDamaged = errors.New("the file is corrupt: its header or tensors do not match its checksum; copy or download it again")

// WriteChecked is [Write] with a checksum of the header and the tensors in the metadata, which [Read]
// verifies and removes. If another program saves the file again with that metadata, Read ignores the checksum.
func WriteChecked[T tensor.Float](w io.Writer, f File[T]) error {
	metadata := map[string]string{}
	maps.Copy(metadata, f.Metadata)
	metadata[checksumKey] = blankChecksum
	header, err := encodeHeader(File[T]{f.Tensors, metadata})
	if err != nil {
		return err
	}
	header = append(header, checkedPadding...)
	data := crc32.NewIEEE()
	if err := writeData(data, f); err != nil {
		return err
	}
	return write(w, replaceChecksum(header, blankChecksum, formatChecksum(header, data.Sum32())), f)
}

// verifyChecksum removes the checksum from the metadata, and compares it if WriteChecked wrote the header.
func verifyChecksum(header []byte, metadata map[string]string, dataCRC uint32) error {
	stored, hasKey := metadata[checksumKey]
	delete(metadata, checksumKey)
	if padding := len(header) - len(bytes.TrimSpace(header)); padding < len(checkedPadding) || padding >= len(checkedPadding)+alignment {
		return nil
	}
	// If the corrupt byte is in checksumKey, the value is still there under another key.
	if !hasKey && !slices.ContainsFunc(slices.Collect(maps.Values(metadata)), checksumPattern.MatchString) {
		return nil
	}
	if stored != formatChecksum(replaceChecksum(header, stored, blankChecksum), dataCRC) {
		return ErrDamaged
	}
	return nil
}

func formatChecksum(blankHeader []byte, data uint32) string {
	return fmt.Sprintf("%08x %08x", crc32.ChecksumIEEE(blankHeader), data)
}

func replaceChecksum(header []byte, from, to string) []byte {
	const before = `"` + checksumKey + `":"`
	return bytes.Replace(header, []byte(before+from), []byte(before+to), 1)
}
