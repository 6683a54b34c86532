package kernel

import "unsafe"

// Make returns n zeros. A large buffer asks for huge pages: a matmul strides across more small ones
// than the TLB holds.
func Make[T Float](n int) []T {
	buffer := make([]T, n)
	if n*sizeOf[T]() >= 256<<10 {
		useHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&buffer[0])), n*sizeOf[T]()))
	}
	return buffer
}

// Aligned is Make from the start of a cache line, so that no vector straddles two.
func Aligned[T Float](n int) []T {
	const line = 64
	buffer := Make[T](n + line/sizeOf[T]())
	skip := int(-uintptr(unsafe.Pointer(&buffer[0]))%line) / sizeOf[T]()
	return buffer[skip : skip+n : skip+n]
}
