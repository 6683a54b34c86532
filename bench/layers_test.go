package bench_test

import (
	"runtime"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// A sequenceSize is a batch of sequences of vectors. peers/layers.py has the same cases.
type sequenceSize struct {
	name                     string
	batchSize, length, width int
}

var sequenceSizes = []sequenceSize{{"small", 2, 4, 16}, {"awkward", 37, 19, 75}, {"medium", 32, 32, 128}, {"large", 64, 16, 512}}

func BenchmarkLayers(b *testing.B) {
	type V = autograd.Var[float32]
	for _, s := range sequenceSizes {
		rng, sequences := tensor.NewRNG(0), []int{s.batchSize, s.length, s.width}
		runLayer := func(family string, layer nn.Layer[float32], shape ...int) {
			b.Run(family+"/"+s.name, timeGradient(func(x []V) V { return layer.Forward(x[0]) }, shape))
		}
		lstm := nn.NewLSTM[float32](rng, s.width, s.width, nn.RecurrentOptions{})
		runLayer("lstm", lstm, sequences...)
		runLayer("lstmmixed", nn.Func[float32](func(x V) V {
			x.Tape().SetPrecision(tensor.Mixed)
			return lstm.Forward(x)
		}), sequences...)
		runLayer("gru", nn.NewGRU[float32](rng, s.width, s.width, nn.RecurrentOptions{}), sequences...)
		cell, state := nn.NewLSTMCell[float32](rng, s.width, s.width), tensor.Normal[float32](rng, s.batchSize, s.width)
		runLayer("lstmcell", nn.Func[float32](func(x V) V {
			hidden, _ := cell.Step(x, x.Tape().Const(state), x.Tape().Const(state))
			return hidden
		}), s.batchSize, s.width)
		channels := s.width / 4
		runLayer("conv1d", nn.NewConv1D[float32](rng, channels, channels, 5, tensor.Conv1DOptions{Padding: 2}), s.batchSize, channels, 8*s.length)
		var blocks nn.Sequential[float32]
		for range 4 {
			blocks = append(blocks, nn.Checkpointed[float32]{nn.NewLinear[float32](rng, s.width, s.width), nn.Tanh[float32](), nn.NewDropout[float32](rng, 0.1)})
		}
		runLayer("checkpoint", blocks, s.batchSize*s.length, s.width)
		b.Run("perexample/"+s.name, func(b *testing.B) { timeClippedGradients(b, s) })
		b.Run("minibatches/"+s.name, func(b *testing.B) { timeEpoch(b, s) })
	}
}

// timeClippedGradients times the sum of an MLP's per-example gradients, each clipped to a norm of 1.
func timeClippedGradients(b *testing.B, s sequenceSize) {
	rng, tape := tensor.NewRNG(0), autograd.NewTape[float32]()
	net := nn.Sequential[float32]{nn.NewLinear[float32](rng, s.width, s.width), nn.Tanh[float32](), nn.NewLinear[float32](rng, s.width, 10)}
	params, inputs, labels := nn.ParamsOf[float32](net), tensor.Normal[float32](rng, s.batchSize, s.width), cycle(s.batchSize, 10)
	computeLoss := func(i int) autograd.Var[float32] {
		return nn.CrossEntropy(net.Forward(tape.Const(inputs.Rows(i, i+1))), labels[i:i+1])
	}
	timeWarm(b, func() {
		var sum autograd.Gradients[float32]
		for _, grads := range autograd.PerExampleGradients(tape, s.batchSize, computeLoss) {
			sum.AddScaled(float32(min(1, 1/optim.Norm(params, grads))), grads)
		}
	})
}

// timeEpoch times the shuffling and copying of s.length minibatches.
func timeEpoch(b *testing.B, s sequenceSize) {
	rng, tape, exampleCount := tensor.NewRNG(0), autograd.NewTape[float32](), s.batchSize*s.length
	inputs, labels := tensor.Normal[float32](rng, exampleCount, s.width), cycle(exampleCount, exampleCount)
	timeWarm(b, func() {
		for batch := range nn.Minibatches(rng, exampleCount, s.batchSize) {
			tape.Reset()
			batch.Gather(tape, inputs)
			batch.Select(labels)
		}
	})
}

// BenchmarkCheckpointMemory reports the heap that a tape holds after a gradient through 256 layers, in 16 segments.
func BenchmarkCheckpointMemory(b *testing.B) {
	const segmentCount, segmentLength, width = 16, 16, 64
	rng := tensor.NewRNG(0)
	var segment, plain, checkpointed nn.Sequential[float32]
	for range segmentLength {
		segment = append(segment, nn.Residual[float32]{nn.NewLinear[float32](rng, width, width), nn.Tanh[float32]()})
	}
	for range segmentCount {
		plain, checkpointed = append(plain, segment), append(checkpointed, nn.Checkpointed[float32](segment))
	}
	for _, c := range []struct {
		name      string
		net       nn.Sequential[float32]
		batchSize int
	}{{"plain/16", plain, 16}, {"checkpointed/16", checkpointed, 16}, {"plain/512", plain, 512}, {"checkpointed/512", checkpointed, 512}} {
		b.Run(c.name, func(b *testing.B) {
			inputs, baseline, tape := tensor.Normal[float32](rng, c.batchSize, width), measureHeapBytes(), autograd.NewTape[float32]()
			timeWarm(b, func() {
				tape.Reset()
				autograd.BackwardParallel(tape, c.batchSize, func() autograd.Var[float32] { return c.net.Forward(tape.Const(inputs)).Mean() })
			})
			b.ReportMetric((measureHeapBytes()-baseline)/1e6, "heap-MB")
			runtime.KeepAlive(tape)
		})
	}
}

func measureHeapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools of scratch memory
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
