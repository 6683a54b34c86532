package bench_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowgrad/flowgrad/bench"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/tensor"
)

// BenchmarkFMALimit measures the hardware limit of the kernel in use: float32 multiply-adds on
// every core, with no memory traffic.
func BenchmarkFMALimit(b *testing.B) {
	k := kernel.For[float32]()
	if k.Saturate() == 0 {
		b.Skip("the portable kernel has no assembly to measure")
	}
	var flops atomic.Int64
	for b.Loop() {
		var cores sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			cores.Go(func() {
				for range 1000 {
					flops.Add(int64(k.Saturate()))
				}
			})
		}
		cores.Wait()
	}
	reportGFLOPS(b, float64(flops.Load())/float64(b.N))
}

// A trainingWorkload is a network whose training step is timed with different numbers of workers.
type trainingWorkload struct {
	name    string
	newStep func(b *testing.B, precision tensor.Precision) (step func())
}

func listTrainingWorkloads() []trainingWorkload {
	newFlowWorkload := func(name string, config flow.Config, batchSize int) trainingWorkload {
		return trainingWorkload{name, func(b *testing.B, precision tensor.Precision) func() { return stepper(b, config, batchSize, precision) }}
	}
	workloads := []trainingWorkload{
		newFlowWorkload("default", bench.Default(), flow.DefaultPlan().Batch),
		newFlowWorkload("residual", bench.Reference(), 256),
		{"vector", newVectorStep},
	}
	for _, model := range models {
		workloads = append(workloads, trainingWorkload{model.name, func(_ *testing.B, precision tensor.Precision) func() {
			step := model.build(tensor.NewRNG(0), model.batch).stepper(precision)
			return func() { step() }
		}})
	}
	return workloads
}

// newVectorStep trains the default network for vector data, on 8 dimensions with conditions of 4.
func newVectorStep(b *testing.B, precision tensor.Precision) (step func()) {
	rng := tensor.NewRNG(0)
	data := flow.Points{X: tensor.Normal[float32](rng, 10000, 8), Conditions: tensor.Normal[float32](rng, 10000, 4)}
	config, plan := flow.DesignFor(data).For(data)
	plan.Steps, plan.Precision = flow.MaxSteps, precision
	trainer, err := flow.NewTrainer(bench.Model(b, config), data, plan)
	if err != nil {
		b.Fatal(err)
	}
	return func() {
		if _, err := trainer.Step(); err != nil {
			b.Fatal(err)
		}
	}
}

// timeWithWorkers returns the mean time of work, after one call that warms the workers' caches.
func timeWithWorkers(workerCount int, work func()) time.Duration {
	const callCount = 4
	defer tensor.SetWorkers(tensor.SetWorkers(workerCount))
	work()
	start := time.Now()
	for range callCount {
		work()
	}
	return time.Since(start) / callCount
}

func median(durations []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(durations))[len(durations)/2]
}

// reportSpeedup alternates between two timings, so that drift affects both, and compares their medians.
func reportSpeedup(b *testing.B, timeSerial, timeParallel func() time.Duration) {
	var serial, parallel []time.Duration
	for b.Loop() {
		serial, parallel = append(serial, timeSerial()), append(parallel, timeParallel())
	}
	b.ReportMetric(float64(median(parallel)), "ns/op")
	b.ReportMetric(float64(median(serial)), "serial-ns/op")
	b.ReportMetric(float64(median(serial))/float64(median(parallel)), "speedup")
}

// BenchmarkWorkers reports the speedup of a worker on every CPU over one worker.
func BenchmarkWorkers(b *testing.B) {
	compare := func(b *testing.B, work func()) {
		reportSpeedup(b, func() time.Duration { return timeWithWorkers(1, work) }, func() time.Duration { return timeWithWorkers(0, work) })
	}
	for _, workload := range listTrainingWorkloads() {
		runAt(b, "train/"+workload.name, []tensor.Precision{tensor.F32, tensor.Mixed}, func(b *testing.B, precision tensor.Precision) {
			compare(b, workload.newStep(b, precision))
		})
	}
	b.Run("sample", func(b *testing.B) {
		sampler := flow.Sampler{Field: bench.Model(b, bench.Reference()), Guidance: flow.CFG{W: 2}}
		compare(b, func() { bench.Sample(b, sampler, bench.Labels(100)) })
	})
}

// BenchmarkBusyMachine reports the speedup of all workers beside one process that spins, over one worker
// on an idle machine. With n CPUs, a fair scheduler limits it to about n − 1/2.
func BenchmarkBusyMachine(b *testing.B) {
	for _, workload := range listTrainingWorkloads() {
		b.Run(workload.name, func(b *testing.B) {
			step := workload.newStep(b, tensor.TrainingPrecision())
			reportSpeedup(b, func() time.Duration { return timeWithWorkers(1, step) }, func() time.Duration {
				spinner := exec.CommandContext(b.Context(), "sh", "-c", "while :; do :; done")
				if err := spinner.Start(); err != nil {
					b.Skip("cannot start the spinning process:", err)
				}
				defer func() { _, _ = spinner.Process.Kill(), spinner.Wait() }() // Wait reports only the kill
				timeWithWorkers(0, step)                                         // until the OS has balanced the threads
				return (timeWithWorkers(0, step) + timeWithWorkers(0, step)) / 2
			})
		})
	}
}

// BenchmarkSmallBatch times a training step on batches that are too small to keep every shard efficient.
func BenchmarkSmallBatch(b *testing.B) {
	for _, config := range []flow.Config{bench.Default(), bench.Reference()} {
		for _, batchSize := range []int{1, 4, 16, 32} {
			b.Run(fmt.Sprintf("%s/%d", config.Architecture, batchSize), func(b *testing.B) {
				for step := stepper(b, config, batchSize, tensor.TrainingPrecision()); b.Loop(); {
					step()
				}
			})
		}
	}
}
