package onnx

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/linalg"
	"github.com/flowgrad/flowgrad/internal/onnxtest"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

func expectError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error is %v, expected one that contains %q", err, phrase)
		}
	}
}

func TestBatchSizeIsNotBakedIn(t *testing.T) {
	for name, forward := range map[string]func(x Var) Var{
		"sizes equal to traced batch sizes": func(x Var) Var { return x.Reshape(-1, 7, 5).Permute(2, 0, 1).Reshape(5, x.Dim(0)*7) },
		"filled constant":                   func(x Var) Var { return x.Add(x.Tape().Const(tensor.Full[float32](2, x.Dim(0), 1))) },
		"constant of two runs": func(x Var) Var {
			flags := tensor.Concat(0, tensor.Full[float32](3, x.Dim(0), 35), tensor.Zeros[float32](x.Dim(0)+1, 35))
			return autograd.Concat(0, x, x, x.Slice(0, 0, 1)).Add(x.Tape().Const(flags))
		},
		"broadcast skipped for one row": func(x Var) Var {
			mean := x.Mean(0).Unsqueeze(0)
			if x.Dim(0) > 1 {
				mean = mean.BroadcastTo(x.Shape()...)
			}
			return autograd.Concat(1, x, mean)
		},
		"custom operation on a constant": func(x Var) Var {
			weight := newWeight(x, 35)
			return x.Mul(autograd.Record("Double", weight.View().Scale(2), []Var{weight}, nil))
		},
		"Tidy": func(x Var) Var { return x.Tape().Tidy(x.Exp).Add(x.Tape().Tidy(x.Sin)) },
	} {
		t.Run(name, func(t *testing.T) {
			expectSameAsGo(t, newCase(func(x ...Var) Var { return forward(x[0]) }, shape(n, 35)).newFunction())
		})
	}
}

func TestFunctionsThatAGraphCannotEqualAreRejected(t *testing.T) {
	rng, batchNorm := tensor.NewRNG(1), nn.NewBatchNorm[float32](4)
	batchNorm.Mode = nn.BatchNormTrain
	addLargeBias := func(x Var) Var { // so that every random input has the same order
		return x.Add(x.Tape().Const(tensor.New([]float32{300, 0, 200, 100})))
	}
	branch := func(isTaken bool, x Var) Var {
		if isTaken {
			return x.Exp()
		}
		return x.Sin()
	}
	for _, c := range []struct {
		expected string
		forward  func(x Var) Var
	}{
		{"custom operation Cube", func(x Var) Var { return autograd.Record("Cube", x.View().PowScalar(3), []Var{x}, nil) }},
		{"Var.Item", func(x Var) Var { return branch(x.Max().Item() > 1e6, x) }}, // which no trace takes
		{"Var.Item", func(x Var) Var { getItem := x.Sum().Item; return x.Scale(getItem()) }},
		{"Var.View", func(x Var) Var { return x.Tape().Const(x.View().Exp()) }},
		{"Var.Value", func(x Var) Var { return x.Tape().Const(x.Value()) }},
		{"Var.ArgMax", func(x Var) Var { return x.GatherAlong(1, x.ArgMax(1)) }},
		{"Lgamma", Var.Lgamma},
		{"Cholesky", func(x Var) Var { factor, _ := linalg.Cholesky(x.Transpose().MatMul(x)); return factor }},
		{"indices", func(x Var) Var { _, indices := x.TopK(1, 2); return x.Exp().GatherAlong(1, indices) }},
		{"indices", func(x Var) Var { _, indices := addLargeBias(x).TopK(-1, 1); return x.GatherAlong(1, indices) }},
		{"indices", func(x Var) Var {
			_, indices := addLargeBias(x).Sum(0).Sort(0, tensor.Ascending)
			return x.Gather(1, indices)
		}},
		{"BatchNorm", batchNorm.Forward},
		{"random", func(x Var) Var { return x.Add(x.Tape().Const(tensor.Normal[float32](rng, 4))) }},
		{"varies between traces", func(x Var) Var { return x.Add(x.Tape().Scalar(float32(x.Dim(0)))) }},
		{"varies between traces", func(x Var) Var { return x.Tape().Const(tensor.Eye[float32](x.Dim(0))).MatMul(x) }},
		{"use Mean", func(x Var) Var { return x.Sum(0).Scale(1 / float32(x.Dim(0))) }},
		{"indices", func(x Var) Var { return x.Gather(0, []int{x.Dim(0) / 2}) }},
		{"control flow", func(x Var) Var { return branch(x.Dim(0) == 1, x) }},
		{"control flow", func(x Var) Var { return branch(x.Dim(0) > 100, x) }},
		{"control flow", func(x Var) Var { return autograd.Concat(1, x.Chunk(0, x.Dim(0))...) }},
		{"a·n + b", func(x Var) Var { return x.Slice(0, 0, x.Dim(0)/2) }},
		{"a·n + b", func(x Var) Var { return x.Slice(0, 0, min(x.Dim(0), 64)) }},
		{"past the end", func(x Var) Var { return x.Slice(0, 0, 1000) }},
		{"pads less", func(x Var) Var { return x.Pad(0, 0, 1000-x.Dim(0)) }},
		{"fixed Diagonal", func(x Var) Var { return x.Tril(x.Dim(0) - 5) }},
		{"fails at batch size 5", func(x Var) Var { return x.Chunk(0, 2)[0] }},
		{"in place", func(x Var) Var {
			weight := x.Tape().Var(tensor.Zeros[float32](4))
			autograd.Backward(x.Mul(weight).Add(weight).Add(weight).Sum())
			return x
		}},
	} {
		var file bytes.Buffer
		expectError(t, ExportLayer(&file, nn.Func[float32](c.forward), n, 4), c.expected)
		if file.Len() > 0 {
			t.Errorf("%s: the failed export wrote %d bytes", c.expected, file.Len())
		}
	}
	if count := batchNorm.NumBatchesTracked.View().Item(); count != 0 {
		t.Errorf("the export updated the statistics of BatchNorm %v times", count)
	}
}

