package autograd_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// runInRandomOrder is an executor that claims every ready task, and runs one of the latest at random.
// A kernel whose dependency is missing from the graph then runs before it.
func runInRandomOrder(queue workerpool.Queue, workerCount int) {
	rng := rand.New(rand.NewPCG(1, uint64(workerCount)))
	var claimed []workerpool.Task
	for {
		for task, ok := queue.Claim(0); ok; task, ok = queue.Claim(0) {
			claimed = append(claimed, task)
		}
		if len(claimed) == 0 {
			return
		}
		index := len(claimed) - 1 - rng.IntN(min(len(claimed), 2))
		queue.Run(claimed[index])
		queue.Complete(claimed[index])
		claimed = slices.Delete(claimed, index, index+1)
	}
}

// requireSameBitsInParallel compares the loss, and the gradients of the Vars that forward returns and of
// all parameters, between Backward on one worker and BackwardParallel.
func requireSameBitsInParallel[T tensor.Float](t *testing.T, batchSize int, precision tensor.Precision, forward func(*autograd.Tape[T]) (autograd.Var[T], []autograd.Var[T])) {
	t.Helper()
	run := func(tape *autograd.Tape[T]) (results []tensor.Tensor[T]) {
		var variables []autograd.Var[T]
		tape.SetPrecision(precision)
		loss, grads := autograd.BackwardParallel(tape, batchSize, func() (loss autograd.Var[T]) {
			loss, variables = forward(tape)
			return loss
		})
		for v := range tape.All() {
			if v.Param() != nil && v.Tracked() {
				variables = append(variables, v)
			}
		}
		for _, v := range variables {
			results = append(results, grads.Of(v))
		}
		return append(results, loss.Value())
	}
	defer workerpool.OverrideCPUCount(3)()
	defer tensor.SetWorkers(tensor.SetWorkers(1))
	defer workerpool.SetExecutor(nil)
	expected := run(autograd.NewTape[T]())
	for _, executor := range []func(workerpool.Queue, int){runInRandomOrder, nil} {
		for workerCount := 2; workerCount <= min(3, batchSize); workerCount++ {
			tensor.SetWorkers(workerCount)
			workerpool.SetExecutor(executor)
			for i, actual := range run(autograd.NewTape[T]()) {
				if slices.Compare(actual.Data(), expected[i].Data()) != 0 {
					t.Fatalf("batchSize=%d workerCount=%d precision=%v: result %d of shape %v differs by %v",
						batchSize, workerCount, precision, i, actual.Shape(), actual.Sub(expected[i]).Abs().Max())
				}
			}
		}
	}
}

// deferred returns x as the result of a kernel that is large enough to be deferred, and so are its uses.
func deferred(x Var) Var {
	if x.View().Size() == 0 {
		return x
	}
	rows := x.Reshape(x.Shape()[:min(x.Rank(), 1)].Size(), -1)
	return rows.Pad(1, 0, 2*stream.GrainCost/rows.Dim(0)+1).Slice(1, 0, rows.Dim(1)).Reshape(x.Shape()...)
}

func TestParallelOperationsHaveSerialBits(t *testing.T) {
	table := operations[float64]()
	forEachOperation(t, func(t *testing.T, name string, inputs []Tensor, _ results[float64]) {
		for batchSize := 2; batchSize <= 4; batchSize++ { // some are a first axis of the inputs, and others are not
			requireSameBitsInParallel(t, batchSize, tensor.F32, func(tape *autograd.Tape[float64]) (Var, []Var) {
				var variables, arguments []Var
				for _, input := range inputs {
					variables = append(variables, tape.Var(input))
					arguments = append(arguments, deferred(variables[len(variables)-1]))
				}
				loss := deferred(table[name](arguments...)).Sin().Sum()
				for _, grad := range autograd.Grad(loss, variables...) {
					loss = loss.Add(grad.Square().Sum())
				}
				return loss, variables
			})
		}
	})
}

