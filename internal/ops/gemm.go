package ops

import (
	"cmp"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// Operands are the tensors of a GEMM or a convolution, with the fields of [kernel.Fusion].
// Bias, Residual and Preactivation may be nil, and one of the last two must be.
type Operands[T kernel.Float] struct {
	Pool                          *storage.Pool[T] // of Out, or nil on the heap
	Out, Input, Weight            *storage.View[T]
	Bias, Residual, Preactivation *storage.View[T]
	Activation                    kernel.Activation
}

// Fusion returns the element-wise work of the kernel.
func (o *Operands[T]) Fusion() kernel.Fusion[T] {
	return kernel.Fusion[T]{Activation: o.Activation, Residual: o.Residual.OptionalData(), Preactivation: o.Preactivation.OptionalData()}
}

// Accesses declares the operands of a kernel that reads the given weight, which may be a packed copy.
func (o *Operands[T]) Accesses(weight stream.Operand) [5]stream.Operand {
	return [...]stream.Operand{
		o.Out.Operand(stream.WriteRows), o.Input.Operand(stream.ReadRows), weight,
		o.Bias.Operand(stream.ReadAll), cmp.Or(o.Residual, o.Preactivation).Operand(stream.ReadRows),
	}
}

// Recording reports whether the kernel can be deferred.
func (o *Operands[T]) Recording() bool { return o.Pool != nil && o.Pool.Stream != nil }

// LaunchGEMM computes p, whose A is the input and whose B is the weight. In a parallel batch, B is packed once
// and each shard multiplies its own rows by it, unless the rows are not those of the batch.
func LaunchGEMM[T kernel.Float](p *kernel.GEMM[T], o *Operands[T]) {
	p.A.Data, p.B.Data, p.C, p.CStride, p.Bias, p.Fusion = o.Input.Data, o.Weight.Data, o.Out.Data, p.N, o.Bias.OptionalData(), o.Fusion()
	if !o.Recording() || p.K == 0 || len(p.C) == 0 {
		for _, view := range [...]*storage.View[T]{o.Out, o.Input, o.Weight, o.Bias, o.Residual, o.Preactivation} {
			if view != nil {
				view.Wait()
			}
		}
		kernel.For[T]().MatMul(*p)
		return
	}
	plan, cost := kernel.For[T]().Plan(*p), p.M*p.K*p.N/stream.MultiplyAddsPerCost
	accesses := o.Accesses(o.Weight.Operand(stream.ReadAll))
	if p.A.Transposed || !o.Pool.Stream.Shardable(p.M, accesses[:]...) {
		stream.LaunchWithCost(1, cost, newLoop(plan.RunStrips, plan.StripCount(), cost), accesses[:]...)
		return
	}
	if plan.PacksB() {
		packed := packOnce(o.Pool, o.Weight, plan)
		plan.Packed, accesses = packed.Packed, o.Accesses(packed.Operand)
	}
	stream.LaunchWithCost(p.M, cost, newLoop(plan.RunRows, p.M, cost), accesses[:]...)
}

func newLoop(run workerpool.Func, n, cost int) workerpool.Loop {
	return workerpool.Loop{Job: run, IterationCount: n, Grain: 1 + int(float64(n)*Grain/float64(cost+1))}
}

// packOnce launches the packing of b for the plan. A parameter is packed once per batch.
func packOnce[T kernel.Float](pool *storage.Pool[T], b *storage.View[T], plan *kernel.Plan[T]) storage.PackedWeight[T] {
	key := storage.PackKey[T]{First: &b.Data[0], BatchIndex: pool.Stream.BatchCount(), K: plan.K, N: plan.N, Transposed: plan.B.Transposed, Precision: plan.Precision}
	if b.Version != nil {
		key.Version = b.Version.Count.Load()
		if packed, ok := pool.PackedWeights[key]; ok {
			return packed
		}
	}
	var panels storage.View[T]
	job := kernel.For[T]().NewPackJob(plan.B, plan.K, plan.N, plan.Precision, func(size int) []T {
		panels.Data, panels.Allocation = pool.AllocateUntilReset(size)
		return panels.Data
	})
	cost := 2 * len(b.Data)
	stream.LaunchWithCost(1, cost, newLoop(job.Run, job.PanelCount(), cost), panels.Operand(stream.WriteAll), b.Operand(stream.ReadAll))
	packed := storage.PackedWeight[T]{Packed: job.Packed, Operand: panels.Operand(stream.ReadAll)}
	if b.Version != nil {
		if pool.PackedWeights == nil {
			pool.PackedWeights = map[storage.PackKey[T]]storage.PackedWeight[T]{}
		}
		pool.PackedWeights[key] = packed
	}
	return packed
}

// LaunchLinear computes input·weightᵀ + bias, for a weight of shape [outputs, inputs]. The packed weight may be nil.
func LaunchLinear[T kernel.Float](o *Operands[T], outputs, inputs int, precision kernel.Precision, packed *kernel.Packed[T]) {
	LaunchGEMM(&kernel.GEMM[T]{
		M: len(o.Out.Data) / max(outputs, 1), K: inputs, N: outputs, Packed: packed, Precision: precision,
		A: kernel.Matrix[T]{Stride: inputs}, B: kernel.Matrix[T]{Stride: inputs, Transposed: true},
	}, o)
}
