package main

import "fmt"

// These match the constants of package kernel.
const (
	tileRows         = 6 // with the family's tileVectors, the sums fill three quarters of the registers
	stepsPerPrefetch = 4
)

// A tile is a micro-kernel, kernel.tileFunc, under construction. Each step of depth loads one row
// of b and adds its multiple by one element of each row of a to the sums, which stay in registers.
type tile struct {
	*function
	rows, vectors int // of the current pass
	firstRow      int // of that pass
	sums          [tileRows][4]*vec

	a              []gp // the first element of each row
	aOffset, aStep gp   // in bytes
	b, bStride     gp   // without a stride, b is a whole panel
	ahead          gp
}

// A multiplyAddFunc adds to each of a row's sums its vector of b times the element of a at an address.
type multiplyAddFunc func(f *function, sums, b []*vec, a mem)

// byFactor makes a multiplyAddFunc of one instruction.
func byFactor(multiplyAdd func(f *function, sum, b, factor *vec)) multiplyAddFunc {
	return func(f *function, sums, b []*vec, a mem) {
		factor := f.loadFactor(a)
		for j, sum := range sums {
			multiplyAdd(f, sum, b[j], factor)
		}
	}
}

// tiles writes a tile of every size.
func tiles(out *file, name string, size int, body func(t *tile)) {
	for rows := 1; rows <= tileRows; rows++ {
		for vectors := 1; vectors <= out.tileVectors; vectors++ {
			f := newFunction(out, fmt.Sprintf("%s%dx%d", name, rows, vectors), size, out.vectorBytes)
			t := &tile{function: f, rows: rows, vectors: vectors}
			t.declareParameters()
			t.forEachPanel(body)
			f.finish(fmt.Sprintf("tiles[%d][%d]", rows-1, vectors-1))
		}
	}
}

func (t *tile) declareParameters() {
	t.declare("int", 8, "panelCount", "runCount", "depth")
	t.declareMatrices("a")
	t.declare("int", 8, "aStep", "aGap")
	t.declareMatrices("b")
	t.declare("int", 8, "bGap", "panelStride")
	t.declareMatrices("c", "addend", "ahead")
	t.locals = []string{"runsLeft", "depthLeft", "total", "totalStride"}
}

// forEachPanel runs body with the arguments b, c and addend at each panel in turn, once for each pass of rows.
func (t *tile) forEachPanel(body func(t *tile)) {
	t.assign("aheadStride", "aheadStride", func(stride gp) { t.shiftWord(stride, pick(t.function, 2, 3)) })
	rows := t.rowPointers("a", "aStride", t.rows)
	t.aOffset, t.aStep, t.b, t.ahead = t.takeRegister(), t.stride("aStep"), t.takeRegister(), t.word("ahead")
	t.repeat("panelCount", func() {
		for t.firstRow = 0; t.firstRow < len(rows); t.firstRow += t.rows {
			t.rows = min(t.out.passRows, len(rows)-t.firstRow)
			t.a = rows[t.firstRow:][:t.rows]
			t.prefetchC()
			t.subtractWords(t.aOffset, t.aOffset)
			t.loadWord(t.b, t.argument("b"))
			body(t)
		}
		t.assign("b", "b", func(b gp) { t.advanceBy(b, "panelStride") })
		for _, matrix := range []string{"c", "addend"} {
			t.assign(matrix, matrix, func(first gp) { t.addImmediate(first, t.panelBytes()) })
		}
	})
}

func (t *tile) prefetchC() {
	if !t.out.hasPrefetch() {
		return
	}
	t.each("c", func(_, _ int, at mem) {
		if at.offset%64 == 0 {
			t.prefetchToWrite(at)
		}
	})
}

// forEachRun runs body, which moves a and b to the end of a run, on each run.
func (t *tile) forEachRun(body func()) {
	t.assign("runsLeft", "runCount", nil)
	t.repeat("runsLeft", func() {
		body()
		t.advanceBy(t.aOffset, "aGap")
		t.advanceBy(t.b, "bGap")
	})
}

// floatTile returns the body of a tile whose sums are floats.
func floatTile(multiplyAdd func(f *function, sum, b, factor *vec)) func(t *tile) {
	return func(t *tile) {
		t.setSums(func(int, int) *vec { return t.zero() })
		t.forEachRun(func() {
			count := t.word("depth")
			t.bStride = t.stride("bStride")
			t.steps(count, byFactor(multiplyAdd))
			t.release(count, t.bStride)
		})
		t.each("addend", func(i, j int, at mem) { t.sums[i][j] = t.add(t.sums[i][j], t.load(at)) })
		t.storeSums()
	}
}

func (t *tile) setSums(value func(i, j int) *vec) {
	for i := range t.rows {
		for j := range t.vectors {
			t.sums[i][j] = value(i, j)
		}
	}
}

func (t *tile) storeSums() { t.each("c", func(i, j int, at mem) { t.store(at, t.sums[i][j]) }) }

// each visits every vector of the pass in a matrix argument.
func (t *tile) each(matrix string, visit func(i, j int, at mem)) {
	row, stride := t.word(matrix), t.stride(matrix+"Stride")
	for range t.firstRow {
		t.addRegisters(row, row, stride)
	}
	for i := range t.rows {
		if i > 0 {
			t.addRegisters(row, row, stride)
		}
		for j := range t.vectors {
			visit(i, j, mem{row, j * t.bytes})
		}
	}
	t.release(row, stride)
}

// steps takes count steps of depth.
func (t *tile) steps(count gp, multiplyAdd multiplyAddFunc) {
	for _, unroll := range []int{stepsPerPrefetch, 1} {
		t.loop(count, unroll, func() {
			if unroll > 1 && t.out.hasPrefetch() {
				for offset := 0; offset < t.panelBytes(); offset += 64 {
					t.prefetchFar(mem{t.ahead, offset})
				}
				t.addArgument(t.ahead, t.argument("aheadStride"))
			}
			for k := range unroll {
				b := t.rowOfB(k)
				for i, row := range t.a {
					multiplyAdd(t.function, t.sums[i][:t.vectors], b, t.indexed(row, t.aOffset))
				}
				t.addRegisters(t.aOffset, t.aOffset, t.aStep)
			}
			if t.bStride == "" {
				t.addImmediate(t.b, unroll*t.panelBytes())
			}
		})
	}
}

// rowOfB loads the row of b that is k steps past t.b. Rows must be loaded in order.
func (t *tile) rowOfB(k int) (row []*vec) {
	offset := 0
	if t.bStride == "" {
		offset = k * t.panelBytes()
	}
	for j := range t.vectors {
		row = append(row, t.load(mem{t.b, offset + j*t.bytes}))
	}
	if t.bStride != "" {
		t.addRegisters(t.b, t.b, t.bStride)
	}
	return row
}

// skipWord moves a and b, which is a whole panel, one step on.
func (t *tile) skipWord() {
	t.addImmediate(t.b, t.panelBytes())
	t.addRegisters(t.aOffset, t.aOffset, t.aStep)
}

// panelBytes is the size of one row of a panel.
func (f *function) panelBytes() int { return f.out.tileVectors * f.bytes }
