package conv

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/shapes"
)

// NHWC holds the sizes of a WindowLinear. With channels last, each row of a window is one run
// of the image's memory, so windows are copied a few runs at a time into the rows of a matrix.
// A line is one row of the result of one image, and lines are counted through all the images.
type NHWC struct {
	images, channels, height, width    int
	filters, kernelHeight, kernelWidth int
	stride                             int
	padding                            Padding
	outHeight, outWidth                int
}

// Padding is tensor.Padding2D.
type Padding struct{ Top, Bottom, Left, Right int }

// NewNHWC checks the shapes of a WindowLinear.
func NewNHWC(op string, input, weight []int, stride int, p Padding) NHWC {
	if len(input) != 4 || len(weight) != 4 || input[3] != weight[3] {
		panic(shapes.Errorf(op, "input of shape %v does not match weight of shape %v; they must be [images, height, width, channels] and [outputs, height, width, channels]", input, weight))
	}
	if stride < 1 || min(p.Top, p.Bottom, p.Left, p.Right) < 0 || max(stride, p.Top, p.Bottom, p.Left, p.Right) > largestOption {
		panic(shapes.Errorf(op, "cannot convolve with stride %d and padding %+v", stride, p))
	}
	shapes.Size(op, weight)
	shapes.Size(op, input)
	lastTop, lastLeft := input[1]+p.Top+p.Bottom-weight[1], input[2]+p.Left+p.Right-weight[2]
	if min(lastTop, lastLeft) < 0 || min(weight[1], weight[2]) == 0 {
		panic(shapes.Errorf(op, "the windows of shape %v do not fit inside input of shape %v with padding %+v", weight, input, p))
	}
	return NHWC{input[0], input[3], input[1], input[2], weight[0], weight[1], weight[2], stride, p, lastTop/stride + 1, lastLeft/stride + 1}
}

// Result returns the height and width of each image of the result.
func (w *NHWC) Result() (height, width int) { return w.outHeight, w.outWidth }

func (w *NHWC) patchSize() int { return w.channels * w.kernelHeight * w.kernelWidth }
func (w *NHWC) imageSize() int { return w.channels * w.height * w.width }

// imageGrain is the least number of images that is worth handing to another worker.
func (w *NHWC) imageGrain() int {
	return 1 + ops.Grain/max(w.patchSize()+w.filters, 1)/(w.outHeight*w.outWidth)
}

// sizes returns the sizes for the kernel's products that copy no window, which need enough channels.
func (w *NHWC) sizes(precision kernel.Precision) kernel.ConvNHWC {
	return kernel.ConvNHWC{
		Images: w.images, Height: w.height, Width: w.width, Channels: w.channels, Filters: w.filters, KernelHeight: w.kernelHeight, KernelWidth: w.kernelWidth,
		Stride: w.stride, Top: w.padding.Top, Left: w.padding.Left, OutHeight: w.outHeight, OutWidth: w.outWidth, Precision: precision,
	}
}

func (w *NHWC) lines() int { return w.images * w.outHeight }

// linesPerBand is how many lines are copied at a time: what stays in the L2 cache until it is used.
func (w *NHWC) linesPerBand() int {
	const cached, minWindows = 48 << 10, 96
	return max(max(cached/max(w.patchSize(), 1), minWindows)/w.outWidth, 1)
}

// forEachBand cuts the lines from lo up to hi into even bands, and visits each with room for its windows.
func forEachBand[T kernel.Float](w *NHWC, lo, hi int, visit func(band []T, first, end int)) {
	band := kernel.GetScratch[T](w.linesPerBand() * w.outWidth * w.patchSize())
	defer band.Release()
	bands := (hi - lo + w.linesPerBand() - 1) / w.linesPerBand()
	for i := range bands {
		visit(band.Data, lo+i*(hi-lo)/bands, lo+(i+1)*(hi-lo)/bands)
	}
}

// windowRow returns row i of the pixels that a line's windows cover, or nil if that is padding.
func windowRow[T kernel.Float](w *NHWC, images []T, line, i int) []T {
	y := line%w.outHeight*w.stride + i - w.padding.Top
	if y < 0 || y >= w.height {
		return nil
	}
	return images[(line/w.outHeight*w.height+y)*w.width*w.channels:][:w.width*w.channels]
}

// isPointwise reports whether each window is one pixel, so that the images are their own matrix of windows.
func (w *NHWC) isPointwise() bool {
	return w.kernelHeight == 1 && w.kernelWidth == 1 && w.stride == 1 && w.padding == Padding{}
}

// im2col returns the windows of the lines from first up to end, one in each row. It writes them to band if it needs a copy.
func im2col[T kernel.Float](w *NHWC, band, images []T, first, end int) []T {
	run, size, lineSize := w.kernelWidth*w.channels, w.patchSize(), w.width*w.channels
	if w.isPointwise() {
		return images[first*lineSize : end*lineSize]
	}
	k, windows := kernel.For[T](), band[:(end-first)*w.outWidth*size]
	for line := first; line < end; line++ {
		image, y := line/w.outHeight, line%w.outHeight*w.stride-w.padding.Top
		top, bottom := max(-y, 0), min(w.height-y, w.kernelHeight)
		for x := range w.outWidth {
			offset := (x*w.stride - w.padding.Left) * w.channels
			left, right := max(-offset, 0), min(lineSize-offset, run)
			if bottom-top < w.kernelHeight || right-left < run {
				clear(band[:size])
			}
			if top < bottom && left < right {
				k.CopyBlock(band[top*run+left:], run, images[(image*w.height+y+top)*lineSize+offset+left:], lineSize, bottom-top, right-left)
			}
			band = band[size:]
		}
	}
	return windows
}

// col2im is the transpose of im2col: it adds the rows of band to the images.
func col2im[T kernel.Float](w *NHWC, band, images []T, first, end int) {
	run, size, step, add := w.kernelWidth*w.channels, w.patchSize(), w.stride*w.channels, kernel.For[T]().Add
	for line := first; line < end; line++ {
		for i := range w.kernelHeight {
			row, at, left := windowRow(w, images, line, i), (line-first)*w.outWidth*size+i*run, -w.padding.Left*w.channels
			for range w.outWidth {
				if lo, hi := max(left, 0), min(left+run, len(row)); lo < hi {
					add(row[lo:hi], row[lo:hi], band[at+lo-left:])
				}
				at, left = at+size, left+step
			}
		}
	}
}
