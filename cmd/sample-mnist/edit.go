package main

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/tensor"
)

// edit returns the image-to-image settings of -from, -t and -mask.
func (c *command) edit(size flow.ImageSize) (flow.Edit, error) {
	source, err := dataset.ReadImage(c.from, dataset.Size{Height: size.Height, Width: size.Width})
	if err != nil {
		return flow.Edit{}, err
	}
	convertChannels(source, size.Channels)
	edit := flow.Edit{Of: tensor.Zeros[float32](source.Dim()), T: c.t}
	if c.mask != "" {
		keep, err := c.applyMask(source)
		if err != nil {
			return flow.Edit{}, err
		}
		edit.Keep = tensor.New(keep, len(keep))
	}
	source.Example(0, edit.Of.Data())
	return edit, nil
}

// applyMask returns 0 for the values of each pixel of source that overlaps a light pixel of -mask, and 1 for the others.
// The scaling filter leaks masked content into nearby pixels, so applyMask sets those to the mean of their own area.
func (c *command) applyMask(source *dataset.Images) (keep []float32, err error) {
	const filterRadius = 2 // of Catmull-Rom
	mask, maskErr := dataset.ReadImage(c.mask, dataset.Size{})
	original, err := dataset.ReadImage(c.from, dataset.Size{})
	if err = cmp.Or(maskErr, err); err != nil {
		return nil, err
	}
	convertChannels(mask, 1)
	convertChannels(original, source.Channels)
	keep = slices.Repeat([]float32{1}, source.Dim())
	isNearMask := make([]bool, source.Height*source.Width)
	for i := range isNearMask {
		x, y := i%source.Width, i/source.Width
		if slices.Max(collectArea(mask, source, x, y, 0)) < 128 {
			continue
		}
		clear(keep[i*source.Channels:][:source.Channels])
		for row := max(y-filterRadius, 0); row <= min(y+filterRadius, source.Height-1); row++ {
			for column := max(x-filterRadius, 0); column <= min(x+filterRadius, source.Width-1); column++ {
				isNearMask[row*source.Width+column] = true
			}
		}
	}
	if slices.Min(keep) == slices.Max(keep) {
		return nil, fmt.Errorf("%s: at the model's size of %d×%d the mask is all dark or touches every pixel; make it white where to inpaint, and black where to keep", c.mask, source.Height, source.Width)
	}
	for i := range source.Pixels {
		if index := i / source.Channels; isNearMask[index] {
			values, sum := collectArea(original, source, index%source.Width, index/source.Width, i%source.Channels), 0
			for _, value := range values {
				sum += int(value)
			}
			source.Pixels[i] = uint8((sum + len(values)/2) / len(values))
		}
	}
	return keep, nil
}

// collectArea returns one channel of the pixels of original that overlap pixel (x, y) of scaled, which is original after a center crop.
func collectArea(original, scaled *dataset.Images, x, y, channel int) (values []uint8) {
	width := max(min(original.Width, original.Height*scaled.Width/scaled.Height), 1)
	height := max(min(original.Height, original.Width*scaled.Height/scaled.Width), 1)
	left, top := (original.Width-width)/2, (original.Height-height)/2
	for row := y * height / scaled.Height; row*scaled.Height < (y+1)*height; row++ {
		for column := x * width / scaled.Width; column*scaled.Width < (x+1)*width; column++ {
			values = append(values, original.Pixels[((top+row)*original.Width+left+column)*original.Channels+channel])
		}
	}
	return values
}

// convertChannels converts m between gray and RGB, if it has another number of channels.
func convertChannels(m *dataset.Images, channels int) {
	if m.Channels == channels {
		return
	}
	var converted []uint8
	for p := range slices.Chunk(m.Pixels, m.Channels) {
		if channels == 1 {
			converted = append(converted, color.GrayModel.Convert(color.RGBA{p[0], p[1], p[2], 255}).(color.Gray).Y)
		} else {
			converted = append(converted, p[0], p[0], p[0])
		}
	}
	m.Pixels, m.Channels = converted, channels
}
