package workerpool

import "time"

var executor func(queue Queue, workerCount int)

// SetExecutor makes the pool pass every parallel loop and queue to execute in place of its workers,
// until it is called with nil. A benchmark uses it to simulate other machines. No job may be running.
func SetExecutor(execute func(queue Queue, workerCount int)) { executor = execute }

// A loopQueue presents the current job's chunks to an executor, in the order in which workers claim them.
type loopQueue struct {
	claimed     []bool
	workerCount int
}

func (q *loopQueue) Claim(worker int) (Task, bool) {
	for attempt := range q.claimed {
		if chunk := chunkIndex(worker, attempt, q.workerCount, len(q.claimed)); !q.claimed[chunk] {
			q.claimed[chunk] = true
			return Task{Lo: chunkStart(chunk), Hi: chunkStart(chunk + 1)}, true
		}
	}
	return Task{}, false
}

func (*loopQueue) Run(task Task) { current.job.Run(task.Lo, task.Hi) }
func (*loopQueue) Complete(Task) {}

// A StagedQueue presents a Drain to an executor, with the times at which its caller added the tasks.
type StagedQueue struct {
	Queue
	Updates []StagedUpdate // those that have not been applied
	isTimed bool
}

// A StagedUpdate is one call of [Drain.Update].
type StagedUpdate struct {
	Time  time.Time
	apply func()
}

// AdvanceTo applies the updates up to the given time. Claim then sees no later one.
func (q *StagedQueue) AdvanceTo(now time.Time) {
	for q.isTimed = true; len(q.Updates) > 0 && !q.Updates[0].Time.After(now); q.Updates = q.Updates[1:] {
		q.Updates[0].apply()
	}
}

// Claim implements [Queue]. If AdvanceTo has never been called, it first applies every update.
func (q *StagedQueue) Claim(worker int) (Task, bool) {
	if !q.isTimed {
		q.AdvanceTo(time.Now())
	}
	return q.Queue.Claim(worker)
}
