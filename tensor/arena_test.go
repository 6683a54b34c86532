package tensor_test

import (
	"runtime"
	"testing"

	"github.com/flowgrad/flowgrad/tensor"
)

// retained returns how many more bytes are alive after f, with what it returns, than before.
func retained[Kept any](f func() Kept) int64 {
	alive := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, kept := alive(), f()
	defer runtime.KeepAlive(kept)
	return alive() - before
}

func TestCloneKeepsNoneOfTheArenaAlive(t *testing.T) {
	const steps = 200
	bytes := retained(func() (history []Tensor) {
		var arena tensor.Arena[float64]
		for range steps {
			arena.Reset()
			for range 128 {
				arena.Empty(1, 1, 1, 1, 1, 1, 1, 1)
			}
			history = append(history, arena.Full(1, 2).Clone())
		}
		return history
	})
	if bytes > steps*1024 {
		t.Errorf("each kept pair of numbers holds %d bytes", bytes/steps)
	}
}

// Sequences sorted by length move the one large result to an earlier place in each iteration.
func TestArenaStaysNearItsLargestIteration(t *testing.T) {
	const longest, small, large = 8, 1 << 20, 3 << 20
	bytes := retained(func() *tensor.Arena[float32] {
		arena := new(tensor.Arena[float32])
		for length := longest; length >= 0; length-- {
			arena.Reset()
			for range length {
				arena.Empty(small)
			}
			arena.Empty(large)
		}
		return arena
	})
	if needed := int64(4 * (longest*small + large)); bytes > needed*3/2 {
		t.Errorf("the arena holds %d bytes, and no iteration needed more than %d", bytes, needed)
	}
}

func TestRowsShiftInPlace(t *testing.T) {
	const n = 1 << 17
	x := tensor.Linspace[float64](0, n-1, n)
	want := tensor.Concat(0, x.Rows(0, 1), x.Rows(0, -1))
	x.Rows(1, n).CopyFrom(x.Rows(0, -1))
	requireClose(t, "the shifted rows", x, want, 0)
}
