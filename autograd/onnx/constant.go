package onnx

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// A constant is a tensor for every batch size. Along a dynamic axis it consists of runs of equal
// slices, whose lengths depend on the batch size: one run for a broadcast, two for a doubled batch.
type constant struct {
	slices     tensor.Tensor[float32] // has one slice for each run
	runLengths [][]size               // by axis; nil for a fixed one
}

// fitConstant returns the constant that has the steps' values at the fitBatchSizes.
func fitConstant(first, second *step) *constant {
	if first.isSortResult && second.isSortResult {
		failOnConstant(first)
	}
	c, other := &constant{first.value, make([][]size, len(first.shape))}, second.value
	for axis := range first.shape {
		if first.shape[axis] == second.shape[axis] {
			continue
		}
		var lengths, otherLengths []int
		c.slices, lengths = encodeRuns(c.slices, axis)
		if other, otherLengths = encodeRuns(other, axis); len(lengths) != len(otherLengths) {
			failOnConstant(first)
		}
		for i := range lengths {
			length, ok := fitSize(lengths[i], otherLengths[i])
			if !ok || length.slope < 0 || length.evaluate(1) < 0 {
				failOnConstant(first)
			}
			c.runLengths[axis] = append(c.runLengths[axis], length)
		}
	}
	if !haveSameBits(c.slices, other) {
		failOnConstant(first)
	}
	return c
}

// encodeRuns returns the first slice of each run of equal slices along an axis, and the lengths of the runs.
func encodeRuns(t tensor.Tensor[float32], axis int) (firstSlices tensor.Tensor[float32], lengths []int) {
	var starts []int
	for i := range t.Dim(axis) {
		if i == 0 || !haveSameBits(t.Slice(axis, i-1, i), t.Slice(axis, i, i+1)) {
			starts, lengths = append(starts, i), append(lengths, 0)
		}
		lengths[len(lengths)-1]++
	}
	return t.Gather(axis, starts), lengths
}

func (c *constant) evaluate(batchSize int) tensor.Tensor[float32] {
	value := c.slices
	for axis, lengths := range c.runLengths {
		var indices []int
		for i, length := range lengths {
			indices = append(indices, slices.Repeat([]int{i}, length.evaluate(batchSize))...)
		}
		if lengths != nil {
			value = value.Gather(axis, indices)
		}
	}
	return value
}

// build returns the constant in the graph, given its slices there.
func (c *constant) build(b *builder, runSlices value) value {
	for axis, lengths := range c.runLengths {
		var runs []value
		for i, length := range lengths {
			shape := slices.Repeat([]size{fixedSize(1)}, len(c.runLengths))
			shape[axis] = length
			runs = append(runs, b.apply("Expand", b.slice(runSlices, axis, fixedSize(i), fixedSize(i+1)), b.sizes(shape...)))
		}
		if lengths != nil {
			runSlices = b.concat(axis, runs...)
		}
	}
	return runSlices
}

// haveSameBits compares elements in row-major order, and ignores shapes.
func haveSameBits(a, b tensor.Tensor[float32]) bool {
	return slices.EqualFunc(a.Data(), b.Data(), func(x, y float32) bool { return math.Float32bits(x) == math.Float32bits(y) })
}

func failOnConstant(s *step) {
	if s.isIndices {
		fail("the indices at %v vary with the inputs or the batch size; compute them as a Var, and use GatherBy", s.stack)
	}
	fail("the constant of shape %v at %v varies between traces: it is random, or computed in Go from the inputs or the batch size", s.shape, s.stack)
}
