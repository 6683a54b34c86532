package nn_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

func requireRefusal(t *testing.T, part string, f func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if err, ok := recover().(*tensor.Error); !ok || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want a panic with %q", err, part)
		}
	}()
	f()
}

// allocated returns how many bytes f allocates, or 0 under the race detector, which makes sync.Pool
// drop scratch buffers at random.
func allocated(f func()) int {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		f()
		return 0
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestPredictFollowsHandWrittenDescent(t *testing.T) {
	layer, x := nn.NewZeroLinear[float64](2, 1), tensor.New([]float64{1, 0, 0, 1, 1, 1}, 3, 2)
	params, want := nn.ParamsOf[float64](layer), tensor.New([]float64{3, -1, 1}, 3, 1)
	views, tape := params.Views(), autograd.NewTape[float64]()
	for range 1000 {
		nn.Predict(layer, x)
		tape.Reset()
		grads := autograd.Backward(nn.MSE(layer.Forward(tape.Const(x)), tape.Const(want)))
		for _, p := range params {
			grad, _ := grads.OfParam(p.Param)
			views[p.Name].SetMix(1, views[p.Name], -0.4, grad)
		}
	}
	requireClose(t, "the prediction", nn.Predict(layer, x), want, 1e-9)
}

func TestTheLibraryLeavesWeightsFitForPacking(t *testing.T) {
	net, x := mlp(1, 8), tensor.Normal[float32](tensor.NewRNG(2), 4, 40)
	params, path := nn.ParamsOf[float32](net), filepath.Join(t.TempDir(), "net")
	loss := func() autograd.Var[float32] {
		tape := autograd.NewTape[float32]()
		tape.DetectNaN()
		return net.Forward(tape.Const(x)).Sum()
	}
	adam := optim.NewAdam(params, 0.1)
	adam.Average = optim.NewAverage(params, 0.9)
	adam.Minimize(loss())
	optim.NewSGD(params, 0.1, 0.9).Step(autograd.Backward(loss()))
	adam.Average.Update()
	nn.Predict(net, x)
	if err := errors.Join(params.Save(path), params.Load(path), params.Assign(params.Snapshot())); err != nil {
		t.Fatal(err)
	}
	for _, p := range params {
		if p.View().Rank() == 2 && storage.Of[storage.View[float32]](p.View()).Version.Exposed.Load() {
			t.Errorf("something took the Data of %s, so inference will pack it on every call", p.Name)
		}
	}
}

func TestSnapshotRestoresAndViewsAreRefused(t *testing.T) {
	net, x := mlp(1, 8), tensor.Normal[float32](tensor.NewRNG(2), 4, 40)
	params := nn.ParamsOf[float32](net)
	before, best, views := nn.Predict(net, x), params.Snapshot(), params.Views()
	optim.NewAdam(params, 1).Minimize(net.Forward(autograd.NewTape[float32]().Const(x)).Sum())
	if err := params.Assign(views); err == nil || !strings.Contains(err.Error(), "Snapshot") {
		t.Errorf("assigning the views gave %v", err)
	}
	if err := params.Assign(best); err != nil {
		t.Fatal(err)
	}
	requireClose(t, "the restored output", nn.Predict(net, x), before, 0)
}

func TestAssignSwapsViews(t *testing.T) {
	pair := []*autograd.Param[float32]{autograd.NewParam(tensor.Scalar[float32](1)), autograd.NewParam(tensor.Scalar[float32](2))}
	err := nn.ParamsOf[float32](pair).Assign(map[string]tensor.Tensor[float32]{"0": pair[1].View(), "1": pair[0].View()})
	if err != nil || pair[0].View().Item() != 2 || pair[1].View().Item() != 1 {
		t.Errorf("got %v and %v, and the error %v", pair[0].View(), pair[1].View(), err)
	}
}

func TestSharedWeightsLoadUnderAnyName(t *testing.T) {
	type block struct{ Embed, Head *nn.Linear[float32] }
	weight := autograd.NewParam(tensor.Scalar[float32](0))
	tied := &block{&nn.Linear[float32]{Weight: weight}, &nn.Linear[float32]{Weight: weight}}
	params := nn.ParamsOf[float32]([]*block{tied, tied})
	all := []string{"0.embed.weight", "0.head.weight", "1.embed.weight", "1.head.weight"}
	values := map[string]tensor.Tensor[float32]{}
	for i, names := range [][]string{all[:1], all[1:2], all[3:], all[1:], all} {
		clear(values)
		for _, name := range names {
			values[name] = tensor.Scalar(float32(i + 1))
		}
		if err := params.Assign(values); err != nil || weight.View().Item() != float32(i+1) {
			t.Errorf("under %v, the weight is %v and the error %v", names, weight.View(), err)
		}
	}
	values[all[3]] = tensor.Scalar[float32](9)
	if err := params.Assign(values); err == nil || !strings.HasSuffix(err.Error(), "different values: 0.embed.weight and 1.head.weight") {
		t.Errorf("two values for one weight gave %v", err)
	}
	if got := names(params.Under("1.head")); !slices.Equal(got, all[:1]) {
		t.Errorf("1.head holds %v", got)
	}
}

func TestResidualIsTrainedAndSaved(t *testing.T) {
	inner := nn.NewZeroLinear[float64](1, 1)
	net, x := nn.Sequential[float64]{nn.Residual[float64]{inner}}, tensor.New([]float64{2}, 1, 1)
	params := nn.ParamsOf[float64](net)
	optim.NewSGD(params, 1, 0).Step(autograd.Backward(net.Forward(autograd.NewTape[float64]().Const(x))))
	requireClose(t, "x + w·x + b", nn.Predict(net, x), tensor.New([]float64{2 - 2*2 - 1}, 1, 1), 0)
	if got := fmt.Sprint(names(params)); got != "[0.0.weight 0.0.bias]" {
		t.Errorf("the parameters are %s", got)
	}
	requireRefusal(t, "[1 1] and output shape [1 3]", func() { nn.Predict(nn.Residual[float64]{nn.NewZeroLinear[float64](1, 3)}, x) })
}

func TestOptimizersRefuseAParameterThatNoModelLists(t *testing.T) {
	type V = autograd.Var[float32]
	layer := func() *nn.Linear[float32] { return nn.NewLinear[float32](tensor.NewRNG(1), 1, 1) }
	model := struct {
		Own     *nn.Linear[float32]
		Teacher *nn.Linear[float32] `nn:"-"`
	}{layer(), layer()}
	params, rival, frozen, captured := nn.ParamsOf[float32](model), layer(), layer(), layer()
	nn.ParamsOf[float32](rival)
	frozen.Weight.Frozen, frozen.Bias.Frozen = true, true
	for _, step := range []func(loss V){
		optim.NewAdam(params, 0.1).Minimize,
		func(loss V) { optim.NewAdam(params, 0.1).Step(autograd.Backward(loss)) },
		func(loss V) { optim.NewSGD(params, 0.1, 0).Step(autograd.Backward(loss)) },
	} {
		moves := func(other func(V) V) bool {
			before, x := model.Own.Bias.View().Item(), autograd.NewTape[float32]().Const(tensor.Full[float32](1, 1))
			step(other(x).Add(model.Own.Forward(x)))
			return model.Own.Bias.View().Item() != before
		}
		for i, other := range []func(V) V{model.Teacher.Forward, rival.Forward, frozen.Forward, func(x V) V { return captured.Forward(x).StopGradient() }} {
			if !moves(other) {
				t.Errorf("beside layer %d, the model did not learn", i)
			}
		}
		before := params.Snapshot()
		requireRefusal(t, "ParamsOf has not found", func() { moves(captured.Forward) })
		requireClose(t, "the bias after a refused step", model.Own.Bias.View(), before["own.bias"], 0)
	}
}

func TestLookupRefusesAnIndexOutsideTheTable(t *testing.T) {
	table := nn.NewEmbedding[float32](tensor.NewRNG(1), 3, 2)
	for _, i := range []int{-1, 3} {
		requireRefusal(t, fmt.Sprint("Lookup: index ", i), func() { table.Lookup(autograd.NewTape[float32](), []int{0, i}) })
	}
}

func TestPredictNeedsLittleMemory(t *testing.T) {
	const images, largestLayer = 700, 700 * 16 * 28 * 28 * 4
	rng := tensor.NewRNG(1)
	x := tensor.Normal[float32](rng, images, 1, 28, 28)
	for name, c := range map[string]struct {
		activation nn.Layer[float32]
		layers     float64
	}{"in chunks": {nn.ReLU[float32](), 1}, "whole": {nn.Func[float32](autograd.Var[float32].ReLU), 2.4}} {
		net := nn.Sequential[float32]{
			nn.Sequential[float32]{nn.NewConv2D[float32](rng, 1, 16, 3, 1, 1), c.activation, nn.MaxPool2D[float32](2)},
			nn.NewConv2D[float32](rng, 16, 32, 3, 1, 1), c.activation, nn.MaxPool2D[float32](2),
			nn.Flatten[float32](), nn.NewLinear[float32](rng, 32*7*7, 10),
		}
		var y tensor.Tensor[float32]
		if layers := float64(allocated(func() { y = nn.Predict(net, x) })) / largestLayer; layers > c.layers {
			t.Errorf("%s, Predict took %.1f times its largest layer", name, layers)
		}
		last := x.Rows(images-40, images)
		requireClose(t, name, y.Rows(images-40, images), net.Forward(autograd.NewTape[float32]().Const(last)).View(), 1e-6)
	}
}

// A centred is a Linear whose rows depend on each other.
type centred struct{ *nn.Linear[float64] }

func (c centred) Forward(x autograd.Var[float64]) autograd.Var[float64] {
	return c.Linear.Forward(x.Sub(x.Mean(0)))
}

func TestPredictKeepsRowsTogetherThatDependOnEachOther(t *testing.T) {
	rng := tensor.NewRNG(1)
	x := tensor.Normal[float64](rng, 3000, 6)
	for name, layer := range map[string]nn.Layer[float64]{
		"a struct": centred{nn.NewLinear[float64](rng, 6, 2)}, "one tall image": nn.MaxPool2D[float64](3),
	} {
		want := layer.Forward(autograd.NewTape[float64]().Const(x)).View()
		requireClose(t, name, nn.Predict(nn.Sequential[float64]{layer}, x), want, 1e-12)
	}
}
