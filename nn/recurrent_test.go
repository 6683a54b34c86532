package nn_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

// A sequenceCase is a layer of testdata/recurrent.py. The inputs that the script omits are zero Vars.
type sequenceCase[T tensor.Float] struct {
	params  nn.Params[T]
	forward func(x [3]autograd.Var[T]) []autograd.Var[T]
}

func newSequenceCases[T tensor.Float]() map[string]sequenceCase[T] {
	type V = autograd.Var[T]
	rng, deep := tensor.NewRNG(0), nn.RecurrentOptions{Layers: 2, Bidirectional: true}
	lstmCell, gruCell := nn.NewLSTMCell[T](rng, 2, 3), nn.NewGRUCell[T](rng, 2, 3)
	conv := nn.NewConv1D[T](rng, 4, 6, 3, tensor.Conv1DOptions{Stride: 2, Padding: 2, Dilation: 2, Groups: 2})
	cases := map[string]sequenceCase[T]{
		"Conv1D":   {nn.ParamsOf[T](conv), func(x [3]V) []V { return []V{conv.Forward(x[0])} }},
		"GRU/cell": {nn.ParamsOf[T](gruCell), func(x [3]V) []V { return []V{gruCell.Step(x[0], x[1])} }},
		"LSTM/cell": {nn.ParamsOf[T](lstmCell), func(x [3]V) []V {
			hidden, cell := lstmCell.Step(x[0], x[1], x[2])
			return []V{hidden, cell}
		}},
	}
	for name, options := range map[string]nn.RecurrentOptions{"default": {SequenceFirst: true}, "deep": deep, "padded": deep, "unbatched": {Layers: 2, NoBias: true}} {
		lstm, gru, lengths := nn.NewLSTM[T](rng, 2, 3, options), nn.NewGRU[T](rng, 2, 3, options), map[string][]int{"padded": {2, 4, 1}}[name]
		cases["LSTM/"+name] = sequenceCase[T]{nn.ParamsOf[T](lstm), func(x [3]V) []V {
			output, hidden, cell := lstm.ForwardWithState(x[0], x[1], x[2], lengths...)
			return []V{output, hidden, cell}
		}}
		cases["GRU/"+name] = sequenceCase[T]{nn.ParamsOf[T](gru), func(x [3]V) []V {
			output, hidden := gru.ForwardWithState(x[0], x[1], lengths...)
			return []V{output, hidden}
		}}
	}
	return cases
}

func checkSequenceLayers[T tensor.Float](t *testing.T, tolerance T) {
	file, err := safetensors.ReadFile[T]("testdata/recurrent.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range newSequenceCases[T]() {
		getTensor := func(key ...any) tensor.Tensor[T] { return file.Tensors[name+":"+fmt.Sprint(key...)] }
		stateDict := map[string]tensor.Tensor[T]{}
		for key, value := range file.Tensors {
			if key, ok := strings.CutPrefix(key, name+":param."); ok {
				stateDict[key] = value
			}
		}
		if err := c.params.Assign(stateDict); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if strings.HasSuffix(name, "padded") {
			getTensor("x0").Set(T(math.NaN()), 0, 3, 1) // in the padding
		}
		var inputs [3]autograd.Var[T]
		tape := autograd.NewTape[T]()
		for i := 0; !getTensor("x", i).IsZero(); i++ {
			inputs[i] = tape.Var(getTensor("x", i))
		}
		loss := tape.Scalar(0)
		for i, y := range c.forward(inputs) {
			requireClose(t, fmt.Sprint(name, " result ", i), y.View(), getTensor("y", i), tolerance)
			loss = loss.Add(y.Sin().Sum())
		}
		grads := autograd.Backward(loss)
		for i := 0; !getTensor("x", i).IsZero(); i++ {
			requireClose(t, fmt.Sprint(name, " gradient of input ", i), grads.Of(inputs[i]), getTensor("dx", i), tolerance)
		}
		for _, p := range c.params {
			requireClose(t, name+" gradient of "+p.Name, grads.Of(tape.Param(p.Param)), getTensor("grad.", p.Name), tolerance)
		}
	}
}

func TestSequenceLayersMatchPyTorch(t *testing.T) {
	checkSequenceLayers[float32](t, 2e-5)
	checkSequenceLayers[float64](t, 1e-13)
}

