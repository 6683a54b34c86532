// Package npy reads and writes NumPy's .npy and .npz files.
//
// An [Array] keeps the element type of its file, so that bytes stay bytes and
// 64-bit integers stay exact. [Of] and [FromTensor] make one; [Values],
// [ToTensor] and [Strings] take it apart.
package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/tensor"
)

// DType is NumPy's code for an element type, without the byte order: a kind,
// then a width. Besides the constants, "U5" is text of up to five characters
// and "S5" text of up to five bytes.
type DType string

// The numeric element types.
const (
	Bool    DType = "b1"
	Int8    DType = "i1"
	Int16   DType = "i2"
	Int32   DType = "i4"
	Int64   DType = "i8"
	Uint8   DType = "u1"
	Uint16  DType = "u2"
	Uint32  DType = "u4"
	Uint64  DType = "u8"
	Float16 DType = "f2"
	Float32 DType = "f4"
	Float64 DType = "f8"
)

// IsText reports whether the elements are strings.
func (d DType) IsText() bool { return d != "" && (d[0] == 'U' || d[0] == 'S') }

// Size returns the bytes in one element, or 0 for a type that is not supported.
func (d DType) Size() int {
	switch d {
	case Bool, Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64, Float16, Float32, Float64:
		return int(d[1] - '0')
	}
	if !d.IsText() {
		return 0
	}
	width, err := strconv.ParseUint(string(d[1:]), 10, 16)
	if err != nil {
		return 0
	}
	return int(width) * d.wordSize()
}

// wordSize returns the width of the numbers that a byte order applies to.
func (d DType) wordSize() int {
	switch d[0] {
	case 'U':
		return 4
	case 'S':
		return 1
	}
	return d.Size()
}

// ByteLen returns the bytes that an array of this type and shape occupies. It
// fails for an unsupported type, and for a shape that no tensor can have.
func (d DType) ByteLen(shape tensor.Shape) (int, error) {
	if d.Size() == 0 {
		return 0, fmt.Errorf("dtype %.40q is not supported: use booleans, integers, floats of up to 64 bits or strings", d)
	}
	if len(shape) > tensor.MaxRank {
		return 0, fmt.Errorf("%d axes are over the limit of %d", len(shape), tensor.MaxRank)
	}
	elements, span := 1, 1 // span ignores empty axes, which must not hide huge ones
	for _, n := range shape {
		if n < 0 {
			return 0, fmt.Errorf("shape %v has a negative size", shape)
		}
		if n > math.MaxInt32/span {
			return 0, fmt.Errorf("shape %v is over the limit of %d elements", shape, math.MaxInt32)
		}
		elements, span = elements*n, span*max(n, 1)
	}
	size := int64(elements) * int64(d.Size())
	if size > maxBytes {
		return 0, fmt.Errorf("shape %v is over the limit of %d bytes", shape, maxBytes)
	}
	return int(size), nil
}

// maxBytes admits the largest float64 tensor, where an int can count that far.
const maxBytes = min(8*math.MaxInt32, math.MaxInt)

// Array is an N-dimensional array of any supported type.
type Array struct {
	DType DType
	Shape tensor.Shape // empty for a scalar
	Data  []byte       // row-major and little-endian, whatever the file had
}

// Len returns the number of elements.
func (a Array) Len() int { return len(a.Data) / max(a.DType.Size(), 1) }

