package kernel

// An Axis is the height or the width of a convolution. Tap t of output o reads input
// o·Stride + t·Dilation − Padding, and the output is stored at First + o·Step of Length positions.
type Axis struct {
	In, Out, Taps             int
	Stride, Dilation, Padding int
	First, Step, Length       int
}

func (a *Axis) input(o, t int) int { return o*a.Stride + t*a.Dilation - a.Padding }

// validRange returns the i below n for which first + i·step lies on the input.
func (a *Axis) validRange(first, step, n int) span {
	return span{ceilDiv(max(-first, 0), step), min(ceilDiv(max(a.In-first, 0), step), n)}
}

// ConvNCHW holds the sizes of a convolution over images with channels first.
//
// Its GEMMs see the images side by side, as one wide image, which they cut into strips. A line
// of a strip is a matrix with a row for each channel and each tap across. It is copied once and then
// serves every tap down, so a 3×3 filter copies a pixel three times, and no GEMM is narrower than a strip.
type ConvNCHW struct {
	Images, Groups    int
	Channels, Filters int // in each group
	Y, X              Axis
	Precision         Precision
}

func (p *ConvNCHW) columns() int  { return p.Images * p.X.Out }
func (p *ConvNCHW) lineRows() int { return p.X.Taps * p.Channels }

// packerNCHW leaves a convolution in float32 if its lines are too short to amortize their scales, or
// serve too few filters to amortize their quantization.
func (s *Set[T]) packerNCHW(p *ConvNCHW) packer[T] {
	return s.packerFor(p.Precision, p.lineRows(), 4*p.Filters)
}

// A stripCopier moves the lines of one strip between the images and a matrix. It leaves the matrix's padding alone.
//
// Where the images are narrow, a line is many short moves. If one tap reads the pixels under the
// outputs, then only that tap is moved. The others are the same rows shifted and masked, but for the
// few pixels that lie beyond the strip.
type stripCopier[T Float] struct {
	set                    *Set[T]
	stride                 int // between the rows of the matrix, at least the strip's width in whole panels
	masks                  []T // a row for each tap, with 1 where it is shifted
	moves, beyond          []move
	center, taps, dilation int // the tap that is moved, or −1 if all are
	columns                int // of the strip
	channels, plane, width int // of the images
	step                   int // between a line's pixels there
}

// A move is the columns of a line that come from one image for one tap.
type move struct{ image, matrix, columns int }

func newStripCopier[T Float](s *Set[T], stride int, masks []T) stripCopier[T] {
	moves := make([]move, 24)
	return stripCopier[T]{set: s, stride: stride, masks: masks, moves: moves[4:], beyond: moves[:4:4]}
}

// configure sets the moves for a strip of one group of the channels, whose planes have the given number of lines.
func (c *stripCopier[T]) configure(p *ConvNCHW, a *Axis, lines, channels, group int, strip span) {
	c.channels, c.plane, c.width, c.step, c.columns = channels, lines*a.In, a.In, a.Stride, strip.hi-strip.lo
	c.moves, c.beyond, c.center, c.taps, c.dilation = c.moves[:0], c.beyond[:0], -1, a.Taps, a.Dilation
	centered := a.Stride == 1 && a.In == a.Out && a.Taps%2 == 1 && a.Padding == a.Taps/2*a.Dilation
	if centered && c.set.maskPanel != nil && max(a.Padding, a.Out) < c.set.panelWidth {
		c.center = a.Taps / 2
	}
	clear(c.masks)
	for image := strip.lo / a.Out; image*a.Out < strip.hi; image++ {
		left := image*a.Out - strip.lo
		for t := range a.Taps {
			add := func(moves *[]move, lo, hi int) {
				if lo < hi {
					*moves = append(*moves, move{(image*p.Groups+group)*channels*c.plane + a.input(lo, t), t*channels*c.stride + left + lo, hi - lo})
				}
			}
			on := a.validRange(a.input(0, t), a.Stride, min(a.Out, c.columns-left))
			if on.lo = max(on.lo, -left); c.center < 0 || t == c.center {
				add(&c.moves, on.lo, on.hi)
				continue
			}
			first := -left - a.input(0, t) // the output that reads the strip's first pixel
			add(&c.beyond, on.lo, min(first, on.hi))
			add(&c.beyond, max(first+c.columns, on.lo), on.hi)
			for x := max(on.lo, first); x < min(on.hi, first+c.columns); x++ {
				c.masks[t*c.stride+left+x] = 1
			}
		}
	}
}

