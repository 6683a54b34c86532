package main

import (
	"fmt"
	"strings"
)

// neon translates to arm64's Advanced SIMD. R15 holds the address of the file's data, and R16 is scratch.
// There are no masks, so a tail takes one element at a time, in the first lane.
type neon struct{ f *function }

func newNEON(f *function) isa { return neon{f} }

// spell fills in a template: @ is the arrangement of lanes and ? the element suffix.
func (n neon) spell(template string) string {
	return strings.NewReplacer("@", pick(n.f, "S4", "D2"), "?", pick(n.f, "S", "D")).Replace(template)
}

func (n neon) emit(template string, operands ...any) { n.f.emit(n.spell(template), operands...) }

func (n neon) define(template string, operands ...any) *vec {
	return n.f.define(n.spell(template), operands...)
}

// Go's assembler lacks most vector arithmetic. These are the encodings for four 32-bit
// results, from the Arm Architecture Reference Manual; bit 22 selects two doubles.
var neonEncodings = map[string]uint32{
	"FADD": 0x4e20d400, "FSUB": 0x4ea0d400, "FMUL": 0x6e20dc00, "FDIV": 0x6e20fc00,
	"FMAX": 0x4e20f400, "FMIN": 0x4ea0f400, "FCMEQ": 0x4e20e400, "FCMGT": 0x6ea0e400,
	"FSQRT": 0x6ea1f800, "FMLA by element": 0x4f801000, "SCVTF": 0x4e21d800,
	"SMULL": 0x0e60c000, "SMULL2": 0x4e60c000, "SDOT by element": 0x4f80e000,
}

// encoded returns a template whose operands are the registers Rm (unless unary), Rn and Rd.
func (n neon) encoded(mnemonic string) string {
	fields := "%s<<16 | %s<<5 | %s"
	if mnemonic == "FSQRT" || mnemonic == "SCVTF" {
		fields = "%s<<5 | %s"
	}
	return fmt.Sprintf("WORD $(0x%08x | %s) // %s", neonEncodings[mnemonic]|pick[uint32](n.f, 0, 1<<22), fields, mnemonic)
}

func (n neon) registers() (free []gp, vectors int) {
	for i := range 15 {
		free = append(free, gp(fmt.Sprint("R", i)))
	}
	return free, 32
}

func (n neon) enter() { n.emit("MOVD $table<>(SB), R15") }
func (n neon) leave() { n.emit("RET") }

func (n neon) loadWord(dst gp, argument string) { n.emit("MOVD %s, %s", argument, dst) }
func (n neon) addImmediate(dst gp, by int)      { n.emit("ADD $%d, %s", by, dst) }
func (n neon) addRegisters(dst, a, b gp)        { n.emit("ADD %s, %s, %s", b, a, dst) }
func (n neon) shiftWord(dst gp, bits int)       { n.emit("LSL $%d, %s", bits, dst) }

func (n neon) copyWord(dst, src gp)              { n.emit("MOVD %s, %s", src, dst) }
func (n neon) multiplyWords(dst, by gp)          { n.emit("MUL %s, %s", by, dst) }
func (n neon) storeWord(argument string, src gp) { n.emit("MOVD %s, %s", src, argument) }

func (n neon) addArgument(dst gp, argument string) {
	n.loadWord("R16", argument)
	n.addRegisters(dst, dst, "R16")
}

func (n neon) indexed(base, index gp) mem { return mem{base + ")(" + index, 0} }

func (n neon) subtractWords(dst, by gp) { n.emit("SUB %s, %s", by, dst) }

func (n neon) limitWord(dst, limit gp) {
	n.emit("CMP %s, %s", dst, limit)
	n.emit("CSEL LT, %s, %[2]s, %[2]s", limit, dst)
}

func (n neon) formatLabel(label string) string { return label + ":" }

func (n neon) jumpIfLess(r gp, limit int, label string) {
	n.emit("CMP $%d, %s", limit, r)
	n.emit("BLT %s", label)
}

func (n neon) jumpIfAtLeast(r gp, limit int, label string) {
	n.emit("CMP $%d, %s", limit, r)
	n.emit("BGE %s", label)
}

