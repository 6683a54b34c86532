package autograd_test

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// addLayerOperations adds Conv1D, the recurrent operations, BatchNormWithStatistics and Checkpoint to the table of operations.
func addLayerOperations[T tensor.Float](table map[string]operation[T]) {
	type V = autograd.Var[T]
	newWeights := func(x []V) autograd.RecurrentWeights[T] {
		x = append(x[:len(x):len(x)], V{}, V{})
		return autograd.RecurrentWeights[T]{WeightIH: x[2], WeightHH: x[3], BiasIH: x[4], BiasHH: x[5]}
	}
	for _, variant := range []string{"biased", "unbiased"} {
		table["LSTM/"+variant] = func(x ...V) V { return x[0].LSTM(x[1], newWeights(x)) }
		table["GRU/"+variant] = func(x ...V) V { return x[0].GRU(x[1], newWeights(x)) }
	}
	table["Conv1D/batched"] = func(x ...V) V {
		return x[0].Conv1D(x[1], x[2], tensor.Conv1DOptions{Stride: 2, Padding: 1, Dilation: 2, Groups: 2})
	}
	table["Conv1D/unbatched"] = func(x ...V) V { return x[0].Conv1D(x[1], V{}, tensor.Conv1DOptions{}) }
	table["BatchNormWithStatistics"] = func(x ...V) V { // its planes are long enough to need no Permute
		y, mean, variance := x[0].BatchNormWithStatistics(x[1], V{}, 1e-3)
		shift := mean.Add(variance).Sub(x[0].Mean(0, 2).Add(x[0].Variance(0, 2)).StopGradient()) // zeros
		return y.Add(shift.Unsqueeze(1)).Sin().Sum(2)
	}
	table["Checkpoint"] = func(x ...V) V {
		captured := x[0].Mul(x[1]) // an input that depends on another
		return autograd.Checkpoint(func(a V) V { return autograd.Checkpoint(V.Tanh, a.Add(captured)).Mul(x[1]) }, x[0])
	}
}
