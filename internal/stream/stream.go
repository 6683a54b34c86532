// Package stream defers kernels, and then runs them as a task graph that is sharded by batch.
//
// While a [Stream] records, [Split] and [Call] append a kernel to it and return, as a launch on a GPU
// stream does. Each kernel declares how it accesses its operands. Consecutive kernels that access only
// their own rows are fused into a segment, which workers run one shard of rows at a time with no barrier.
// Any other kernel, such as a weight gradient or a batch statistic, is a node that waits for all shards
// of its inputs. Dependencies come from the declared accesses alone, so the results are those of running
// the kernels in launch order. The other workers start on each segment once it is complete, while the caller records the rest.
package stream

import (
	"slices"
	"sync"

	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// Costs are estimates of run time, in units of one element of an element-wise kernel: about 0.3 ns.
const (
	// GrainCost is the cost of the smallest chunk that is worth another worker.
	GrainCost = 1 << 13
	// MultiplyAddsPerCost converts the multiply-adds of a GEMM or a convolution to a cost.
	MultiplyAddsPerCost = 16

	segmentCostPerWorker = 32 * GrainCost // from which a segment accepts no more kernels
)

// A Stream is a queue of deferred kernels. The zero Stream is not recording.
type Stream struct {
	batchSize   int // 0 unless recording
	workerCount int
	batchCount  int
	// The cost of the kernels deferred since Begin, and the number of parameter elements that they read.
	totalCost, parameterReadCount int
	previousCost                  int // the totalCost of the previous batch

	syncMutex sync.Mutex // several goroutines may read one pending tensor
	nodes     []*node
	segments  []int // indices of nodes; the last is open, and accepts kernels
	// The scheduler has the first publishedCount nodes. Both are nil until there is one.
	scheduler      *scheduler
	drain          *workerpool.Drain
	publishedCount int
	buffers        []*Buffer // those with pending accesses
	conflicts      []int     // scratch for enqueue
}

const none = -1

// A node of the task graph is a segment, or one unsharded kernel.
type node struct {
	kernels      []kernel
	sharded      bool
	cost         int
	priority     int   // lowest first; its index by default
	lastSegment  int   // the latest segment that it is or transitively depends on, or none
	dependencies []int // nodes that must complete before it starts

	// The scheduler owns the rest.
	dependents      []int // nodes that start only once this one has completed
	dependencyCount int   // of incomplete dependencies
	// These count shards of a segment, and otherwise iterations.
	claimedCount, completedCount int
	isComplete                   bool
}

type kernel struct {
	job            workerpool.Job
	iterationCount int
}

// Begin starts recording, for tensors whose first axis is a multiple of batchSize.
func (s *Stream) Begin(batchSize, workerCount int) {
	s.batchSize, s.workerCount, s.previousCost = batchSize, workerCount, s.totalCost
	s.batchCount, s.totalCost, s.parameterReadCount = s.batchCount+1, 0, 0
}

// BatchCount returns the number of calls to Begin.
func (s *Stream) BatchCount() int { return s.batchCount }

// End runs the pending kernels and stops recording.
func (s *Stream) End() {
	defer func() { s.batchSize = 0 }()
	s.Sync()
}

// Profitable reports whether the last batch was large enough to gain from sharding. Every shard reads all
// the weights, so where those dominate the cost, it is faster to partition each GEMM by columns.
func (s *Stream) Profitable() bool {
	const minCostPerParameterRead = 8
	return s.totalCost >= max(minCostPerParameterRead*s.parameterReadCount, 2*minTaskCost)
}

// Recording reports whether s, which may be nil, is between Begin and End.
func (s *Stream) Recording() bool { return s != nil && s.batchSize > 0 }

// Sync runs the pending kernels.
func (s *Stream) Sync() {
	s.syncMutex.Lock()
	defer s.syncMutex.Unlock()
	if len(s.nodes) == 0 {
		return
	}
	defer func() {
		for _, b := range s.buffers {
			b.accesses, b.unsharded = b.accesses[:0], false
			b.pending.Store(idle)
		}
		for i := range s.nodes {
			clear(s.nodes[i].kernels)
		}
		s.nodes, s.buffers, s.segments = s.nodes[:0], s.buffers[:0], s.segments[:0]
		s.scheduler, s.drain, s.publishedCount = nil, nil, 0
	}()
	s.publish()
	s.drain.Wait()
}

// publish passes the nodes so far to the scheduler. No kernel may join them afterwards.
func (s *Stream) publish() {
	if s.scheduler == nil {
		s.scheduler = newScheduler(s.batchSize, s.workerCount, max(s.previousCost, s.totalCost))
		s.drain = workerpool.StartDrain(s.scheduler, s.workerCount)
	}
	scheduler, nodes, first := s.scheduler, s.nodes, s.publishedCount
	s.drain.Update(func() { scheduler.addNodes(nodes, first) })
	s.publishedCount = len(nodes)
}

// getSegment returns the index of the node of the segment that is age before the open one, or none.
func (s *Stream) getSegment(age int) int {
	if age >= len(s.segments) {
		return none
	}
	return s.segments[len(s.segments)-1-age]
}

// Split launches iterations [0, n) of job, of which grain have a cost of about GrainCost. It defers
// the kernel if it can, and otherwise runs it with [workerpool.Split]. The first operand is an output.
//
// The iterations, and each operand that is accessed by rows, divide into rowCount equal parts, of which
// part i of the iterations accesses only part i of the operand.
func Split[J workerpool.Job](rowCount, n, grain int, job J, operands ...Operand) {
	if isAnyAttached(operands) {
		cost := int(int64(n) * GrainCost / int64(max(grain, 1)))
		if s := deferringStream(cost, operands); s != nil {
			s.enqueue(kernel{job, n}, rowCount, cost, operands)
			return
		}
	}
	workerpool.Split(n, grain, job)
}

// Launch is Split for a Loop.
func Launch(rowCount int, loop workerpool.Loop, operands ...Operand) {
	Split(rowCount, loop.IterationCount, loop.Grain, loop.Job, operands...)
}

// LaunchWithCost is Launch for a loop whose iterations cost much more than GrainCost.
func LaunchWithCost(rowCount, cost int, loop workerpool.Loop, operands ...Operand) {
	if s := deferringStream(cost, operands); s != nil {
		s.enqueue(kernel{loop.Job, loop.IterationCount}, rowCount, cost, operands)
		return
	}
	workerpool.Split(loop.IterationCount, loop.Grain, loop.Job)
}

// Call is Split for a job that uses the worker pool itself, and whose total cost is given.
func Call[J workerpool.Job](rowCount, n, cost int, job J, operands ...Operand) {
	if s := deferringStream(cost, operands); s != nil {
		s.enqueue(kernel{job, n}, rowCount, cost, operands)
		return
	}
	job.Run(0, n)
}

// isAnyAttached is a fast check for code outside a parallel batch, where no operand has a stream.
func isAnyAttached(operands []Operand) bool {
	for i := range operands {
		if b := operands[i].Buffer; b != nil && b.stream != nil {
			return true
		}
	}
	return false
}

// deferringStream returns the stream on which a kernel can be deferred. If there is none, or the kernel
// is cheaper to run than to defer, it waits until the kernel can run and returns nil.
func deferringStream(cost int, operands []Operand) *Stream {
	var s *Stream
	if output := operands[0].Buffer; output != nil {
		s = output.stream
	}
	deferrable, blocked := s.Recording() && operands[0].Length > 0, false
	for i := range operands {
		o := &operands[i]
		if o.Length > 0 {
			deferrable = deferrable && o.Buffer.deferrableOn(s)
			blocked = blocked || o.isBlocked()
		}
	}
	if deferrable && (blocked || cost >= GrainCost) {
		return s
	}
	for i := 0; blocked && i < len(operands); i++ {
		if operands[i].isBlocked() {
			operands[i].Buffer.stream.Sync()
		}
	}
	return nil
}

// Shardable reports whether a kernel with these operands would join a segment. One whose inputs come
// only from unsharded nodes would not, so that no segment waits for the post-processing of a weight gradient.
func (s *Stream) Shardable(rowCount int, operands ...Operand) bool {
	if rowCount == 0 || rowCount%s.batchSize != 0 {
		return false
	}
	fromSegment, fromUnsharded := false, false
	for _, o := range operands {
		switch {
		case o.Length == 0 || o.Mode == ReadAll:
		case o.Mode == WriteAll || o.Parameter:
			return false
		case o.Mode == ReadRows && o.isBlocked():
			sharded := o.Buffer.accesses[0].byRows
			fromSegment, fromUnsharded = fromSegment || sharded, fromUnsharded || !sharded
		}
	}
	return fromSegment || !fromUnsharded
}

// enqueue adds k to the graph, after every pending access that conflicts with one of its own.
func (s *Stream) enqueue(k kernel, rowCount, cost int, operands []Operand) {
	sharded := s.Shardable(rowCount, operands...)
	conflicts, lastSegment := s.conflicts[:0], none
	for _, o := range operands {
		if o.Length > 0 {
			conflicts = o.Buffer.appendConflicts(conflicts, newAccess(o, none, sharded))
		}
		if o.Parameter && o.Mode <= ReadAll {
			s.parameterReadCount += o.Length
		}
	}
	s.totalCost += cost
	for _, conflict := range conflicts {
		lastSegment = max(lastSegment, s.nodes[conflict].lastSegment)
	}

	index := s.getSegment(0)
	if !sharded || index == none || lastSegment == index || s.nodes[index].cost >= segmentCostPerWorker*s.workerCount {
		index = s.appendNode(sharded, lastSegment)
	}
	n := s.nodes[index]
	n.kernels, n.cost = append(n.kernels, k), n.cost+cost+1
	if !sharded && operands[0].Parameter {
		n.priority = none // a weight's update follows its gradient at once, while that is in the cache
	}
	n.dependencies = append(n.dependencies, conflicts...)
	for _, o := range slices.Backward(operands) { // outputs last, as a write supersedes earlier accesses
		if o.Length > 0 {
			o.Buffer.recordAccess(newAccess(o, index, sharded))
		}
	}
	s.conflicts = conflicts
}

// appendNode returns the index of a new node, which reuses the slices of an earlier step's.
func (s *Stream) appendNode(sharded bool, lastSegment int) int {
	index := len(s.nodes)
	if sharded {
		if len(s.segments) > 0 {
			s.publish()
		}
		s.segments, lastSegment = append(s.segments, index), index
	}
	if s.nodes = slices.Grow(s.nodes, 1)[:index+1]; s.nodes[index] == nil {
		s.nodes[index] = new(node)
	}
	n := s.nodes[index]
	*n = node{kernels: n.kernels[:0], dependencies: n.dependencies[:0], dependents: n.dependents[:0], sharded: sharded, priority: index, lastSegment: lastSegment}
	return index
}