func (n neon) load(m mem) *vec            { return n.define("FMOVQ %d(%s), F%s", m.offset, m.base) }
func (n neon) loadPieces(from []mem) *vec { return n.load(from[0]) }
func (n neon) store(m mem, v *vec)        { n.emit("FMOVQ F%s, %d(%s)", v, m.offset, m.base) }
func (n neon) storePiece(m mem, v *vec)   { n.store(m, v) }
func (n neon) prefetch(m mem)             { n.emit("PRFM %d(%s), PLDL1KEEP", m.offset, m.base) }
func (n neon) prefetchToWrite(m mem)      { n.emit("PRFM %d(%s), PSTL1KEEP", m.offset, m.base) }
func (n neon) prefetchFar(m mem)          { n.emit("PRFM %d(%s), PLDL2KEEP", m.offset, m.base) }
func (n neon) loadTable(offset int) *vec  { return n.load(mem{"R15", offset}) }
func (n neon) splatTable(offset int) *vec { return n.loadTable(offset) }

func (n neon) splatFirst(v *vec) *vec   { return n.define("VDUP V%s.?[0], V%s.@", v) }
func (n neon) splatMemory(m mem) *vec   { return n.splatFirst(n.loadTail(m)) }
func (n neon) storeFirst(m mem, v *vec) { n.storeTail(m, v) }

func (n neon) splatArgument(argument string) *vec {
	return n.splatFirst(n.define("FMOV? %s, F%s", argument))
}

func (n neon) storeResult(argument string, v *vec) { n.emit("FMOV? F%s, %s", v, argument) }

func (n neon) beginTail(gp) int        { return 1 }
func (n neon) loadTail(m mem) *vec     { return n.define("FMOV? %d(%s), F%s", m.offset, m.base) }
func (n neon) storeTail(m mem, v *vec) { n.emit("FMOV? F%s, %d(%s)", v, m.offset, m.base) }

func (n neon) fillTail(v, with *vec) *vec {
	filled := n.f.copyOf(with)
	n.emit("VMOV V%s.?[0], V%s.?[0]", v, filled)
	return filled
}

func (n neon) zero() *vec          { return n.define("VMOVI $0, V%s.B16") }
func (n neon) move(dst, src *vec)  { n.f.emitMove("VMOV V%s.B16, V%s.B16", src, dst) }
func (n neon) sqrt(a *vec) *vec    { return n.define(n.encoded("FSQRT"), a) }
func (n neon) toFloat(a *vec) *vec { return n.define(n.encoded("SCVTF"), a) }

func (n neon) apply(o op, a, b *vec) *vec {
	const bytewise, lanewise = " V%s.B16, V%s.B16, V%s.B16", " V%s.@, V%s.@, V%s.@"
	return n.define(map[op]string{
		opAdd: n.encoded("FADD"), opSub: n.encoded("FSUB"), opMul: n.encoded("FMUL"), opDiv: n.encoded("FDIV"),
		opMax: n.encoded("FMAX"), opMin: n.encoded("FMIN"),
		opAnd: "VAND" + bytewise, opOr: "VORR" + bytewise, opXor: "VEOR" + bytewise,
		opAddInt: "VADD" + lanewise, opZipLow: "VZIP1" + lanewise, opZipHigh: "VZIP2" + lanewise,
	}[o], b, a)
}

func (n neon) shift(a *vec, bits int) *vec {
	if bits < 0 {
		return n.define("VUSHR $%d, V%s.@, V%s.@", -bits, a)
	}
	return n.define("VSHL $%d, V%s.@, V%s.@", bits, a)
}

func (n neon) rotate(a *vec, bits int) *vec { return n.f.rotateByShifts(a, bits) }

func (n neon) shiftDown(a *vec, bytes int) *vec {
	return n.define("VEXT $%d, V%[2]s.B16, V%[2]s.B16, V%s.B16", bytes, a)
}

func (n neon) choose(a *vec, r relation, b, yes, no *vec) *vec {
	// a < b is b > a, and FCMGT tests Rn > Rm.
	mask := n.define(n.encoded(map[relation]string{equal: "FCMEQ", less: "FCMGT"}[r]), a, b)
	n.emit("VBSL V%s.B16, V%s.B16, V%s.B16", no, yes, mask)
	return mask
}

func (n neon) fma(a, b, c *vec) *vec      { return n.f.fmaIntoCopy(a, b, c) }
func (n neon) multiplyAdd(sum, a, b *vec) { n.emit("VFMLA V%s.@, V%s.@, V%s.@", b, a, sum) }

func (n neon) loadFactor(m mem) *vec { return n.loadTail(m) }

func (n neon) multiplyAddFactor(sum, a, factor *vec) {
	n.emit(n.encoded("FMLA by element"), factor, a, sum)
}

func (n neon) scaleAndAdd(a, factor *vec, addend mem) *vec {
	sum := n.load(addend)
	n.multiplyAddFactor(sum, a, factor)
	return sum
}
