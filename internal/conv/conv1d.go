package conv

import (
	"cmp"
	"slices"

	"github.com/flowgrad/flowgrad/internal/shapes"
)

// Options1D are those that tensor.Conv1DOptions documents.
type Options1D struct{ Stride, Padding, Dilation, Groups int }

// A Lifted is a Conv1D as the Conv2D of images of height 1.
type Lifted struct {
	Input   []int // the shape of the Conv2D's images
	Result  []int // the shape of the Conv1D's result
	Options Options
}

// NewLifted checks the shapes of a Conv1D.
func NewLifted(op string, input, weight []int, o Options1D) Lifted {
	if all := []int{o.Stride, o.Padding, o.Dilation, o.Groups}; slices.Min(all) < 0 || slices.Max(all) > largestOption {
		panic(shapes.Errorf(op, "options=%+v must be in [0, %d]", o, largestOption))
	}
	rank, groups := len(input), cmp.Or(o.Groups, 1)
	if rank != 2 && rank != 3 || len(weight) != 3 || input[rank-2] != weight[1]*groups || weight[0]%groups != 0 {
		panic(shapes.Errorf(op, "x.shape=%v and weight.shape=%v must be [batch, channels, length] and [filters, channels/groups, size], and groups=%d must divide filters", input, weight, groups))
	}
	length, extent := input[rank-1], (weight[2]-1)*cmp.Or(o.Dilation, 1)+1
	if weight[2] == 0 || extent > length+2*o.Padding {
		panic(shapes.Errorf(op, "the dilated filter size %d must be in [1, %d], the padded length: x.shape=%v, weight.shape=%v, options=%+v", extent, length+2*o.Padding, input, weight, o))
	}
	return Lifted{
		Input:   []int{shapes.Size(op, input[:rank-2]), input[rank-2], 1, length},
		Result:  append(slices.Clone(input[:rank-2]), weight[0], (length+2*o.Padding-extent)/cmp.Or(o.Stride, 1)+1),
		Options: Options{Stride: [2]int{1, o.Stride}, Padding: [2]int{0, o.Padding}, Dilation: [2]int{1, o.Dilation}, Groups: groups},
	}
}
