package conv

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// A Pooling holds the sizes of windows on a stack of planes.
type Pooling struct {
	planes, height, width int
	size, stride          int
	outHeight, outWidth   int
}

// NewPooling checks the sizes of a pooling over the last two axes of a shape.
func NewPooling(op string, shape []int, size, stride int) Pooling {
	if size < 1 || stride < 1 {
		panic(shapes.Errorf(op, "cannot pool with size %d and stride %d", size, stride))
	}
	rank := len(shape)
	if rank < 2 || size > min(shape[rank-2], shape[rank-1]) {
		panic(shapes.Errorf(op, "a window of shape [%d %d] does not fit shape %v", size, size, shape))
	}
	height, width := shape[rank-2], shape[rank-1]
	return Pooling{shapes.Size(op, shape[:rank-2]), height, width, size, stride, (height-size)/stride + 1, (width-size)/stride + 1}
}

// Result returns the size of each plane of the result.
func (p *Pooling) Result() (height, width int) { return p.outHeight, p.outWidth }

// MaxPool returns the loop that sets dst to the maximum of each window of src.
func MaxPool[T kernel.Float](p Pooling, dst, src []T) workerpool.Loop {
	k := kernel.For[T]()
	loop := newPoolLoop(p, k.Max, 1, dst, src)
	if p.hasVectorKernel[T]() {
		loop.Job = workerpool.Func(func(lo, hi int) {
			for plane := lo; plane < hi; plane++ {
				k.MaxPool2x2(dst[plane*p.outHeight*p.outWidth:], src[plane*p.height*p.width:], p.height, p.width)
			}
		})
	}
	return loop
}

// AvgPool is MaxPool for the mean of each window.
func AvgPool[T kernel.Float](p Pooling, dst, src []T) workerpool.Loop {
	return newPoolLoop(p, kernel.For[T]().Add, 1/T(p.size*p.size), dst, src)
}

// hasVectorKernel reports whether the kernels for 2×2 tiles serve p.
func (p *Pooling) hasVectorKernel[T kernel.Float]() bool {
	return p.size == 2 && p.stride == 2 && kernel.For[T]().SupportsMaxPool2x2(p.width)
}

// newPoolLoop returns the loop that sets dst to each window of src, combined and then scaled.
func newPoolLoop[T kernel.Float](p Pooling, combine func(dst, a, b []T), scale T, dst, src []T) workerpool.Loop {
	return workerpool.Loop{Job: poolJob[T]{p, combine, scale, dst, src}, IterationCount: p.planes, Grain: ops.RowGrain(p.height * p.width)}
}

// A poolJob combines the window at every position, down and then across, and keeps those that
// the stride lands on. Long vector runs more than repay the windows that are thrown away.
type poolJob[T kernel.Float] struct {
	Pooling
	combine  func(dst, a, b []T)
	scale    T
	dst, src []T
}

func (j poolJob[T]) Run(lo, hi int) {
	area := j.height * j.width
	batch := max(ops.MaxRunLength/area, 1)
	buffer := kernel.GetScratch[T](2 * batch * area)
	defer buffer.Release()
	for ; lo < hi; lo += batch {
		planes := min(batch, hi-lo)
		columns := j.slide(buffer.Data, j.src[lo*area:][:planes*area], j.width)
		windows := j.slide(buffer.Data[batch*area:], columns, 1)
		dst := j.dst[lo*j.outHeight*j.outWidth:][:planes*j.outHeight*j.outWidth]
		for plane := range planes {
			kept := lattice(windows[plane*area:cap(windows)], min(j.stride, j.height)*j.width, j.stride)
			kernel.For[T]().CopyLattice(lattice(dst[plane*j.outHeight*j.outWidth:], j.outWidth, 1), kept, j.outHeight, j.outWidth)
		}
		if j.scale != 1 {
			kernel.For[T]().Affine(dst, dst, j.scale, 0)
		}
	}
}

// slide combines each element with the next size − 1 that lie step apart, using buffer for the result.
func (j *poolJob[T]) slide(buffer, src []T, step int) []T {
	result, dst := src, buffer[:len(src)-(j.size-1)*step]
	for i := 1; i < j.size; i++ {
		j.combine(dst, result, src[i*step:])
		result = dst
	}
	return result
}

// MaxIndices returns where in x each of its maxima y came from. Of equal elements in a window, the first wins.
func MaxIndices[T kernel.Float](p Pooling, x, y []T) []int {
	indices := make([]int, len(y))
	for row := range p.planes * p.outHeight {
		at := row * p.outWidth
		findMaxIndices(&p, indices[at:at+p.outWidth], x, y[at:], (row/p.outHeight*p.height+row%p.outHeight*p.stride)*p.width)
	}
	return indices
}

// findMaxIndices locates the maxima of a row of windows, the first of which starts at x[corner].
// Its loop has no branch that depends on the data, which would be mispredicted.
func findMaxIndices[T kernel.Float](p *Pooling, winners []int, x, maxima []T, corner int) {
	maxima = maxima[:len(winners)]
	stride := p.stride
	for i := p.size - 1; i >= 0; i-- {
		for j := p.size - 1; j >= 0; j-- {
			at := corner + i*p.width + j
			for w, largest := range maxima {
				winner := at
				if earlier := winners[w]; x[at] < largest {
					winner = earlier
				}
				winners[w] = winner
				at += stride
			}
		}
	}
	for w, largest := range maxima {
		if math.IsNaN(float64(largest)) { // as in PyTorch, the last NaN wins
			for i := range p.size * p.size {
				if at := corner + w*stride + i/p.size*p.width + i%p.size; math.IsNaN(float64(x[at])) {
					winners[w] = at
				}
			}
		}
	}
}