func TestErrorsNameTheSourceLine(t *testing.T) {
	err := ExportLayer(io.Discard, nn.Func[float32](func(x Var) Var { return x.Scale(x.Sum().Item()) }), n)
	expectError(t, err, "export_test.go:")
}

func TestLayersMatchONNXRuntime(t *testing.T) {
	rng, batchNorm := tensor.NewRNG(1), nn.NewBatchNorm[float32](4)
	batchNorm.RunningMean.Set(tensor.Normal[float32](rng, 4))
	network := nn.Sequential[float32]{
		nn.NewConv2D[float32](rng, 1, 4, 3, 1, 1), batchNorm, nn.ReLU[float32](), nn.MaxPool2D[float32](2),
		nn.NewGroupNorm[float32](2, 4), nn.NewDropout[float32](rng, 0.5),
		nn.Residual[float32]{nn.NewLayerNorm[float32](4), nn.NewMultiheadAttention[float32](rng, 4, 2, true)},
		nn.Func[float32](func(x Var) Var { return x.Reshape(-1, 16, 4) }),
		nn.NewLSTM[float32](rng, 4, 3, nn.RecurrentOptions{Layers: 2, Bidirectional: true}), nn.NewGRU[float32](rng, 6, 4, nn.RecurrentOptions{}),
		nn.Flatten[float32](), nn.NewRMSNorm[float32](64), nn.NewLinear[float32](rng, 64, 3),
	}
	model := onnxtest.Save(t, func(w io.Writer) error { return ExportLayer(w, network, Batch, 1, 8, 8) })
	for _, batchSize := range []int{1, 9} {
		x := tensor.Normal[float32](rng, batchSize, 1, 8, 8)
		model.ExpectOutputs(t, onnxtest.Inputs{"x": x}, nn.Predict(network, x))
	}
}

func newEmbeddingFunction(mapIndices func([]int) []int) Function {
	embedding := nn.NewEmbedding[float32](tensor.NewRNG(1), 200, 3)
	return Function{
		Inputs: []Input{{Name: "tokens", Shape: []int{Batch, 2}, Integer: true, Max: 199}}, Outputs: []string{"y", "mean"},
		Forward: func(inputs []Var) ([]Var, error) {
			y := embedding.Lookup(inputs[0].Tape(), mapIndices(Indices(inputs[0])))
			return []Var{y, y.Mean(0)}, nil
		},
	}
}

func TestIntegerInputs(t *testing.T) {
	replaceOneToken := func(indices []int) []int {
		if i := slices.Index(indices, 77); i >= 0 {
			indices[i] = 0
		}
		return indices
	}
	expectError(t, Export(io.Discard, newEmbeddingFunction(replaceOneToken)), "indices")

	f := newEmbeddingFunction(slices.Clone)
	expectSameAsGo(t, f)
	model := onnxtest.Save(t, func(w io.Writer) error { return Export(w, f) })
	for _, token := range []float32{-1, 200, 1 << 40} {
		_, err := model.Run(t, onnxtest.Inputs{"tokens": tensor.New([]float32{3, token}, 1, 2)})
		expectError(t, err, "tokens must be from 0 to 199")
	}
}

func TestSharedWeightsAreStoredOnce(t *testing.T) {
	layer := nn.NewLinear[float32](tensor.NewRNG(1), 100, 100)
	var file bytes.Buffer
	if err := ExportLayer(&file, nn.Sequential[float32]{layer, layer, layer}, Batch, 100); err != nil {
		t.Fatal(err)
	}
	if weightBytes := 4 * 101 * 100; file.Len() > weightBytes+1000 || !bytes.Contains(file.Bytes(), []byte("0.weight")) {
		t.Errorf("the file has %d bytes, expected about %d and a tensor named 0.weight", file.Len(), weightBytes)
	}
}

func TestInvalidFunctionsAreRejected(t *testing.T) {
	for expected, modify := range map[string]func(f *Function){
		"needs Forward":      func(f *Function) { f.Forward = nil },
		"distinct":           func(f *Function) { f.Outputs[0] = "x0" },
		"non-negative":       func(f *Function) { f.Inputs[0].Shape = []int{-2} },
		"above Max":          func(f *Function) { f.Inputs[0].Min = 1 },
		"whole numbers":      func(f *Function) { f.Inputs[0].Integer, f.Inputs[0].Max = true, 1<<24 },
		"returned 1 outputs": func(f *Function) { f.Outputs = []string{"y", "z"} },
		"not a Var on":       func(f *Function) { f.Forward = func([]Var) ([]Var, error) { return []Var{{}}, nil } },
	} {
		f := newCase(func(x ...Var) Var { return x[0] }, shape(n)).newFunction()
		modify(&f)
		expectError(t, Export(io.Discard, f), expected)
	}
}

func TestBidirectionalLayerHasDynamicLength(t *testing.T) {
	lstm := nn.NewLSTM[float32](tensor.NewRNG(1), 3, 4, nn.RecurrentOptions{Bidirectional: true})
	expectSameAsGo(t, newCase(func(x ...Var) Var { return lstm.Forward(x[0]) }, shape(2, n, 3)).newFunction())
}
