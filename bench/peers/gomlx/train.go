package main

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
)

const (
	adamBeta1, adamBeta2, adamEpsilon, muonMomentum = 0.9, 0.99, 1e-8, 0.9

	tileSize = 64 // rows whose stable targets are computed together
)

// A pool is the rows of several steps.
type pool struct {
	rows
	x, targets []float32
}

// computePosteriorMean returns E[z|x] on the linear path. The mask is −∞ for a reference that is padding.
func computePosteriorMean(inputs []*Node) *Node {
	x, t, references, mask := inputs[0], inputs[1], inputs[2], inputs[3]
	halfNorms := Reshape(MulScalar(ReduceSum(Square(references), 1), 0.5), 1, -1)
	logits := Mul(Sub(Einsum("id,jd->ij", x, references), Mul(t, halfNorms)), Div(t, Square(OneMinus(t))))
	return MatMul(Softmax(Add(logits, mask), 1), references)
}

// buildPool gathers rows on the host, and pads them to the fixed shapes of the compiled posteriorMean.
func buildPool(f *fixture, posteriorMean *Exec, r rows, dataset []float32, getNoise func(index int) float32) pool {
	dim, p := f.getDim(), pool{rows: r, x: make([]float32, len(r.times)*f.getDim()), targets: make([]float32, len(r.times)*f.getDim())}
	for row, t := range r.times {
		for j, z := range dataset[int(r.examples[row])*dim:][:dim] {
			p.x[row*dim+j], p.targets[row*dim+j] = t*z+(1-t)*getNoise(row*dim+j), z
		}
	}
	gather := func(matrix []float32, width int, indices []int32, rowCount int) *tensors.Tensor {
		gathered := make([]float32, rowCount*width)
		for i, index := range indices {
			copy(gathered[i*width:], matrix[int(index)*width:][:width])
		}
		return array{[]int{rowCount, width}, gathered}.toTensor()
	}
	f.groupRows(r, func(early, group []int32) {
		references := gather(p.targets, dim, group, f.getInt("reference_count"))
		mask := append(make([]float32, len(group)), slices.Repeat([]float32{-math.MaxFloat32}, f.getInt("reference_count")-len(group))...)
		for tile := range slices.Chunk(early, tileSize) {
			means := posteriorMean.MustCall1(gather(p.x, dim, tile, tileSize), gather(r.times, 1, tile, tileSize), references, [][]float32{mask})
			values := tensors.MustCopyFlatData[float32](means)
			for i, row := range tile {
				copy(p.targets[int(row)*dim:], values[i*dim:][:dim])
			}
		}
	})
	return p
}

func mix(a float64, x *Node, b float64, y *Node) *Node { return Add(MulScalar(x, a), MulScalar(y, b)) }

// orthogonalize returns Muon's update, scaled to the root mean square of AdamW's.
func orthogonalize(x *Node) *Node {
	if x.Shape().Dim(0) > x.Shape().Dim(1) {
		return Transpose(orthogonalize(Transpose(x, 0, 1)), 0, 1)
	}
	x = Div(x, MaxScalar(L2Norm(x), 1e-7))
	for range 5 {
		gram := Einsum("ik,jk->ij", x, x)
		x = Add(MulScalar(x, 3.4445), MatMul(mix(-4.7750, gram, 2.0315, MatMul(gram, gram)), x))
	}
	return MulScalar(x, 0.2*math.Sqrt(float64(x.Shape().Dim(1))))
}

// stateCount is the number of tensors for each weight: itself, its two moments and its EMA.
const stateCount = 4

