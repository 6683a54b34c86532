package onnx

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// A value is the name of a tensor in the ONNX graph.
type value string

// A builder appends to an ONNX graph. Equal initializers and equal nodes are stored once.
type builder struct {
	graph       message
	usedNames   map[value]bool
	definitions map[[sha256.Size]byte][]value // by the hash of their initializer or node

	batchInput value // has the dynamic axis batchAxis
	batchAxis  int
}

// newName returns base, or base with a numeric suffix if that is taken.
func (b *builder) newName(base string) value {
	name := value(base)
	for suffix := len(b.usedNames); b.usedNames[name]; suffix++ {
		name = value(fmt.Sprint(base, "_", suffix))
	}
	b.usedNames[name] = true
	return name
}

func (b *builder) addInitializer(name string, unnamed message) value {
	key := sha256.Sum256(unnamed)
	if b.definitions[key] == nil {
		b.definitions[key] = []value{b.newName(name)}
		b.graph = b.graph.withBytes(graphInitializer, unnamed.withTensorName(b.definitions[key][0]))
	}
	return b.definitions[key][0]
}

// addNode returns the outputs of a node, which is also given the name.
func (b *builder) addNode(name string, outputCount int, unnamed message) []value {
	key := sha256.Sum256(unnamed)
	if b.definitions[key] == nil {
		outputs := make([]value, outputCount)
		for i := range outputs {
			outputs[i] = b.newName(name)
			unnamed = unnamed.withNodeOutput(outputs[i])
		}
		b.definitions[key], b.graph = outputs, b.graph.withBytes(graphNode, unnamed.withNodeName(string(outputs[0])))
	}
	return b.definitions[key]
}

func (b *builder) apply(opType string, inputs ...value) value {
	return b.applyWith(opType, nil, inputs...)
}

func (b *builder) applyWith(opType string, attributes attributes, inputs ...value) value {
	return b.addNode(opType, 1, encodeNode(opType, attributes, inputs))[0]
}

func (b *builder) floats(name string, t tensor.Tensor[float32]) value {
	data := make([]byte, 0, 4*t.Size())
	for _, element := range t.Data() {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(element))
	}
	return b.addInitializer(name, encodeTensor(float32Type, t.Shape(), data))
}

func (b *builder) scalar(x float32) value { return b.floats("scalar", tensor.Scalar(x)) }

func (b *builder) infinity(sign int) value { return b.scalar(float32(math.Inf(sign))) }

// ints returns an int64 vector.
func (b *builder) ints(elements ...int) value {
	var data []byte
	for _, element := range elements {
		data = binary.LittleEndian.AppendUint64(data, uint64(element))
	}
	return b.addInitializer("ints", encodeTensor(int64Type, []int{len(elements)}, data))
}

// intScalar returns an int64 without axes.
func (b *builder) intScalar(x int) value {
	return b.addInitializer("int", encodeTensor(int64Type, nil, binary.LittleEndian.AppendUint64(nil, uint64(x))))
}

// sizes returns an int64 vector, which the graph computes from the batch size if it must.
func (b *builder) sizes(sizes ...size) value {
	var slopes, offsets []int
	for _, s := range sizes {
		slopes, offsets = append(slopes, s.slope), append(offsets, s.offset)
	}
	if !slices.ContainsFunc(sizes, size.isDynamic) {
		return b.ints(offsets...)
	}
	if b.batchInput == "" {
		fail("a size varies between traces, but no input has a Batch axis")
	}
	batchSize := b.applyWith("Shape", attributes{"start": b.batchAxis, "end": b.batchAxis + 1}, b.batchInput)
	return b.apply("Add", b.apply("Mul", batchSize, b.ints(slopes...)), b.ints(offsets...))
}

func (b *builder) cast(x value, dataType int) value {
	return b.applyWith("Cast", attributes{"to": dataType}, x)
}

// reshape uses a constant shape with −1 where that suffices, so that runtimes can fuse the node.
func (b *builder) reshape(x value, shape ...size) value {
	if first := slices.IndexFunc(shape, size.isDynamic); first >= 0 && !slices.ContainsFunc(shape[first+1:], size.isDynamic) && !slices.Contains(shape, size{}) {
		shape = slices.Clone(shape)
		shape[first] = fixedSize(-1)
		return b.apply("Reshape", x, b.sizes(shape...))
	}
	return b.applyWith("Reshape", attributes{"allowzero": true}, x, b.sizes(shape...))
}

func (b *builder) permute(x value, axes ...int) value {
	return b.applyWith("Transpose", attributes{"perm": axes}, x)
}

// swapAxes exchanges two axes of x, which count from the end if negative.
func (b *builder) swapAxes(x value, rank, first, second int) value {
	axes := listAxes(rank)
	first, second = (first+rank)%rank, (second+rank)%rank
	axes[first], axes[second] = second, first
	return b.permute(x, axes...)
}

func (b *builder) slice(x value, axis int, start, end size) value {
	return b.apply("Slice", x, b.sizes(start), b.sizes(end), b.ints(axis))
}

// reduce applies an operator such as ReduceSum. With no axes it returns x.
func (b *builder) reduce(opType string, x value, keepsAxes bool, axes ...int) value {
	if len(axes) == 0 {
		return x
	}
	return b.applyWith(opType, attributes{"keepdims": keepsAxes}, x, b.ints(axes...))
}

// assert returns the scalar 1, from a node that fails if any element of the bool tensor isValid is false.
// A result must be multiplied by it, or a runtime may skip that node.
func (b *builder) assert(isValid value, message string) value {
	violations := b.applyWith("ReduceSum", attributes{"keepdims": false}, b.cast(b.apply("Not", isValid), float32Type))
	return b.addNode(message, 1, encodeNode("Gather", nil, []value{b.floats("one", tensor.Full[float32](1, 1)), b.cast(violations, int64Type)}))[0]
}

func listAxes(rank int) []int {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	return axes
}

func (b *builder) concat(axis int, parts ...value) value {
	return b.applyWith("Concat", attributes{"axis": axis}, parts...)
}
