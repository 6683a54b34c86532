package flow

import "github.com/flowgrad/flowgrad/tensor"

// A batchPool draws the batches of an interval of steps as one, so that each row has many references for
// its stable target, at the cost of a few large matrix products. An interval's rows depend only on the seed
// and its index, so a resumed run draws the same ones.
type batchPool struct {
	data      Dataset
	plan      Plan
	stepCount int // in an interval

	interval int
	arena    tensor.Arena[float32]
	rows     Batch
}

// newBatchPool returns nil unless the recipe has stable targets.
func newBatchPool(recipe Recipe, data Dataset, plan Plan) *batchPool {
	if !recipe.usesStableTargets() {
		return nil
	}
	const maxValues = 1 << 22 // in each of the pool's tensors
	rowCount := min(recipe.Stable.References*min(recipe.Classes+1, maxValues/MaxReferences), maxValues/recipe.Dim, plan.Steps*plan.Batch)
	p := &batchPool{data: data, plan: plan, stepCount: max(rowCount/plan.Batch, 1)}
	p.drawInterval(recipe, 0) // so that the first step takes no more time and memory than the others, for those who estimate a run by it
	return p
}

func (p *batchPool) drawInterval(recipe Recipe, interval int) {
	p.arena.Reset()
	p.rows = recipe.Draw(&p.arena, p.data, p.stepCount*p.plan.Batch, tensor.NewRNG(p.plan.Seed).Stream(interval*p.stepCount))
	recipe.Stabilize(p.rows)
	p.interval = interval
}

// getBatch returns a step's rows, in the arena. A change of recipe takes effect at the next interval.
func (p *batchPool) getBatch(arena *tensor.Arena[float32], recipe Recipe, step int) Batch {
	if interval := step / p.stepCount; interval != p.interval {
		p.drawInterval(recipe, interval)
	}
	lo, rows := step%p.stepCount*p.plan.Batch, make([]int, p.plan.Batch)
	for i := range rows {
		rows[i] = lo + i
	}
	hi, all := lo+len(rows), p.rows
	return Batch{
		Data: copyRows(arena, all.Data, rows), Noise: copyRows(arena, all.Noise, rows),
		X: copyRows(arena, all.X, rows), Target: copyRows(arena, all.Target, rows),
		Times: all.Times[lo:hi:hi], Labels: all.Labels[lo:hi:hi], Conditions: copyRows(arena, all.Conditions, rows),
	}
}

// copyRows gathers rows of a matrix into an arena, which need not be its own. The zero Tensor has none.
func copyRows(arena *tensor.Arena[float32], matrix Tensor, rows []int) Tensor {
	if matrix.IsZero() {
		return matrix
	}
	gathered := arena.Empty(len(rows), matrix.Dim(1))
	for i, row := range rows {
		copy(gathered.Row(i), matrix.Row(row))
	}
	return gathered
}
