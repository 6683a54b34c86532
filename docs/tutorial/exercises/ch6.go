package exercises

// Pack lays the row-major depth×columns matrix b out in panels: the first width columns of every
// row, then the next width, and so on. The last panel is zero-padded.
func Pack(b []float32, depth, columns, width int) []float32 {
	panic(ErrUnwritten) // exercise 6.1
}

// MultiplyPacked returns the rows×columns product of a and a matrix in panels of width 4. Keep four
// accumulators in variables while you traverse a panel. The last panel may be partial.
func MultiplyPacked(a, panels []float32, rows, depth, columns int) []float32 {
	panic(ErrUnwritten) // exercise 6.2
}
