package metrics

import (
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/tensor"
)

type matrix = tensor.Tensor[float32]

// The table of all distances is made in tiles that fit a core's cache, and is never held whole.
const (
	tileRows    = 96
	tileColumns = 512
	blockValues = 1 << 22 // the most in the points of one tile's columns, unless one point has more
)

// eachDistance computes ‖q − p‖² = ‖q‖² + ‖p‖² − 2·q·p from every query q to each of n points p, of
// which block returns those from lo up to hi. It calls visit with the squared distances from one
// query to a run of points that starts at first. Calls for one query come in order, and calls for
// different queries may run at once.
//
// The rounding error grows with ‖q‖² + ‖p‖², so callers center their points.
func eachDistance(queries matrix, n int, block func(lo, hi int) matrix, visit func(query, first int, squared []float32)) {
	count, lengths := queries.Dim(0), queries.Dot(queries).Data()
	columns := min(max(blockValues/queries.Dim(1), 1), tileColumns)
	arenas := make([]tensor.Arena[float32], workerpool.Workers())
	for first := 0; first < n; first += columns {
		points := block(first, min(first+columns, n))
		weight, bias := tensor.Pack(points.Scale(-2), tensor.F32), points.Dot(points).Reshape(-1)
		workerpool.Each(len(arenas), workerpool.Func(func(share, end int) {
			for ; share < end; share++ {
				arena, last := &arenas[share], (share+1)*count/len(arenas)
				for lo := share * count / len(arenas); lo < last; lo += tileRows {
					hi := min(lo+tileRows, last)
					arena.Reset()
					tile := rowsOf(queries, lo, hi).In(arena).LinearPacked(weight, bias).Add(tensor.New(lengths[lo:hi], hi-lo, 1))
					for query := lo; query < hi; query++ {
						visit(query, first, tile.Row(query-lo))
					}
				}
			}
		}))
	}
}

// rowsOf returns the rows of m from lo up to hi, without a copy.
func rowsOf(m matrix, lo, hi int) matrix {
	width := m.Dim(1)
	return tensor.New(m.Data()[lo*width:hi*width], hi-lo, width)
}
