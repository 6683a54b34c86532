package judge

import "github.com/flowgrad/flowgrad/flow/dataset"

// writePlanes writes image i to dst one channel after another, with pixels from 0 to 1. It moves
// the image by down and right pixels, repeating its edges.
func writePlanes(dst []float32, images *dataset.Images, i, down, right int) {
	height, width, channels := images.Height, images.Width, images.Channels
	for c := range channels {
		for y := range height {
			from := images.Pixels[(i*height+min(max(y-down, 0), height-1))*width*channels+c:]
			row := dst[(c*height+y)*width:][:width]
			for x := range row {
				row[x] = float32(from[min(max(x-right, 0), width-1)*channels]) * (1.0 / 255)
			}
		}
	}
}

// shrink returns images with no side above maxSide, so that large ones cost the network no more.
// Each new pixel is the mean of a box of old ones.
func shrink(images *dataset.Images) *dataset.Images {
	if max(images.Height, images.Width) <= maxSide {
		return images
	}
	small := *images
	small.Height, small.Width = min(images.Height, maxSide), min(images.Width, maxSide)
	small.Pixels = make([]uint8, 0, images.Len()*small.Dim())
	for i := range images.Len() {
		for y := range small.Height {
			top, bottom := y*images.Height/small.Height, (y+1)*images.Height/small.Height
			for x := range small.Width {
				left, right := x*images.Width/small.Width, (x+1)*images.Width/small.Width
				for c := range images.Channels {
					sum, area := 0, (bottom-top)*(right-left)
					for row := top; row < bottom; row++ {
						for column := left; column < right; column++ {
							sum += int(images.Pixels[((i*images.Height+row)*images.Width+column)*images.Channels+c])
						}
					}
					small.Pixels = append(small.Pixels, uint8((sum+area/2)/area))
				}
			}
		}
	}
	return &small
}
