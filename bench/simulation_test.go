package bench_test

import (
	"slices"
	"testing"
	"time"

	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/tensor"
)

// A simulator runs the worker pool's tasks on one core, in the order in which simulated workers would
// claim them from the real scheduling policy. A task takes its measured time, divided by its worker's speed.
// Serial code runs at speed 1. Contention for memory and locks, and waking a worker, take no time.
type simulator struct {
	speeds []float64 // of each worker
	// The time in parallel regions: on this machine's one core, and on the simulated machine.
	actualTime, simulatedTime time.Duration
}

func (s *simulator) execute(queue workerpool.Queue, workerCount int) {
	type runningTask struct {
		workerpool.Task
		endTime time.Duration
	}
	regionStart, now := time.Now(), time.Duration(0)
	staged, isStaged := queue.(*workerpool.StagedQueue)
	if !isStaged {
		staged = &workerpool.StagedQueue{Queue: queue}
	} else { // the other workers start while worker 0 is recording, which it does until regionStart
		now = staged.Updates[0].Time.Sub(regionStart)
	}
	for running := make([]*runningTask, workerCount); ; {
		next := -1 // the worker whose task ends first
		staged.AdvanceTo(regionStart.Add(now))
		for worker := range running {
			if running[worker] == nil && (worker > 0 || now >= 0) {
				start := time.Now()
				if task, ok := staged.Claim(worker); ok {
					queue.Run(task)
					running[worker] = &runningTask{task, now + time.Duration(float64(time.Since(start))/s.speeds[worker])}
				}
			}
			if running[worker] != nil && (next < 0 || running[worker].endTime < running[next].endTime) {
				next = worker
			}
		}
		var nextUpdate time.Duration // or else the end of the recording
		if len(staged.Updates) > 0 {
			nextUpdate = staged.Updates[0].Time.Sub(regionStart)
		}
		if now < 0 && (next < 0 || nextUpdate < running[next].endTime) {
			now = nextUpdate
			continue
		}
		if next < 0 {
			break
		}
		queue.Complete(running[next].Task)
		now, running[next] = running[next].endTime, nil
	}
	s.actualTime, s.simulatedTime = s.actualTime+time.Since(regionStart), s.simulatedTime+now
}

// simulateWork returns the time that work would take on workers of the given speeds.
func simulateWork(speeds []float64, work func()) time.Duration {
	s := &simulator{speeds: speeds}
	workerpool.SetExecutor(s.execute)
	defer workerpool.SetExecutor(nil)
	defer tensor.SetWorkers(tensor.SetWorkers(len(speeds)))
	start := time.Now()
	work()
	return time.Since(start) - s.actualTime + s.simulatedTime
}

// BenchmarkSimulatedWorkers reports the simulated speedup of a training step over one real worker.
func BenchmarkSimulatedWorkers(b *testing.B) {
	repeat := func(speed float64, count int) []float64 { return slices.Repeat([]float64{speed}, count) }
	for _, workload := range listTrainingWorkloads() {
		for _, machine := range []struct {
			name   string
			speeds []float64
		}{
			{"2", repeat(1, 2)}, {"4", repeat(1, 4)}, {"8", repeat(1, 8)}, {"16", repeat(1, 16)},
			{"4fast+4slow", append(repeat(1, 4), repeat(0.4, 4)...)},
		} {
			b.Run(workload.name+"/"+machine.name, func(b *testing.B) {
				step := workload.newStep(b, tensor.TrainingPrecision())
				defer workerpool.OverrideCPUCount(len(machine.speeds))()
				reportSpeedup(b, func() time.Duration { return timeWithWorkers(1, step) }, func() time.Duration {
					simulateWork(machine.speeds, step) // a warm-up, as in timeWithWorkers
					return median([]time.Duration{simulateWork(machine.speeds, step), simulateWork(machine.speeds, step), simulateWork(machine.speeds, step)})
				})
			})
		}
	}
}

func TestSimulatorDividesTaskTimeBySpeed(t *testing.T) {
	defer workerpool.OverrideCPUCount(2)()
	var durations []time.Duration
	s := &simulator{speeds: []float64{1, 0.5}}
	workerpool.SetExecutor(s.execute)
	defer workerpool.SetExecutor(nil)
	workerpool.Each(2, workerpool.Func(func(_, _ int) {
		start := time.Now()
		time.Sleep(5 * time.Millisecond)
		durations = append(durations, time.Since(start))
	}))
	if lower, upper := max(durations[0], 2*durations[1]), 2*s.actualTime-durations[0]; s.simulatedTime < lower || s.simulatedTime > upper {
		t.Errorf("simulatedTime=%v for tasks of %v, expected %v to %v", s.simulatedTime, durations, lower, upper)
	}
}

// Worker 1 runs the first task while worker 0 is recording, so the step ends well before the task's time has passed again.
func TestSimulatorOverlapsTasksWithRecording(t *testing.T) {
	defer workerpool.OverrideCPUCount(2)()
	s, queue := &simulator{speeds: []float64{1, 1}}, new(sleepQueue)
	workerpool.SetExecutor(s.execute)
	defer workerpool.SetExecutor(nil)
	drain := workerpool.StartDrain(queue, 2)
	drain.Update(func() { queue.taskCount++ })
	drain.Update(func() {})
	time.Sleep(sleepTaskTime)
	if drain.Wait(); s.actualTime < sleepTaskTime || s.simulatedTime > s.actualTime-sleepTaskTime {
		t.Errorf("simulatedTime=%v for a task of %v, of which %v overlap the recording", s.simulatedTime, s.actualTime, sleepTaskTime)
	}
}

const sleepTaskTime = 5 * time.Millisecond

type sleepQueue struct{ taskCount int }

func (q *sleepQueue) Claim(int) (_ workerpool.Task, ok bool) {
	ok, q.taskCount = q.taskCount > 0, max(q.taskCount-1, 0)
	return workerpool.Task{}, ok
}
func (*sleepQueue) Run(workerpool.Task)      { time.Sleep(sleepTaskTime) }
func (*sleepQueue) Complete(workerpool.Task) {}
