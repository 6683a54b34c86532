package autograd

import (
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/tensor"
)

// BackwardParallel calls forward, which computes a loss on tape, and returns that loss and [Backward] of
// it. The batch is sharded across goroutines, and the results have the same bits as on one.
//
// It calls forward once, on the calling goroutine and for the whole batch, so any model is safe. But the
// operations' kernels are deferred, as on a GPU. Workers then take shards of rows from a queue, and run
// each through the forward and the backward pass. An operation that combines rows, such as BatchNorm or
// a weight's gradient, waits for every shard of its inputs.
//
// batchSize is the number of examples, of which the first axis of the activations should be a multiple.
// It affects only speed. So does reading a value inside forward, which runs the kernels deferred so far.
func BackwardParallel[T tensor.Float](tape *Tape[T], batchSize int, forward func() Var[T]) (loss Var[T], grads Gradients[T]) {
	if tape.Shards(batchSize) {
		tape.stream.Begin(batchSize, workerpool.Workers())
		tape.pool().Stream = &tape.stream
		defer tape.endParallelBatch(batchSize)
	}
	if loss = forward(); loss.node().tape != tape {
		panic(tensor.Errorf("BackwardParallel", "forward returned a loss on another tape than the tape argument"))
	}
	return loss, Backward(loss)
}

// Shards reports whether [BackwardParallel] would now shard a batch of the given size. If not, the workers
// split each operation in turn. That is the case if the tape has an observer, if there is one worker or fewer
// rows than workers, or if a recent batch of this size had too little work for each weight.
func (t *Tape[T]) Shards(batchSize int) bool {
	if t.observer != nil || t.passDepth > 0 || t.stream.Recording() || batchSize == t.smallBatchSize && t.resetsUntilRetry > 0 {
		return false
	}
	workerCount := workerpool.Workers()
	return workerCount > 1 && batchSize >= workerCount
}

// endParallelBatch runs the deferred kernels, and records whether sharding was profitable.
func (t *Tape[T]) endParallelBatch(batchSize int) {
	const retryInterval = 200 // resets, after which the tape may be running another model
	if t.pool().Stream = nil; !t.stream.Profitable() {
		t.smallBatchSize, t.resetsUntilRetry = batchSize, retryInterval
	}
	t.stream.End()
}

// bindToArena returns value as a tensor of the tape's arena, without a copy.
func (t *Tape[T]) bindToArena(value tensor.Tensor[T]) tensor.Tensor[T] {
	if value = value.In(&t.arena); t.stream.Recording() {
		t.markImmutable(value)
	}
	return value
}

// markImmutable lets the stream defer kernels on value, unless it is in the shared allocation, and then returns false.
// Kernels on a parameter
// are deferred only through its Param node, so that an optimizer's update is ordered after all of them.
func (t *Tape[T]) markImmutable(value tensor.Tensor[T]) bool {
	return viewOf(value).Version != nil || t.pool().MarkImmutable(viewOf(value).Allocation)
}

// copyToArena returns a copy of value in the tape's arena, or value itself if it is there already.
func (t *Tape[T]) copyToArena(value tensor.Tensor[T]) tensor.Tensor[T] {
	value = t.arena.Copy(value)
	if t.stream.Recording() && !t.markImmutable(value) {
		return t.copyToArena(value.Clone()) // into an allocation whose accesses the stream tracks
	}
	return value
}
