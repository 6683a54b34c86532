package flow

import (
	"context"
	"sync"

	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// countChunks partitions n samples into chunks, each of which one worker integrates with no
// synchronization. A few samples stay together, and the workers split each operation instead.
func countChunks(n int) int {
	const minSize, maxSize = 12, 96
	if n < 2*minSize {
		return min(n, 1)
	}
	workers := min(workerpool.Workers(), n/minSize)
	return (n + workers*maxSize - 1) / (workers * maxSize) * workers
}

// forEachChunk processes the chunks on the worker pool, until one fails or panics.
func forEachChunk(ctx context.Context, chunks int, work func(ctx context.Context, chunk int) error) (firstErr error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var failOnce sync.Once
	workerpool.Each(chunks, workerpool.Func(func(chunk, end int) {
		defer func() {
			if chunk < end { // after an error or a panic
				cancel()
			}
		}()
		for ; chunk < end && (chunks == 1 || ctx.Err() == nil); chunk++ {
			if err := work(ctx, chunk); err != nil {
				failOnce.Do(func() { firstErr = err })
				return
			}
		}
	}))
	return firstErr
}
