package main

import (
	"runtime"
	"slices"
	"sync"

	"github.com/gomlx/compute"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
)

// newSampler gives each core its own samples, as flowgrad does. That is faster than one batch.
func newSampler(f *fixture, sampleCount int, unfolds bool) variant {
	backend, dim := newBackend(), f.getDim()
	weights := loadWeights(backend, f)
	step := MustNewExec(backend, func(inputs []*Node) []*Node {
		x, previous, t, labels, factors, noise := inputs[0], inputs[1], inputs[2], inputs[3], Split(inputs[4], 0, 4), inputs[5]
		n := network{f, map[string]*Node{}, unfolds}
		for name, weight := range weights { // as constants, which the backend packs once
			n.weights[name] = ConstTensor(x.Graph(), weight)
		}
		estimate := n.estimateGuided(x, t, labels)
		sum := ZerosLike(x)
		for i, term := range []*Node{x, estimate, previous, noise} {
			sum = Add(sum, Mul(term, Reshape(factors[i])))
		}
		return []*Node{sum, estimate}
	})
	integrate := func(labels []int32, getNoise func(index int) *tensors.Tensor) []float32 {
		doubled := append(slices.Clone(labels), slices.Repeat([]int32{int32(f.getInt("class_count"))}, len(labels))...)
		labelColumn, stepCount := tensors.FromFlatDataAndDimensions(doubled, len(doubled), 1), len(f.SolverTimes)-1
		state := []*tensors.Tensor{getNoise(0), tensors.FromScalarAndDimensions(float32(0), len(labels), dim)}
		for i := range stepCount {
			noise := getNoise(min(i+1, stepCount-1))
			next := step.MustCall(state[0], state[1], [][]float32{{float32(f.SolverTimes[i])}}, labelColumn, f.getSolverFactors(i), noise)
			release(state[0], state[1], noise)
			state = next
		}
		return tensors.MustCopyFlatData[float32](state[0])
	}
	labels := make([]int32, sampleCount)
	for i := range labels {
		labels[i] = int32(i % f.getInt("class_count"))
	}
	return variant{
		run: func() {
			var group sync.WaitGroup
			for chunk := range slices.Chunk(labels, (sampleCount-1)/runtime.NumCPU()+1) {
				group.Go(func() { integrate(chunk, func(int) *tensors.Tensor { return sampleNormal(len(chunk), dim) }) })
			}
			group.Wait()
		},
		verify: func() float64 {
			return f.verify("samples", integrate([]int32{int32(f.Checks["sample_labels"].Data[0])}, func(index int) *tensors.Tensor {
				return array{[]int{1, dim}, f.Checks["sample_noise"].Data[index*dim:][:dim]}.toTensor()
			}))
		},
	}
}

// release returns the tensors' memory to the backend's pool.
func release(unused ...*tensors.Tensor) {
	for _, t := range unused {
		t.MustFinalizeAll()
	}
}

func newBackend() compute.Backend { return must(compute.NewWithConfig(backendConfig)) }
