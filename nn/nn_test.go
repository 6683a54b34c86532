package nn_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

func mlp(seed uint64, width int) nn.Sequential[float32] {
	rng := tensor.NewRNG(seed)
	return nn.Sequential[float32]{
		nn.NewLinear[float32](rng, 40, width), nn.ReLU[float32](), nn.NewDropout[float32](rng, 0.5),
		nn.NewLinear[float32](rng, width, 3), nn.Sigmoid[float32](),
	}
}

func names[T tensor.Float](params nn.Params[T]) (list []string) {
	for _, p := range params {
		list = append(list, p.Name)
	}
	return list
}

func TestParamsOfFindsAndNamesEveryParameter(t *testing.T) {
	type model struct {
		*nn.Embedding[float32]
		TimeScale, tied *autograd.Param[float32]
		heads           map[string]nn.Layer[float32]
		Renamed         [1]nn.LayerNorm[float32] `nn:"norms"`
		Skipped         *nn.Linear[float32]      `nn:"-"`
		absent          *nn.Linear[float32]
		self            *model
		optimizer       *optim.Adam[float32]
	}
	scale := autograd.NewParam(tensor.Scalar[float32](1))
	m := &model{
		nn.NewEmbedding[float32](tensor.NewRNG(0), 3, 2), scale, scale,
		map[string]nn.Layer[float32]{"b": nn.NewZeroLinear[float32](2, 1), "a": &nn.Linear[float32]{Weight: autograd.NewParam(tensor.Eye[float32](2))}},
		[1]nn.LayerNorm[float32]{*nn.NewLayerNorm[float32](2)}, nn.NewZeroLinear[float32](1, 1), nil, nil,
		optim.NewAdam(nn.ParamsOf[float32](mlp(0, 1)), 1),
	}
	m.self = m
	params := nn.ParamsOf[float32](m)
	want := []string{"weight", "time_scale", "heads.a.weight", "heads.b.weight", "heads.b.bias", "norms.0.weight", "norms.0.bias"}
	if got := names(params); !slices.Equal(got, want) || params.Count() != 18 {
		t.Errorf("got %v with %d elements", got, params.Count())
	}
	if got := names(params.Under("heads.b")); !slices.Equal(got, want[3:5]) {
		t.Errorf("heads.b holds %v", got)
	}
}

func TestAcronymsAreWordsInNames(t *testing.T) {
	p := func() *autograd.Param[float32] { return autograd.NewParam(tensor.Zeros[float32]()) }
	model := struct{ QProj, MLPBlock, MLPs, FC1, TimeMLP *autograd.Param[float32] }{p(), p(), p(), p(), p()}
	if got := fmt.Sprint(names(nn.ParamsOf[float32](model))); got != "[q_proj mlp_block mlps fc1 time_mlp]" {
		t.Errorf("got %s", got)
	}
}

func TestFrozenParametersStay(t *testing.T) {
	net := mlp(1, 8)
	params, x := nn.ParamsOf[float32](net), tensor.Normal[float32](tensor.NewRNG(2), 4, 40)
	adam := optim.NewAdamW(params, 0.1)
	changed := func() (list []string) {
		var before []tensor.Tensor[float32]
		for _, p := range params {
			before = append(before, p.Value())
		}
		adam.Step(autograd.Backward(net.Forward(autograd.NewTape[float32]().Const(x)).Sum()))
		for i, p := range params {
			if !slices.Equal(p.View().Data(), before[i].Data()) {
				list = append(list, p.Name)
			}
		}
		return list
	}
	params.Under("3").Freeze()
	if got := changed(); !slices.Equal(got, []string{"0.weight", "0.bias"}) {
		t.Errorf("with the last layer frozen, %v changed", got)
	}
	params.Unfreeze()
	if got := changed(); len(got) != 4 {
		t.Errorf("with nothing frozen, only %v changed", got)
	}
}

