// Package workerpool runs parallel loops and task queues on persistent goroutines.
//
// A kernel often takes less time than waking a thread does, so workers spin briefly between jobs
// before they park. One job runs at a time: a caller that finds the pool busy, as a nested call
// does, runs its job on its own goroutine.
package workerpool

import (
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
)

// A Job is a loop whose iterations are independent.
type Job interface {
	// Run executes the iterations in [lo, hi).
	Run(lo, hi int)
}

// Func adapts a function to Job. A closure costs an allocation that a struct does not.
type Func func(lo, hi int)

// Run calls f.
func (f Func) Run(lo, hi int) { f(lo, hi) }

// A Loop is a job with the arguments that Split takes for it.
type Loop struct {
	Job
	IterationCount, Grain int
}

const maxChunks = 1024

var (
	workerLimit atomic.Int64 // 0 for no limit
	cpuCount    atomic.Int64
	busy        atomic.Bool // the goroutine that sets it owns the variables below

	callerParker = newParker()
	parkers      = []*parker{callerParker} // by worker index
	jobBoxes     = map[reflect.Type]Job{}  // one heap copy per job type, so that a call allocates nothing
	current      struct {
		job                                     Job
		iterationCount, chunkCount, workerCount int
		failOnce                                sync.Once
		rethrow                                 func() // repeats the first panic or Goexit in the caller
	}
)

// shared holds the variables that workers poll, padded against false sharing.
var shared struct {
	generation              atomic.Int64 // incremented for each job
	chunkCount, workerCount atomic.Int64
	exceedsQuota            atomic.Bool
	_                       [128]byte
	unfinishedCount         atomic.Int64
	_                       [128]byte
	unclaimed               [maxChunks]atomic.Bool
}

func init() { cpuCount.Store(int64(runtime.NumCPU())) }

// OverrideCPUCount makes the pool behave as on a machine with count CPUs until restore is called, for tests.
func OverrideCPUCount(count int) (restore func()) {
	maxProcs, actualCount := runtime.GOMAXPROCS(count), cpuCount.Swap(int64(count))
	return func() {
		runtime.GOMAXPROCS(maxProcs)
		cpuCount.Store(actualCount)
	}
}

// SetWorkers limits the number of goroutines that run one job, and returns the previous limit.
// With a limit of 0, only GOMAXPROCS and the CPU count apply.
func SetWorkers(limit int) int { return int(workerLimit.Swap(int64(max(limit, 0)))) }

// Workers returns the number of goroutines that would run a job submitted now.
func Workers() int {
	if busy.Load() {
		return 1
	}
	count := min(runtime.GOMAXPROCS(0), int(cpuCount.Load()), maxChunks)
	if limit := int(workerLimit.Load()); limit > 0 {
		count = min(count, limit)
	}
	return count
}

// Split runs iterations [0, n) of job with static scheduling: one chunk per worker, each of at least
// grain iterations. A panic or runtime.Goexit in any chunk is repeated in the caller.
func Split[J Job](n, grain int, job J) {
	if n < 2*grain {
		job.Run(0, n)
		return
	}
	run(job, n, min(Workers(), n/max(grain, 1)), maxChunks)
}

// Each is Split with dynamic scheduling: workers claim iterations one by one, so a slow core runs fewer.
func Each[J Job](n int, job J) {
	if n < 2 { // Workers takes the scheduler's lock, which goroutines with small jobs would contend for
		job.Run(0, n)
		return
	}
	run(job, n, min(n, maxChunks), Workers())
}

func run[J Job](job J, n, chunkCount, workerCount int) {
	workerCount = min(workerCount, chunkCount)
	if workerCount < 2 || !busy.CompareAndSwap(false, true) {
		job.Run(0, n)
		return
	}
	box, ok := jobBoxes[reflect.TypeFor[J]()].(*jobBox[J])
	if !ok {
		box = new(jobBox[J])
		jobBoxes[reflect.TypeFor[J]()] = box
	}
	box.job = job
	fork(box, n, chunkCount, workerCount)
	join(func() { *box = jobBox[J]{} })
}

