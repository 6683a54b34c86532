package main

import (
	"fmt"
	"strings"
)

// wasm translates to WebAssembly's SIMD128. Registers are locals, which the engine allocates again, and each
// line pushes its operands and pops its result. There are no masks, so a tail takes one element at a time.
//
// Go 1.27's assembler writes no immediates for i8x16.shuffle and the splatting loads, and encodes relaxed SIMD
// wrongly, so none of them is used. It reads a lane index or a store's offset from a second operand.
type wasm struct {
	f             *function
	forwardLabels map[string]bool
}

func newWasm(f *function) isa { return wasm{f, map[string]bool{}} }

// expand fills in a template: @ is the float vector type, ! the integer one and ? the element type.
func (w wasm) expand(template string) string {
	return strings.NewReplacer("@", pick(w.f, "F32x4", "F64x2"), "!", pick(w.f, "I32x4", "I64x2"), "?", pick(w.f, "F32", "F64")).Replace(template)
}

func (w wasm) emit(template string, operands ...any) { w.f.emit(w.expand(template), operands...) }

// define pops the value that template pushes into a new vector.
func (w wasm) define(template string, operands ...any) *vec {
	return w.f.define(w.expand(template)+"; Set V%s", operands...)
}

func (w wasm) registers() (free []gp, vectors int) {
	for i := range 16 {
		free = append(free, gp(fmt.Sprint("R", i)))
	}
	return free, 16
}

func (w wasm) enter() {}
func (w wasm) leave() { w.emit("RET") }

func (w wasm) loadWord(dst gp, argument string) {
	w.emit("I64Load %s; Set %s", w.locate(argument), dst)
}
func (w wasm) storeWord(argument string, src gp) { w.emit("MOVD %s, %s", src, w.locate(argument)) }

// locate returns an argument's address with locals relative to the hardware SP, as the assembler has no pseudo-SP.
func (w wasm) locate(argument string) string {
	for i, name := range w.f.locals {
		if argument == w.f.argument(name) {
			return fmt.Sprintf("%d(SP)", 8*i)
		}
	}
	return argument
}

func (w wasm) combineWords(instruction string, dst, a, b gp) {
	w.emit("Get %s; Get %s; %s; Set %s", a, b, instruction, dst)
}

func (w wasm) addRegisters(dst, a, b gp) { w.combineWords("I64Add", dst, a, b) }
func (w wasm) subtractWords(dst, by gp)  { w.combineWords("I64Sub", dst, dst, by) }
func (w wasm) multiplyWords(dst, by gp)  { w.combineWords("I64Mul", dst, dst, by) }
func (w wasm) copyWord(dst, src gp)      { w.emit("Get %s; Set %s", src, dst) }

func (w wasm) addImmediate(dst gp, n int) { w.emit("Get %s; I64Const $%d; I64Add; Set %[1]s", dst, n) }
func (w wasm) shiftWord(dst gp, bits int) {
	w.emit("Get %s; I64Const $%d; I64Shl; Set %[1]s", dst, bits)
}

func (w wasm) addArgument(dst gp, argument string) {
	w.emit("Get %s; I64Load %s; I64Add; Set %[1]s", dst, w.locate(argument))
}

func (w wasm) limitWord(dst, limit gp) {
	w.emit("Get %s; Get %s; Get %[1]s; Get %[2]s; I64LtS; Select; Set %[1]s", dst, limit)
}

// Control flow is structured: a forward jump and its label enclose an If, and a label and its backward jump a Loop.

func (w wasm) jumpIfLess(r gp, n int, label string) {
	w.forwardLabels[label] = true
	w.emit("Get %s; I64Const $%d; I64GeS; If", r, n)
}

func (w wasm) jumpIfAtLeast(r gp, n int, _ string) {
	w.emit("Get %s; I64Const $%d; I64GeS; BrIf $0; End", r, n)
}

func (w wasm) formatLabel(label string) string {
	if w.forwardLabels[label] {
		return "\tEnd"
	}
	return "\tLoop"
}

func (w wasm) indexed(base, index gp) mem { return mem{base + "+" + index, 0} }

// address returns the code that pushes the base of m. The offset is an immediate of the load or the store.
func (w wasm) address(m mem) string {
	if base, index, ok := strings.Cut(string(m.base), "+"); ok { // a 32-bit sum needs no zero extension
		return fmt.Sprintf("Get %s; I32WrapI64; Get %s; I32WrapI64; I32Add", base, index)
	}
	return fmt.Sprintf("Get %s; I32WrapI64", m.base)
}

func (w wasm) load(m mem) *vec            { return w.define("%s; V128Load $%d", w.address(m), m.offset) }
func (w wasm) loadPieces(from []mem) *vec { return w.load(from[0]) }
func (w wasm) store(m mem, v *vec) {
	w.emit("%s; Get V%s; V128Store $0, $%d", w.address(m), v, m.offset)
}
func (w wasm) storePiece(m mem, v *vec)   { w.store(m, v) }
func (w wasm) prefetch(mem)               {}
func (w wasm) prefetchFar(mem)            {}
func (w wasm) prefetchToWrite(mem)        {}
func (w wasm) splatTable(offset int) *vec { return w.loadTable(offset) }

