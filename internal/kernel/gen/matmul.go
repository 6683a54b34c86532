package main

import (
	"fmt"
	"math"
)

func generateMatMul(out *file, size int) {
	fmt.Fprintf(&out.installs, "s.lanes, s.panelWidth = %d, %d\n", out.vectorBytes/size, out.tileVectors*out.vectorBytes/size)
	tiles(out, "tile", size, floatTile((*function).multiplyAddFactor))
	if size == 4 && out.hasFMA() {
		multiplyAdds(newFunction(out, "multiplyAdds", size, out.vectorBytes))
	}
	copyPanel(newFunction(out, "copyPanel", size, out.vectorBytes))
	for i := 0; 16<<i <= out.vectorBytes; i++ {
		copyEnds(newFunction(out, fmt.Sprint("copyEnds", 16<<i), size, 16<<i), fmt.Sprintf("copyEnds[%d]", i))
	}
	maskPanel(newFunction(out, "maskPanel", size, out.vectorBytes))
	copyFour(newFunction(out, "copyFour", size, 16))
	for i := 0; 16<<i <= min(out.vectorBytes, 32); i++ {
		copyEvens(newFunction(out, fmt.Sprint("copyEvens", 16<<i), size, 16<<i), fmt.Sprintf("copyEvens[%d]", i))
	}
	reverseVectors(newFunction(out, "reverseVectors", size, min(out.vectorBytes, 32)))
	zip(newFunction(out, "zip", size, 16))
	// Wider vectors would read more rows at once than the L1 cache has ways.
	transposeStrip(newFunction(out, "transposeStrip", size, min(out.vectorBytes, 32)))
}

// rowPointers returns the addresses of n consecutive rows of a matrix argument.
func (f *function) rowPointers(matrix, strideName string, n int) []gp {
	rows, stride := []gp{f.word(matrix)}, f.stride(strideName)
	for i := 1; i < n; i++ {
		rows = append(rows, f.takeRegister())
		f.addRegisters(rows[i], rows[i-1], stride)
	}
	f.release(stride)
	return rows
}

// multiplyAdds is the widest tile's arithmetic with no memory traffic: the CPU's limit.
func multiplyAdds(f *function) {
	f.declare("int", 8, "depth")
	factor, sums := f.zero(), make([]*vec, tileRows*f.out.tileVectors)
	for i := range sums {
		sums[i] = f.zero()
	}
	f.loop(f.word("depth"), 1, func() {
		for _, sum := range sums {
			f.multiplyAdd(sum, factor, factor)
		}
	})
	f.finish("multiplyAdds")
}

func copyPanel(f *function) {
	f.declare("*"+f.element(), 8, "dst", "src")
	f.declare("int", 8, "srcStride", "rows")
	dst, src, stride := f.word("dst"), f.word("src"), f.stride("srcStride")
	f.loop(f.word("rows"), 1, func() {
		for j := range f.out.tileVectors {
			if j*f.bytes%64 == 0 {
				f.prefetch(mem{src, 256 + j*f.bytes})
			}
			f.store(mem{dst, j * f.bytes}, f.load(mem{src, j * f.bytes}))
		}
		f.addRegisters(src, src, stride)
		f.addImmediate(dst, f.panelBytes())
	})
	f.finish("copyPanel")
}

// declareMatrices declares a pointer and a stride for each name.
func (f *function) declareMatrices(names ...string) {
	for _, name := range names {
		f.declare("*"+f.element(), 8, name)
		f.declare("int", 8, name+"Stride")
	}
}

// eachRow runs body on the start of each row of the matrices dst and src.
func (f *function) eachRow(body func(dst, src gp)) {
	dst, dstStride, src, srcStride := f.word("dst"), f.stride("dstStride"), f.word("src"), f.stride("srcStride")
	f.loop(f.word("rows"), 1, func() {
		body(dst, src)
		f.addRegisters(dst, dst, dstStride)
		f.addRegisters(src, src, srcStride)
	})
}

func copyEnds(f *function, field string) {
	f.declareMatrices("dst", "src")
	f.declare("int", 8, "rows", "last")
	last, to, from := f.stride("last"), f.takeRegister(), f.takeRegister()
	f.eachRow(func(dst, src gp) {
		f.addRegisters(to, dst, last)
		f.addRegisters(from, src, last)
		f.store(mem{dst, 0}, f.load(mem{src, 0}))
		f.store(mem{to, 0}, f.load(mem{from, 0}))
	})
	f.finish(field)
}

