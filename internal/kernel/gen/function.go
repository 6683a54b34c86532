package main

import (
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
)

// A function is one assembly function under construction.
type function struct {
	isa
	out         *file
	size, bytes int // of an element, and of a vector
	name        string

	parameters []string
	offsets    map[string]int
	frame      int
	result     string
	locals     []string // words in the stack frame

	code   []instruction
	free   []gp
	labels int

	kept map[splat]*vec // in registers from before a loop
	used []splat        // in the order of first use
}

// A splat is a value for every lane: an argument if it names one, and otherwise one from the table.
type splat struct {
	argument string
	offset   int
}

func (f *function) splat(s splat) *vec {
	if !slices.Contains(f.used, s) {
		f.used = append(f.used, s)
	}
	v := f.kept[s]
	switch {
	case v != nil:
	case s.argument != "":
		v = f.splatArgument(s.argument)
	default:
		v = f.splatTable(s.offset)
	}
	v.splat = &s
	return v
}

// An instruction is formatted only once its vectors have registers.
type instruction struct {
	format   string
	operands []any
	isMove   bool // dropped if both of its vectors get one register
}

func newFunction(out *file, name string, size, bytes int) *function {
	f := &function{out: out, size: size, bytes: bytes, offsets: map[string]int{}, kept: map[splat]*vec{}}
	f.name = fmt.Sprintf("%s%sf%d", name, out.name, 8*size)
	f.isa = out.translator(f)
	f.free, _ = f.registers()
	f.enter()
	return f
}

func (f *function) lanes() int      { return f.bytes / f.size }
func (f *function) element() string { return fmt.Sprint("float", 8*f.size) }

// pick returns the first value for float32 and the second for float64.
func pick[T any](f *function, single, double T) T {
	if f.size == 4 {
		return single
	}
	return double
}

// declare adds parameters of one Go type and size.
func (f *function) declare(goType string, size int, names ...string) {
	for _, name := range names {
		f.frame = roundUp(f.frame, min(size, 8))
		f.offsets[name] = f.frame
		f.frame += size
		f.parameters = append(f.parameters, name+" "+goType)
	}
}

// returnElement declares a result and sets it to the first lane of v.
func (f *function) returnElement(v *vec) {
	f.frame = roundUp(f.frame, 8)
	f.storeResult(fmt.Sprintf("ret+%d(FP)", f.frame), v)
	f.frame += f.size
	f.result = f.element()
}

func roundUp(n, to int) int { return (n + to - 1) / to * to }

// argument returns the address of a parameter or a local, or of the _base or _len of a slice.
func (f *function) argument(name string) string {
	if i := slices.Index(f.locals, name); i >= 0 {
		return fmt.Sprintf("%s-%d(SP)", name, 8*(i+1))
	}
	parameter, part, _ := strings.Cut(name, "_")
	offset := f.offsets[parameter]
	if part == "len" {
		offset += 8
	}
	return fmt.Sprintf("%s+%d(FP)", name, offset)
}

func (f *function) takeRegister() gp {
	r := f.free[0]
	f.free = f.free[1:]
	return r
}

func (f *function) release(rs ...gp) { f.free = append(f.free, rs...) }

// word loads a pointer or an integer argument.
func (f *function) word(name string) gp {
	r := f.takeRegister()
	f.loadWord(r, f.argument(name))
	return r
}

// stride loads an argument that counts elements, as bytes.
func (f *function) stride(name string) gp {
	r := f.word(name)
	f.shiftWord(r, pick(f, 2, 3))
	return r
}

// assign sets an argument or a local to another one, after change unless that is nil.
func (f *function) assign(dst, src string, change func(value gp)) {
	value := f.word(src)
	if change != nil {
		change(value)
	}
	f.storeWord(f.argument(dst), value)
	f.release(value)
}

// advanceBy adds an argument that counts elements to a pointer.
func (f *function) advanceBy(pointer gp, argument string) {
	stride := f.stride(argument)
	f.addRegisters(pointer, pointer, stride)
	f.release(stride)
}

// repeat emits: do { body } while --counter > 0, for a counter in an argument or a local.
// No vector may be live across iterations, unless it is also used after the loop.
func (f *function) repeat(counter string, body func()) {
	top := f.newLabel()
	f.place(top)
	body()
	count := f.word(counter)
	f.addImmediate(count, -1)
	f.storeWord(f.argument(counter), count)
	f.jumpIfAtLeast(count, 1, top)
	f.release(count)
}

// bits returns a vector with one bit pattern in every lane.
func (f *function) bits(pattern uint64) *vec {
	if f.size == 4 {
		pattern = pattern<<32 | pattern&math.MaxUint32
	}
	if !slices.Contains(f.out.constants, pattern) {
		f.out.constants = append(f.out.constants, pattern)
	}
	return f.splat(splat{offset: constantsOffset + f.out.constantBytes()*slices.Index(f.out.constants, pattern)})
}

