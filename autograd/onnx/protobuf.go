package onnx

import (
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The functions here encode the messages of onnx.proto. A comment names the fields of each, by number.

// A message is an encoded protobuf message.
type message []byte

func (m message) withInt(field protowire.Number, value int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m message) withFloat(field protowire.Number, value float32) message {
	return protowire.AppendFixed32(protowire.AppendTag(m, field, protowire.Fixed32Type), math.Float32bits(value))
}

func (m message) withBytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) withString(field protowire.Number, value string) message {
	return m.withBytes(field, []byte(value))
}

// The values of TensorProto.DataType.
const (
	float32Type = 1
	int64Type   = 7
	boolType    = 9
)

// The repeated fields of GraphProto.
const (
	graphNode        protowire.Number = 1
	graphInitializer protowire.Number = 5
	graphInput       protowire.Number = 11
	graphOutput      protowire.Number = 12
)

// encodeModel returns a ModelProto: 1 ir_version, 2 producer_name, 7 graph, 8 opset_import
// (2 version), 14 metadata_props (1 key, 2 value).
func encodeModel(graph message, metadata map[string]string) message {
	const irVersion = 8 // the earliest that has the Opset
	m := message{}.withInt(1, irVersion).withString(2, "flowgrad").withBytes(8, message{}.withInt(2, Opset))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		m = m.withBytes(14, message{}.withString(1, key).withString(2, metadata[key]))
	}
	return m.withBytes(7, graph.withGraphName("flowgrad"))
}

func (m message) withGraphName(name string) message { return m.withString(2, name) }

// encodeValueInfo returns a ValueInfoProto: 1 name, 2 type (1 tensor_type (1 elem_type, 2 shape
// (1 dim (1 dim_value, 2 dim_param)))).
func encodeValueInfo(name string, dataType int, shape []size) message {
	var dims message
	for _, s := range shape {
		if s.isDynamic() {
			dims = dims.withBytes(1, message{}.withString(2, s.String()))
		} else {
			dims = dims.withBytes(1, message{}.withInt(1, s.offset))
		}
	}
	return message{}.withString(1, name).withBytes(2, message{}.withBytes(1, message{}.withInt(1, dataType).withBytes(2, dims)))
}

// encodeTensor returns a TensorProto without its name: 1 dims, 2 data_type, 9 raw_data.
func encodeTensor(dataType int, shape []int, littleEndian []byte) (m message) {
	for _, dim := range shape {
		m = m.withInt(1, dim)
	}
	return m.withInt(2, dataType).withBytes(9, littleEndian)
}

func (m message) withTensorName(name value) message { return m.withString(8, string(name)) }

// attributes are those of an ONNX node. Each is a float32, an int, a bool, a string, a []int, or a message that is a graph.
type attributes map[string]any

// encodeNode returns a NodeProto without its outputs and name: 1 input, 4 op_type, 5 attribute.
func encodeNode(opType string, attributes attributes, inputs []value) (m message) {
	for _, input := range inputs {
		m = m.withString(1, string(input))
	}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		m = m.withBytes(5, encodeAttribute(name, attributes[name]))
	}
	return m.withString(4, opType)
}

func (m message) withNodeOutput(output value) message { return m.withString(2, string(output)) }

func (m message) withNodeName(name string) message { return m.withString(3, name) }

// encodeAttribute returns an AttributeProto: 1 name, 2 f, 3 i, 4 s, 6 g, 8 ints, 20 type.
func encodeAttribute(name string, attribute any) message {
	const floatKind, intKind, stringKind, graphKind, intsKind = 1, 2, 3, 5, 7
	m := message{}.withString(1, name)
	switch attribute := attribute.(type) {
	case float32:
		return m.withFloat(2, attribute).withInt(20, floatKind)
	case bool:
		return m.withInt(3, int(protowire.EncodeBool(attribute))).withInt(20, intKind)
	case int:
		return m.withInt(3, attribute).withInt(20, intKind)
	case message:
		return m.withBytes(6, attribute.withGraphName(name)).withInt(20, graphKind)
	case string:
		return m.withString(4, attribute).withInt(20, stringKind)
	}
	for _, element := range attribute.([]int) {
		m = m.withInt(8, element)
	}
	return m.withInt(20, intsKind)
}
