package main

import (
	"maps"
	"slices"
	"strings"
)

// A routine is a loop over slices of one length.
type routine struct {
	field                  string // of kernel.Set
	slices, numbers, words string // parameter names: slices, elements, uint32s
	float32Only            bool
	// rows names the slices that hold one row, which is broadcast over the rows of the others. It needs each.
	rows string

	// Exactly one of these is set. each stores its own results; term's are combined by reduce.
	each   func(c *cursor)
	term   func(c *cursor) *vec
	reduce reduction
	// setup runs before the loop, and advance after each iteration.
	setup, advance func(c *cursor)
}

// A reduction is an associative operation with its identity.
type reduction struct {
	identity float64
	combine  func(f *function, a, b *vec) *vec
}

// A cursor gives a routine's body the current vector of each slice.
type cursor struct {
	*function
	slices   []string
	pointers map[string]gp
	advance  func(c *cursor) // runs after each iteration, unless it is nil
	offset   int             // in bytes, within an unrolled iteration
	step     int             // elements per iteration
	tail     bool            // fewer elements remain than a vector holds
	carried  *vec            // what setup leaves for the loop
}

func (c *cursor) in(slice string) *vec {
	if c.tail {
		return c.loadTail(mem{c.pointers[slice], 0})
	}
	return c.load(mem{c.pointers[slice], c.offset})
}

func (c *cursor) set(slice string, v *vec) {
	if c.tail {
		c.storeTail(mem{c.pointers[slice], 0}, v)
	} else {
		c.store(mem{c.pointers[slice], c.offset}, v)
	}
}

// prefetchOutputs serves a routine that streams more slices from memory than the CPU follows by itself.
func (c *cursor) prefetchOutputs(slices ...string) {
	const distance = 1024 // bytes
	for _, name := range slices {
		if c.offset%64 == 0 && !c.tail {
			c.prefetchToWrite(mem{c.pointers[name], c.offset + distance})
		}
	}
}

func (c *cursor) parameter(name string) *vec { return c.splat(splat{argument: c.argument(name)}) }

// plan spends spare registers on a loop's constants, and returns how many vectors it should work
// on at once. The CPU overlaps the iterations of a short body by itself, but not of a long one.
func (c *cursor) plan(body func(c *cursor)) (strands int) {
	const longBody, mostStrands = 20, 3 // instructions; vectors
	code := c.capture(func() { body(c) })
	_, registers := c.registers()
	if c.carried != nil {
		registers--
	}
	working := mostLive(code)
	if strands = 1; len(code) >= longBody {
		strands = max(min(registers/working, mostStrands), 1)
	}
	for _, s := range c.used[:min(len(c.used), registers-strands*working)] {
		c.kept[s] = c.splat(s)
	}
	return strands
}

// mostLive returns how many registers straight-line code needs.
func mostLive(code []instruction) (most int) {
	last := map[*vec]int{}
	for i, in := range code {
		for _, v := range vectorsOf(in.operands) {
			last[v] = i
		}
	}
	live := map[*vec]bool{}
	for i, in := range code {
		for _, v := range vectorsOf(in.operands) {
			if v.first < 0 { // and so not from before the code
				live[v] = true
			}
		}
		maps.DeleteFunc(live, func(v *vec, _ bool) bool { return last[v] == i })
		most = max(most, len(live))
	}
	return most
}

// sideBySide runs body on so many consecutive vectors.
func (c *cursor) sideBySide(vectors int, body func(c *cursor)) {
	strands := make([][]instruction, vectors)
	for i := range strands {
		c.offset = i * c.bytes
		strands[i] = c.capture(func() { body(c) })
	}
	c.offset = 0
	c.weave(strands)
}

// sweep runs body over as many groups of step elements as count has left.
func (c *cursor) sweep(count gp, step int, body func()) {
	c.step = step
	c.loop(count, step, func() {
		body()
		if c.advance != nil {
			c.advance(c)
		}
		for _, name := range c.slices {
			c.addImmediate(c.pointers[name], step*c.size)
		}
	})
}

