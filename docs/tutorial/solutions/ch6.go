package solutions

// Pack solves exercise 6.1.
func Pack(b []float32, depth, columns, width int) []float32 {
	panels := make([]float32, (columns+width-1)/width*width*depth)
	for j := 0; j < columns; j += width {
		for k := range depth {
			copy(panels[j*depth+k*width:], b[k*columns+j:][:min(width, columns-j)])
		}
	}
	return panels
}

// MultiplyPacked solves exercise 6.2.
func MultiplyPacked(a, panels []float32, rows, depth, columns int) []float32 {
	c := make([]float32, rows*columns)
	for i := range rows {
		for j := 0; j < columns; j += 4 {
			var s0, s1, s2, s3 float32
			for k, factor := range a[i*depth:][:depth] {
				b := panels[j*depth+4*k:][:4]
				s0, s1, s2, s3 = s0+factor*b[0], s1+factor*b[1], s2+factor*b[2], s3+factor*b[3]
			}
			copy(c[i*columns+j:(i+1)*columns], []float32{s0, s1, s2, s3}) // drops the sums of the padding
		}
	}
	return c
}