// loadTable takes one instruction on x86, where engines build a V128Const from four.
func (w wasm) loadTable(offset int) *vec {
	return w.define("I32Const $%s(SB); V128Load $%d", w.f.out.tableSymbol(), offset)
}

func (w wasm) splatMemory(m mem) *vec {
	return w.define("%s; ?Load $%d; @Splat", w.address(m), m.offset)
}
func (w wasm) splatArgument(argument string) *vec { return w.define("?Load %s; @Splat", argument) }

func (w wasm) storeFirst(m mem, v *vec) {
	w.emit("%s; Get V%s; @ExtractLane $0, $0; ?Store $%d", w.address(m), v, m.offset)
}

func (w wasm) storeResult(argument string, v *vec) {
	w.emit("Get SP; Get V%s; @ExtractLane $0, $0; ?Store %s", v, argument)
}

func (w wasm) beginTail(gp) int        { return 1 }
func (w wasm) storeTail(m mem, v *vec) { w.storeFirst(m, v) }

func (w wasm) loadTail(m mem) *vec {
	return w.define("V128Const $0, $0; %s; ?Load $%d; @ReplaceLane $0, $0", w.address(m), m.offset)
}

func (w wasm) fillTail(v, with *vec) *vec {
	return w.define("Get V%s; Get V%s; @ExtractLane $0, $0; @ReplaceLane $0, $0", with, v)
}

func (w wasm) zero() *vec          { return w.define("V128Const $0, $0") }
func (w wasm) move(dst, src *vec)  { w.f.emitMove("Get V%s; Set V%s", src, dst) }
func (w wasm) sqrt(a *vec) *vec    { return w.define("Get V%s; @Sqrt", a) }
func (w wasm) toFloat(a *vec) *vec { return w.define("Get V%s; F32x4ConvertI32x4S", a) }

var wasmInstructions = map[op]string{
	opAdd: "@Add", opSub: "@Sub", opMul: "@Mul", opDiv: "@Div", opMax: "@Pmax", opMin: "@Pmin",
	opAnd: "V128And", opOr: "V128Or", opXor: "V128Xor", opAddInt: "!Add",
}

func (w wasm) apply(o op, a, b *vec) *vec {
	switch o {
	case opZipLow, opZipHigh:
		return w.zip(o, a, b)
	case opMax, opMin: // which return their first operand if either is NaN
		a, b = b, a
	}
	return w.define("Get V%s; Get V%s; "+wasmInstructions[o], a, b)
}

// zip needs no shuffle: it moves a 64-bit lane, or widens two 32-bit lanes of each operand and overlays them.
func (w wasm) zip(o op, a, b *vec) *vec {
	switch {
	case w.f.size == 4:
		widen := map[op]string{opZipLow: "I64x2ExtendLowI32x4U", opZipHigh: "I64x2ExtendHighI32x4U"}[o]
		return w.define("Get V%s; %s; Get V%s; %s; I32Const $32; I64x2Shl; V128Or", a, widen, b, widen)
	case o == opZipLow:
		return w.define("Get V%s; Get V%s; @ExtractLane $0, $0; @ReplaceLane $0, $1", a, b)
	}
	return w.define("Get V%s; Get V%s; @ExtractLane $0, $1; @ReplaceLane $0, $0", b, a)
}

func (w wasm) shift(a *vec, bits int) *vec {
	if bits < 0 {
		return w.define("Get V%s; I32Const $%d; !ShrU", a, -bits)
	}
	return w.define("Get V%s; I32Const $%d; !Shl", a, bits)
}

func (w wasm) rotate(a *vec, bits int) *vec { return w.f.rotateByShifts(a, bits) }

func (w wasm) shiftDown(a *vec, bytes int) *vec {
	if bytes == 8 {
		return w.define("Get V%s; F64x2ExtractLane $0, $1; F64x2Splat", a)
	}
	return w.define("Get V%s; I32Const $%d; I64x2ShrU", a, 8*bytes)
}

func (w wasm) choose(a *vec, r relation, b, yes, no *vec) *vec {
	comparison := map[relation]string{equal: "@Eq", less: "@Lt"}[r]
	return w.define("Get V%s; Get V%s; Get V%s; Get V%s; "+comparison+"; V128Bitselect", yes, no, a, b)
}

func (w wasm) fma(a, b, c *vec) *vec {
	return w.define("Get V%s; Get V%s; @Mul; Get V%s; @Add", a, b, c)
}

func (w wasm) multiplyAdd(sum, a, b *vec) {
	w.emit("Get V%s; Get V%s; Get V%s; @Mul; @Add; Set V%[1]s", sum, a, b)
}

func (w wasm) loadFactor(m mem) *vec                 { return w.splatMemory(m) }
func (w wasm) multiplyAddFactor(sum, a, factor *vec) { w.multiplyAdd(sum, a, factor) }

func (w wasm) scaleAndAdd(a, factor *vec, addend mem) *vec {
	return w.define("Get V%s; Get V%s; @Mul; %s; V128Load $%d; @Add", a, factor, w.address(addend), addend.offset)
}