func TestSaveAndLoad(t *testing.T) {
	folder, x := t.TempDir(), tensor.Normal[float32](tensor.NewRNG(2), 4, 40)
	path, saved, loaded := filepath.Join(folder, "net.safetensors"), mlp(1, 8), mlp(2, 8)
	nn.Predict(loaded, x) // packs weights, which Load must replace
	err := errors.Join(nn.ParamsOf[float32](loaded).Save(path), nn.ParamsOf[float32](saved).Save(path), nn.ParamsOf[float32](loaded).Load(path))
	if err != nil {
		t.Fatal(err)
	}
	requireClose(t, "the loaded network's output", nn.Predict(loaded, x), nn.Predict(saved, x), 0)

	other := append(mlp(3, 9)[:3], nn.ReLU[float32](), nn.NewZeroLinear[float32](1, 1))
	before := nn.Predict(other[:3], x)
	err = nn.ParamsOf[float32](other).Load(path)
	want := path + ": the weights do not match the model; missing: 4.bias, 4.weight; extra: 3.bias, 3.weight; wrong shape: 0.bias is [8], not [9], 0.weight is [8 40], not [9 40]"
	if _, ok := errors.AsType[*nn.MismatchError](err); !ok || err.Error() != want {
		t.Errorf("got %v", err)
	}
	requireClose(t, "the output after a refused file", nn.Predict(other[:3], x), before, 0)

	unwritable := nn.Params[float32]{{Name: "__metadata__", Param: autograd.NewParam(x)}}
	for _, bad := range []string{path, folder, filepath.Join(folder, "missing", "net")} {
		if err := unwritable.Save(bad); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("saving to %s: got %v", bad, err)
		}
	}
	if nn.ParamsOf[float64](saved).Save(path) == nil {
		t.Error("a list of the wrong element type, which is empty, was saved")
	}
	if entries, _ := os.ReadDir(folder); len(entries) != 1 || nn.ParamsOf[float32](loaded).Load(path) != nil {
		t.Errorf("failed saves left %v, or spoilt the old file", entries)
	}
}

func TestLayerNormWithoutBias(t *testing.T) {
	layer := nn.NewLayerNorm[float32](2)
	layer.Bias, layer.Epsilon = nil, 0
	requireClose(t, "the output", nn.Predict(layer, tensor.New([]float32{3, 7})), tensor.New([]float32{-1, 1}), 0)
}

func TestDropout(t *testing.T) {
	const n = 20000
	ones := tensor.Full(1.0, n)
	for _, rate := range []float64{0, 0.25, 1} {
		layer := nn.NewDropout[float64](tensor.NewRNG(1), rate)
		x := autograd.NewTape[float64]().Var(ones)
		y := layer.Forward(x)
		dropped := y.View().Equal(tensor.Scalar(0.0))
		requireClose(t, "the share dropped", dropped.Mean(), tensor.Scalar(rate), 4*math.Sqrt(rate*(1-rate)/n))
		requireClose(t, "the output", y.View(), tensor.Where(dropped, tensor.Scalar(0.0), tensor.Scalar(1/(1-rate))), 0)
		requireClose(t, "the gradient", autograd.Backward(y.Sum()).Of(x), y.View(), 0)
		requireClose(t, "the output in inference", nn.Predict(layer, ones), ones, 0)
		if rate == 0.25 && slices.Equal(layer.Forward(x).View().Data(), y.View().Data()) {
			t.Error("two calls drop the same elements")
		}
	}
}

func TestInitialisers(t *testing.T) {
	rng := tensor.NewRNG(1)
	const in, out = 20 * 9, 60 * 9
	for name, c := range map[string]struct {
		draw               func(*tensor.RNG, ...int) tensor.Tensor[float64]
		variance, kurtosis float64
	}{
		"XavierUniform": {nn.XavierUniform[float64], 2.0 / (in + out), 1.8}, "XavierNormal": {nn.XavierNormal[float64], 2.0 / (in + out), 3},
		"KaimingUniform": {nn.KaimingUniform[float64], 2.0 / in, 1.8}, "KaimingNormal": {nn.KaimingNormal[float64], 2.0 / in, 3},
	} {
		z := c.draw(rng, 60, 20, 3, 3).Scale(1 / math.Sqrt(c.variance))
		moments := tensor.Stack(0, z.Mean(), z.Variance(), z.PowScalar(4).Mean().Scale(1/c.kurtosis))
		requireClose(t, name, moments, tensor.New([]float64{0, 1, 1}), 0.1)
	}
	wide, tall := nn.Orthogonal[float64](rng, 5, 2, 3).Reshape(5, 6), nn.Orthogonal[float64](rng, 9, 4)
	requireClose(t, "the products of rows", wide.MatMul(wide.Transpose()), tensor.Eye[float64](5), 1e-14)
	requireClose(t, "the products of columns", tall.Transpose().MatMul(tall), tensor.Eye[float64](4), 1e-14)
}

