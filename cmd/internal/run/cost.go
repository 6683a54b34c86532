package run

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

// A Cost is what the remaining steps of a run are expected to take.
type Cost struct {
	Seconds float64
	Bytes   float64 // of memory, at the peak
}

const (
	// A weight has a live value, a gradient, two moments, an average, and a copy for previews that is also packed.
	bytesPerWeight = 7 * 4
	// The program, a sample grid and the batches of stable targets take about this much, and the collector adds a tenth to the rest.
	fixedBytes, headroom = 140e6, 1.1

	trialValues, trialSteps, trialTime = 1 << 18, 8, 300 * time.Millisecond
)

// CheckWeights refuses a network that could not be trained in this machine's memory, before it is built.
func CheckWeights(weights float64) error {
	return checkMemory(weights*bytesPerWeight, "choose a smaller network, or a smaller -size")
}

// Estimate tries a few steps on a copy of the network, with no more of a batch than surely fits, and
// scales what they take. It returns an error if the run needs more memory than the machine has.
func Estimate(t checkpoint.Training, material Material) (Cost, error) {
	held, plan := heapBytes(), t.Plan
	plan.Batch = min(plan.Batch, max(trialValues/t.Learner.Space().Dim, 4))
	plan.Steps = max(plan.Steps, trialSteps)
	plan.Rate = math.SmallestNonzeroFloat32 // a rate that diverges is for the run itself to report
	trainer, _, err := untrained(t.Learner, material, plan)
	if err != nil {
		return Cost{}, err
	}
	before := heapBytes()
	var times []time.Duration
	for began := time.Now(); len(times) < trialSteps && (len(times) < 2 || time.Since(began) < trialTime); {
		start := time.Now()
		if _, err := trainer.Step(); err != nil {
			return Cost{}, err
		}
		times = append(times, time.Since(start))
	}
	first := times[0]
	slices.Sort(times)
	typical := times[(len(times)-1)/2] // the first step is slow, as its memory is new
	if material.Teacher != nil {
		typical += (first - typical) / flow.RolloutInterval
	}
	weights, scale := float64(t.Learner.Params().Count()), float64(t.Plan.Batch)/float64(plan.Batch)
	activations := max(heapBytes()-before-4*weights, 0) // the gradients do not grow with the batch
	runtime.KeepAlive(trainer)
	runtime.GC() // so that the run reuses the trial's memory
	cost := Cost{
		Seconds: typical.Seconds() * scale * float64(t.Plan.Steps-t.StepsDone),
		Bytes:   fixedBytes + headroom*(held+weights*bytesPerWeight+activations*scale),
	}
	return cost, checkMemory(cost.Bytes, fmt.Sprintf("choose a -batch below %d, or a smaller -size", t.Plan.Batch))
}

// String gives two digits at most, as the estimate is no better.
func (c Cost) String() string {
	clock := fmt.Sprintf("%.0f s", math.Ceil(c.Seconds))
	if c.Seconds > 90*60 {
		clock = fmt.Sprintf("%.1f hours", c.Seconds/3600)
	} else if c.Seconds > 90 {
		clock = fmt.Sprintf("%.0f minutes", c.Seconds/60)
	}
	return fmt.Sprintf("about %s and %s of memory", clock, gigabytes(c.Bytes))
}

func gigabytes(bytes float64) string { return fmt.Sprintf("%.1f GB", bytes/1e9) }

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func checkMemory(needed float64, advice string) error {
	limit := float64(math.MaxInt)
	for _, find := range append([]memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup}, resourceLimits...) {
		if bytes, err := find(); err == nil {
			limit = min(limit, float64(bytes))
		}
	}
	if needed > limit {
		return fmt.Errorf("the run needs about %s of memory, but can have only %s here; %s", gigabytes(needed), gigabytes(limit), advice)
	}
	return nil
}
