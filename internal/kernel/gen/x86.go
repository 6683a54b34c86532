package main

import (
	"regexp"
	"strings"
)

// x86 translates to AVX2 or AVX-512, by the width of the function's vectors.
// AX is scratch. AVX-512 masks a tail with K1. AVX2 takes it one element at a time, because AMD's
// masked stores are slower than that.
type x86 struct{ f *function }

func newX86(f *function) isa { return x86{f} }

func (x x86) wide() bool { return x.f.bytes == 64 }

// spell fills in a template: @ is the register letter, ? the float suffix and ! the integer one.
func (x x86) spell(template string) string {
	letter := map[int]string{16: "X", 32: "Y", 64: "Z"}[x.f.bytes]
	return strings.NewReplacer("@", letter, "?", pick(x.f, "S", "D"), "!", pick(x.f, "D", "Q")).Replace(template)
}

func (x x86) emit(template string, operands ...any) { x.f.emit(x.spell(template), operands...) }

func (x x86) define(template string, operands ...any) *vec {
	return x.f.define(x.spell(template), operands...)
}

func (x x86) registers() ([]gp, int) {
	free := []gp{"BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14"}
	if x.wide() {
		return free, 32
	}
	return free, 16
}

func (x x86) enter() {}

func (x x86) leave() {
	x.emit("VZEROUPPER")
	x.emit("RET")
	x.foldConstants()
}

// readsMemory matches the AVX2 arithmetic whose first operand may be an address.
var readsMemory = regexp.MustCompile(`^\tV(ADD|SUB|MUL|DIV|MAX|MIN|AND|OR|XOR|PADD|FMADD)\w+ Y%s`)

// foldConstants lets an instruction read a constant from the table, in place of the load before it.
// AVX2 has too few registers to keep constants, and a load takes as long to issue as arithmetic.
func (x x86) foldConstants() {
	uses := map[*vec]int{}
	for _, in := range x.f.code {
		for _, v := range vectorsOf(in.operands) {
			uses[v]++
		}
	}
	for i, in := range x.f.code {
		if !readsMemory.MatchString(in.format) {
			continue
		}
		// A constant that outlives its last use is in a register for the whole of a loop.
		if v := vectorsOf(in.operands)[0]; v.splat != nil && v.splat.argument == "" && uses[v] == 2 && v.last == i {
			x.f.code[v.first] = instruction{}
			x.f.code[i].format, in.operands[0] = strings.Replace(in.format, "Y%s", "table<>+%d(SB)", 1), v.splat.offset
		}
	}
}

func (x x86) loadWord(dst gp, argument string) { x.emit("MOVQ %s, %s", argument, dst) }
func (x x86) addImmediate(dst gp, n int)       { x.emit("ADDQ $%d, %s", n, dst) }
func (x x86) addRegisters(dst, a, b gp)        { x.emit("LEAQ (%s)(%s*1), %s", a, b, dst) }
func (x x86) shiftWord(dst gp, bits int)       { x.emit("SHLQ $%d, %s", bits, dst) }

func (x x86) copyWord(dst, src gp)              { x.emit("MOVQ %s, %s", src, dst) }
func (x x86) multiplyWords(dst, by gp)          { x.emit("IMULQ %s, %s", by, dst) }
func (x x86) storeWord(argument string, src gp) { x.emit("MOVQ %s, %s", src, argument) }

func (x x86) addArgument(dst gp, argument string) { x.emit("ADDQ %s, %s", argument, dst) }
func (x x86) indexed(base, index gp) mem          { return mem{base + ")(" + index + "*1", 0} }

func (x x86) subtractWords(dst, by gp) { x.emit("SUBQ %s, %s", by, dst) }

func (x x86) limitWord(dst, limit gp) {
	x.emit("CMPQ %s, %s", limit, dst)
	x.emit("CMOVQLT %s, %s", limit, dst)
}

func (x x86) formatLabel(label string) string { return label + ":" }

func (x x86) jumpIfLess(r gp, n int, label string) {
	x.emit("CMPQ %s, $%d", r, n)
	x.emit("JLT %s", label)
}

func (x x86) jumpIfAtLeast(r gp, n int, label string) {
	x.emit("CMPQ %s, $%d", r, n)
	x.emit("JGE %s", label)
}

func (x x86) load(m mem) *vec     { return x.define("VMOVUP? %d(%s), @%s", m.offset, m.base) }
func (x x86) store(m mem, v *vec) { x.emit("VMOVUP? @%s, %d(%s)", v, m.offset, m.base) }
func (x x86) prefetch(m mem)      { x.emit("PREFETCHT0 %d(%s)", m.offset, m.base) }
func (x x86) prefetchFar(m mem)   { x.emit("PREFETCHT1 %d(%s)", m.offset, m.base) }

// Go's assembler lacks PREFETCHW (AX), which is 0F 0D 08.
func (x x86) prefetchToWrite(m mem) {
	x.emit("LEAQ %d(%s), AX; WORD $0x0d0f; BYTE $0x08 // PREFETCHW", m.offset, m.base)
}

func (x x86) splatMemory(m mem) *vec   { return x.define("VBROADCASTS? %d(%s), @%s", m.offset, m.base) }
func (x x86) storeFirst(m mem, v *vec) { x.emit("VMOVS? X%s, %d(%s)", v, m.offset, m.base) }

