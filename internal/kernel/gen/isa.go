package main

import "fmt"

// A gp names a general-purpose register.
type gp string

// A mem is the address base + offset.
type mem struct {
	base   gp
	offset int
}

// An op is a lane-wise operation of two operands.
type op int

const (
	opAdd op = iota
	opSub
	opMul
	opDiv
	opMax // NaN if the second operand is NaN
	opMin // likewise
	opAnd
	opOr
	opXor
	opAddInt
	opZipLow  // interleaves the low halves of each 16 bytes
	opZipHigh // and the high halves
)

// A relation compares two floats, and is false if either is NaN.
type relation int

const (
	equal relation = iota
	less
)

// isa is the vector machine that routines are written for.
type isa interface {
	// registers returns the free general-purpose registers and the number of vector registers.
	registers() ([]gp, int)
	enter()
	// leave ends the function, and may improve its code.
	leave()

	loadWord(dst gp, argument string)
	storeWord(argument string, src gp)
	// limitWord lowers dst to the limit, if it is greater.
	limitWord(dst, limit gp)
	subtractWords(dst, by gp)
	copyWord(dst, src gp)
	multiplyWords(dst, by gp)
	addImmediate(dst gp, n int)
	addArgument(dst gp, argument string)
	// indexed returns the address base + index, for splatMemory and loadFactor.
	indexed(base, index gp) mem
	addRegisters(dst, a, b gp)
	shiftWord(dst gp, bits int)
	// jumpIfLess jumps forward and jumpIfAtLeast backward. Each label has one jump, and the pairs nest.
	jumpIfLess(r gp, n int, label string)
	jumpIfAtLeast(r gp, n int, label string)
	formatLabel(label string) string

	load(m mem) *vec
	// loadPieces fills a vector with 16 bytes from each address.
	loadPieces(from []mem) *vec
	store(m mem, v *vec)
	// storePiece stores the first 16 bytes.
	storePiece(m mem, v *vec)
	// prefetch fetches a line into the L1 cache, and prefetchFar into L2.
	prefetch(m mem)
	prefetchFar(m mem)
	// prefetchToWrite also takes the line away from other cores.
	prefetchToWrite(m mem)
	// loadTable loads a whole vector from the file's data; splatTable repeats one element of it.
	loadTable(offset int) *vec
	splatTable(offset int) *vec
	splatArgument(argument string) *vec
	storeResult(argument string, v *vec)

	// beginTail prepares to handle fewer than a vector's count elements, and returns how many
	// each loadTail and storeTail handles: 0 stands for all of them at once.
	beginTail(count gp) int
	loadTail(m mem) *vec
	storeTail(m mem, v *vec)
	// fillTail replaces the lanes that loadTail did not load.
	fillTail(v, with *vec) *vec

	zero() *vec
	move(dst, src *vec)
	apply(o op, a, b *vec) *vec
	sqrt(a *vec) *vec
	// toFloat converts 32-bit integers.
	toFloat(a *vec) *vec
	// splatMemory repeats the element at an address.
	splatMemory(m mem) *vec
	storeFirst(m mem, v *vec)
	// shift moves each lane's bits left, or right if bits is negative.
	shift(a *vec, bits int) *vec
	// rotate turns the bits of 32-bit lanes left.
	rotate(a *vec, bits int) *vec
	// shiftDown moves the second group of so many bytes to the front.
	shiftDown(a *vec, bytes int) *vec
	choose(a *vec, r relation, b, yes, no *vec) *vec
	// fma returns a·b + c, rounded once if the family hasFMA.
	fma(a, b, c *vec) *vec
	// multiplyAdd sets sum to sum + a·b, rounded as by fma.
	multiplyAdd(sum, a, b *vec)
	// multiplyAddFactor is multiplyAdd by one number that loadFactor read.
	loadFactor(m mem) *vec
	multiplyAddFactor(sum, a, factor *vec)
	// scaleAndAdd returns a·factor plus the vector at an address. It may overwrite a.
	scaleAndAdd(a, factor *vec, addend mem) *vec
}

// A vec is a virtual vector register. It prints as the number of its physical one.
type vec struct {
	first, last int // the instructions between which it is live
	register    int
	splat       *splat // what it was loaded with, if it is a constant
}

func (v *vec) String() string { return fmt.Sprint(v.register) }

func newVec() *vec { return &vec{first: -1} }