func maskPanel(f *function) {
	f.declareMatrices("dst", "src")
	f.declare("int", 8, "rows")
	f.declare("*"+f.element(), 8, "keep")
	keep, masks := f.word("keep"), make([]*vec, f.out.tileVectors)
	for j := range masks {
		masks[j] = f.choose(f.load(mem{keep, j * f.bytes}), equal, f.zero(), f.zero(), f.bits(math.MaxUint64))
	}
	f.eachRow(func(dst, src gp) {
		for j, mask := range masks {
			f.store(mem{dst, j * f.bytes}, f.apply(opAnd, f.load(mem{src, j * f.bytes}), mask))
		}
	})
	f.finish("maskPanel")
}

func copyFour(f *function) {
	f.declareMatrices("dst", "src")
	f.declare("int", 8, "rows", "dstStep", "srcStep")
	dstStep, srcStep, to, from := f.stride("dstStep"), f.stride("srcStep"), f.takeRegister(), f.takeRegister()
	f.eachRow(func(dst, src gp) {
		for i := range 4 {
			if i > 0 {
				f.addRegisters(to, dst, dstStep)
				f.addRegisters(from, src, srcStep)
				dst, src = to, from
			}
			f.storeFirst(mem{dst, 0}, f.loadTail(mem{src, 0}))
		}
	})
	f.finish("copyFour")
}

// copyEvens zips two vectors until the first holds their even elements. As in transposeStrip, loading
// does all that would cross the 16-byte parts.
func copyEvens(f *function, field string) {
	f.declareMatrices("dst", "src")
	f.declare("int", 8, "rows")
	f.eachRow(func(dst, src gp) {
		load := func(offset int) *vec {
			if f.bytes == 16 {
				return f.load(mem{src, offset})
			}
			return f.loadPieces([]mem{{src, offset}, {src, offset + 32}})
		}
		a, b := load(0), load(16)
		if f.size == 4 {
			a, b = f.apply(opZipLow, a, b), f.apply(opZipHigh, a, b)
		}
		f.store(mem{dst, 0}, f.apply(opZipLow, a, b))
	})
	f.finish(field)
}

func zip(f *function) {
	f.declareMatrices("dst", "src")
	f.declare("int", 8, "rows", "apart")
	apart, other := f.stride("apart"), f.takeRegister()
	f.eachRow(func(dst, src gp) {
		f.addRegisters(other, src, apart)
		a, b := f.load(mem{src, 0}), f.load(mem{other, 0})
		f.store(mem{dst, 0}, f.apply(opZipLow, a, b))
		f.store(mem{dst, f.bytes}, f.apply(opZipHigh, a, b))
	})
	f.finish("zip")
}

// transposeStrip turns as many rows as a vector has lanes, 16 bytes of each at a time. Loading
// puts every square of 16 by 16 bytes in its own part of the vectors, so that the zips, which
// transpose the squares, never cross parts.
func transposeStrip(f *function) {
	f.declareMatrices("dst", "src")
	f.declare("int", 8, "columns")
	side := 16 / f.size
	src := f.rowPointers("src", "srcStride", f.lanes())
	dst, stride := f.word("dst"), f.stride("dstStride")
	f.loop(f.word("columns"), side, func() {
		square := make([]*vec, side)
		for i := range square {
			var pieces []mem
			for row := i; row < len(src); row += side {
				pieces = append(pieces, mem{src[row], 0})
			}
			square[i] = f.loadPieces(pieces)
		}
		for span := 1; span < side; span *= 2 {
			var zipped []*vec
			for i, upper := range square[:side/2] {
				lower := square[i+side/2]
				zipped = append(zipped, f.apply(opZipLow, upper, lower), f.apply(opZipHigh, upper, lower))
			}
			square = zipped
		}
		for _, column := range square {
			f.store(mem{dst, 0}, column)
			f.addRegisters(dst, dst, stride)
		}
		for _, row := range src {
			f.addImmediate(row, 16)
		}
	})
	fmt.Fprintf(&f.out.installs, "s.stripRows = %d\n", f.lanes())
	f.finish("transposeStrip")
}
