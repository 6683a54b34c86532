package flow

import "slices"

// In sampling, many rows of an Input have something in common: guidance asks about each point twice,
// and a few labels serve all the points. The methods here let a network compute such things once.
// They change its speed and not its result, so no network needs them.

// OfPoints returns f(x, t), with a first axis of n, for an f that treats rows independently and
// ignores the condition. The times t have shape [rows, 1], or [1, 1] if they are equal.
func (in Input) OfPoints(f func(x, t Var) Var) Var {
	return Repeat(f(in.points, in.mapTimes(identity)), len(in.labels))
}

// Distinct returns the deduplicated conditions, and a function that expands a row-wise result for them back to n
// rows.
func (c Conditions) Distinct() (distinct Conditions, expand func(Var) Var) {
	if !c.model.traced.conditions.IsZero() {
		return c.getTracedDistinct()
	}
	if len(c.times) == 1 {
		if labels, indices := deduplicate(c.labels); len(labels) < len(c.labels) {
			c.labels = labels
			return c, func(v Var) Var { return v.Gather(0, indices) }
		}
	}
	return c, func(v Var) Var { return v }
}

// deduplicate returns the distinct labels, and the index of each label among them.
func deduplicate(labels []int) (distinct, indices []int) {
	indices, seen := make([]int, len(labels)), map[int]int{}
	for i, y := range labels {
		if _, ok := seen[y]; !ok {
			seen[y], distinct = len(distinct), append(distinct, y)
		}
		indices[i] = seen[y]
	}
	return distinct, indices
}

// Repeat stacks copies of x until its first axis has the given number of rows: one for each label of a [Field].
func Repeat(x Var, rows int) Var {
	if x.Dim(0) == rows {
		return x
	}
	shape := slices.Concat([]int{rows / x.Dim(0)}, x.Shape())
	copies := x.BroadcastTo(shape...)
	shape[1] = rows
	return copies.Reshape(shape[1:]...)
}

// firstPass returns the input with one row for each point, for a computation that ignores the condition.
func (in Input) firstPass() Input {
	in.labels = in.labels[:in.points.Dim(0)]
	return in
}
