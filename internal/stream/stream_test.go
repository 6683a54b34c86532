package stream

import (
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// countTasks returns the number of tasks that the scheduler makes of each node.
func countTasks(t *testing.T, batchSize int, launch func(s *Stream)) (taskCounts []int) {
	t.Cleanup(workerpool.OverrideCPUCount(2))
	workerpool.SetExecutor(func(queue workerpool.Queue, _ int) {
		for task, ok := queue.Claim(0); ok; task, ok = queue.Claim(0) {
			taskCounts = append(taskCounts, make([]int, max(task.Node+1-len(taskCounts), 0))...)
			taskCounts[task.Node]++
			queue.Complete(task)
		}
	})
	defer workerpool.SetExecutor(nil)
	var s Stream
	s.Begin(batchSize, 2)
	launch(&s)
	s.End()
	return taskCounts
}

func TestKernelsFuseUntilOneReadsOtherRows(t *testing.T) {
	const batchSize = 8
	for name, test := range map[string]struct {
		rowCount int
		mode     Mode
		expected []int
	}{
		"same rows: one segment of two shards":  {batchSize, ReadRows, []int{2}},
		"all rows: a second segment":            {batchSize, ReadAll, []int{2, 2}},
		"another first axis: an unsharded node": {batchSize + 1, ReadRows, []int{2, 1}},
	} {
		actual := countTasks(t, batchSize, func(s *Stream) {
			var x, y Buffer
			x.Attach(s)
			y.Attach(s)
			Call(batchSize, batchSize, GrainCost, workerpool.Func(nil), Operand{Buffer: &x, Length: 72, Mode: WriteRows})
			Call(test.rowCount, test.rowCount, GrainCost, workerpool.Func(nil),
				Operand{Buffer: &y, Length: 72, Mode: WriteRows}, Operand{Buffer: &x, Length: 72, Mode: test.mode})
		})
		if !slices.Equal(actual, test.expected) {
			t.Errorf("%s: taskCounts=%v, expected %v", name, actual, test.expected)
		}
	}
}
