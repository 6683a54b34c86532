package autograd

import (
	"hash/maphash"
	"sync"
	"unsafe"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/tensor"
)

// A packCache holds copies of a weight, packed for the kernels at each precision.
type packCache[T tensor.Float] struct {
	sync.Mutex
	version  int64                         // of the weight, when they were packed
	checksum uint64                        // of its elements then, if a caller held them as a slice
	byKey    map[packKey][]packedWeight[T] // by dither phase
}

type packKey struct {
	precision    kernel.Precision
	isDirectConv bool
}

// A packedWeight is a weight in the layout of a GEMM or of a convolution, or zero.
type packedWeight[T tensor.Float] struct {
	gemm *kernel.Packed[T]
	conv []T
}

// A packFunc packs the elements of a weight at a precision.
type packFunc[T tensor.Float] func(data []T, precision kernel.Precision) packedWeight[T]

// ditherPeriod is the number of quantizations of a weight at I8. Together they take the memory of one float32 copy.
const ditherPeriod = 4

// SetDitherPhase selects one of four quantizations of the parameters that the tape packs for I8, by phase modulo 4.
// Phase 0, the default, rounds to the nearest integer.
//
// One quantization is a fixed error in the model, so it biases every step of a loop, such as a sampler's, in the same
// direction. Each phase here also quantizes the error that the earlier ones have left. A loop that sets the phase to
// its step index therefore has a quarter of that bias, at no cost in arithmetic.
func (t *Tape[T]) SetDitherPhase(phase int) { t.ditherPhase = int(uint(phase) % ditherPeriod) }

// packDithered returns every phase of a weight at I8, by error diffusion from one phase to the next.
func packDithered[T tensor.Float](weight []T, pack packFunc[T]) (copies []packedWeight[T]) {
	k, scratch := kernel.For[T](), kernel.GetScratch[T](2*len(weight))
	defer scratch.Release()
	target, rounded := scratch.Next(len(weight)), scratch.Data
	copy(target, weight)
	for range ditherPeriod - 1 {
		copy(rounded, target)
		copies = append(copies, pack(rounded, kernel.I8InPlace))
		k.Sub(target, target, rounded)
		k.Add(target, target, weight)
	}
	return append(copies, pack(target, kernel.I8))
}

var checksumSeed = maphash.MakeSeed()

// loadPacked returns the cached result of pack if weight is a parameter that needs no gradient, and otherwise zero.
func loadPacked[T tensor.Float](weight Var[T], key packKey, pack packFunc[T]) packedWeight[T] {
	p := weight.Param()
	// Packing for F32 is a copy, which takes no longer than verifying a checksum.
	if p == nil || weight.Tracked() || key.precision == kernel.F32 && p.version.Exposed.Load() || weight.Tape().stream.Recording() {
		return packedWeight[T]{}
	}
	data, version, checksum := viewOf(p.value).Data, p.version.Count.Load(), uint64(0)
	if p.version.Exposed.Load() { // the version does not count writes through a slice
		checksum = maphash.Bytes(checksumSeed, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(unsafe.Sizeof(T(0)))))
	}
	cache := &p.packed
	cache.Lock()
	defer cache.Unlock()
	if cache.byKey == nil || cache.version != version || cache.checksum != checksum {
		cache.byKey, cache.version, cache.checksum = map[packKey][]packedWeight[T]{}, version, checksum
	}
	copies, phase := cache.byKey[key], 0
	if key.precision == kernel.I8 {
		phase = weight.Tape().ditherPhase
	}
	if phase >= len(copies) {
		if phase == 0 {
			copies = []packedWeight[T]{pack(data, key.precision)}
		} else {
			copies = packDithered(data, pack)
		}
		cache.byKey[key] = copies
	}
	return copies[phase]
}
