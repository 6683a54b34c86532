package safetensors

import (
	"bytes"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/flowgrad/flowgrad/internal/bounded"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

const (
	maxHeaderBytes = 100_000_000 // as in the reference implementation
	metadataKey    = "__metadata__"
	bfloat16       = "BF16"
	alignment      = 8 // of the data in bytes, for readers that map the file
)

// dtypes gives the storage of each element type. A BF16 is the high half of an F32.
var dtypes = map[string]npy.DType{
	"F16": npy.Float16, bfloat16: npy.Uint16, "F32": npy.Float32, "F64": npy.Float64,
	"I8": npy.Int8, "I16": npy.Int16, "I32": npy.Int32, "I64": npy.Int64,
	"U8": npy.Uint8, "U16": npy.Uint16, "U32": npy.Uint32, "U64": npy.Uint64,
	"BOOL": npy.Bool,
}

// entry is the header's description of one tensor.
type entry struct {
	name    string
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"` // begin and end, counted from the end of the header
}

func (e entry) check() error {
	if e.Shape == nil {
		return errors.New("the shape is missing")
	}
	dtype, known := dtypes[e.DType]
	if !known {
		return fmt.Errorf("dtype %.40q is not supported", e.DType)
	}
	size, err := dtype.ByteLen(e.Shape)
	if err != nil {
		return err
	}
	if len(e.Offsets) != 2 || e.Offsets[0] < 0 || e.Offsets[1] < e.Offsets[0] {
		return errors.New("data_offsets is not a begin and an end")
	}
	if got := e.Offsets[1] - e.Offsets[0]; got != int64(size) {
		return fmt.Errorf("%s of shape %v needs %d bytes, but data_offsets spans %d", e.DType, e.Shape, size, got)
	}
	return nil
}

// torchFormats names the current and the legacy format of torch.save by their first four bytes.
var torchFormats = map[string]string{"PK\x03\x04": "a zip archive", "\x80\x02\x8a\x0a": "a pickle"}

func readHeader(r io.Reader) ([]byte, error) {
	start, err := bounded.Read(r, 8)
	if err != nil {
		return nil, fmt.Errorf("not a safetensors file: %w", err)
	}
	length := binary.LittleEndian.Uint64(start)
	if length > maxHeaderBytes {
		if format, ok := torchFormats[string(start[:4])]; ok {
			return nil, fmt.Errorf("not a safetensors file but %s, as torch.save writes; convert it in Python with "+
				`safetensors.torch.save_file(torch.load("model.pt", weights_only=True), "model.safetensors")`, format)
		}
		return nil, fmt.Errorf("not a safetensors file: it starts with %q, which is no header length of at most %d", start, maxHeaderBytes)
	}
	text, err := bounded.Read(r, int(length))
	if err != nil {
		return nil, fmt.Errorf("header: %w", err)
	}
	return text, nil
}

// parseHeader returns the entries, in the order of their data, and the metadata.
func parseHeader(text []byte) ([]entry, map[string]string, error) {
	if !bytes.HasPrefix(text, []byte("{")) {
		return nil, nil, errors.New("not a safetensors file: the header is not a JSON object")
	}
	var members map[string]jsontext.Value
	if err := json.Unmarshal(text, &members); err != nil {
		return nil, nil, fmt.Errorf("header: %w", err)
	}

	var entries []entry
	metadata := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		var err error
		if name == metadataKey {
			err = json.Unmarshal(members[name], &metadata, rejectNull)
		} else {
			e := entry{name: name}
			if err = json.Unmarshal(members[name], &e, rejectNull); err == nil {
				err = e.check()
			}
			entries = append(entries, e)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("header: %.100q: %w", name, err)
		}
	}

	slices.SortStableFunc(entries, func(a, b entry) int { return slices.Compare(a.Offsets, b.Offsets) })
	var end int64
	for _, e := range entries {
		if e.Offsets[0] != end {
			return nil, nil, fmt.Errorf("tensor %q begins at byte %d, not %d: the data has a gap or an overlap", e.name, e.Offsets[0], end)
		}
		end = e.Offsets[1]
	}
	return entries, metadata, nil
}

// rejectNull stops Unmarshal from reading null as a size of 0, an offset of 0 or an empty string.
var rejectNull = json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFromFunc(requireNonNull[int]), json.UnmarshalFromFunc(requireNonNull[int64]), json.UnmarshalFromFunc(requireNonNull[string]),
))

func requireNonNull[V int | int64 | string](decoder *jsontext.Decoder, _ *V) error {
	if decoder.PeekKind() == jsontext.KindNull {
		return errors.New("null is not allowed")
	}
	return errors.ErrUnsupported // selects the default decoding
}
