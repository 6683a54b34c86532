package kernel

import "unsafe"

// tapVectors is the number of vectors whose sums sumTaps keeps in registers.
const tapVectors = 8

// imageKernels are the inner loops of depthwise convolution and of max pooling.
type imageKernels[T Float] struct {
	// sumTaps sets outputs[i] = bias + Σ taps[t]·src[i + offsets[t]] for i < length, a multiple of tapVectors vectors.
	// Meanwhile it prefetches as many elements of nextInput and of nextResult.
	sumTaps func(bias T, outputs, src, taps, nextInput, nextResult *T, offsets *int, tapCount, length int)
	// dotTaps is its transpose: it adds outputs[i]·src[i + offsets[t]] to lane i%lanes of vector t of taps.
	dotTaps func(outputs, src, taps, nextInput, nextResult *T, offsets *int, tapCount, length int)
	// maxPool and maxPoolGrad serve rows×columns windows of 2×2 with stride 2, in a plane of the given width whose
	// pooled lines have outWidth elements. The columns are a multiple of 16 bytes. For maxPoolGrad, x has no NaN.
	maxPool     func(x, dst *T, width, outWidth, rows, columns int)
	maxPoolGrad func(dst, x, grad *T, width, outWidth, rows, columns int)
}

func newPortableImageKernels[T Float]() imageKernels[T] {
	return imageKernels[T]{
		sumTaps: func(bias T, outputs, src, taps, _, _ *T, offsets *int, tapCount, length int) {
			sums := unsafe.Slice(outputs, length)
			for i := range sums {
				sums[i] = bias
			}
			for t, offset := range unsafe.Slice(offsets, tapCount) {
				weight := unsafe.Slice(taps, tapCount)[t]
				for i, x := range row(src, offset, 1, length) {
					sums[i] += weight * x
				}
			}
		},
		dotTaps: func(outputs, src, taps, _, _ *T, offsets *int, tapCount, length int) {
			for t, offset := range unsafe.Slice(offsets, tapCount) {
				sums, x := row(taps, portableWidth, t, portableWidth), row(src, offset, 1, length)
				for i, grad := range unsafe.Slice(outputs, length) {
					sums[i%portableWidth] += grad * x[i]
				}
			}
		},
		maxPool: func(x, dst *T, width, outWidth, rows, columns int) {
			for i := range rows {
				top, bottom, maxima := row(x, width, 2*i, 2*columns), row(x, width, 2*i+1, 2*columns), row(dst, outWidth, i, columns)
				for j := range maxima {
					maxima[j] = max(top[2*j], top[2*j+1], bottom[2*j], bottom[2*j+1])
				}
			}
		},
		maxPoolGrad: func(dst, x, grad *T, width, outWidth, rows, columns int) {
			for i := range rows {
				top, bottom := row(x, width, 2*i, 2*columns), row(x, width, 2*i+1, 2*columns)
				for j, g := range row(grad, outWidth, i, columns) {
					window := [4]T{top[2*j], top[2*j+1], bottom[2*j], bottom[2*j+1]}
					maximum := max(window[0], window[1], window[2], window[3])
					for k, element := range window {
						row(dst, width, 2*i+k/2, 2*columns)[2*j+k%2], g = pick(element == maximum, g, 0), pick(element == maximum, 0, g)
					}
				}
			}
		},
	}
}

// SupportsMaxPool2x2 reports whether planes of the given width are wide enough for MaxPool2x2 and MaxPool2x2Grad.
func (s *Set[T]) SupportsMaxPool2x2(width int) bool { return width/2 >= 16/sizeOf[T]() }

// MaxPool2x2 sets dst to the maximum of each 2×2 tile of the plane x.
func (s *Set[T]) MaxPool2x2(dst, x []T, height, width int) {
	_, _ = dst[height/2*(width/2)-1], x[height*width-1]
	forEachColumnRange[T](width/2, func(first, columns int) { s.maxPool(&x[2*first], &dst[first], width, width/2, height/2, columns) })
}

// MaxPool2x2Grad sets each 2×2 tile of dst to zeros, but for its gradient at the first maximum of x, which has no NaN.
func (s *Set[T]) MaxPool2x2Grad(dst, x, grad []T, height, width int) {
	_, _, _ = dst[height*width-1], x[height*width-1], grad[height/2*(width/2)-1]
	forEachColumnRange[T](width/2, func(first, columns int) {
		s.maxPoolGrad(&dst[2*first], &x[2*first], &grad[first], width, width/2, height/2, columns)
	})
}

// forEachColumnRange covers columnCount columns with ranges that are multiples of 16 bytes, and may overlap.
func forEachColumnRange[T Float](columnCount int, visit func(first, columns int)) {
	lanes := 16 / sizeOf[T]()
	if visit(0, columnCount/lanes*lanes); columnCount%lanes != 0 {
		visit(columnCount-lanes, lanes)
	}
}