// updateWeight returns a weight's next state. corrections are AdamW's 1/(1 − βⁿ).
func updateWeight(f *fixture, name string, state []*Node, gradient *Node, corrections []*Node) []*Node {
	var update *Node
	weight, mean, square, rate := state[0], state[1], state[2], f.Settings["learning_rate"]
	if slices.Contains(f.MuonWeights, name) {
		mean, rate = mix(muonMomentum, mean, 1-muonMomentum, gradient), rate*f.Settings["muon_scale"]
		update = orthogonalize(mix(muonMomentum, mean, 1-muonMomentum, gradient))
	} else {
		mean, square = mix(adamBeta1, mean, 1-adamBeta1, gradient), mix(adamBeta2, square, 1-adamBeta2, Square(gradient))
		update = Div(Mul(mean, corrections[0]), AddScalar(Sqrt(Mul(square, corrections[1])), adamEpsilon))
	}
	weight = mix(1-rate*f.Settings["weight_decay"], weight, -rate, update)
	return []*Node{weight, mean, square, mix(f.Settings["ema_decay"], state[3], 1-f.Settings["ema_decay"], weight)}
}

// newTrainer unfolds, as Convolve has no gradient for asymmetric padding.
func newTrainer(f *fixture) variant {
	backend, dim, batchSize := newBackend(), f.getDim(), f.getInt("batch_size")
	weights, posteriorMean := loadWeights(backend, f), MustNewExec(backend, computePosteriorMean)
	names := slices.Sorted(maps.Keys(weights))
	var state []*tensors.Tensor
	for _, name := range names {
		weight := weights[name]
		state = append(state, weight, tensors.FromShape(weight.Shape()), tensors.FromShape(weight.Shape()), must(weight.LocalClone()))
	}
	step := MustNewExec(backend, func(inputs []*Node) (outputs []*Node) {
		n, batch := network{f, map[string]*Node{}, true}, inputs[len(names)*stateCount:]
		var variables []*Node
		for i, name := range names {
			n.weights[name], variables = inputs[i*stateCount], append(variables, inputs[i*stateCount])
		}
		loss := n.computeLoss(batch[0], batch[1], batch[2], batch[3])
		for i, gradient := range Gradient(loss, variables...) {
			outputs = append(outputs, updateWeight(f, names[i], inputs[i*stateCount:], gradient, batch[4:])...)
		}
		return append(outputs, loss)
	})
	stepCount := 0.0
	train := func(p pool) (losses []float32) {
		for lo := 0; lo < len(p.times); lo += batchSize {
			var arguments []any
			for _, t := range state { // donated, so that they are updated in place
				arguments = append(arguments, must(DonateTensorBuffer(t, backend, 0)))
			}
			getRows := func(matrix []float32, width int) *tensors.Tensor {
				return array{[]int{batchSize, width}, matrix[lo*width:][:batchSize*width]}.toTensor()
			}
			stepCount++
			outputs := step.MustCall(append(arguments,
				getRows(p.x, dim), getRows(p.times, 1), tensors.FromFlatDataAndDimensions(p.labels[lo:lo+batchSize], batchSize, 1), getRows(p.targets, dim),
				float32(1/(1-math.Pow(adamBeta1, stepCount))), float32(1/(1-math.Pow(adamBeta2, stepCount))))...)
			state, losses = outputs[:len(state)], append(losses, tensors.ToScalar[float32](outputs[len(state)]))
		}
		return losses
	}
	dataset, rng := make([]float32, f.getInt("dataset_size")*dim), newRNG()
	for i := range dataset {
		dataset[i] = 2*rng.Float32() - 1
	}
	return variant{
		run: func() {
			train(buildPool(f, posteriorMean, f.drawRows(), dataset, func(int) float32 { return float32(rng.NormFloat64()) }))
		},
		verify: func() float64 {
			batch := buildPool(f, posteriorMean, f.getCheckRows(), f.Checks["data"].Data, func(i int) float32 { return f.Checks["noise"].Data[i] })
			var losses []float32
			for range f.Checks["losses"].Data {
				losses = append(losses, train(batch)...)
			}
			return max(f.verify("targets", batch.targets), f.verify("losses", losses))
		},
	}
}

func newRNG() *rand.Rand { return rand.New(rand.NewPCG(rand.Uint64(), 0)) }

// sampleNormal draws on the host.
func sampleNormal(rowCount, dim int) *tensors.Tensor {
	values, rng := make([]float32, rowCount*dim), newRNG()
	for i := range values {
		values[i] = float32(rng.NormFloat64())
	}
	return array{[]int{rowCount, dim}, values}.toTensor()
}