func TestRecurrentDropoutActsBetweenLayersInTraining(t *testing.T) {
	x := tensor.Normal[float64](tensor.NewRNG(1), 3, 4, 2)
	for layers, expectedChange := range map[int]bool{1: false, 2: true} {
		gru := nn.NewGRU[float64](tensor.NewRNG(0), 2, 5, nn.RecurrentOptions{Layers: layers, Dropout: 0.5})
		plain := nn.NewGRU[float64](tensor.NewRNG(0), 2, 5, nn.RecurrentOptions{Layers: layers})
		requireClose(t, "inference", nn.Predict(gru, x), nn.Predict(plain, x), 0)
		trained := gru.Forward(autograd.NewTape[float64]().Const(x)).View()
		if changed := trained.Sub(nn.Predict(plain, x)).Abs().Max().Item() > 1e-9; changed != expectedChange || len(nn.GeneratorsOf(gru)) != 1 {
			t.Errorf("layers=%d: changed=%v, with %d generators", layers, changed, len(nn.GeneratorsOf(gru)))
		}
	}
}

func TestPredictChunksOnlyTheBatchOfARecurrentLayer(t *testing.T) {
	rng := tensor.NewRNG(0)
	for _, sequenceFirst := range []bool{false, true} {
		lstm := nn.NewLSTM[float64](rng, 2, 3, nn.RecurrentOptions{SequenceFirst: sequenceFirst})
		for _, shape := range [][]int{{1100, 2, 2}, {1100, 2}, {1, 1, 2}} {
			x := tensor.Normal[float64](rng, shape...)
			requireClose(t, fmt.Sprint(sequenceFirst, shape), nn.Predict(lstm, x), lstm.Forward(autograd.NewTape[float64]().Const(x)).View(), 1e-14)
		}
	}
}

func TestLSTMAcceptsAnEmptyBatch(t *testing.T) {
	tape, lstm := autograd.NewTape[float64](), nn.NewLSTM[float64](tensor.NewRNG(0), 2, 3, nn.RecurrentOptions{Bidirectional: true})
	output := lstm.Forward(tape.Const(tensor.Zeros[float64](0, 4, 2)))
	requireClose(t, "gradient", autograd.Backward(output.Sum()).Of(tape.Param(lstm.Params["bias_hh_l0"])), tensor.Zeros[float64](12), 0)
	if !output.Shape().Equal(tensor.Shape{0, 4, 6}) {
		t.Errorf("output.shape=%v", output.Shape())
	}
}

func TestSequenceLayersRejectInvalidArguments(t *testing.T) {
	rng, tape, none := tensor.NewRNG(0), autograd.NewTape[float64](), autograd.Var[float64]{}
	newZeros := func(shape ...int) autograd.Var[float64] { return tape.Const(tensor.Zeros[float64](shape...)) }
	lstm, conv := nn.NewLSTM[float64](rng, 2, 3, nn.RecurrentOptions{}), nn.NewConv1D[float64](rng, 2, 3, 5, tensor.Conv1DOptions{})
	for expected, call := range map[string]func(){
		"inputs=2":                 func() { lstm.Forward(newZeros(4, 5, 3)) },
		"length ≥ 1":               func() { lstm.Forward(newZeros(4, 0, 2)) },
		"cell.shape=[4 3]":         func() { lstm.ForwardWithState(newZeros(4, 5, 2), none, newZeros(4, 3)) },
		"len(lengths)=1":           func() { lstm.ForwardWithState(newZeros(2, 5, 2), none, none, 5) },
		"lengths[1]=6":             func() { lstm.ForwardWithState(newZeros(2, 5, 2), none, none, 5, 6) },
		"hidden=0":                 func() { nn.NewGRU[float64](rng, 2, 0, nn.RecurrentOptions{}) },
		"Dropout=2":                func() { nn.NewGRU[float64](rng, 2, 3, nn.RecurrentOptions{Dropout: 2}) },
		"hidden.shape=[1 3]":       func() { nn.NewGRUCell[float64](rng, 2, 3).Step(newZeros(4, 2), newZeros(1, 3)) },
		"x.shape=[1 9 2]":          func() { conv.Forward(newZeros(1, 9, 2)) },
		"dilated filter size 5":    func() { conv.Forward(newZeros(1, 2, 4)) },
		"batchSize=0":              func() { nn.Minibatches(rng, 5, 0) },
		"index 3 is out of range ": func() { nn.Minibatch{3}.Select([]int{1}) },
	} {
		t.Run(expected, func(t *testing.T) {
			defer func() {
				if err, _ := recover().(*tensor.Error); err == nil || !strings.Contains(err.Error(), expected) {
					t.Errorf("got panic %v", err)
				}
			}()
			call()
		})
	}
}