func TestParallelModelsHaveSerialBits(t *testing.T) {
	type V = autograd.Var[float32]
	type sequential = nn.Sequential[float32]
	rng := tensor.NewRNG(1)
	linear := func(inputs, outputs int) nn.Layer[float32] { return nn.NewLinear[float32](rng, inputs, outputs) }
	function := func(f func(V) V) nn.Layer[float32] { return nn.Func[float32](f) }
	shared, frozen, dropout := linear(96, 96), linear(96, 96), nn.NewDropout[float32](rng, 0.3)
	nn.ParamsOf[float32](frozen).Freeze()
	embedding := nn.NewEmbedding[float32](rng, 50, 96)
	models := map[string]struct {
		rowShape []int
		layer    nn.Layer[float32]
	}{
		"mlp": {[]int{96}, sequential{linear(96, 600), nn.GELU[float32](), nn.NewLayerNorm[float32](600), linear(600, 70), dropout, linear(70, 1)}},
		"nchw": {[]int{16, 12, 12}, sequential{
			nn.NewConv2D[float32](rng, 16, 16, 3, 1, 1), nn.NewGroupNorm[float32](4, 16), nn.MaxPool2D[float32](2), nn.Upsample[float32](2),
			nn.NewConv2DWith[float32](rng, 16, 16, 3, 3, tensor.ConvOptions{Groups: 16}), nn.NewConv2D[float32](rng, 16, 24, 3, 2, 1),
			nn.NewConvTranspose2D[float32](rng, 24, 12, 3, 3, tensor.ConvOptions{Stride: [2]int{2, 2}}), nn.UpsampleBilinear[float32](2), nn.AvgPool2D[float32](3),
		}},
		"nhwc": {[]int{12, 12, 3}, sequential{
			nn.NewWindowLinear[float32](rng, 3, 32, 4, 1, 1), nn.SiLU[float32](), nn.NewWindowLinear[float32](rng, 32, 32, 3, 1, 1), nn.NewWindowLinear[float32](rng, 32, 40, 3, 2, 1),
		}},
		"attention": {[]int{70, 64}, nn.Residual[float32]{nn.NewRMSNorm[float32](64), nn.NewMultiheadAttention[float32](rng, 64, 1, true)}},
		"recurrent": {[]int{4, 96}, function(func(x V) V {
			h := embedding.Lookup(x.Tape(), make([]int, x.Dim(0)))
			for step := range x.Dim(1) {
				h = shared.Forward(h).Add(x.Slice(1, step, step+1).Squeeze(1)).Tanh()
			}
			return h
		})},
		"frozen backbone": {[]int{8, 96}, sequential{function(func(x V) V {
			return x.Tape().Tidy(func() V { return frozen.Forward(x.StopGradient()).ReLU() })
		}), shared}},

		// The rows of the remaining models interact.
		"batch norm":  {[]int{8, 96}, sequential{shared, nn.NewBatchNorm[float32](8), nn.ReLU[float32](), linear(96, 40)}},
		"batch mean":  {[]int{8, 96}, sequential{shared, function(func(x V) V { return x.Sub(x.Mean(0)) }), shared}},
		"contrastive": {[]int{96}, sequential{linear(96, 512), function(func(x V) V { return x.MatMul(x.Transpose()).LogSoftmax(0) })}},
		"rolled rows": {[]int{8, 96}, sequential{shared, function(func(x V) V {
			return x.Mul(autograd.Concat(0, x.Slice(0, 1, x.Dim(0)), x.Slice(0, 0, 1)))
		}), shared}},
		"attention across rows": {[]int{96}, sequential{shared, nn.NewMultiheadAttention[float32](rng, 96, 2, false)}},
		"value read in Go":      {[]int{8, 96}, sequential{shared, function(func(x V) V { return x.Scale(slices.Max(x.View().Data())) }), shared}},
		"custom operation": {[]int{8, 96}, sequential{shared, function(func(x V) V {
			reverse := func(v V) tensor.Tensor[float32] {
				out := v.Tape().Arena().Empty(v.Shape()...)
				copy(out.Data(), v.View().Data())
				slices.Reverse(out.Data())
				return out
			}
			return autograd.Record("Reverse", reverse(x), []V{x}, func(g, _ V, _ int) V { return g.Tape().Const(reverse(g)) })
		}), shared}},
		"reused scratch": {[]int{8, 96}, sequential{shared, function(func(x V) V {
			heap, arena := tensor.Zeros[float32](x.Shape()...), x.Tape().Arena().Empty(x.Shape()...)
			heapData, arenaData, indices := heap.Data(), arena.Data(), make([]int, 8)
			for i := range 3 {
				for j := range heapData {
					heapData[j], arenaData[j], indices[j%8] = float32(i), float32(i+j%3), (i+j)%8
				}
				x = x.Add(x.Tape().Const(x.View().Gather(1, indices).Mul(arena).Add(x.View().Mul(heap))))
			}
			return x
		})}},
	}
	batchSizes, precisions := []int{2, 7, 32}, []tensor.Precision{tensor.F32, tensor.BF16, tensor.Mixed}
	if testing.Short() {
		batchSizes, precisions = []int{7}, precisions[2:]
	}
	for name, model := range models {
		t.Run(name, func(t *testing.T) {
			for _, batchSize := range batchSizes {
				input := tensor.Normal[float32](tensor.NewRNG(2), append([]int{batchSize}, model.rowShape...)...)
				for _, precision := range precisions {
					requireSameBitsInParallel(t, batchSize, precision, func(tape *autograd.Tape[float32]) (V, []V) {
						*dropout.RNG = *tensor.NewRNG(3)
						x := tape.Var(input)
						return model.layer.Forward(x).Sin().Sum().Square(), []V{x}
					})
				}
			}
		})
	}
}

