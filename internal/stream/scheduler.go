package stream

import (
	"slices"
	"sync/atomic"

	"github.com/flowgrad/flowgrad/internal/workerpool"
)

const (
	minTaskCost  = 16 * GrainCost  // below which a node is not split
	minShardCost = 256 * GrainCost // below which a worker gets one shard and not two
	minShardRows = 16              // likewise, for two workers, where small shards cost more than they balance
)

// A scheduler is the [workerpool.Queue] of a stream's graph. It does list scheduling in launch order, so
// workers that would wait for a shard run weight gradients instead. A task is one shard of a segment,
// with Lo as the shard's index, or iterations [Lo, Hi) of an unsharded node.
type scheduler struct {
	batchSize, workerCount int
	nodes                  atomic.Pointer[[]*node] // which Run reads while more are added
	segments               []int
	shards                 []shard
	readyNodes             []int // unsharded, by priority
	unclaimedCost          int
}

// A shard is a range of the batch's rows that runs the segments in order.
type shard struct {
	segmentCount int // that it has completed
	lastWorker   int // whose cache holds its activations
	running      bool
}

func newScheduler(batchSize, workerCount, expectedCost int) *scheduler {
	// Spare shards let a fast core take over from a slow one, but each shard reads all the weights.
	shardCount := workerCount
	if expectedCost >= 2*shardCount*minShardCost && (workerCount > 2 || batchSize >= 4*minShardRows) {
		shardCount *= 2
	}
	q := &scheduler{batchSize: batchSize, workerCount: workerCount, shards: make([]shard, min(shardCount, batchSize))}
	for i := range q.shards {
		q.shards[i].lastWorker = i * workerCount / len(q.shards)
	}
	return q
}

func (q *scheduler) getNode(index int) *node { return (*q.nodes.Load())[index] }

// addNodes replaces the graph by one that has more nodes, from index first on.
func (q *scheduler) addNodes(nodes []*node, first int) {
	q.nodes.Store(&nodes)
	for index := first; index < len(nodes); index++ {
		n := nodes[index]
		for _, dependency := range n.dependencies {
			if d := nodes[dependency]; !d.isComplete {
				d.dependents, n.dependencyCount = append(d.dependents, index), n.dependencyCount+1
			}
		}
		if q.unclaimedCost += n.cost; n.sharded {
			q.segments = append(q.segments, index)
		}
		q.enqueueIfReady(index)
	}
}

func (q *scheduler) enqueueIfReady(index int) {
	if n := q.getNode(index); n.dependencyCount == 0 && !n.sharded {
		position, _ := slices.BinarySearchFunc(q.readyNodes, n.priority, func(other, priority int) int { return q.getNode(other).priority - priority })
		q.readyNodes = slices.Insert(q.readyNodes, position, index)
	}
}

func (q *scheduler) Claim(worker int) (workerpool.Task, bool) {
	index, readyCount := q.selectShard(worker)
	if len(q.readyNodes) > 0 && (index == none || q.getNode(q.readyNodes[0]).priority < q.segments[q.shards[index].segmentCount]) {
		return q.claimIterations(readyCount + len(q.readyNodes)), true
	}
	if index == none {
		return workerpool.Task{}, false
	}
	s := &q.shards[index]
	s.running, s.lastWorker = true, worker
	q.unclaimedCost -= q.getNode(q.segments[s.segmentCount]).cost / len(q.shards)
	return workerpool.Task{Node: q.segments[s.segmentCount], Lo: index}, true
}

// selectShard returns the ready shard that is furthest behind, or none. A shard that the worker ran
// last is preferred to another that is at most one segment behind it.
func (q *scheduler) selectShard(worker int) (index, readyCount int) {
	index, bestRank := none, 0
	for i, s := range q.shards {
		if s.running || s.segmentCount == len(q.segments) || q.getNode(q.segments[s.segmentCount]).dependencyCount > 0 {
			continue
		}
		readyCount++
		rank := 2 * s.segmentCount
		if s.lastWorker != worker {
			rank += 3
		}
		if index == none || rank < bestRank {
			index, bestRank = i, rank
		}
	}
	return index, readyCount
}

// claimIterations claims part of the first ready node by guided self-scheduling. Every part of a GEMM packs
// an operand again, so tasks are large until little work is left or other workers have nothing to claim.
func (q *scheduler) claimIterations(readyCount int) workerpool.Task {
	index := q.readyNodes[0]
	n := q.getNode(index)
	targetCost := q.unclaimedCost / (4 * q.workerCount)
	if readyCount == 1 {
		targetCost = min(targetCost, n.cost/q.workerCount)
	}
	total, partCount := n.kernels[0].iterationCount, max(n.cost/max(targetCost, minTaskCost), 1)
	task := workerpool.Task{Node: index, Lo: n.claimedCount, Hi: min(n.claimedCount+(total+partCount-1)/partCount, total)}
	if n.claimedCount = task.Hi; task.Hi == total {
		q.readyNodes = q.readyNodes[1:]
	}
	q.unclaimedCost -= int(int64(n.cost) * int64(task.Hi-task.Lo) / int64(total))
	return task
}

func (q *scheduler) Run(task workerpool.Task) {
	n := q.getNode(task.Node)
	if !n.sharded {
		n.kernels[0].job.Run(task.Lo, task.Hi)
		return
	}
	lo, hi := task.Lo*q.batchSize/len(q.shards), (task.Lo+1)*q.batchSize/len(q.shards)
	for _, k := range n.kernels {
		perRow := k.iterationCount / q.batchSize
		k.job.Run(lo*perRow, hi*perRow)
	}
}

func (q *scheduler) Complete(task workerpool.Task) {
	n := q.getNode(task.Node)
	count, total := task.Hi-task.Lo, n.kernels[0].iterationCount
	if n.sharded {
		count, total = 1, len(q.shards)
		q.shards[task.Lo].segmentCount++
		q.shards[task.Lo].running = false
	}
	if n.completedCount += count; n.completedCount < total {
		return
	}
	n.isComplete = true
	for _, index := range n.dependents {
		q.getNode(index).dependencyCount--
		q.enqueueIfReady(index)
	}
}
