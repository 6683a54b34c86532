package safetensors_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

func Example() {
	var file bytes.Buffer
	weights := map[string]tensor.Tensor[float32]{"bias": tensor.New([]float32{1, 2})}
	if err := safetensors.Write(&file, safetensors.File[float32]{Tensors: weights}); err != nil {
		panic(err)
	}
	f, err := safetensors.Read[float64](&file)
	fmt.Println(f.Tensors["bias"].Data(), err)
	// Output: [1 2] <nil>
}

func TestReadsPythonAndItself(t *testing.T) {
	x := fmt.Sprint([]int{2, 2}, []float64{1, -2.5, 0x1p-24, math.Inf(1)})
	want := map[string]string{
		"torch.float16": x, "torch.bfloat16": x, "torch.float32": x, "torch.float64": x,
		"scalar": "[] [-7]", "empty": "[0 3] []", "mask": "[2] [1 0]",
	}
	f, err := safetensors.ReadFile[float64]("testdata/python.safetensors")
	for range 2 {
		got := map[string]string{}
		for name, v := range f.Tensors {
			got[name] = fmt.Sprint([]int(v.Shape()), v.Data())
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" || f.Metadata["note"] != "é" {
			t.Fatal(err, diff, f.Metadata)
		}
		var a, b bytes.Buffer
		if safetensors.Write(&a, f) != nil || safetensors.Write(&b, f) != nil || a.String() != b.String() {
			t.Fatal("two writes fail or differ")
		}
		f, err = safetensors.Read[float64](&a)
	}
}

func withHeader(header string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+"1234"...)
}

const one = `{"dtype":"F32","shape":[],"data_offsets":[0,4]}`

var refusals = map[string]string{
	`{"a":` + one + `,"a":` + one + `}`: "duplicate",
	`{"a":` + one + `,"b":` + one + `}`: "overlap",
	`{}`:                                "longer than",
	`[]`:                                "not a JSON object",
	`{"__metadata__":{"a":1}}`:          "JSON number",
	`{"__metadata__":{"a":null}}`:       "null",
	`{"a":{"dtype":"F32","shape":[null],"data_offsets":[0,4]}}`:               "null",
	`{"a":{"dtype":"F32","data_offsets":[0,4]}}`:                              "shape is missing",
	`{"__metadata__":{"a":"b","a":"c"}}`:                                      "duplicate",
	`{"a":{"dtype":"F32","shape":[2],"data_offsets":[0,4]}}`:                  "needs 8 bytes",
	`{"a":{"dtype":"U8","shape":[2000000000],"data_offsets":[0,2000000000]}}`: "truncated",
	`{"a":{"dtype":"U8","shape":[0,65536,65536],"data_offsets":[0,0]}}`:       "limit",
}

func TestRefusals(t *testing.T) {
	for header, want := range refusals {
		if _, err := safetensors.Read[float32](bytes.NewReader(withHeader(header))); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", header, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"a":` + one + `}`)
	for header := range refusals {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		file, err := safetensors.Read[float32](bytes.NewReader(withHeader(header)))
		if err == nil && safetensors.Write(new(bytes.Buffer), file) != nil {
			t.Error("cannot write what was read")
		}
	})
}
