package dense

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// A Triangle is the lower or the upper triangle of a square matrix. The other elements are never read.
type Triangle[T kernel.Float] struct {
	Matrix[T]
	Upper        bool
	UnitDiagonal bool // the diagonal is taken to be ones
}

// Transpose returns tᵀ without a copy.
func (t Triangle[T]) Transpose() Triangle[T] {
	t.Matrix, t.Upper = t.transpose(), !t.Upper
	return t
}

// Solve sets x to t⁻¹·b.
func (t Triangle[T]) Solve(x, b Matrix[T]) { solveJob[T]{x: x, b: b, first: t, scale: -1}.launch() }

// solveNegated overwrites b with −t⁻¹·b.
func (t Triangle[T]) solveNegated(b Matrix[T]) { solveJob[T]{x: b, b: b, first: t, scale: 1}.launch() }

// A solveJob iterates over blocks of the columns of b. It copies scale·b to contiguous memory, calls substitute
// with first and then with second, and copies the result to x.
type solveJob[T kernel.Float] struct {
	x, b          Matrix[T]
	first, second Triangle[T] // second may be empty
	scale         T
	bRows, xRows  []int // the row of b, and of x, for each row of the copy; nil for the same one
	blockWidth    int
}

func (j solveJob[T]) launch() {
	const maxBlockWidth, minParallelCost = 128, 1 << 17 // columns; multiply-adds
	n, columnCount := j.b.rowCount, j.b.columnCount
	if n*n < minParallelCost/columnCount {
		j.blockWidth = min(columnCount, maxBlockWidth)
		j.Run(0, (columnCount+j.blockWidth-1)/j.blockWidth)
		return
	}
	blockCount := roundUp(columnCount, 2*maxBlockWidth) / maxBlockWidth // an even count balances two workers
	j.blockWidth = roundUp((columnCount+blockCount-1)/blockCount, 16)
	workerpool.Each((columnCount+j.blockWidth-1)/j.blockWidth, j)
}

func (j solveJob[T]) Run(lo, hi int) {
	k, n := kernel.For[T](), j.b.rowCount
	scratch := kernel.GetScratch[T](n * j.blockWidth)
	defer scratch.Release()
	for left := lo * j.blockWidth; left < hi*j.blockWidth; left += j.blockWidth {
		block := NewMatrix(scratch.Data, 0, n, min(j.blockWidth, j.b.columnCount-left))
		for i := range n {
			k.Affine(block.row(i), j.b.row(permuteIndex(j.bRows, i))[left:], j.scale, 0)
		}
		if j.first.substitute(block); j.second.rowCount > 0 {
			j.second.substitute(block)
		}
		for i := range n {
			copy(j.x.row(permuteIndex(j.xRows, i))[left:], block.row(i))
		}
	}
}

func permuteIndex(permutation []int, i int) int {
	if permutation == nil {
		return i
	}
	return permutation[i]
}

// substitute overwrites b with −t⁻¹·b, by forward or back substitution on blocks.
func (t Triangle[T]) substitute(b Matrix[T]) {
	const tileRowCount = 6 // of the GEMM's micro-kernel
	n := b.rowCount
	if n <= 2*tileRowCount {
		t.substituteRows(b)
		return
	}
	half := roundUp(n/2, tileRowCount)
	solvedLo, solvedHi, restLo, restHi := 0, half, half, n
	if t.Upper {
		solvedLo, solvedHi, restLo, restHi = half, n, 0, half
	}
	solved, rest := b.sliceRows(solvedLo, solvedHi), b.sliceRows(restLo, restHi)
	t.sliceDiagonal(solvedLo, solvedHi).substitute(solved)
	rest.addProduct(t.slice(restLo, restHi, solvedLo, solvedHi), solved)
	t.sliceDiagonal(restLo, restHi).substitute(rest)
}

func (t Triangle[T]) sliceDiagonal(lo, hi int) Triangle[T] {
	t.Matrix = t.slice(lo, hi, lo, hi)
	return t
}

// substituteRows is substitute one row at a time.
func (t Triangle[T]) substituteRows(b Matrix[T]) {
	k, n := kernel.For[T](), b.rowCount
	rowStep, step := t.steps()
	for solvedCount := range n {
		i, lo, hi := solvedCount, 0, solvedCount
		if t.Upper {
			i, lo, hi = n-1-solvedCount, n-solvedCount, n
		}
		row, factors, scale := b.row(i), t.data[i*rowStep:], T(-1)
		if !t.UnitDiagonal {
			scale = -1 / t.Diagonal(i)
		}
		if len(row) < 4 { // too short to repay a kernel call
			for column, sum := range row {
				for j := lo; j < hi; j++ {
					sum += factors[j*step] * b.data[j*b.stride+column]
				}
				row[column] = sum * scale
			}
			continue
		}
		for ; lo+3 <= hi; lo += 3 {
			k.AddThree(row, b.row(lo), b.row(lo+1), b.row(lo+2), factors[lo*step], factors[(lo+1)*step], factors[(lo+2)*step])
		}
		for ; lo < hi; lo++ {
			k.Mix(row, row, b.row(lo), 1, factors[lo*step], 0)
		}
		k.Affine(row, row, scale, 0)
	}
}