// Each instruction combines earlier values, by rows or across them, so buffers are freed and reused in every pattern.
func TestParallelRandomProgramsHaveSerialBits(t *testing.T) {
	const batchSize, width = 6, 1536
	instructions := []func(a, b Var) Var{
		Var.Add, Var.Mul,
		func(a, _ Var) Var { return a.Tanh() },
		func(a, b Var) Var { return a.Sub(b.Mean(0)) },
		func(a, b Var) Var { return a.Mul(b.Mean(1).Unsqueeze(1)) },
		func(a, _ Var) Var { return a.Reshape(width, batchSize).Transpose() },
		func(a, _ Var) Var { return a.Gather(0, []int{5, 0, 0, 2, 3, 1}) },
		func(a, b Var) Var { return autograd.Concat(0, a.Slice(0, 3, 6), b.Slice(0, 1, 4)) },
		func(a, b Var) Var { return autograd.Concat(1, a.Slice(1, 0, width/2), b.Slice(1, 0, width/2)) },
		func(a, _ Var) Var { // each half has batchSize rows of its own, which are not the shards' rows of a
			halves := a.Reshape(2*batchSize, -1)
			return autograd.Concat(1, halves.Slice(0, batchSize, 2*batchSize), halves.Slice(0, 0, batchSize))
		},
		func(a, b Var) Var { return a.MatMul(b.Transpose()).Softmax(-1).MatMul(b) },
		func(a, _ Var) Var { return a.Reshape(-1, 64).LayerNorm(1e-3).Reshape(batchSize, width) },
		func(a, b Var) Var { return a.Add(b.Tape().Tidy(func() Var { return b.StopGradient().Cos().Exp() })) },
	}
	input := tensor.Normal[float64](tensor.NewRNG(1), batchSize, width)
	programCount := 60
	if testing.Short() {
		programCount = 10
	}
	for seed := range programCount {
		requireSameBitsInParallel(t, batchSize, tensor.F32, func(tape *autograd.Tape[float64]) (Var, []Var) {
			rng, values := tensor.NewRNG(uint64(seed)), []Var{tape.Var(input)}
			for range 16 {
				values = append(values, instructions[rng.IntN(len(instructions))](values[len(values)-1], values[rng.IntN(len(values))]))
			}
			return values[len(values)-1].Sin().Sum(), values[:1]
		})
	}
}