func (c *stripCopier[T]) configureForInput(p *ConvNCHW, group int, strip span) {
	c.configure(p, &p.X, p.Y.In, p.Channels, group, strip)
}

func (c *stripCopier[T]) configureForResult(p *ConvNCHW, group int, strip span) {
	a := &p.X
	c.configure(p, &Axis{In: a.Length, Out: a.Out, Taps: 1, Stride: a.Step, Padding: -a.First}, p.Y.Length, p.Filters, group, strip)
}

// take copies a line of the images to the matrix.
func (c *stripCopier[T]) take(matrix, images []T, line int) {
	if c.thrashesCache() {
		c.takeThroughBuffer(matrix, images, line)
		return
	}
	c.takeEach(c.moves, matrix, images, line)
	for t := 0; t < c.taps && c.center >= 0; t++ {
		for j := 0; j < c.columns && t != c.center; j += c.set.panelWidth {
			shifted := c.center*c.channels*c.stride + (t-c.center)*c.dilation + j
			c.set.maskPanel(&matrix[t*c.channels*c.stride+j], c.stride, &matrix[shifted], c.stride, c.channels, &c.masks[t*c.stride+j])
		}
	}
	c.takeEach(c.beyond, matrix, images, line)
}

// thrashesCache reports whether every tap of a strided filter would fetch the line from L2 again. That happens if the
// channels' planes start in a few sets of the L1 cache, as planes whose size is a power of two do.
func (c *stripCopier[T]) thrashesCache() bool {
	const wayBytes, minRowsInSet, maxDilation = 4096, 8, 4
	alignment := min(c.plane&-c.plane*sizeOf[T](), wayBytes)
	return c.step > 1 && c.taps > 1 && c.dilation <= maxDilation && c.channels*alignment >= minRowsInSet*wayBytes
}

// takeThroughBuffer is take by way of one compact copy of the pixels that an image's taps read.
func (c *stripCopier[T]) takeThroughBuffer(matrix, images []T, line int) {
	stride := bandStride(c.columns*c.step + c.taps*c.dilation)
	buffer := GetScratch[T](c.channels * stride)
	defer buffer.Release()
	for moves := c.moves; len(moves) > 0; {
		count, first, end := 0, moves[0].image, 0
		for ; count < len(moves) && moves[count].image < first+c.width; count++ {
			first, end = min(first, moves[count].image), max(end, moves[count].image+(moves[count].columns-1)*c.step+1)
		}
		c.set.copyBlock(buffer.Data, stride, images[first+line*c.width:], c.plane, c.channels, end-first)
		for _, m := range moves[:count] {
			c.set.CopyLattice(&Lattice[T]{matrix[m.matrix:], c.stride, 1}, &Lattice[T]{buffer.Data[m.image-first:], stride, c.step}, c.channels, m.columns)
		}
		moves = moves[count:]
	}
}

func (c *stripCopier[T]) takeEach(moves []move, matrix, images []T, line int) {
	for _, m := range moves {
		c.set.CopyLattice(&Lattice[T]{matrix[m.matrix:], c.stride, 1}, &Lattice[T]{images[m.image+line*c.width:], c.plane, c.step}, c.channels, m.columns)
	}
}

// put is the reverse of take.
func (c *stripCopier[T]) put(matrix, images []T, line int) {
	for _, m := range c.moves {
		c.set.CopyLattice(&Lattice[T]{images[m.image+line*c.width:], c.plane, c.step}, &Lattice[T]{matrix[m.matrix:], c.stride, 1}, c.channels, m.columns)
	}
}

// newPrefetcher returns the strip's pixels in one line of each plane that it crosses, or in lineCount lines if
// those are contiguous. The CPU would not follow one stream for each plane by itself.
func (c *stripCopier[T]) newPrefetcher(images []T, line, lineCount int) prefetcher[T] {
	if len(c.moves) == 0 || line < 0 || line*c.width >= c.plane {
		return prefetcher[T]{}
	}
	first, last := c.moves[0].image, c.moves[len(c.moves)-1].image
	data, rows, columns := images[min(first+line*c.width, len(images)):], last/c.plane-first/c.plane+c.channels, c.columns*c.step
	if columns >= c.width {
		columns = lineCount * c.width
	}
	return prefetcher[T]{data: data, stride: c.plane, rows: rows, columns: min(columns, len(data)-(rows-1)*c.plane)}
}

// fillsMatrix reports whether take writes every element of a matrix whose rows have c.stride elements.
func (c *stripCopier[T]) fillsMatrix() bool {
	columns := 0
	for _, m := range c.moves {
		columns += m.columns
	}
	return columns == c.taps*c.stride
}
