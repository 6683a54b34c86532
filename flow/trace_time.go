package flow

import (
	"math"

	"github.com/flowgrad/flowgrad/tensor"
)

// Paths and networks give functions of t as Go code, which no tape records. Where t is an input of
// a trace, each is replaced by a piecewise cubic polynomial that equals it to float32 precision.

// A cubicPiece is its start, its width, and the coefficients of 1, u, u² and u³, where u = (t − start)/width.
type cubicPiece [6]float32

// traceTimeFunction returns f(t), for a scalar t from 0 to 1.
func traceTimeFunction(f func(t float64) float64, t Var) Var {
	const initialPieceCount = 16
	var pieces []cubicPiece
	for i := range initialPieceCount {
		pieces = appendCubicPieces(pieces, f, float32(i)/initialPieceCount, float32(i+1)/initialPieceCount)
	}
	pieces = append(pieces, cubicPiece{1, 1, float32(f(1))})

	table := tensor.Zeros[float32](len(pieces), len(cubicPiece{}))
	for i, piece := range pieces {
		copy(table.Row(i), piece[:])
	}
	tape := t.Tape()
	index := t.GreaterEqual(tape.Const(table.Slice(1, 0, 1))).Sum().Shift(-1)
	piece := tape.Const(table).GatherBy(0, index).Chunk(0, len(cubicPiece{}))
	u := t.Sub(piece[0]).Div(piece[1])
	return piece[5].Mul(u).Add(piece[4]).Mul(u).Add(piece[3]).Mul(u).Add(piece[2])
}

// appendCubicPieces bisects [start, end) until a cubic fits f, or the interval holds only one float32.
func appendCubicPieces(pieces []cubicPiece, f func(t float64) float64, start, end float32) []cubicPiece {
	const maxPieceCount, checkCount, relativeTolerance, absoluteTolerance = 1 << 13, 16, 3e-7, 1e-9
	if len(pieces) > maxPieceCount {
		panic(tensor.Errorf("Time", "a function of t needs more than %d cubic pieces near t = %v; it must be finite and piecewise smooth", maxPieceCount, start))
	}
	middle, width := start+(end-start)/2, end-start
	if middle == start || middle == end {
		return append(pieces, cubicPiece{start, 1, float32(f(float64(start)))})
	}
	evaluate := func(u float64) float64 { return f(float64(start) + u*float64(width)) }
	// The polynomial through u = 0, 1/3, 2/3 and 1, from forward differences.
	y0, y1, y2, y3 := evaluate(0), evaluate(1.0/3), evaluate(2.0/3), evaluate(1)
	first, second, third := y1-y0, y2-2*y1+y0, y3-3*y2+3*y1-y0
	c1, c2, c3 := 3*first-1.5*second+third, 4.5*(second-third), 4.5*third
	tolerance := relativeTolerance*max(math.Abs(y0), math.Abs(y3)) + absoluteTolerance
	for i := range checkCount {
		if u := (float64(i) + 0.5) / checkCount; !(math.Abs(y0+u*(c1+u*(c2+u*c3))-evaluate(u)) <= tolerance) || !isFinite(tolerance) {
			return appendCubicPieces(appendCubicPieces(pieces, f, start, middle), f, middle, end)
		}
	}
	return append(pieces, cubicPiece{start, width, float32(y0), float32(c1), float32(c2), float32(c3)})
}