func (x x86) loadPieces(from []mem) *vec {
	v, insert := x.define("VMOVUP? %d(%s), X%s", from[0].offset, from[0].base), "VINSERTF128"
	if x.wide() {
		insert = "VINSERTF32X4"
	}
	for i, m := range from[1:] {
		v = x.define(insert+" $%d, %d(%s), @%s, @%s", i+1, m.offset, m.base, v)
	}
	return v
}

func (x x86) storePiece(m mem, v *vec) { x.emit("VMOVUP? X%s, %d(%s)", v, m.offset, m.base) }

func (x x86) loadTable(offset int) *vec { return x.define("VMOVUP? table<>+%d(SB), @%s", offset) }

func (x x86) splatTable(offset int) *vec {
	return x.define("VBROADCASTS? table<>+%d(SB), @%s", offset)
}

func (x x86) splatArgument(argument string) *vec  { return x.define("VBROADCASTS? %s, @%s", argument) }
func (x x86) storeResult(argument string, v *vec) { x.emit("VMOVS? X%s, %s", v, argument) }

func (x x86) beginTail(count gp) int {
	if !x.wide() {
		return 1
	}
	x.emit("MOVQ $-1, AX")
	x.emit("BZHIQ %s, AX, AX", count)
	x.emit("KMOVW AX, K1")
	return 0
}

func (x x86) loadTail(m mem) *vec {
	if x.wide() {
		return x.define("VMOVUP?.Z %d(%s), K1, Z%s", m.offset, m.base)
	}
	return x.define("VMOVS? %d(%s), X%s", m.offset, m.base)
}

func (x x86) storeTail(m mem, v *vec) {
	if x.wide() {
		x.emit("VMOVUP? Z%s, K1, %d(%s)", v, m.offset, m.base)
	} else {
		x.storeFirst(m, v)
	}
}

func (x x86) fillTail(v, with *vec) *vec {
	if x.wide() {
		return x.define("VBLENDMP? Z%s, Z%s, K1, Z%s", v, with)
	}
	return x.define("VBLENDP? $1, Y%s, Y%s, Y%s", v, with)
}

func (x x86) zero() *vec          { return x.define("VXORP? @%[1]s, @%[1]s, @%[1]s") }
func (x x86) move(dst, src *vec)  { x.f.emitMove(x.spell("VMOVAP? @%s, @%s"), src, dst) }
func (x x86) sqrt(a *vec) *vec    { return x.define("VSQRTP? @%s, @%s", a) }
func (x x86) toFloat(a *vec) *vec { return x.define("VCVTDQ2PS @%s, @%s", a) }

var x86Mnemonics = map[op]string{
	opAdd: "VADDP?", opSub: "VSUBP?", opMul: "VMULP?", opDiv: "VDIVP?", opMax: "VMAXP?", opMin: "VMINP?",
	opAnd: "VANDP?", opOr: "VORP?", opXor: "VXORP?", opAddInt: "VPADD!",
	opZipLow: "VUNPCKLP?", opZipHigh: "VUNPCKHP?",
}

func (x x86) apply(o op, a, b *vec) *vec { return x.define(x86Mnemonics[o]+" @%s, @%s, @%s", b, a) }

func (x x86) shift(a *vec, bits int) *vec {
	if bits < 0 {
		return x.define("VPSRL! $%d, @%s, @%s", -bits, a)
	}
	return x.define("VPSLL! $%d, @%s, @%s", bits, a)
}

func (x x86) rotate(a *vec, bits int) *vec {
	if x.wide() {
		return x.define("VPROLD $%d, Z%s, Z%s", bits, a)
	}
	return x.f.rotateByShifts(a, bits)
}

func (x x86) shiftDown(a *vec, bytes int) *vec {
	switch {
	case x.wide():
		return x.define("VALIGND $%d, Z%[2]s, Z%[2]s, Z%s", bytes/4, a)
	case bytes == 16:
		return x.define("VEXTRACTF128 $1, Y%s, X%s", a)
	default:
		return x.define("VPSRLDQ $%d, Y%s, Y%s", bytes, a)
	}
}

func (x x86) choose(a *vec, r relation, b, yes, no *vec) *vec {
	predicate := map[relation]int{equal: 0x00, less: 0x11}[r] // EQ_OQ, LT_OQ
	if x.wide() {                                             // as one instruction, so that nothing comes between the two uses of K2
		return x.define("VCMPP? $%d, Z%s, Z%s, K2; VBLENDMP? Z%s, Z%s, K2, Z%s", predicate, b, a, yes, no)
	}
	mask := x.define("VCMPP? $%d, Y%s, Y%s, Y%s", predicate, b, a)
	return x.define("VBLENDVP? Y%s, Y%s, Y%s, Y%s", mask, yes, no)
}

// fma spares a constant from being overwritten, so that it needs no copy.
func (x x86) fma(a, b, c *vec) *vec {
	if c.splat == nil {
		return x.f.fmaIntoCopy(a, b, c)
	}
	result := x.f.copyOf(a)
	x.emit("VFMADD213P? @%s, @%s, @%s", c, b, result)
	return result
}

func (x x86) multiplyAdd(sum, a, b *vec) { x.emit("VFMADD231P? @%s, @%s, @%s", b, a, sum) }

func (x x86) loadFactor(m mem) *vec                 { return x.splatMemory(m) }
func (x x86) multiplyAddFactor(sum, a, factor *vec) { x.multiplyAdd(sum, a, factor) }

func (x x86) scaleAndAdd(a, factor *vec, addend mem) *vec {
	x.emit("VFMADD213P? %d(%s), @%s, @%s", addend.offset, addend.base, factor, a)
	return a
}
