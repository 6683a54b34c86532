package main

import "fmt"

// generatePairs writes kernel.pairKernels, which only AVX-512 has.
func generatePairs(out *file) {
	fmt.Fprintf(&out.installs, "\nfunc install%sPairs(s *pairKernels[float32]) {\n", out.name)
	tiles(out, "pairTile", 4, floatTile(multiplyAddPairs))
	pairRows(newFunction(out, "pairRows", 4, out.vectorBytes))
	pairPanel(newFunction(out, "pairPanel", 4, out.vectorBytes))
	out.installs.WriteString("}\n")
}

func pairRows(f *function) {
	f.declareMatrices("dst", "src")
	f.declare("int", 8, "rows", "n")
	to, from, n := f.takeRegister(), f.takeRegister(), f.takeRegister()
	f.eachRow(func(dst, src gp) {
		f.copyWord(to, dst)
		f.copyWord(from, src)
		f.loadWord(n, f.argument("n"))
		f.loop(n, 2*f.lanes(), func() {
			f.store(mem{to, 0}, narrow(f, f.load(mem{from, 0}), f.load(mem{from, f.bytes})))
			f.addImmediate(from, 2*f.bytes)
			f.addImmediate(to, f.bytes)
		})
		done := f.newLabel()
		f.jumpIfLess(n, 1, done)
		f.beginTail(n)
		low := f.loadTail(mem{from, 0})
		f.emit("SHRQ $%d, AX", f.lanes()) // the rest of beginTail's mask
		f.emit("KMOVW AX, K1")
		f.store(mem{to, 0}, narrow(f, low, f.loadTail(mem{from, f.bytes})))
		f.place(done)
	})
	f.finish("pairRows")
}

func pairPanel(f *function) {
	f.declare("*float32", 8, "dst", "src")
	f.declare("int", 8, "srcStride", "rows")
	dst, even, stride, odd := f.word("dst"), f.word("src"), f.stride("srcStride"), f.takeRegister()
	order := f.loadTable(zipOrderOffset)
	f.loop(f.word("rows"), 2, func() {
		f.addRegisters(odd, even, stride)
		for at := 0; at < f.panelBytes(); at += f.bytes {
			f.prefetch(mem{even, at + f.panelBytes()}) // the next panel
			f.prefetch(mem{odd, at + f.panelBytes()})
			halves := narrow(f, f.load(mem{even, at}), f.load(mem{odd, at}))
			f.store(mem{dst, at}, f.define("VPERMW Z%s, Z%s, Z%s", halves, order))
		}
		f.addRegisters(even, odd, stride)
		f.addImmediate(dst, f.panelBytes())
	})
	f.finish("pairPanel")
}

// narrow rounds two vectors to bfloat16, and returns them as the halves of one.
func narrow(f *function, low, high *vec) *vec {
	both := newVec()
	f.emit("%s // VCVTNE2PS2BF16 Z%s, Z%s, Z%s", evex{prefixF2, 0x72, both, high, low}, low, high, both)
	return both
}

// multiplyAddPairs adds to each lane of sum the two products of the bfloat16 halves of a and b.
func multiplyAddPairs(f *function, sum, a, b *vec) {
	f.emit("%s // VDPBF16PS Z%s, Z%s, Z%s", evex{prefixF3, 0x52, sum, a, b}, b, a, sum)
}

// evex prints an instruction that Go's assembler lacks: EVEX.512.prefix.0F38.W0 opcode /r.
type evex struct {
	prefix, opcode int
	reg, vvvv, rm  *vec
}

const prefixF3, prefixF2 = 0b10, 0b11

func (in evex) String() string {
	reg, vvvv, rm := in.reg.register, in.vvvv.register, in.rm.register
	// The prefix holds the high bits of register numbers inverted.
	p0 := ^reg&8<<4 | ^rm&16<<2 | ^rm&8<<2 | ^reg&16 | 0b10 // R X B R′, map 0F38
	p1 := ^vvvv&15<<3 | 0b100 | in.prefix                   // W = 0
	p2 := 0b10<<5 | ^vvvv&16>>1                             // 512 bits, V′, no mask
	return fmt.Sprintf("LONG $0x%02x%02x%02x62; WORD $0x%02x%02x", p2, p1, p0, 0xc0|reg&7<<3|rm&7, in.opcode)
}
