package safetensors_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

// writeCheckedFile returns a file with the weights [1 2 3], and the offset of their first byte.
func writeCheckedFile(t *testing.T, note string) (content []byte, dataOffset int) {
	var buffer bytes.Buffer
	file := safetensors.File[float32]{
		Tensors:  map[string]tensor.Tensor[float32]{"weight": tensor.New([]float32{1, 2, 3})},
		Metadata: map[string]string{"note": note},
	}
	if err := safetensors.WriteChecked(&buffer, file); err != nil {
		t.Fatal(err)
	}
	if _, err := safetensors.Read[float32](bytes.NewReader(buffer.Bytes())); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes(), buffer.Len() - 12
}

func TestReadRejectsEverySingleByteChangeInCheckedHeader(t *testing.T) {
	for _, zeroWeights := range []bool{false, true} {
		content, dataOffset := writeCheckedFile(t, "text")
		if zeroWeights {
			clear(content[dataOffset:])
		}
		for index := range dataOffset {
			for delta := byte(1); delta != 0; delta++ {
				corrupt := slices.Clone(content)
				corrupt[index] += delta
				if _, err := safetensors.Read[float32](bytes.NewReader(corrupt)); err == nil {
					t.Fatalf("zeroWeights=%v: Read accepted %q", zeroWeights, corrupt[:dataOffset])
				}
			}
		}
	}
}

// The Python package keeps the metadata that it is given, and pads the header to a multiple of 8 bytes.
func TestReadIgnoresStaleChecksumOfResavedFile(t *testing.T) {
	for noteLength := range 8 { // for every length of padding
		content, dataOffset := writeCheckedFile(t, strings.Repeat("x", noteLength))
		clear(content[dataOffset:])
		if _, err := safetensors.Read[float32](bytes.NewReader(content)); !errors.Is(err, safetensors.ErrDamaged) {
			t.Errorf("noteLength=%d: zeroed weights gave %v, expected ErrDamaged", noteLength, err)
		}
		header := string(bytes.TrimSpace(content[8:dataOffset]))
		header += strings.Repeat(" ", -len(header)&7)
		resaved := slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), content[dataOffset:])
		file, err := safetensors.Read[float32](bytes.NewReader(resaved))
		if err != nil || fmt.Sprint(file.Tensors["weight"]) != "[0 0 0]" || len(file.Metadata) != 1 {
			t.Errorf("noteLength=%d: got %v and error %v, expected zeros and only the note", noteLength, file, err)
		}
	}
}

func TestReadAcceptsNullMetadata(t *testing.T) {
	if _, err := safetensors.Read[float32](bytes.NewReader(withHeader(`{"__metadata__":null,"a":` + one + `}`))); err != nil {
		t.Error(err)
	}
}
