package autograd_test

import (
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestInferenceSeesEveryWriteToAWeight(t *testing.T) {
	type (
		Param = *autograd.Param[float64]
		write = func(value float64)
	)
	matrix := func(value float64) Tensor { return tensor.Full(value, 1, 1) }
	// Each takes hold of the weight before the first inference, and writes after it.
	for name, hold := range map[string]func(p Param, w Tensor) write{
		"Param.Set": func(p Param, _ Tensor) write { return func(v float64) { p.Set(matrix(v)) } },
		"Update": func(p Param, _ Tensor) write {
			return func(v float64) { p.Update(func(w Tensor) { w.Data()[0] = v }) }
		},
		"Set":      func(_ Param, w Tensor) write { return func(v float64) { w.Set(v, 0, 0) } },
		"CopyFrom": func(_ Param, w Tensor) write { return func(v float64) { w.Rows(0, 1).CopyFrom(matrix(v)) } },
		"SetMix": func(_ Param, w Tensor) write {
			return func(v float64) { w.Reshape(1).SetMix(0, vector(0), v, vector(1)) }
		},
		"SetMatMul": func(_ Param, w Tensor) write { return func(v float64) { w.SetMatMul(matrix(v), matrix(1), 0) } },
		"AddSlice":  func(_ Param, w Tensor) write { return func(v float64) { w.AddSlice(0, 0, matrix(v).Sub(w)) } },
		"AddAt":     func(_ Param, w Tensor) write { return func(v float64) { w.AddAt(0, []int{0}, matrix(v).Sub(w)) } },
		"AddAlong":  func(_ Param, w Tensor) write { return func(v float64) { w.AddAlong(0, []int{0}, matrix(v).Sub(w)) } },
		"Data":      func(_ Param, w Tensor) write { return func(v float64) { w.Data()[0] = v } },
		"a kept Row": func(_ Param, w Tensor) write {
			row := w.Row(0)
			return func(v float64) { row[0] = v }
		},
		"a slice kept over an Update": func(p Param, w Tensor) write {
			data := w.Data()
			p.Update(func(Tensor) {})
			return func(v float64) { data[0] = v }
		},
		"a Var's view": func(p Param, _ Tensor) write {
			view := autograd.NewTape[float64]().Param(p).Reshape(1).View()
			return func(v float64) { view.Set(v, 0) }
		},
	} {
		p, tape := autograd.NewParam(matrix(1)), autograd.NewInferenceTape[float64]()
		set := hold(p, p.View())
		for _, weight := range []float64{2, 5, 7} {
			set(weight)
			tape.Reset()
			if y := tape.Const(vector(3)).Linear(tape.Param(p), Var{}).Item(); y != 3*weight {
				t.Errorf("after %s, 3·%v is %v", name, weight, y)
			}
		}
	}
}

func TestAWriteToAViewBetweenThePassesIsRefused(t *testing.T) {
	p := autograd.NewParam(vector(3))
	y := autograd.NewTape[float64]().Param(p).Square()
	requireClose(t, "the gradient after a read", tensor.New(p.View().Data()).Scale(2), autograd.Backward(y).Of(y.Inputs()[0]), 0)
	p.View().Set(5, 0)
	requirePanic(t, func() { autograd.Backward(y) }, "parameter has changed")
}

func TestAParametersGradientOutlivesTheTape(t *testing.T) {
	tape, p := autograd.NewTape[float64](), autograd.NewParam(vector(0))
	var kept [][]float64
	for _, slope := range []float64{1, 2, 3} {
		tape.Reset()
		grad, _ := autograd.Backward(tape.Param(p).Scale(slope)).OfParam(p)
		kept = append(kept, grad.Data())
	}
	requireClose(t, "the kept gradients", vector(slices.Concat(kept...)...), vector(1, 2, 3), 0)
}

func TestFreezingActsAtOnce(t *testing.T) {
	p := autograd.NewParam(vector(3))
	loss := autograd.NewTape[float64]().Param(p).Square()
	p.Frozen = true
	if _, ok := autograd.Backward(loss).OfParam(p); ok {
		t.Error("a frozen parameter has a gradient")
	}
}

func TestChangingAShapeChangesNoTensor(t *testing.T) {
	p := autograd.NewParam(tensor.Zeros[float64](2, 3))
	x := autograd.NewTape[float64]().Param(p).Exp()
	for _, shape := range []tensor.Shape{p.Shape(), x.Shape(), x.View().Shape()} {
		x.Reshape(append(shape[:1], -1)...)
	}
	if p.View().Dim(1) != 3 || x.Dim(1) != 3 {
		t.Errorf("the shapes are now %v and %v", p.Shape(), x.Shape())
	}
}
