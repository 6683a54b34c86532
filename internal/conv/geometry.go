package conv

import (
	"cmp"
	"slices"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/shapes"
)

// Options are those that tensor.ConvOptions documents.
type Options struct {
	Stride, Padding, Dilation, OutputPadding [2]int
	Groups                                   int
}

// Square returns the options with one stride and one padding for both axes.
func Square(op string, stride, padding int) Options {
	if stride < 1 || padding < 0 || max(stride, padding) > largestOption {
		panic(shapes.Errorf(op, "cannot convolve with stride %d and padding %d", stride, padding))
	}
	return Options{Stride: [2]int{stride, stride}, Padding: [2]int{padding, padding}}
}

const largestOption = shapes.MaxSize / 4

// resolve checks the options, and fills in those that are 1 by default.
func (o Options) resolve(op string) Options {
	all := [...]int{o.Stride[0], o.Stride[1], o.Padding[0], o.Padding[1], o.Dilation[0], o.Dilation[1], o.OutputPadding[0], o.OutputPadding[1], o.Groups}
	if slices.Min(all[:]) < 0 || slices.Max(all[:]) > largestOption {
		panic(shapes.Errorf(op, "the options %+v must be from 0 to %d", o, largestOption))
	}
	for axis := range 2 {
		o.Stride[axis], o.Dilation[axis] = cmp.Or(o.Stride[axis], 1), cmp.Or(o.Dilation[axis], 1)
	}
	o.Groups = cmp.Or(o.Groups, 1)
	return o
}

// A Convolution holds the sizes of a Conv2D.
type Convolution struct{ kernel.ConvNCHW }

// NewConvolution checks the shapes of a Conv2D.
func NewConvolution(op string, input, weight []int, o Options) Convolution {
	o = o.resolve(op)
	if len(input) != 4 || len(weight) != 4 || input[1] != weight[1]*o.Groups || weight[0]%o.Groups != 0 {
		panicShapeMismatch(op, input, weight, o, "[filters, channels", "filters")
	}
	shapes.Size(op, weight)
	shapes.Size(op, input)
	var axes [2]kernel.Axis
	for i := range axes {
		in, taps := input[2+i], weight[2+i]
		spare := in + 2*o.Padding[i] - (taps-1)*o.Dilation[i] - 1
		if spare < 0 || taps == 0 {
			panic(shapes.Errorf(op, "the filters of shape %v do not fit inside input of shape %v with padding %v and dilation %v", weight, input, o.Padding, o.Dilation))
		}
		out := spare/o.Stride[i] + 1
		axes[i] = kernel.Axis{In: in, Out: out, Taps: taps, Stride: o.Stride[i], Dilation: o.Dilation[i], Padding: o.Padding[i], Step: 1, Length: out}
	}
	return Convolution{kernel.ConvNCHW{Images: input[0], Groups: o.Groups, Channels: weight[1], Filters: weight[0] / o.Groups, Y: axes[0], X: axes[1]}}
}

// NewTransposed checks the shapes of a ConvTranspose2D, and returns the convolution whose result
// has the shape of that input.
func NewTransposed(op string, input, weight []int, o Options) Convolution {
	o = o.resolve(op)
	if len(input) != 4 || len(weight) != 4 || input[1] != weight[0] || weight[0]%o.Groups != 0 {
		panicShapeMismatch(op, input, weight, o, "[channels, filters", "channels")
	}
	result := []int{input[0], weight[1] * o.Groups, 0, 0}
	for i, extra := range o.OutputPadding {
		if extra >= o.Stride[i] {
			panic(shapes.Errorf(op, "the output padding %v must be less than the stride %v", o.OutputPadding, o.Stride))
		}
		result[2+i] = (input[2+i]-1)*o.Stride[i] + (weight[2+i]-1)*o.Dilation[i] + 1 + extra - 2*o.Padding[i]
		if result[2+i] < 0 || min(input[2+i], weight[2+i]) == 0 {
			panic(shapes.Errorf(op, "input of shape %v and weight of shape %v leave nothing inside the padding %v", input, weight, o.Padding))
		}
	}
	return NewConvolution(op, result, weight, o)
}

// panicShapeMismatch panics with the layout of a weight, which begins as given and whose first axis the groups divide.
func panicShapeMismatch(op string, input, weight []int, o Options, layout, divided string) {
	const problem = "input of shape %v does not match weight of shape %v; they must be [images, channels, height, width] and %s"
	if o.Groups == 1 {
		panic(shapes.Errorf(op, problem+", height, width]", input, weight, layout))
	}
	panic(shapes.Errorf(op, problem+"/%d, height, width], and the %[4]d groups must divide the %s", input, weight, layout, o.Groups, divided))
}

// Input returns the shape of the images.
func (c *Convolution) Input() [4]int {
	return [...]int{c.Images, c.Groups * c.Channels, c.Y.In, c.X.In}
}

// Result returns the shape of the result.
func (c *Convolution) Result() [4]int {
	return [...]int{c.Images, c.Groups * c.Filters, c.Y.Out, c.X.Out}
}

// OutputPadding returns how many lines and columns at the end of the padded images no filter reaches. That
// is the output padding with which the transposed convolution gives images of their size.
func (c *Convolution) OutputPadding() (padding [2]int) {
	for i, a := range [...]kernel.Axis{c.Y, c.X} {
		padding[i] = (a.In + 2*a.Padding - (a.Taps-1)*a.Dilation - 1) % a.Stride
	}
	return padding
}

func (c *Convolution) taps() int { return c.Y.Taps * c.X.Taps }

// partialSumCount returns the number of partial sums of a weight's gradient for the given amount of work.
// It depends on the shapes alone, so the number of workers changes no bit.
func partialSumCount(taskCount, weights int) int {
	const maxSums, maxElements = 16, 1 << 21
	return max(min(taskCount, maxSums, maxElements/weights), 1)
}
