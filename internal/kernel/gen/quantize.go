package main

import (
	"fmt"
	"math"
)

// This file writes the routines that round floats to the words of an integerFormat. A group is read
// as perWord parts of equal length, side by side: once to find its scale, and once to round it.

// groupStatistics are what a scale depends on, lane by lane.
type groupStatistics struct {
	maximum *vec // of the absolute values
	// The sums of squares of the first and of the second half of the parts. Without widen, they meet in one of the tile's sums.
	squares [2]*vec
}

func newGroupStatistics(f *function) groupStatistics {
	return groupStatistics{f.zero(), [2]*vec{f.zero(), f.zero()}}
}

// accumulate adds one vector of each part to the statistics.
func (k integerFormat) accumulate(f *function, s groupStatistics, part func(i int) *vec) {
	var largest *vec
	for i := range k.perWord {
		x := part(i)
		f.multiplyAdd(s.squares[2*i/k.perWord], x, x)
		if x = f.abs(x); i > 0 {
			x = f.apply(opMax, largest, x)
		}
		largest = x
	}
	f.move(s.maximum, f.apply(opMax, s.maximum, largest))
}

// scale returns the scale that kernel.quantizer describes, for a group in each lane.
func (k integerFormat) scale(f *function, s groupStatistics) *vec {
	combine := sum.combine
	if k.widen != nil {
		combine = maximum.combine
	}
	peak, squares := s.maximum, combine(f, s.squares[0], s.squares[1])
	// Squares may overflow or underflow, and then the peak gives the better bound on the norm.
	// A NaN comes through as the second operand of each opMin and opMax.
	perNorm := f.splatArgument(f.argument("perNorm"))
	byNorm := f.apply(opMin, f.mul(f.mul(peak, perNorm), f.number(math.Sqrt(float64(k.group)))), f.mul(f.sqrt(f.add(squares, f.number(0x1p-120))), perNorm))
	byPeak := f.apply(opMax, f.number(0x1p-125), f.mul(peak, f.splatArgument(f.argument("perMax"))))
	scale := f.apply(opMax, byPeak, byNorm)
	return f.fma(scale, f.zero(), scale) // NaN for infinity
}

// wordMaker returns a function that rounds each part times inverse, and joins the integers.
// Adding 2²³ leaves an integer in the low bits of a float. The higher bits are the same every
// time, and are shifted out or flipped off.
func (k integerFormat) wordMaker(f *function) func(part func(i int) *vec, inverse *vec) *vec {
	bits := 32 / k.perWord
	rounder, flip := f.number(float64(1<<23+int(1)<<(bits-1))), f.apply(opXor, f.splatArgument(f.argument("flip")), f.number(1<<23))
	return func(part func(i int) *vec, inverse *vec) *vec {
		word := flip
		for i := range k.perWord {
			integer := f.fma(part(i), inverse, rounder)
			if i > 0 {
				integer = f.shift(integer, i*bits)
			}
			word = f.apply(opXor, word, integer)
		}
		return word
	}
}

func (f *function) declareGrid() {
	f.declare("float32", 4, "perMax", "perNorm")
	f.declare("uint32", 4, "flip")
}

// keepAbs holds the mask of abs in a register from here on.
func (f *function) keepAbs() {
	mask := f.absMask()
	f.kept[*mask.splat] = mask
}

// These match package kernel: quantizeRows has this maximum row count, and its scratch memory has 16 bytes
// of each statistic for each.
const quantizeBatchRows, statisticBytes = 32, 16 * quantizeBatchRows

