package run

import (
	"slices"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
)

// Examples returns what a run draws its batches from. With flip, that is the images and then their
// mirror images, so that the step's seed decides the flips as it does all else.
func Examples(images *dataset.Images, flip bool) flow.Dataset {
	if flip {
		return mirrored{images}
	}
	return images
}

type mirrored struct{ *dataset.Images }

func (m mirrored) Len() int { return 2 * m.Images.Len() }

func (m mirrored) Example(i int, dst []float32) (label int) {
	if label = m.Images.Example(i%m.Images.Len(), dst); i < m.Images.Len() {
		return label
	}
	for row := range slices.Chunk(dst[:m.Dim()], m.Width*m.Channels) {
		slices.Reverse(row)
		for pixel := range slices.Chunk(row, m.Channels) { // whose colours are now backwards
			slices.Reverse(pixel)
		}
	}
	return label
}
