package main

import "fmt"

// An integerFormat is one way to multiply integers. It is written as a kernel.integerKernels, whose
// file describes the layout.
type integerFormat struct {
	name           string
	perWord, group int
	unsignedA      bool // the instruction takes a's integers as unsigned
	multiplyAdd    multiplyAddFunc
	// widen, unless it is nil, adds up the two 16-bit sums that a lane holds.
	widen func(f *function, sums, ones *vec) *vec
}

const maxGroup = 512 // as in package kernel

var x86Integers = []integerFormat{
	{name: "Int16", perWord: 2, group: maxGroup, multiplyAdd: multiplyThenAdd("VPMADDWD", "VPADDD")},
	// Widening only once in a group takes two instructions a step, where widening at once takes three.
	{name: "Int8", perWord: 4, group: 128, unsignedA: true, multiplyAdd: multiplyThenAdd("VPMADDUBSW", "VPADDW"),
		widen: func(f *function, sums, ones *vec) *vec { return x86{f}.define("VPMADDWD @%s, @%s, @%s", ones, sums) }},
	{name: "VNNI16", perWord: 2, group: maxGroup, multiplyAdd: vnni("VPDPWSSD", 0x52)},
	{name: "VNNI8", perWord: 4, group: maxGroup, unsignedA: true, multiplyAdd: vnni("VPDPBUSD", 0x50)},
}

var neonIntegers = []integerFormat{
	{name: "Int16", perWord: 2, group: maxGroup, multiplyAdd: func(f *function, sums, b []*vec, a mem) {
		n, factor := neon{f}, f.splatMemory(a)
		for j, sum := range sums {
			low, high := n.define(n.encoded("SMULL"), factor, b[j]), n.define(n.encoded("SMULL2"), factor, b[j])
			n.emit("VADD V%s.S4, V%[2]s.S4, V%[2]s.S4", n.define("VADDP V%s.S4, V%s.S4, V%s.S4", high, low), sum)
		}
	}},
	{name: "Int8", perWord: 4, group: maxGroup, multiplyAdd: byFactor(func(f *function, sum, b, factor *vec) {
		f.emit(neon{f}.encoded("SDOT by element"), factor, b, sum)
	})},
}

var wasmIntegers = []integerFormat{
	{name: "Int16", perWord: 2, group: maxGroup, multiplyAdd: byFactor(func(f *function, sum, b, factor *vec) {
		f.emit("Get V%s; Get V%s; Get V%s; I32x4DotI16x8S; I32x4Add; Set V%[1]s", sum, b, factor)
	})},
}

// multiplyThenAdd issues multiplications two at a time, which Zen 3 schedules 4% better.
func multiplyThenAdd(multiply, add string) multiplyAddFunc {
	return func(f *function, sums, b []*vec, a mem) {
		x, factor := x86{f}, f.loadFactor(a)
		for first := 0; first < len(sums); first += 2 {
			var products []*vec
			for _, v := range b[first:min(first+2, len(b))] {
				products = append(products, x.define(multiply+" @%s, @%s, @%s", v, factor))
			}
			for j, product := range products {
				x.emit(add+" @%s, @%[2]s, @%[2]s", product, sums[first+j])
			}
		}
	}
}

func vnni(mnemonic string, opcode int) multiplyAddFunc {
	return byFactor(func(f *function, sum, b, factor *vec) {
		if (x86{f}).wide() {
			f.emit(mnemonic+" Z%s, Z%s, Z%s", b, factor, sum)
		} else {
			f.emit("%s // "+mnemonic+" Y%s, Y%s, Y%s", vex{opcode, sum, factor, b}, b, factor, sum)
		}
	})
}

// vex prints a form that Go's assembler lacks: VEX.256.66.0F38.W0 opcode /r.
type vex struct {
	opcode        int
	reg, vvvv, rm *vec
}

func (in vex) String() string {
	reg, vvvv, rm := in.reg.register, in.vvvv.register, in.rm.register
	p0 := ^reg&8<<4 | 1<<6 | ^rm&8<<2 | 0b10 // R X B, inverted; map 0F38
	p1 := ^vvvv&15<<3 | 0b101                // W = 0, 256 bits, prefix 66
	return fmt.Sprintf("LONG $0x%02x%02x%02xc4; BYTE $0x%02x", in.opcode, p1, p0, 0xc0|reg&7<<3|rm&7)
}

func (k integerFormat) generate(out *file) {
	fmt.Fprintf(&out.installs, "\nfunc install%s%s(s *integerKernels[float32]) {\ns.perWord, s.group = %d, %d\n", out.name, k.name, k.perWord, k.group)
	tiles(out, "tile"+k.name+"Of", 4, k.tile)
	k.quantizeRows(newFunction(out, "quantizeRows"+k.name, 4, out.vectorBytes))
	k.quantizePanel(newFunction(out, "quantizePanel"+k.name, 4, out.vectorBytes))
	out.installs.WriteString("}\n")
}

// tile adds one group after another to c. The running total is the addend at first, and then c.
func (k integerFormat) tile(t *tile) {
	setTotal := func(matrix string) {
		t.assign("total", matrix, nil)
		t.assign("totalStride", matrix+"Stride", nil)
	}
	setTotal("addend")
	t.forEachRun(func() {
		t.assign("depthLeft", "depth", nil)
		nextGroup := t.newLabel()
		t.place(nextGroup)
		k.addGroup(t)
		setTotal("c")
		depth := t.word("depthLeft")
		t.jumpIfAtLeast(depth, 1, nextGroup)
		t.release(depth)
	})
}

// addGroup sets c to the running total plus the product of the next group.
func (k integerFormat) addGroup(t *tile) {
	start := t.rowOfB(0)
	t.setSums(func(_, j int) *vec { return t.copyOf(start[j]) })
	t.skipWord()
	depth, count := t.word("depthLeft"), t.word("bStride")
	t.limitWord(count, depth)
	t.subtractWords(depth, count)
	t.storeWord(t.argument("depthLeft"), depth)
	t.steps(count, k.multiplyAdd)
	t.release(depth, count)

	if k.widen != nil {
		ones := t.bits(0x00010001)
		t.setSums(func(i, j int) *vec { return k.widen(t.function, t.sums[i][j], ones) })
	}
	scales := t.rowOfB(0)
	t.setSums(func(i, j int) *vec { return t.mul(t.toFloat(t.sums[i][j]), scales[j]) })
	var scale *vec
	t.each("total", func(i, j int, at mem) {
		if j == 0 {
			scale = t.loadFactor(t.indexed(t.a[i], t.aOffset))
		}
		t.sums[i][j] = t.scaleAndAdd(t.sums[i][j], scale, at)
	})
	t.storeSums()
	t.skipWord()
}