func TestParallelBatchHasOneBarrier(t *testing.T) {
	defer workerpool.OverrideCPUCount(4)()
	barrierCount := 0
	workerpool.SetExecutor(func(queue workerpool.Queue, workerCount int) {
		barrierCount++
		runInRandomOrder(queue, workerCount)
	})
	defer workerpool.SetExecutor(nil)
	rng, tape := tensor.NewRNG(1), autograd.NewTape[float32]()
	model := nn.Sequential[float32]{
		nn.NewConv2D[float32](rng, 1, 8, 3, 1, 1), nn.MaxPool2D[float32](2), nn.ReLU[float32](), nn.Flatten[float32](),
		nn.NewDropout[float32](rng, 0.5), nn.NewLinear[float32](rng, 8*8*8, 64), nn.NewLayerNorm[float32](64), nn.NewLinear[float32](rng, 64, 10),
	}
	images := tensor.Normal[float32](rng, 64, 1, 16, 16)
	barrierCount = 0
	autograd.BackwardParallel(tape, 64, func() autograd.Var[float32] {
		return nn.CrossEntropy(model.Forward(tape.Const(images)), make([]int, 64))
	})
	if barrierCount != 1 {
		t.Errorf("barrierCount=%d, expected 1", barrierCount)
	}
}

func TestShardingStopsWhereWeightsDominateTheCost(t *testing.T) {
	defer workerpool.OverrideCPUCount(2)()
	layer := nn.NewLinear[float32](tensor.NewRNG(1), 512, 512)
	for batchSize, expected := range map[int]bool{1: false, 4: false, 256: true} {
		tape := autograd.NewTape[float32]()
		autograd.BackwardParallel(tape, batchSize, func() autograd.Var[float32] {
			return layer.Forward(tape.Const(tensor.Zeros[float32](batchSize, 512))).Sum()
		})
		if tape.Reset(); tape.Shards(batchSize) != expected {
			t.Errorf("Shards(%d)=%v after one batch, expected %v", batchSize, !expected, expected)
		}
	}
}

func TestBackwardParallelRecoversFromPanic(t *testing.T) {
	defer workerpool.OverrideCPUCount(2)()
	tape := autograd.NewTape[float64]()
	var y Var
	requirePanic(t, func() {
		autograd.BackwardParallel(tape, 2, func() Var {
			y = tape.Var(tensor.Full(3.0, 2, 1<<14)).Square()
			return y
		})
	}, "exactly one element")
	if !tape.Shards(4) || y.View().At(1, -1) != 9 {
		t.Errorf("after a panic, Shards=%v and y=%v, expected true and 9", tape.Shards(4), y.View().At(1, -1))
	}
	requirePanic(t, func() {
		autograd.BackwardParallel(tape, 2, func() Var { return autograd.NewTape[float64]().Scalar(1) })
	}, "another tape")
}

func TestDeferredValueSupportsConcurrentReaders(t *testing.T) {
	defer workerpool.OverrideCPUCount(2)()
	tape := autograd.NewTape[float64]()
	autograd.BackwardParallel(tape, 4, func() Var {
		y := tape.Var(tensor.Full(3.0, 4, 1<<13)).Square()
		var readers sync.WaitGroup
		for row := range 4 {
			readers.Go(func() {
				if actual := y.View().Row(row)[0]; actual != 9 {
					t.Errorf("row %d starts with %v, expected 9", row, actual)
				}
			})
		}
		readers.Wait()
		return y.Sum()
	})
}