// Number is the set of Go types that arrays convert to and from.
type Number interface {
	int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Of copies values into an array of the given shape; with no shape it is a
// vector. An int is stored as int64. Writing the array fails if the shape does
// not match the number of values.
func Of[E Number](values []E, shape ...int) Array {
	if len(shape) == 0 {
		shape = []int{len(values)}
	}
	var dtype DType
	switch any(values).(type) {
	case []int:
		wide := make([]int64, len(values))
		for i, v := range values {
			wide[i] = int64(v)
		}
		return Of(wide, shape...)
	case []float32, []float64:
		dtype = "f"
	case []int8, []int16, []int32, []int64:
		dtype = "i"
	default:
		dtype = "u"
	}
	data, _ := binary.Append(nil, binary.LittleEndian, values) // cannot fail: E has a fixed size
	return Array{dtype + DType(strconv.Itoa(binary.Size(E(0)))), shape, data}
}

// FromTensor copies t into an array of the same type and shape.
func FromTensor[T tensor.Float](t tensor.Tensor[T]) Array {
	a := Of(t.Data())
	a.Shape = t.Shape()
	return a
}

// ToTensor converts an array of numbers to a tensor of the same shape.
func ToTensor[T tensor.Float](a Array) (tensor.Tensor[T], error) {
	if err := a.check(); err != nil {
		return tensor.Tensor[T]{}, err
	}
	t := tensor.Zeros[T](a.Shape...)
	return t, Convert(t.Data(), a, 0)
}

// Values returns the elements of an array of numbers, converted as by [Convert].
func Values[E Number](a Array) ([]E, error) {
	values := make([]E, a.Len())
	return values, Convert(values, a, 0)
}

// Convert fills dst with the elements of a from index start on, as the Go
// conversion E(x) gives them. Booleans are 0 and 1. It fails for text.
func Convert[E Number](dst []E, a Array, start int) error {
	if start < 0 || len(dst) > a.Len()-start {
		return fmt.Errorf("an array of %d elements does not have %d from index %d on", a.Len(), len(dst), start)
	}
	le, size := binary.LittleEndian, a.DType.Size()
	var element func(b []byte) E
	switch a.DType {
	case Bool:
		element = func(b []byte) E { return E(min(b[0], 1)) }
	case Int8:
		element = func(b []byte) E { return E(int8(b[0])) }
	case Int16:
		element = func(b []byte) E { return E(int16(le.Uint16(b))) }
	case Int32:
		element = func(b []byte) E { return E(int32(le.Uint32(b))) }
	case Int64:
		element = func(b []byte) E { return E(int64(le.Uint64(b))) }
	case Uint8:
		element = func(b []byte) E { return E(b[0]) }
	case Uint16:
		element = func(b []byte) E { return E(le.Uint16(b)) }
	case Uint32:
		element = func(b []byte) E { return E(le.Uint32(b)) }
	case Uint64:
		element = func(b []byte) E { return E(le.Uint64(b)) }
	case Float16:
		element = func(b []byte) E { return E(widenHalf(le.Uint16(b))) }
	case Float32:
		element = func(b []byte) E { return E(math.Float32frombits(le.Uint32(b))) }
	case Float64:
		element = func(b []byte) E { return E(math.Float64frombits(le.Uint64(b))) }
	default:
		return fmt.Errorf("an array of dtype %q does not hold numbers", a.DType)
	}
	for i := range dst {
		dst[i] = element(a.Data[(start+i)*size:])
	}
	return nil
}

// widenHalf converts IEEE 754 binary16: a sign, 5 bits of exponent biased by
// 15, and 10 bits of fraction.
func widenHalf(h uint16) float32 {
	sign, exponent, fraction := uint32(h>>15)<<31, uint32(h>>10&31), uint32(h&1023)
	switch exponent {
	case 0: // zero or subnormal
		return math.Float32frombits(sign | math.Float32bits(float32(fraction)*0x1p-24))
	case 31: // infinity or NaN
		return math.Float32frombits(sign | 255<<23 | fraction<<13)
	}
	return math.Float32frombits(sign | (exponent-15+127)<<23 | fraction<<13)
}

// Strings returns the elements of an array of text.
func Strings(a Array) ([]string, error) {
	if !a.DType.IsText() {
		return nil, fmt.Errorf("an array of dtype %q does not hold text", a.DType)
	}
	size := a.DType.Size()
	texts := make([]string, a.Len())
	for i := range texts {
		item := a.Data[i*size:][:size]
		if a.DType[0] == 'S' {
			texts[i] = string(bytes.TrimRight(item, "\x00"))
			continue
		}
		var text strings.Builder
		for ; len(item) > 0; item = item[4:] {
			text.WriteRune(rune(binary.LittleEndian.Uint32(item)))
		}
		texts[i] = strings.TrimRight(text.String(), "\x00")
	}
	return texts, nil
}

// check reports an array whose fields disagree.
func (a Array) check() error {
	size, err := a.DType.ByteLen(a.Shape)
	if err == nil && size != len(a.Data) {
		err = fmt.Errorf("shape %v of dtype %s needs %d bytes, but the array has %d", a.Shape, a.DType, size, len(a.Data))
	}
	return err
}
