package flow

import (
	"fmt"
	"image"

	"github.com/flowgrad/flowgrad/internal/pixel"
	"github.com/flowgrad/flowgrad/tensor"
)

// An ImageSize says how a point is an image. Its values lie by row, then column, then channel, and
// run from −1 for black to 1 for white.
type ImageSize struct{ Height, Width, Channels int }

// Picture converts one point, such as a row of [Samples.X], to a gray or color image. It panics
// unless the point has this size, with one channel or three.
func (s ImageSize) Picture(point []float32) image.Image {
	if s.Check(len(point)) != nil || s.Channels != 1 && s.Channels != 3 {
		panic(tensor.Errorf("Picture", "%d values are not a gray or color image of %v", len(point), s))
	}
	pixels := make([]uint8, len(point))
	pixel.Quantize(pixels, point)
	return pixel.Image(pixels, s.Height, s.Width)
}

// String returns the size as in 28×28×1.
func (s ImageSize) String() string { return fmt.Sprintf("%d×%d×%d", s.Height, s.Width, s.Channels) }

// Check returns an error unless an image has dim values, or the size is zero, which means no image.
func (s ImageSize) Check(dim int) error {
	if s != (ImageSize{}) && (min(s.Height, s.Width, s.Channels) < 1 || float64(s.Height)*float64(s.Width)*float64(s.Channels) != float64(dim)) {
		return settingErrorf("Config.Image", "is %v, which does not have the network's %d dimensions", s, dim)
	}
	return nil
}
