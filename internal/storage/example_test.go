package storage_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/internal/storage"
)

func Example() {
	var pool storage.Pool[float32]
	scope := pool.Scope()
	kept, allocation := pool.Allocate(10000)
	freed, _ := pool.Allocate(10000)
	scope.Retain(allocation)
	scope.Sweep()
	next, _ := pool.Allocate(10000)
	fmt.Println(storage.Overlap(next, kept), storage.Overlap(next, freed))
	// Output: false true
}