func TestGoroutinesShareAModelForInference(t *testing.T) {
	var inputs, outputs [8]tensor.Tensor[float32]
	var group sync.WaitGroup
	shared := mlp(1, 150)
	for i := range inputs {
		inputs[i] = tensor.Normal[float32](tensor.NewRNG(uint64(i)), 37, 40)
		group.Go(func() { outputs[i] = nn.Predict(shared, inputs[i]) })
	}
	group.Wait()
	for i, x := range inputs {
		requireClose(t, "a goroutine's output", outputs[i], nn.Predict(mlp(1, 150), x), 0)
	}
}

func TestInvalidArgumentsAreNamed(t *testing.T) {
	x := autograd.NewTape[float32]().Const(tensor.Zeros[float32](2, 1))
	one := nn.ParamsOf[float32](mlp(0, 1))
	joined, alias := slices.Concat(one, nn.ParamsOf[float32](mlp(1, 1))), nn.Params[float32]{one[0], {Name: "tied", Param: one[0].Param}}
	inferred := autograd.Backward(autograd.NewInferenceTape[float32]().Param(one[0].Param).Sum())
	const hint = "; to join models, pass ParamsOf one struct or slice that holds them all"
	for want, mistake := range map[string]func(){
		`NewAdam: two parameters are named "0.weight"` + hint:                                  func() { optim.NewAdam(joined, 1) },
		`NewAverage: two parameters are named "0.weight"` + hint:                               func() { optim.NewAverage(joined, 1) },
		`Params: two parameters are named "0.weight"` + hint:                                   func() { _ = joined.Save(filepath.Join(t.TempDir(), "net")) },
		`NewSGD: "0.weight" and "tied" are one parameter` + hint:                               func() { optim.NewSGD(alias, 1, 0) },
		"LayerNorm: input of shape [2 1] does not match weight of shape [8]":                   func() { nn.NewLayerNorm[float32](8).Forward(x) },
		"Step: parameters have no gradients on an inference tape; train on one from NewTape":   func() { optim.NewAdam(one, 1).Step(inferred) },
		"MSE: shapes [2 1] and [2] differ":                                                     func() { nn.MSE(x, x.Squeeze(1)) },
		"CrossEntropy: logits.shape=[2 1] must have one row for each label, but len(labels)=1": func() { nn.CrossEntropy(x, []int{0}) },
		"CrossEntropy: label -1 is out of range [0, 1) for logits.shape=[2 1]":                 func() { nn.CrossEntropy(x, []int{0, -1}) },
		"Dropout: Rate=25 is out of range [0, 1]":                                              func() { (&nn.Dropout[float32]{Rate: 25}).Forward(x) },
		`Under: there is no parameter at or below "0.w"`:                                       func() { nn.ParamsOf[float32](mlp(0, 1)).Under("0.w") },
		"KaimingNormal: shape [3] has fewer than two axes":                                     func() { nn.KaimingNormal[float32](tensor.NewRNG(0), 3) },
		"NewSGD: there are no parameters of this element type":                                 func() { optim.NewSGD(nn.ParamsOf[float64](mlp(0, 1)), 1, 0) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if err, ok := recover().(*tensor.Error); !ok || err.Error() != want {
					t.Errorf("got %v", err)
				}
			}()
			mistake()
		})
	}
}

func Example() {
	rng := tensor.NewRNG(1)
	net := nn.Sequential[float32]{nn.NewLinear[float32](rng, 2, 8), nn.Tanh[float32](), nn.NewLinear[float32](rng, 8, 2)}
	inputs, exclusiveOr := tensor.New([]float32{0, 0, 0, 1, 1, 0, 1, 1}, 4, 2), []int{0, 1, 1, 0}

	adam, tape := optim.NewAdam(nn.ParamsOf[float32](net), 0.05), autograd.NewTape[float32]()
	for range 100 {
		tape.Reset()
		adam.Step(autograd.Backward(nn.CrossEntropy(net.Forward(tape.Const(inputs)), exclusiveOr)))
	}
	fmt.Println(nn.Predict(net, inputs).ArgMax(1))
	// Output: [0 1 1 0]
}
