package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/internal/bounded"
	"github.com/flowgrad/flowgrad/tensor"
)

const (
	magic          = "\x93NUMPY"
	maxHeaderBytes = 1 << 16
	dataAlignment  = 64
)

// header is what a .npy file says about its data.
type header struct {
	dtype     DType
	shape     tensor.Shape
	bigEndian bool
	fortran   bool
}

// The header is a Python dictionary with three keys. NumPy under Python 2 put an L after sizes.
var (
	descrField   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:\[|['"]([<>|=]?)([^'"]+)['"])`)
	fortranField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)\b`)
	shapeField   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(((?:\s*\d+L?\s*,)*\s*(?:\d+L?\s*)?)\)`)
	digits       = regexp.MustCompile(`\d+`)
)

func readHeader(r io.Reader) (header, error) {
	start, err := bounded.Read(r, len(magic)+2)
	if err != nil {
		return header{}, fmt.Errorf("not a .npy file: %w", err)
	}
	if string(start[:len(magic)]) != magic {
		return header{}, fmt.Errorf("not a .npy file: it starts with %q", start)
	}
	major, minor := start[len(magic)], start[len(magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return header{}, fmt.Errorf(".npy format version %d.%d is not supported: 1.0 to 3.0 are", major, minor)
	}
	lengthBytes := 4
	if major == 1 {
		lengthBytes = 2
	}
	field, err := bounded.Read(r, lengthBytes)
	if err != nil {
		return header{}, fmt.Errorf("header: %w", err)
	}
	length := binary.LittleEndian.Uint32(append(field, 0, 0))
	if length > maxHeaderBytes {
		return header{}, fmt.Errorf("a header of %d bytes is over the limit of %d", length, maxHeaderBytes)
	}
	text, err := bounded.Read(r, int(length))
	if err != nil {
		return header{}, fmt.Errorf("header: %w", err)
	}
	return parseHeader(string(text))
}

func parseHeader(text string) (header, error) {
	descr := descrField.FindStringSubmatch(text)
	fortran := fortranField.FindStringSubmatch(text)
	shape := shapeField.FindStringSubmatch(text)
	switch {
	case descr == nil || fortran == nil || shape == nil:
		return header{}, fmt.Errorf("the header does not give descr, fortran_order and shape: %.100q", strings.TrimSpace(text))
	case descr[2] == "":
		return header{}, errors.New("structured arrays are not supported: save each field as an array of its own")
	case descr[2][0] == 'O':
		return header{}, errors.New("the array holds pickled Python objects, which only Python can read: " +
			"save it again after np.stack(a), a.astype(int) or a.astype(str)")
	}
	h := header{dtype: DType(descr[2]), bigEndian: descr[1] == ">", fortran: fortran[1] == "True"}
	for _, size := range digits.FindAllString(shape[1], -1) {
		n, err := strconv.Atoi(size)
		if err != nil {
			return header{}, fmt.Errorf("an axis of %.40s elements is over the limit", size)
		}
		h.shape = append(h.shape, n)
	}
	return h, nil
}

// encodeHeader returns all that precedes the data in a version 1.0 file.
func encodeHeader(dtype DType, shape tensor.Shape) []byte {
	order := "<"
	if dtype.wordSize() == 1 {
		order = "|"
	}
	sizes := make([]string, len(shape))
	for i, n := range shape {
		sizes[i] = strconv.Itoa(n)
	}
	tuple := strings.Join(sizes, ", ")
	if len(shape) == 1 {
		tuple += ","
	}
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, dtype, tuple)
	start := []byte(magic + "\x01\x00")
	text += strings.Repeat(" ", dataAlignment-1-(len(start)+2+len(text))%dataAlignment) + "\n"
	return append(binary.LittleEndian.AppendUint16(start, uint16(len(text))), text...)
}