// MaxPoolGrad returns the loop that sets dst to the gradient of x, from the gradient g of its maxima y.
func MaxPoolGrad[T kernel.Float](p Pooling, dst, g, x, y []T) workerpool.Loop {
	return workerpool.Loop{Job: maxPoolGradJob[T]{p, dst, g, x, y}, IterationCount: p.planes, Grain: ops.RowGrain(p.height * p.width)}
}

type maxPoolGradJob[T kernel.Float] struct {
	Pooling
	dst, g, x, y []T
}

func (j maxPoolGradJob[T]) Run(lo, hi int) {
	k, area, outArea := kernel.For[T](), j.height*j.width, j.outHeight*j.outWidth
	switch hasNaN := math.IsNaN(float64(k.Largest(j.y[lo*outArea : hi*outArea]))); {
	case !hasNaN && j.hasVectorKernel[T]():
		for plane := lo; plane < hi; plane++ {
			dst := j.dst[plane*area:][:area]
			if !j.isTiled() {
				clear(dst)
			}
			k.MaxPool2x2Grad(dst, j.x[plane*area:], j.g[plane*outArea:], j.height, j.width)
		}
	case !hasNaN && j.isTiled():
		j.route(lo*j.outHeight, hi*j.outHeight)
	default:
		j.scatter(lo, hi)
	}
}

// scatter serves planes [lo, hi) for any windows, by the index of each maximum.
func (j *maxPoolGradJob[T]) scatter(lo, hi int) {
	var buffer [64]int
	for plane := lo; plane < hi; plane++ {
		clear(j.dst[plane*j.height*j.width:][:j.height*j.width])
		for row := range j.outHeight {
			for column := 0; column < j.outWidth; column += len(buffer) {
				at, winners := (plane*j.outHeight+row)*j.outWidth+column, buffer[:min(len(buffer), j.outWidth-column)]
				findMaxIndices(&j.Pooling, winners, j.x, j.y[at:], (plane*j.height+row*j.stride)*j.width+column*j.stride)
				for w, g := range j.g[at:][:len(winners)] {
					j.dst[winners[w]] += g
				}
			}
		}
	}
}

// isTiled reports whether the windows cover each element once.
func (p *Pooling) isTiled() bool {
	return p.size == p.stride && p.outHeight*p.size == p.height && p.outWidth*p.size == p.width
}

// route serves some lines of tiles that have no NaN. It takes one place of every tile at a time,
// which gets what is left of the gradient if it holds the maximum.
func (j *maxPoolGradJob[T]) route(lo, hi int) {
	k, batch := kernel.For[T](), max(ops.MaxRunLength/(j.size*j.width), 1)
	room := batch * j.outWidth
	memory := kernel.GetScratch[T]((3 + j.size) * room)
	defer memory.Release()
	clear(memory.Data)
	for ; lo < hi; lo += batch {
		lines := min(batch, hi-lo)
		part := func(i int) []T { return memory.Data[i*room:][:lines*j.outWidth] }
		won, left, zeros := part(j.size), part(j.size+1), part(j.size+2)
		copy(left, j.g[lo*j.outWidth:])
		for down := range j.size {
			at := (lo*j.size + down) * j.width
			for across := range j.size {
				k.CopyLattice(lattice(won, j.outWidth, 1), lattice(j.x[at+across:], j.size*j.width, j.size), lines, j.outWidth)
				k.Equal(won, won, j.y[lo*j.outWidth:])
				k.Where(part(across), won, left, zeros)
				k.Where(left, won, zeros, left)
			}
			k.Interleave(j.dst[at:], j.size*j.width, memory.Data, j.outWidth, lines, j.outWidth, j.size, room)
		}
	}
}

// AvgPoolGrad returns the loop that sets each element of dst to the sum of the contributions of the windows that cover it.
func AvgPoolGrad[T kernel.Float](p Pooling, dst, contributions []T) workerpool.Loop {
	if p.isTiled() {
		return Repeat(dst, contributions, p.outWidth, p.size)
	}
	return workerpool.Loop{Job: avgPoolGradJob[T]{p, dst, contributions}, IterationCount: p.planes, Grain: ops.RowGrain(p.height * p.width)}
}

type avgPoolGradJob[T kernel.Float] struct {
	Pooling
	dst, contributions []T
}

func (j avgPoolGradJob[T]) Run(lo, hi int) {
	for plane := lo; plane < hi; plane++ {
		dst := j.dst[plane*j.height*j.width:][:j.height*j.width]
		clear(dst)
		for row := range j.outHeight {
			contributions := j.contributions[(plane*j.outHeight+row)*j.outWidth:][:j.outWidth]
			for down := range j.size {
				for across := range j.size {
					addEvery(dst[(row*j.stride+down)*j.width+across:], contributions, j.stride)
				}
			}
		}
	}
}

// addEvery adds src[i] to dst[i·step].
func addEvery[T kernel.Float](dst, src []T, step int) {
	for i, v := range src {
		dst[i*step] += v
	}
}

func lattice[T kernel.Float](data []T, stride, step int) *kernel.Lattice[T] {
	return &kernel.Lattice[T]{Data: data, Stride: stride, Step: step}
}