// quantizeRows finds the statistics of every row, then the scales of a vector of rows at once, and then rounds each row.
func (k integerFormat) quantizeRows(f *function) {
	f.declareMatrices("dst", "src")
	f.declare("int", 8, "rows", "words")
	f.declare("*float32", 8, "scratch")
	f.declareGrid()
	length, srcStride, count, src, scratch := f.stride("words"), f.stride("srcStride"), f.takeRegister(), f.takeRegister(), f.takeRegister()
	c := &cursor{function: f, pointers: map[string]gp{}}
	for i := range k.perWord {
		c.slices = append(c.slices, fmt.Sprint("part", i))
		c.pointers[c.slices[i]] = f.takeRegister()
	}
	part := func(i int) *vec { return c.in(c.slices[i]) }
	forEachRow := func(scratchStep int, body func()) {
		f.loadWord(src, f.argument("src"))
		f.loadWord(scratch, f.argument("scratch"))
		rows := f.word("rows")
		f.loop(rows, 1, func() {
			f.copyWord(c.pointers["part0"], src)
			for i := 1; i < k.perWord; i++ {
				f.addRegisters(c.pointers[c.slices[i]], c.pointers[c.slices[i-1]], length)
			}
			f.loadWord(count, f.argument("words"))
			body()
			f.addRegisters(src, src, srcStride)
			f.addImmediate(scratch, scratchStep)
		})
		f.release(rows)
	}

	f.keepAbs()
	combiners := [3]op{opMax, opAdd, opAdd}
	forEachRow(16, func() {
		s := newGroupStatistics(f)
		c.sweepToEnd(count, func() { k.accumulate(f, s, part) })
		for i, v := range [...]*vec{s.maximum, s.squares[0], s.squares[1]} {
			for bytes := f.bytes / 2; bytes >= 16; bytes /= 2 {
				v = f.apply(combiners[i], v, f.shiftDown(v, bytes))
			}
			f.storePiece(mem{scratch, i * statisticBytes}, v)
		}
	})

	// The scales and their reciprocals overwrite statistics that have been read.
	f.loadWord(scratch, f.argument("scratch"))
	f.copyWord(src, scratch)
	f.loadWord(count, f.argument("rows"))
	f.addImmediate(count, f.lanes()-1)
	f.loop(count, f.lanes(), func() {
		total := func(i int) *vec { return f.reducePieces(mem{src, i * statisticBytes}, combiners[i]) }
		scale := k.scale(f, groupStatistics{total(0), [2]*vec{total(1), total(2)}})
		f.store(mem{scratch, 0}, scale)
		f.store(mem{scratch, statisticBytes}, f.div(f.number(1), scale))
		f.addImmediate(src, 16*f.lanes())
		f.addImmediate(scratch, f.bytes)
	})

	makeWord, dstRow, dst := k.wordMaker(f), f.word("dst"), f.takeRegister()
	c.slices, c.pointers["dst"] = append(c.slices, "dst"), dst
	forEachRow(f.size, func() {
		f.addRegisters(dst, dstRow, length)
		f.storeFirst(mem{dst, f.size}, f.loadFactor(mem{scratch, 0}))
		f.copyWord(dst, dstRow)
		f.addImmediate(dst, f.size)
		inverse := f.splatMemory(mem{scratch, statisticBytes})
		c.sweepToEnd(count, func() { c.set("dst", makeWord(part, inverse)) })
		f.loadWord(dst, f.argument("dstStride"))
		f.shiftWord(dst, 2)
		f.addRegisters(dstRow, dstRow, dst)
	})
	f.finish("quantizeRows")
}

// reducePieces returns a vector whose lane i combines the four float32s of the i-th 16 bytes from an address.
func (f *function) reducePieces(first mem, o op) *vec {
	load := func(i int) *vec {
		var pieces []mem
		for ; i < f.lanes(); i += 4 {
			pieces = append(pieces, mem{first.base, first.offset + 16*i})
		}
		return f.loadPieces(pieces)
	}
	fold := func(a, b *vec) *vec { return f.apply(o, f.apply(opZipLow, a, b), f.apply(opZipHigh, a, b)) }
	return fold(fold(load(0), load(2)), fold(load(1), load(3)))
}

func (k integerFormat) quantizePanel(f *function) {
	f.declare("*float32", 8, "dst", "src")
	f.declare("int", 8, "srcStride", "words")
	f.declareGrid()
	stride, length := f.stride("srcStride"), f.word("words")
	f.multiplyWords(length, stride)
	// eachRow runs body on the next row of every part, and may prefetch that row of a later panel.
	eachRow := func(prefetch bool, body func(part func(j int) func(i int) *vec)) {
		parts, count := []gp{f.word("src")}, f.word("words")
		for i := 1; i < k.perWord; i++ {
			parts = append(parts, f.takeRegister())
			f.addRegisters(parts[i], parts[i-1], length)
		}
		f.loop(count, 1, func() {
			body(func(j int) func(i int) *vec { return func(i int) *vec { return f.load(mem{parts[i], j * f.bytes}) } })
			for _, part := range parts {
				for at := 0; at < f.panelBytes() && prefetch; at += 64 {
					f.prefetchFar(mem{part, 2*f.panelBytes() + at})
				}
				f.addRegisters(part, part, stride)
			}
		})
		f.release(append(parts, count)...)
	}

	vectors := f.out.tileVectors
	statistics, scales, inverses, starts := make([]groupStatistics, vectors), make([]*vec, vectors), make([]*vec, vectors), make([]*vec, vectors)
	for j := range vectors {
		statistics[j] = newGroupStatistics(f)
	}
	f.keepAbs()
	eachRow(false, func(part func(j int) func(i int) *vec) {
		for j, g := range statistics {
			k.accumulate(f, g, part(j))
		}
	})
	for j, g := range statistics {
		scales[j] = k.scale(f, g)
		// The complement of s − 1 is −s, for integers of any size.
		inverses[j], starts[j] = f.div(f.number(1), scales[j]), f.bits(math.MaxUint32)
	}
	makeWord, dst, excess := k.wordMaker(f), f.word("dst"), f.takeRegister()
	// The first word of dst holds a's excess for a while, because multiplyAdd reads it from memory.
	f.copyWord(excess, dst)
	f.storeFirst(mem{excess, 0}, f.bits(0x80808080))
	eachRow(true, func(part func(j int) func(i int) *vec) {
		f.addImmediate(dst, f.panelBytes())
		words := make([]*vec, vectors)
		for j := range words {
			words[j] = makeWord(part(j), inverses[j])
			f.store(mem{dst, j * f.bytes}, words[j])
		}
		if k.unsignedA {
			k.multiplyAdd(f, starts, words, mem{excess, 0})
		}
	})
	for j := range vectors {
		f.store(mem{excess, j * f.bytes}, f.apply(opXor, starts[j], f.bits(math.MaxUint32)))
		f.store(mem{dst, f.panelBytes() + j*f.bytes}, scales[j])
	}
	f.finish("quantizePanel")
}
