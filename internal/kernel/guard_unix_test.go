//go:build linux || darwin

package kernel

import (
	"syscall"
	"testing"
	"unsafe"
)

// fenced returns n elements that end where an unreadable page begins.
func fenced[T Float](t *testing.T, n int) []T {
	page := syscall.Getpagesize()
	size := roundUp(n*sizeOf[T](), page) + page
	memory, err := syscall.Mmap(-1, 0, size+page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(memory) })
	if err := syscall.Mprotect(memory[size:], syscall.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[size-n*sizeOf[T]()])), n)
}
