package kernel

import (
	"sync"
	"unsafe"
)

// A Scratch is one worker's memory for intermediate values.
type Scratch[T Float] struct {
	Data  []T
	whole []T
}

var scratchPools [2]sync.Pool // for float32 and float64

// GetScratch returns n uninitialized elements, from the start of a cache line. The caller must Release them.
func GetScratch[T Float](n int) *Scratch[T] {
	s, ok := scratchPools[sizeOf[T]()/8].Get().(*Scratch[T])
	if !ok {
		s = new(Scratch[T])
	}
	if len(s.whole) < n {
		s.whole = Aligned[T](n)
	}
	s.Data = s.whole[:n]
	return s
}

// Next takes the first n elements off Data, so that one Scratch can hold several buffers.
func (s *Scratch[T]) Next(n int) []T {
	part := s.Data[:n:n]
	s.Data = s.Data[n:]
	return part
}

// Release hands the memory to a later GetScratch.
func (s *Scratch[T]) Release() { scratchPools[sizeOf[T]()/8].Put(s) }

// A workspace is a Scratch, divided for a matrix GEMM.
type workspace[T Float] struct {
	*Scratch[T]
	panels, band            []T
	transposeBuffer, padded []T           // parts of an operand that are about to be transposed, and quantized
	tile                    []T           // the result of a tile that would overrun C, or the scratch of quantizeRows
	zeros                   []T           // a row of a tile, which nothing writes
	prefetch                prefetcher[T] // what the tiles prefetch
}

var zeroRow [maxPanelCount * maxPanelWidth]float64

func getWorkspace[T Float]() workspace[T] {
	const panelBytes = maxDepthBytes * maxPanelWidth // no block of B is larger
	s := GetScratch[T]((bandBytes+3*panelBytes)/sizeOf[T]() + tileRows*maxPanelWidth)
	take := func(bytes int) []T { return s.Next(bytes / sizeOf[T]()) }
	w := workspace[T]{Scratch: s, panels: take(panelBytes), band: take(bandBytes), transposeBuffer: take(panelBytes), padded: take(panelBytes)}
	w.tile, w.zeros = s.Data, unsafe.Slice((*T)(unsafe.Pointer(&zeroRow)), len(zeroRow))
	return w
}