func (f *function) bitsOf(x float64) uint64 {
	return pick(f, uint64(math.Float32bits(float32(x))), math.Float64bits(x))
}

// number returns a vector with x in every lane.
func (f *function) number(x float64) *vec { return f.bits(f.bitsOf(x)) }

// emit appends an instruction and extends the lives of the vectors among its operands.
func (f *function) emit(format string, operands ...any) {
	for _, v := range vectorsOf(operands) {
		if v.first < 0 {
			v.first = len(f.code)
		}
		v.last = len(f.code)
	}
	f.code = append(f.code, instruction{format: "\t" + format, operands: operands})
}

// define emits an instruction whose last operand is a new vector.
func (f *function) define(format string, operands ...any) *vec {
	v := newVec()
	f.emit(format, append(operands, v)...)
	return v
}

func (f *function) emitMove(format string, src, dst *vec) {
	f.emit(format, src, dst)
	f.code[len(f.code)-1].isMove = true
}

func (f *function) copyOf(v *vec) *vec {
	c := newVec()
	f.move(c, v)
	return c
}

func vectorsOf(operands []any) (vectors []*vec) {
	for _, operand := range operands {
		if v, ok := operand.(*vec); ok {
			vectors = append(vectors, v)
		}
	}
	return vectors
}

func (f *function) newLabel() string {
	f.labels++
	return fmt.Sprint("label", f.labels)
}

func (f *function) place(label string) {
	f.code = append(f.code, instruction{format: f.formatLabel(label)})
}

// loop emits: for ; count >= step; count -= step { body }.
func (f *function) loop(count gp, step int, body func()) {
	top, end := f.newLabel(), f.newLabel()
	f.jumpIfLess(count, step, end)
	f.place(top)
	start := len(f.code)
	body()
	f.addImmediate(count, -step)
	f.jumpIfAtLeast(count, step, top)
	for _, in := range f.code[start:] {
		for _, v := range vectorsOf(in.operands) {
			if v.first < start { // the next iteration needs it too
				v.last = len(f.code)
			}
		}
	}
	f.place(end)
}

// capture returns the instructions that body emits, and takes them out of the function.
func (f *function) capture(body func()) []instruction {
	start := len(f.code)
	body()
	captured := slices.Clone(f.code[start:])
	f.code = f.code[:start]
	for _, in := range captured {
		for _, v := range vectorsOf(in.operands) {
			if v.first >= start {
				v.first = -1
			}
		}
	}
	return captured
}

// weave emits independent strands side by side, so that each hides the others' latency.
func (f *function) weave(strands [][]instruction) {
	for len(strands) > 0 {
		for i, strand := range strands {
			f.emit(strings.TrimPrefix(strand[0].format, "\t"), strand[0].operands...)
			f.code[len(f.code)-1].isMove, strands[i] = strand[0].isMove, strand[1:]
		}
		strands = slices.DeleteFunc(strands, func(strand []instruction) bool { return len(strand) == 0 })
	}
}

// allocate assigns registers by linear scan. A result takes over a dying operand's register.
func (f *function) allocate() {
	_, count := f.registers()
	holders := make([]*vec, count)
	for i, in := range f.code {
		for _, v := range vectorsOf(in.operands) {
			if v.first != i || holders[v.register] == v {
				continue
			}
			v.register = slices.IndexFunc(holders, func(h *vec) bool { return h != nil && h.last == i })
			if v.register < 0 {
				v.register = slices.IndexFunc(holders, func(h *vec) bool { return h == nil || h.last < i })
			}
			if v.register < 0 {
				log.Fatalf("%s needs more than %d vector registers", f.name, count)
			}
			holders[v.register] = v
		}
	}
}

// finish writes the function and its declaration, and assigns it to a field of the Set.
func (f *function) finish(field string) {
	f.leave()
	f.allocate()
	signature := fmt.Sprintf("func %s(%s) %s", f.name, strings.Join(f.parameters, ", "), f.result)
	fmt.Fprintf(&f.out.decls, "\n//go:noescape\n%s\n", signature)
	fmt.Fprintf(&f.out.installs, "s.%s = %s\n", field, f.name)
	fmt.Fprintf(&f.out.asm, "\n// %s\nTEXT ·%s(SB), NOSPLIT, $%d-%d\n", strings.TrimSpace(signature), f.name, 8*len(f.locals), f.frame)
	for _, in := range f.code {
		if v := vectorsOf(in.operands); in.format != "" && (!in.isMove || v[0].register != v[1].register) {
			fmt.Fprintf(&f.out.asm, in.format+"\n", in.operands...)
		}
	}
}
