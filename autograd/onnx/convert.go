package onnx

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
)

// A converter appends the ONNX nodes of one operation, and returns its result.
type converter func(c *conversion) value

// converters has an entry for each exportable operation, by the name that it records.
var converters = mergeTables(elementwiseConverters, layoutConverters, reductionConverters, matMulConverters, imageConverters, recurrentConverters)

func mergeTables(tables ...map[string]converter) map[string]converter {
	merged := map[string]converter{}
	for _, table := range tables {
		maps.Copy(merged, table)
	}
	return merged
}

// A conversion is one node as its converter sees it. It records which inputs and attributes were
// read, so that an operation which gains an argument is rejected until its converter handles that.
type conversion struct {
	*builder
	source         *graph
	node           *node
	values         map[*node]value
	usedInputs     map[int]bool
	usedAttributes map[string]bool
}

func (c *conversion) input(i int) value {
	c.usedInputs[i] = true
	return c.values[c.node.inputs[i]]
}

// inputsFrom returns the inputs from index first on, of which there may be none.
func (c *conversion) inputsFrom(first int) (inputs []value) {
	for i := first; i < len(c.node.inputs); i++ {
		inputs = append(inputs, c.input(i))
	}
	return inputs
}

func (c *conversion) inputShape(i int) []size { return c.node.inputs[i].shape }

func (c *conversion) inputRank(i int) int { return len(c.inputShape(i)) }

// inputDim returns the size of an input's axis, which must not depend on the batch size.
func (c *conversion) inputDim(i, axis int) int {
	dim := c.inputShape(i)[(axis+c.inputRank(i))%c.inputRank(i)]
	if dim.isDynamic() {
		fail("%v needs a fixed size on axis %d of input %d, but that is %v", c.node.step, axis, i, dim)
	}
	return dim.offset
}

// attribute returns an attribute that does not depend on the batch size, or zero if there is none of that name.
func (c *conversion) attribute[A any](name string) (attribute A) {
	if dynamic, ok := c.node.dynamicSizes[name]; ok {
		fail("%v needs a fixed %s, but that is %v", c.node.step, name, dynamic)
	}
	if stored, ok := c.node.step.attributes[name]; ok {
		attribute, c.usedAttributes[name] = stored.(A)
	}
	return attribute
}

// scalarAttribute returns a float32 attribute as a constant of the graph.
func (c *conversion) scalarAttribute(name string) value { return c.scalar(c.attribute[float32](name)) }

// sizeAttribute returns an int attribute that may depend on the batch size.
func (c *conversion) sizeAttribute(name string) size {
	if dynamic, ok := c.node.dynamicSizes[name]; ok {
		c.usedAttributes[name] = true
		return dynamic
	}
	return fixedSize(c.attribute[int](name))
}

// axis returns the attribute Axis as a non-negative axis of the first input.
func (c *conversion) axis() int { return (c.attribute[int]("Axis") + c.inputRank(0)) % c.inputRank(0) }

func convertOperation(b *builder, g *graph, n *node, values map[*node]value) value {
	c := &conversion{b, g, n, values, map[int]bool{}, map[string]bool{}}
	result := converters[n.step.op](c)
	for name, attribute := range n.step.attributes {
		if _, isDynamic := n.dynamicSizes[name]; !c.usedAttributes[name] && (isDynamic || !reflect.ValueOf(attribute).IsZero()) {
			fail("%v has no ONNX equivalent with %s=%v", n.step, name, attribute)
		}
	}
	if len(c.usedInputs) < len(n.inputs) {
		fail("%v has no ONNX equivalent with %d inputs", n.step, len(n.inputs))
	}
	return result
}

// buildModel returns the encoded model.
func buildModel(f Function, g *graph) message {
	b, values := &builder{usedNames: map[value]bool{}, definitions: map[[32]byte][]value{}}, map[*node]value{}
	for _, name := range f.Outputs {
		b.usedNames[value(name)] = true
	}
	for _, in := range f.Inputs {
		b.usedNames[value(in.Name)] = true
		if axis := slices.Index(in.Shape, Batch); axis >= 0 && b.batchInput == "" {
			b.batchInput, b.batchAxis = value(in.Name), axis
		}
	}
	var unusedAssertions []value // on inputs that no output depends on
	for i, in := range f.Inputs {
		n := g.inputs[i]
		if values[n] = b.addInput(in, n.shape); in.hasRange() {
			one := b.assertRange(in, values[n])
			if g.uses(n) {
				values[n] = b.apply("Mul", values[n], one)
			} else {
				unusedAssertions = append(unusedAssertions, one)
			}
		}
	}
	paramNames, params := map[*autograd.Param[float32]]string{}, map[*autograd.Param[float32]]value{}
	for _, p := range f.Params {
		paramNames[p.Param] = p.Name
	}
	for _, n := range g.nodes[len(g.inputs):] {
		switch p := n.step.param; {
		case p != nil:
			if params[p] == "" {
				params[p] = b.floats(cmp.Or(paramNames[p], "weight"), p.Value())
			}
			values[n] = params[p]
		case n.indicesOf != nil:
			values[n] = b.reshape(values[n.indicesOf], n.shape...)
		case n.constant != nil:
			values[n] = n.constant.build(b, b.floats("constant", n.constant.slices))
		default:
			values[n] = convertOperation(b, g, n, values)
		}
	}
	for i, name := range f.Outputs {
		output := values[g.outputs[i]]
		for _, one := range unusedAssertions {
			output = b.apply("Mul", output, one)
		}
		b.graph = b.graph.withBytes(graphNode, encodeNode("Identity", nil, []value{output}).withNodeOutput(value(name)))
		b.graph = b.graph.withBytes(graphOutput, encodeValueInfo(name, float32Type, g.outputs[i].shape))
	}
	model := encodeModel(b.graph, f.Metadata)
	if len(model) > math.MaxInt32 {
		fail("the model takes %d bytes, above protobuf's limit of 2 GiB", len(model))
	}
	return model
}

// addInput declares an input, and returns it as float32.
func (b *builder) addInput(in Input, shape []size) value {
	x, dataType := value(in.Name), float32Type
	if in.Integer {
		x, dataType = b.cast(x, float32Type), int64Type
	}
	b.graph = b.graph.withBytes(graphInput, encodeValueInfo(in.Name, dataType, shape))
	return x
}

func (b *builder) assertRange(in Input, x value) value {
	isInRange := b.apply("And", b.apply("GreaterOrEqual", x, b.scalar(float32(in.Min))), b.apply("LessOrEqual", x, b.scalar(float32(in.Max))))
	return b.assert(isInRange, fmt.Sprintf("%s must be from %.8g to %.8g", in.Name, in.Min, in.Max))
}
