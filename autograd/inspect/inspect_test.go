package inspect_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/inspect"
	"github.com/flowgrad/flowgrad/tensor"
)

type V = autograd.Var[float64]

func scalar(x float64) V { return autograd.NewTape[float64]().Var(tensor.Scalar(x)) }

func TestTraceHasEveryContributionAndTotal(t *testing.T) {
	x := scalar(3)
	x.Exp() // unused
	loss := x.Mul(x).Add(x.Mul(x.Tape().Scalar(5)))
	autograd.Backward(loss) // leaves nodes after the loss
	trace := inspect.TraceBackward(loss, nil)
	x.Tape().Reset()
	x.Tape().Scalar(-1)

	var steps [][4]float64
	for _, s := range trace.Steps {
		steps = append(steps, [4]float64{float64(s.From), float64(s.To), s.Share.Elements[0], s.Total.Elements[0]})
	}
	if diff := cmp.Diff([][4]float64{{5, 2, 1, 1}, {5, 4, 1, 1}, {4, 0, 5, 5}, {2, 0, 3, 8}, {2, 0, 3, 11}}, steps); diff != "" {
		t.Error(diff)
	}
	var gradients []string
	for _, n := range trace.Graph {
		if gradients = append(gradients, n.Value.String()); n.Gradient != nil {
			gradients[n.ID] += "/" + n.Gradient.String()
		}
	}
	if diff := cmp.Diff([]string{"3/11", "20.09", "9/1", "5", "15/1", "24/1"}, gradients); diff != "" {
		t.Error(diff)
	}
}

func TestPassInsideAVJPFunctionIsPartOfIt(t *testing.T) {
	x := scalar(2)
	loss := autograd.Record("Sine", x.View().Sin(), []V{x}, func(g, _ V, _ int) V { return g.Mul(autograd.Gradient(V.Sin)(x)) })
	if trace := inspect.TraceBackward(loss, nil); len(trace.Steps) != 1 || trace.Graph[0].Gradient.String() != "-0.4161" {
		t.Errorf("got\n%v", trace)
	}
	var profile inspect.Profile[float64]
	if profile.Backward(loss); len(profile.Costs()) != 1 {
		t.Errorf("got\n%v", profile)
	}
}

func TestSummaries(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for want, value := range map[string]tensor.Tensor[float64]{
		"[]":                            tensor.Zeros[float64](2, 0),
		"[[0] [NaN] [1.235e+04]]":       tensor.New([]float64{math.Copysign(0, -1), nan, 12346}, 3, 1),
		"-1 to 3, mean 1":               tensor.Linspace(-1.0, 3, 100_001),
		"1 to 7, mean 4, 2 NaN or Inf":  tensor.New([]float64{1, 2, 3, nan, 4, 5, -inf, 6, 7}),
		"all NaN or Inf":                tensor.Full(nan, 9),
		"1e+308 to 1e+308, mean 1e+308": tensor.Full(1e308, 9),
	} {
		tape := autograd.NewTape[float64]()
		tape.Const(value)
		if got := inspect.NewGraph(tape, nil)[0].Value.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestProfileCountsProducts(t *testing.T) {
	const product, conv = 2 * 3 * 5 * 7, 2 * (2 * 4 * 6 * 6) * (3 * 3 * 3)
	for _, c := range []struct {
		a, b  tensor.Shape
		op    func(a, b V) V
		flops float64
	}{
		{tensor.Shape{3, 5}, tensor.Shape{5, 7}, V.MatMul, product},
		{tensor.Shape{2, 3, 5}, tensor.Shape{5, 7}, V.MatMul, 2 * product},
		{tensor.Shape{2, 3, 5}, tensor.Shape{2, 5, 7}, V.MatMul, 2 * product},
		{tensor.Shape{3, 5}, tensor.Shape{5}, V.MatMul, product / 7},
		{tensor.Shape{3, 5}, tensor.Shape{7, 5}, func(a, b V) V { return a.Linear(b, V{}) }, product},
		{tensor.Shape{2, 3, 8, 8}, tensor.Shape{4, 3, 3, 3}, func(a, b V) V { return a.Conv2D(b, V{}, 1, 0) }, conv},
	} {
		var profile inspect.Profile[float64]
		tape := autograd.NewTape[float64]()
		a, b := tape.Var(tensor.Zeros[float64](c.a...)), tape.Var(tensor.Zeros[float64](c.b...))
		y := profile.Forward(tape, func() V { return c.op(a, b) })
		profile.Backward(y.Sum())
		var got [][2]float64
		for _, cost := range profile.Costs() {
			if cost.Op == y.Op() {
				got = append(got, [2]float64{float64(cost.Calls), cost.FLOPs})
			}
		}
		if want := [][2]float64{{1, c.flops}, {2, 2 * c.flops}}; !slices.Equal(got, want) {
			t.Errorf("%s of %v and %v: calls and FLOPs are %v, want %v", y.Op(), c.a, c.b, got, want)
		}
	}
}

func TestProfileChargesTheSlowOperation(t *testing.T) {
	const pause = 5 * time.Millisecond
	var profile inspect.Profile[float64]
	x := scalar(3)
	loss := profile.Forward(x.Tape(), func() V {
		square := x.Square()
		time.Sleep(pause)
		return autograd.Record("Slow\tone", square.View(), []V{square}, func(g, _ V, _ int) V {
			time.Sleep(2 * pause)
			return g.Scale(1)
		})
	})
	if got := profile.Backward(loss).Of(x).Item(); got != 6 {
		t.Errorf("the gradient is %v", got)
	}
	autograd.Backward(x.Exp()) // no longer observed
	costs := profile.Costs()
	for _, c := range costs {
		if c.Op != "Square" && (c.Time < pause || c.Backward && c.Time < 2*pause) {
			t.Errorf("got %+v", c)
		}
	}
	if len(costs) != 4 || costs[1].Backward || !costs[2].Backward || strings.Count(profile.String(), `"Slow\tone"`) != 2 {
		t.Errorf("got\n%v", profile)
	}
	if got := (inspect.Cost{Time: time.Second, FLOPs: 3e9}).GFLOPS(); got != 3 {
		t.Errorf("3e9 in a second is %v GFLOP/s", got)
	}
}

func TestInspectingKeepsTheTapesObserver(t *testing.T) {
	tape := autograd.NewTape[float64]()
	tape.DetectNaN()
	x := tape.Var(tensor.Scalar(-1.0))
	inspect.TraceBackward(x.Exp(), nil)
	new(inspect.Profile[float64]).Backward(x.Exp())
	defer func() {
		if recover() == nil {
			t.Error("the tape no longer detects NaN")
		}
	}()
	x.Log()
}

func TestGraphMarksWhatBackwardFreed(t *testing.T) {
	tape := autograd.NewTape[float64]()
	autograd.Backward(tape.Var(tensor.Zeros[float64](1 << 13)).Sin().Sum())
	var freed []string
	for _, n := range inspect.NewGraph(tape, nil) {
		if n.Value.Freed {
			freed = append(freed, n.Op+" "+n.Value.String())
		}
	}
	if len(freed) != 1 || freed[0] != "Cos freed" {
		t.Errorf("got %q", freed)
	}
}
