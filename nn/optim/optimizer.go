package optim

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// An Optimizer updates parameters from their gradients. [Adam], [SGD], [Muon] and [Groups] are Optimizers.
type Optimizer[T tensor.Float] interface {
	// Step updates each of the optimizer's parameters that has a gradient, and ignores other gradients.
	Step(grads autograd.Gradients[T])
	// SetRate sets the learning rate of the steps that follow.
	SetRate(rate float64)
	// State returns, by name, the optimizer's own tensors that its next step depends on. Save them in
	// a checkpoint, and copy into them to resume.
	State() map[string]tensor.Tensor[T]
}

// A paramLister is a built-in optimizer.
type paramLister[T tensor.Float] interface{ getParams() nn.Params[T] }

// TrainBatch takes one training step on a batch that is sharded across goroutines: it is
// [autograd.BackwardParallel] and then the optimizer's Step. It returns the loss. If that is not finite,
// it skips the update. Reset the tape before each call.
//
// For Adam, Muon and Groups of them it has the same result, but updates each parameter while its gradient is in the cache.
func TrainBatch[T tensor.Float](optimizer Optimizer[T], tape *autograd.Tape[T], batchSize int, forward func() autograd.Var[T]) T {
	switch incremental := asIncremental(optimizer); {
	case incremental == nil:
	case tape.Shards(batchSize):
		return minimizeSharded(incremental, tape, batchSize, forward)
	default:
		loss := forward()
		value := loss.Item()
		if isFinite(value) {
			minimize(incremental, loss)
		}
		return value
	}
	loss, grads := autograd.BackwardParallel(tape, batchSize, forward)
	if isFinite(loss.Item()) {
		optimizer.Step(grads)
	}
	return loss.Item()
}

func isFinite[T tensor.Float](x T) bool { return !math.IsNaN(float64(x - x)) }

const (
	runLength = 4096          // elements in one kernel call, and the least that is worth another worker
	blockSize = 4 * runLength // elements in one iteration of a multiTensorJob
)

// A multiTensorJob runs an element-wise job for each of several tensors as one parallel loop.
type multiTensorJob[J workerpool.Job] struct {
	jobs   []J
	blocks []block
}

type block struct{ jobIndex, lo, hi int }

// add appends a job of size elements.
func (m *multiTensorJob[J]) add(job J, size int) {
	for lo := 0; lo < size; lo += blockSize {
		m.blocks = append(m.blocks, block{len(m.jobs), lo, min(lo+blockSize, size)})
	}
	m.jobs = append(m.jobs, job)
}

// runAll runs the jobs and removes them.
func (m *multiTensorJob[J]) runAll() {
	size := 0
	for _, b := range m.blocks {
		size += b.hi - b.lo
	}
	if size < 4*runLength {
		m.Run(0, len(m.blocks))
	} else {
		workerpool.Each(len(m.blocks), m)
	}
	m.reset()
}

func (m *multiTensorJob[J]) reset() {
	clear(m.jobs)
	m.jobs, m.blocks = m.jobs[:0], m.blocks[:0]
}

func (m *multiTensorJob[J]) Run(lo, hi int) {
	for _, b := range m.blocks[lo:hi] {
		m.jobs[b.jobIndex].Run(b.lo, b.hi)
	}
}
