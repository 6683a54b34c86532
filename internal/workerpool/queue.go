package workerpool

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Task is a unit of work in a Queue, which defines the meaning of its fields.
type Task struct{ Node, Lo, Hi int }

// A Queue is a scheduling policy over tasks that may depend on each other. Calls to Claim and
// Complete are serialized, and calls to Run are concurrent.
type Queue interface {
	// Claim removes a task whose dependencies have completed, if there is one.
	Claim(worker int) (task Task, ok bool)
	// Run executes a claimed task.
	Run(task Task)
	// Complete releases the tasks that depend on a task that has run.
	Complete(task Task)
}

// A Drain runs the tasks of a queue on the other workers, while its caller is still adding tasks.
type Drain struct {
	job      drainJob
	isForked bool
	staged   *StagedQueue // for an executor
}

// StartDrain starts to run the tasks of queue on up to workerCount workers. The caller must then call Wait,
// and is worker 0 from that call on.
func StartDrain(queue Queue, workerCount int) *Drain {
	d := &Drain{job: drainJob{queue: queue, cpus: make([]atomic.Int32, workerCount)}}
	for range workerCount {
		d.job.parkers = append(d.job.parkers, newParker())
	}
	d.job.cpus[0].Store(int32(currentCPU() + 1))
	if workerCount = min(workerCount, Workers()); workerCount > 1 && busy.CompareAndSwap(false, true) {
		if executor != nil {
			d.staged = &StagedQueue{Queue: queue}
		} else {
			d.isForked = true
			fork(&d.job, workerCount, workerCount, workerCount)
		}
	}
	return d
}

// Update calls addTasks, which changes the queue, while no Claim or Complete is running.
func (d *Drain) Update(addTasks func()) {
	if d.staged != nil {
		d.staged.Updates = append(d.staged.Updates, StagedUpdate{time.Now(), addTasks})
		return
	}
	d.job.lockAndSignal(addTasks)
}

// Wait returns when every task has run. If a task has panicked, no more are claimed, and Wait repeats the panic.
func (d *Drain) Wait() {
	d.job.lockAndSignal(func() { d.job.isClosed = true })
	switch {
	case d.staged != nil:
		defer busy.Store(false)
		executor(d.staged, len(d.job.parkers))
	case d.isForked:
		join(func() { current.job = nil })
	default:
		Each(len(d.job.parkers), &d.job)
	}
}

// A drainJob has one iteration per worker, which claims and runs tasks until none is left.
type drainJob struct {
	queue   Queue
	parkers []*parker
	cpus    []atomic.Int32 // where each worker last claimed a task, plus 1

	mutex        sync.Mutex
	runningCount int
	isClosed     bool // no more tasks will be added
	stopped      bool
	eventCount   atomic.Int64 // incremented when tasks are added, a task completes or a worker exits
}

// lockAndSignal calls change with the mutex held, and then wakes the workers that are waiting for a task.
func (d *drainJob) lockAndSignal(change func()) {
	d.lock()
	change()
	d.mutex.Unlock()
	d.eventCount.Add(1)
	for _, p := range d.parkers {
		p.unpark()
	}
}

// lock spins for longer than Mutex.Lock does, as the mutex is held for far less time than parking takes.
func (d *drainJob) lock() {
	for range 1000 {
		if d.mutex.TryLock() {
			return
		}
	}
	d.mutex.Lock()
}

func (d *drainJob) Run(worker, _ int) {
	defer d.lockAndSignal(func() { d.stopped = true }) // also after a panic, since the other workers would wait for its task
	for task, ok := d.claimTask(worker); ok; task, ok = d.claimTask(worker) {
		d.queue.Run(task)
		d.lockAndSignal(func() {
			d.queue.Complete(task)
			d.runningCount--
		})
	}
}

// claimTask blocks until a task is ready, or returns false once none can become ready.
func (d *drainJob) claimTask(worker int) (task Task, ok bool) {
	for {
		d.avoidSharedCPU(worker)
		d.lock()
		eventCount := d.eventCount.Load()
		if !d.stopped {
			if task, ok = d.queue.Claim(worker); ok {
				d.runningCount++
			}
		}
		finished := d.stopped || d.isClosed && d.runningCount == 0
		d.mutex.Unlock()
		if ok || finished {
			return task, ok
		}
		d.parkers[worker].waitUntil(func() bool { return d.eventCount.Load() != eventCount })
	}
}

const unknownCPU = -1

// avoidSharedCPU migrates a worker that is on another worker's CPU. Beside a busy process, Linux counts
// two workers on one CPU as balanced, and leaves the process a whole CPU of its own.
func (d *drainJob) avoidSharedCPU(worker int) {
	cpu, occupied := currentCPU(), make([]int, 0, 64)
	for other := range d.cpus {
		if otherCPU := int(d.cpus[other].Load()) - 1; other != worker && otherCPU != unknownCPU {
			occupied = append(occupied, otherCPU)
		}
	}
	if worker > 0 && slices.Contains(occupied, cpu) { // worker 0 also runs the serial code, and so stays
		migrateThread(occupied)
		cpu = currentCPU()
	}
	if int(d.cpus[worker].Load()) != cpu+1 {
		d.cpus[worker].Store(int32(cpu + 1))
	}
}