// sweepToEnd runs body over whole vectors, and then over the tail.
func (c *cursor) sweepToEnd(count gp, body func()) {
	c.sweep(count, c.lanes(), body)
	done := c.newLabel()
	c.jumpIfLess(count, 1, done)
	c.tail = true
	if step := c.beginTail(count); step > 0 {
		c.sweep(count, step, body)
	} else {
		body()
	}
	c.tail = false
	c.place(done)
}

// sweepRows runs body over count elements, and rewinds the broadcast slices after each row.
func (c *cursor) sweepRows(count gp, broadcast []string, body func(c *cursor)) {
	c.plan(body)
	width, offset := c.takeRegister(), c.takeRegister()
	c.subtractWords(offset, offset)
	c.loop(count, 1, func() {
		for _, name := range c.slices {
			if c.loadWord(c.pointers[name], c.argument(name+"_base")); !slices.Contains(broadcast, name) {
				c.addRegisters(c.pointers[name], c.pointers[name], offset)
			}
		}
		c.loadWord(width, c.argument(broadcast[0]+"_len"))
		c.subtractWords(count, width)
		c.addImmediate(count, 1) // which loop subtracts
		c.sweep(width, 4*c.lanes(), func() {
			for c.offset = 0; c.offset < 4*c.bytes; c.offset += c.bytes {
				body(c)
			}
			c.offset = 0
		})
		c.sweepToEnd(width, func() { body(c) })
		c.advanceBy(offset, broadcast[0]+"_len")
	})
}

// across combines the lanes of v, and leaves the result in the first.
func (f *function) across(v *vec, combine func(f *function, a, b *vec) *vec) *vec {
	for bytes := f.bytes / 2; bytes >= f.size; bytes /= 2 {
		v = combine(f, v, f.shiftDown(v, bytes))
	}
	return v
}

func (r routine) generate(out *file, size int) {
	f := newFunction(out, strings.ToLower(r.field[:1])+r.field[1:], size, out.vectorBytes)
	names := strings.Fields(r.slices)
	f.declare("[]"+f.element(), 24, names...)
	f.declare(f.element(), size, strings.Fields(r.numbers)...)
	f.declare("uint32", 4, strings.Fields(r.words)...)

	c := &cursor{function: f, slices: names, pointers: map[string]gp{}, advance: r.advance}
	for _, name := range names {
		c.pointers[name] = f.word(name + "_base")
	}
	count := f.word(names[0] + "_len")
	if r.rows != "" {
		c.sweepRows(count, strings.Fields(r.rows), r.each)
		f.finish(r.field)
		return
	}
	if r.setup != nil {
		r.setup(c)
	}
	if r.each != nil {
		if strands := c.plan(r.each); strands > 1 {
			c.sweep(count, strands*f.lanes(), func() { c.sideBySide(strands, r.each) })
		}
		c.sweepToEnd(count, func() { r.each(c) })
		f.finish(r.field)
		return
	}

	// Four partial results hide the latency of combining.
	var partial [4]*vec
	for i := range partial {
		partial[i] = f.number(r.reduce.identity)
	}
	accumulate := func(into *vec) {
		term := r.term(c)
		if c.tail {
			term = f.fillTail(term, f.number(r.reduce.identity))
		}
		f.move(into, r.reduce.combine(f, into, term))
	}
	c.sweep(count, len(partial)*f.lanes(), func() {
		for i, into := range partial {
			c.offset = i * f.bytes
			accumulate(into)
		}
		c.offset = 0
	})
	total := r.reduce.combine(f, r.reduce.combine(f, partial[0], partial[1]), r.reduce.combine(f, partial[2], partial[3]))
	c.sweepToEnd(count, func() { accumulate(total) })
	f.returnElement(f.across(total, r.reduce.combine))
	f.finish(r.field)
}
