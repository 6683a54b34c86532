package workerpool

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func Example() {
	squares := make([]int, 6)
	Split(len(squares), 1, Func(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			squares[i] = i * i
		}
	}))
	fmt.Println(squares)
	// Output: [0 1 4 9 16 25]
}

type counter []int

func (c counter) Run(lo, hi int) {
	for i := lo; i < hi; i++ {
		c[i]++
	}
}

func withProcs(t *testing.T, n int) {
	t.Cleanup(OverrideCPUCount(n))
}

func TestEveryIterationRunsOnce(t *testing.T) {
	withProcs(t, 5)
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for n := 0; n < 1500; n += 7 {
				visits := make(counter, n)
				Split(n, 1+n%3, visits)
				Each(n, visits)
				for i, v := range visits {
					if v != 2 {
						t.Errorf("iteration %d of %d ran %d times in two jobs", i, n, v)
						return
					}
				}
			}
		})
	}
	callers.Wait()
}

func TestSplitIsEven(t *testing.T) {
	withProcs(t, 64)
	for _, workers := range []int{4, 7, 64} {
		previous := SetWorkers(workers)
		var parts atomic.Int64
		Split(1000, 1, Func(func(lo, hi int) {
			parts.Add(1)
			if size := hi - lo; size != 1000/workers && size != 1000/workers+1 {
				t.Errorf("%d workers: a part has %d of 1000 iterations", workers, size)
			}
		}))
		SetWorkers(previous)
		if int(parts.Load()) != workers {
			t.Errorf("%d workers got %d parts", workers, parts.Load())
		}
	}
}

func TestPanicReachesTheCallerAndFreesThePool(t *testing.T) {
	withProcs(t, 4)
	defer func() {
		if p := recover(); p != "last part" || Workers() != 4 {
			t.Errorf("recovered %v with %d workers free", p, Workers())
		}
	}()
	Split(8, 1, Func(func(_, hi int) {
		if hi == 8 {
			panic("last part")
		}
	}))
}

func TestNestedJobRunsAlone(t *testing.T) {
	withProcs(t, 4)
	var total atomic.Int64
	Each(4, Func(func(int, int) {
		Split(100, 1, Func(func(lo, hi int) { total.Add(int64((hi - lo) * (hi - lo))) }))
	}))
	if total.Load() != 4*100*100 {
		t.Errorf("nested jobs were split: sum of squared sizes is %d", total.Load())
	}
}

// A test's Fatal, called in a user's model while sampling, ends its goroutine in this way.
func TestGoexitReachesTheCallerAndFreesThePool(t *testing.T) {
	withProcs(t, 3)
	// together returns only if all three workers are alive, since each waits for the others.
	together := func(then func(part int)) {
		var arrivals sync.WaitGroup
		arrivals.Add(3)
		Each(3, Func(func(part, _ int) {
			arrivals.Done()
			arrivals.Wait()
			then(part)
		}))
	}
	for leaver := range 3 {
		var goroutine sync.WaitGroup
		goroutine.Go(func() {
			together(func(part int) {
				if part == leaver {
					runtime.Goexit()
				}
			})
			t.Errorf("the job returned, though part %d never finished", leaver)
		})
		if goroutine.Wait(); Workers() != 3 {
			t.Fatalf("part %d left the pool busy", leaver)
		}
	}
	together(func(int) {})
}

// A chainQueue has tasks 0 to length−1, of which task i depends on task i−width.
type chainQueue struct {
	ready         []int
	width, length int
	run           func(task int)
}

func (q *chainQueue) Claim(int) (task Task, ok bool) {
	if ok = len(q.ready) > 0; ok {
		task.Node, q.ready = q.ready[0], q.ready[1:]
	}
	return task, ok
}

func (q *chainQueue) Run(task Task) { q.run(task.Node) }

func (q *chainQueue) Complete(task Task) {
	if next := task.Node + q.width; next < q.length {
		q.ready = append(q.ready, next)
	}
}

func TestDrainRunsEveryTaskAfterItsDependency(t *testing.T) {
	withProcs(t, 5)
	depths := make([]int, 3000)
	drainAll(&chainQueue{[]int{0, 1, 2}, 3, len(depths), func(task int) { depths[task] += depths[max(task-3, task%3)] + 1 }}, 5)
	for task, depth := range depths {
		if depth != task/3+1 {
			t.Fatalf("depths[%d]=%d, expected %d", task, depth, task/3+1)
		}
	}
}

func TestDrainRepeatsPanicInCaller(t *testing.T) {
	withProcs(t, 4)
	defer func() {
		if value := recover(); value != "task 50" || Workers() != 4 {
			t.Errorf("recovered %v with Workers()=%d, expected the task's panic and 4", value, Workers())
		}
	}()
	drainAll(&chainQueue{[]int{0}, 1, 100, func(task int) {
		if task == 50 {
			panic("task 50")
		}
	}}, 4)
}

func TestWorkersDoNotSpinAboveCPUQuota(t *testing.T) {
	withProcs(t, 2)
	defer func(actual func() float64) { cpuQuota = actual }(cpuQuota)
	for cpuMax, expectSpin := range map[string]bool{"": true, "max 100000\n": true, "200000 100000\n": true, "150000 100000\n": false, "-1\n100000\n": true, "50000\n100000\n": false} {
		cpuQuota = func() float64 { return parseCPUQuota(cpuMax) }
		Each(2, make(counter, 2))
		pollCount := 0
		newParker().spinUntil(func() bool { pollCount++; return false })
		if spun := pollCount > 1; spun != expectSpin {
			t.Errorf("cpu.max=%q: pollCount=%d, expectSpin=%v", cpuMax, pollCount, expectSpin)
		}
	}
}

func drainAll(queue Queue, workerCount int) { StartDrain(queue, workerCount).Wait() }
