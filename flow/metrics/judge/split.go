package judge

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/metrics"
	"github.com/flowgrad/flowgrad/tensor"
)

// maxHeldOut bounds the real images that samples are compared with. It is all of MNIST's test split.
const maxHeldOut = 10_000

// A split partitions a data set for an evaluation.
type split struct {
	training       *dataset.Images // what a generative model saw, and might copy
	classifierData *dataset.Images // what the judge learns from
	heldOut        *dataset.Images // what samples are compared with
	borrowed       []int           // where heldOut lies in training, if there is no test split
}

func splitOf(set *dataset.Set) split {
	s := split{training: set.Train, classifierData: set.Train, heldOut: set.Test}
	if set.Test != nil && set.Test.Len() >= metrics.MinPoints {
		if set.Test.Len() > maxHeldOut {
			s.heldOut = subset(set.Test, sampleStratified(set.Test.Labels, maxHeldOut))
		}
		return s
	}
	n := set.Train.Len()
	s.borrowed = sampleStratified(set.Train.Labels, min(max(n/6, metrics.MinPoints), maxHeldOut))
	taken := make([]bool, n)
	for _, i := range s.borrowed {
		taken[i] = true
	}
	var rest []int
	for i := range n {
		if !taken[i] {
			rest = append(rest, i)
		}
	}
	s.classifierData, s.heldOut = subset(set.Train, rest), subset(set.Train, s.borrowed)
	return s
}

// sampleStratified returns n indices into labels, in a fixed random order, among which each class has its
// fraction of labels to within one. None repeats unless n exceeds len(labels).
func sampleStratified(labels []int, n int) []int {
	random := rand.New(tensor.NewRNG(0))
	byClass := random.Perm(len(labels))
	slices.SortStableFunc(byClass, func(a, b int) int { return cmp.Compare(labels[a], labels[b]) })
	indices := random.Perm(n)
	for i, place := range indices {
		indices[i] = byClass[int64(2*place+1)*int64(len(labels))/int64(2*n)]
	}
	return indices
}

// subset returns a copy of the images at the given indices.
func subset(images *dataset.Images, indices []int) *dataset.Images {
	part, dim := *images, images.Dim()
	part.Pixels, part.Labels = make([]uint8, len(indices)*dim), make([]int, len(indices))
	for to, from := range indices {
		copy(part.Pixels[to*dim:][:dim], images.Pixels[from*dim:])
		part.Labels[to] = images.Labels[from]
	}
	return &part
}
