package optim

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/tensor"
)

// This file only makes a step faster: it updates each parameter while its gradient is in the cache.

// An incrementalOptimizer can update one parameter without waiting for the other gradients.
// Its methods ignore a parameter that is not its own.
type incrementalOptimizer[T tensor.Float] interface {
	Optimizer[T]
	paramLister[T]
	// isIncremental reports whether its current settings allow that.
	isIncremental() bool
	// launchUpdate runs the kernel that changes the weights, or defers it if the tape is recording a parallel batch.
	launchUpdate(u update[T])
	// commitUpdate counts a launched update, and increments the parameter's version.
	commitUpdate(p *autograd.Param[T])
	// endStep follows a step's updates, whether or not they were applied.
	endStep(isApplied bool)
}

// asIncremental returns nil unless optimizer is built in and incremental. A user's type that embeds
// a built-in optimizer has the unexported methods too, but its own Step must be called.
func asIncremental[T tensor.Float](optimizer Optimizer[T]) incrementalOptimizer[T] {
	switch optimizer.(type) {
	case *Adam[T], *Muon[T], *Groups[T]:
		if o := optimizer.(incrementalOptimizer[T]); o.isIncremental() {
			return o
		}
	}
	return nil
}

// An update has the operands of one parameter's step.
type update[T tensor.Float] struct {
	param        *autograd.Param[T]
	weight, grad []T
	loss         *T // that must be finite for the update to run, or nil
	operands     [3]stream.Operand
}

// A guardedJob runs a job unless the loss is not finite.
type guardedJob[T tensor.Float, J workerpool.Job] struct {
	job  J
	loss *T
}

func (g guardedJob[T, J]) Run(lo, hi int) {
	if g.loss == nil || isFinite(*g.loss) {
		g.job.Run(lo, hi)
	}
}

// applyUpdate updates one parameter immediately.
func applyUpdate[T tensor.Float](optimizer incrementalOptimizer[T], p *autograd.Param[T], grad tensor.Tensor[T]) {
	optimizer.launchUpdate(update[T]{param: p, weight: storage.Of[storage.View[T]](p.View()).Data, grad: grad.Data()})
	optimizer.commitUpdate(p)
}

// minimize is optimizer.Step(autograd.Backward(loss)).
func minimize[T tensor.Float](optimizer incrementalOptimizer[T], loss autograd.Var[T]) {
	if hasUnregisteredParam(loss.Tape()) { // Step checks whether the loss depends on it
		optimizer.Step(autograd.Backward(loss))
		return
	}
	requireTrainingTape(loss.Tape())
	isApplied := false
	defer func() { optimizer.endStep(isApplied) }()
	autograd.BackwardEach(loss, func(p *autograd.Param[T], grad tensor.Tensor[T]) { applyUpdate(optimizer, p, grad) })
	isApplied = true
}

// minimizeSharded is minimize for a parallel batch. The updates join the batch's task graph, where they
// overlap the backward pass. Each waits for the loss, and does nothing unless that is finite.
func minimizeSharded[T tensor.Float](optimizer incrementalOptimizer[T], tape *autograd.Tape[T], batchSize int, forward func() autograd.Var[T]) T {
	var loss autograd.Var[T]
	var launched []*autograd.Param[T]
	pool, isComplete := storage.Of[storage.Pool[T]](tape.Arena()), false
	defer func() { // also if a VJP function has panicked, as the updates launched before it have run
		pool.DefersUpdates = false
		isApplied := (isComplete || len(launched) > 0) && isFinite(loss.Item())
		for i := 0; isApplied && i < len(launched); i++ {
			optimizer.commitUpdate(launched[i])
		}
		optimizer.endStep(isApplied && isComplete)
	}()
	autograd.BackwardParallel(tape, batchSize, func() autograd.Var[T] {
		loss = forward()
		if requireTrainingTape(loss.Tape()); hasUnregisteredParam(loss.Tape()) {
			validateGradients(autograd.Backward(loss))
		}
		lossView := storage.Of[storage.View[T]](loss.View())
		pool.DefersUpdates = true
		autograd.BackwardEach(loss, func(p *autograd.Param[T], grad tensor.Tensor[T]) {
			weightView, gradView := storage.Of[storage.View[T]](loss.Tape().Param(p).View()), storage.Of[storage.View[T]](grad)
			optimizer.launchUpdate(update[T]{p, weightView.Data, gradView.Data, &lossView.Data[0], [...]stream.Operand{
				weightView.Operand(stream.WriteAll), gradView.Operand(stream.ReadAll), lossView.Operand(stream.ReadAll),
			}})
			launched = append(launched, p)
		})
		return tape.Scalar(0) // a constant, as the backward pass is recorded already
	})
	isComplete = true
	return loss.Item()
}
