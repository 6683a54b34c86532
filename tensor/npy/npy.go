package npy

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/flowgrad/flowgrad/internal/bounded"
)

// ReadFile reads a .npy file. Its errors name the file.
func ReadFile(path string) (Array, error) {
	f, err := os.Open(path)
	if err != nil {
		return Array{}, err
	}
	defer f.Close() //nolint:errcheck // only read
	a, err := Read(f)
	if err != nil {
		return Array{}, fmt.Errorf("%s: %w", path, err)
	}
	return a, nil
}

// Write writes a in .npy format.
func Write(w io.Writer, a Array) error {
	if err := a.check(); err != nil {
		return err
	}
	if _, err := w.Write(encodeHeader(a.DType, a.Shape)); err != nil {
		return err
	}
	_, err := w.Write(a.Data)
	return err
}

// Read reads one array in .npy format, and nothing past its end. Memory grows
// with the bytes that arrive, not with the size that the header gives.
func Read(r io.Reader) (Array, error) {
	h, err := readHeader(r)
	if err != nil {
		return Array{}, err
	}
	size, err := h.dtype.ByteLen(h.shape)
	if err != nil {
		return Array{}, err
	}
	data, err := bounded.Read(r, size)
	if err != nil {
		return Array{}, fmt.Errorf("data of shape %v: %w", h.shape, err)
	}
	a := Array{h.dtype, h.shape, data}
	if h.bigEndian {
		for word := range slices.Chunk(data, h.dtype.wordSize()) {
			slices.Reverse(word)
		}
	}
	if h.fortran && len(h.shape) > 1 {
		a.Data = fromColumnMajor(a)
	}
	return a, nil
}

// fromColumnMajor returns in row-major order the data of a, whose first axis varies fastest.
func fromColumnMajor(a Array) []byte {
	size := a.DType.Size()
	out := make([]byte, 0, len(a.Data))
	var gather func(axis, offset, stride int)
	gather = func(axis, offset, stride int) {
		for range a.Shape[axis] {
			if axis == len(a.Shape)-1 {
				out = append(out, a.Data[offset:offset+size]...)
			} else {
				gather(axis+1, offset, stride*a.Shape[axis])
			}
			offset += stride
		}
	}
	if len(a.Data) > 0 {
		gather(0, 0, size)
	}
	return out
}
