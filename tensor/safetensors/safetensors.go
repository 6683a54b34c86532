// Package safetensors reads and writes named tensors in the safetensors format
// (https://github.com/huggingface/safetensors), which PyTorch and NumPy users
// open with the Python package of that name.
//
// A file is an 8-byte length, a JSON header of that length, and the tensors'
// little-endian, row-major elements with no gaps between them.
package safetensors

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json/v2"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/flowgrad/flowgrad/internal/bounded"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

// File is the content of a safetensors file.
type File[T tensor.Float] struct {
	Tensors  map[string]tensor.Tensor[T]
	Metadata map[string]string
}

// ReadFile is [Read] for a path. Its errors name the file.
func ReadFile[T tensor.Float](path string) (File[T], error) {
	r, err := os.Open(path)
	if err != nil {
		return File[T]{}, err
	}
	defer r.Close() //nolint:errcheck // only read
	f, err := Read[T](bufio.NewReader(r))
	if err != nil {
		return File[T]{}, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Read reads r to its end, and converts every tensor to T from F16, BF16, F32,
// F64, BOOL or an integer type. Memory grows with the bytes that arrive, not
// with the sizes that the header gives. It verifies the checksum of [WriteChecked].
func Read[T tensor.Float](r io.Reader) (File[T], error) {
	header, err := readHeader(r)
	if err != nil {
		return File[T]{}, err
	}
	entries, metadata, err := parseHeader(header)
	if err != nil {
		return File[T]{}, err
	}
	data := crc32.NewIEEE()
	f := File[T]{make(map[string]tensor.Tensor[T], len(entries)), metadata}
	for _, e := range entries {
		if f.Tensors[e.name], err = readTensor[T](io.TeeReader(r, data), e); err != nil {
			return File[T]{}, fmt.Errorf("tensor %q: %w", e.name, err)
		}
	}
	if err := cmp.Or(bounded.End(r), verifyChecksum(header, metadata, data.Sum32())); err != nil {
		return File[T]{}, err
	}
	return f, nil
}

func readTensor[T tensor.Float](r io.Reader, e entry) (tensor.Tensor[T], error) {
	data, err := bounded.Read(r, int(e.Offsets[1]-e.Offsets[0]))
	if err != nil {
		return tensor.Tensor[T]{}, err
	}
	a := npy.Array{DType: dtypes[e.DType], Shape: e.Shape, Data: data}
	if e.DType == bfloat16 {
		a.DType, a.Data = npy.Float32, make([]byte, 0, 2*len(data))
		for high := range slices.Chunk(data, 2) {
			a.Data = append(a.Data, 0, 0, high[0], high[1])
		}
	}
	return npy.ToTensor[T](a)
}

// Write writes f as F32 or F64, in the order of the names, so that equal
// content gives equal bytes.
func Write[T tensor.Float](w io.Writer, f File[T]) error {
	header, err := encodeHeader(f)
	if err != nil {
		return err
	}
	return write(w, header, f)
}

func write[T tensor.Float](w io.Writer, header []byte, f File[T]) error {
	if len(header) > maxHeaderBytes {
		return fmt.Errorf("a header of %d bytes is over the limit of %d", len(header), maxHeaderBytes)
	}
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)); err != nil {
		return err
	}
	return writeData(w, f)
}

func writeData[T tensor.Float](w io.Writer, f File[T]) error {
	const chunkElements = 1 << 14 // binary.Write copies what it is given
	for _, name := range slices.Sorted(maps.Keys(f.Tensors)) {
		flat := f.Tensors[name].Reshape(f.Tensors[name].Size())
		for lo := 0; lo < flat.Size(); lo += chunkElements {
			chunk := flat.Rows(lo, lo+chunkElements).Clone() // a parameter whose own Data is taken is never packed again
			if err := binary.Write(w, binary.LittleEndian, chunk.Data()); err != nil {
				return err
			}
		}
	}
	return nil
}

func encodeHeader[T tensor.Float](f File[T]) ([]byte, error) {
	names := slices.Sorted(maps.Keys(f.Tensors))
	fields := map[string]any{}
	if len(f.Metadata) > 0 {
		fields[metadataKey] = f.Metadata
	}
	size := int64(binary.Size(T(0)))
	var offset int64
	for _, name := range names {
		if name == metadataKey {
			return nil, fmt.Errorf("a tensor cannot be named %s", metadataKey)
		}
		t := f.Tensors[name]
		end := offset + size*int64(t.Size())
		e := entry{DType: fmt.Sprint("F", 8*size), Shape: append([]int{}, t.Shape()...), Offsets: []int64{offset, end}}
		if err := e.check(); err != nil {
			return nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		fields[name], offset = e, end
	}
	header, err := json.Marshal(fields, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	for len(header)%alignment != 0 {
		header = append(header, ' ')
	}
	return header, nil
}