type jobBox[J Job] struct{ job J }

func (b *jobBox[J]) Run(lo, hi int) { b.job.Run(lo, hi) }

// fork publishes job to the workers, for the goroutine that has set busy.
func fork(job Job, n, chunkCount, workerCount int) {
	current.job, current.iterationCount, current.chunkCount = job, n, chunkCount
	current.failOnce, current.rethrow = sync.Once{}, nil
	if current.workerCount = workerCount; executor != nil {
		return
	}
	for len(parkers) < workerCount {
		parkers = append(parkers, newParker())
		go runWorker(len(parkers)-1, parkers[len(parkers)-1])
	}
	if exceeds := float64(workerCount) > cpuQuota(); exceeds != shared.exceedsQuota.Load() {
		shared.exceedsQuota.Store(exceeds)
	}
	shared.unfinishedCount.Store(int64(chunkCount))
	shared.chunkCount.Store(int64(chunkCount))
	shared.workerCount.Store(int64(workerCount))
	for chunk := range chunkCount {
		shared.unclaimed[chunk].Store(true)
	}
	shared.generation.Add(1)
	for _, p := range parkers[1:workerCount] {
		p.unpark()
	}
}

// join runs chunks of the current job as worker 0, and waits for the other workers' chunks. It then calls
// cleanUp, and releases the pool.
func join(cleanUp func()) {
	defer func() { // also after a Goexit
		callerParker.waitUntil(func() bool { return shared.unfinishedCount.Load() == 0 })
		rethrow := current.rethrow
		cleanUp()
		if busy.Store(false); rethrow != nil {
			rethrow()
		}
	}()
	if executor != nil {
		executor(&loopQueue{claimed: make([]bool, current.chunkCount), workerCount: current.workerCount}, current.workerCount)
	} else {
		runChunks(0)
	}
}

func runWorker(worker int, p *parker) {
	defer func() { go runWorker(worker, p) }() // only a job's Goexit ends the goroutine
	for generation := int64(0); ; {
		p.waitUntil(func() bool {
			return shared.generation.Load() != generation && int64(worker) < shared.workerCount.Load()
		})
		generation = shared.generation.Load()
		runChunks(worker)
	}
}

// chunkIndex returns the chunk that a worker tries to claim at the given attempt. It starts at its own
// partition, which its cache probably holds from the previous job, and then steals from the others'.
func chunkIndex(worker, attempt, workerCount, chunkCount int) int {
	return (worker*chunkCount/workerCount + attempt) % chunkCount
}

// runChunks runs every chunk that is still unclaimed, so the caller never waits for a parked worker.
func runChunks(worker int) {
	chunkCount, workerCount := int(shared.chunkCount.Load()), int(shared.workerCount.Load())
	for attempt := range chunkCount {
		chunk := chunkIndex(worker, attempt, workerCount, chunkCount)
		if shared.unclaimed[chunk].Load() && shared.unclaimed[chunk].CompareAndSwap(true, false) {
			runChunk(chunk)
		}
	}
}

func chunkStart(chunk int) int {
	return int(int64(chunk) * int64(current.iterationCount) / int64(current.chunkCount))
}

func runChunk(chunk int) {
	returned := false
	defer func() {
		if !returned {
			recordFailure(recover())
		}
		if shared.unfinishedCount.Add(-1) == 0 {
			callerParker.unpark()
		}
	}()
	current.job.Run(chunkStart(chunk), chunkStart(chunk+1))
	returned = true
}

// recordFailure stores the first panic of a job, or a Goexit if panicValue is nil.
func recordFailure(panicValue any) {
	current.failOnce.Do(func() {
		if current.rethrow = runtime.Goexit; panicValue != nil {
			current.rethrow = func() { panic(panicValue) }
		}
	})
}
