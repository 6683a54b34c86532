package autograd_test

import (
	"errors"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/tensor"
)

type (
	Var    = autograd.Var[float64]
	Tensor = tensor.Tensor[float64]
)

// A failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func vector(values ...float64) Tensor { return tensor.New(values) }

// requireClose compares shapes and elements, relative to the largest finite element wanted or to 1.
func requireClose[T tensor.Float](t failer, what string, got tensor.Tensor[T], want Tensor, tolerance float64) {
	t.Helper()
	scale := 1.0
	for _, w := range want.Data() {
		if math.Abs(w) <= math.MaxFloat64 {
			scale = max(scale, math.Abs(w))
		}
	}
	if !got.Shape().Equal(want.Shape()) {
		t.Fatalf("%s has shape %v, want %v", what, got.Shape(), want.Shape())
	}
	for i, w := range want.Data() {
		if g := float64(got.Data()[i]); g != w && !(math.Abs(g-w) <= tolerance*scale) {
			t.Fatalf("element %d of %s is %v, want %v", i, what, g, w)
		}
	}
}

// requirePanic checks that f panics with a *tensor.Error whose text has every part.
func requirePanic(t *testing.T, f func(), parts ...string) {
	t.Helper()
	defer func() {
		t.Helper()
		recovered := recover()
		err, _ := recovered.(error)
		if _, ok := errors.AsType[*tensor.Error](err); !ok {
			t.Fatalf("got panic %v, want a *tensor.Error with %q", recovered, parts)
		}
		for _, part := range parts {
			if !strings.Contains(err.Error(), part) {
				t.Errorf("%q lacks %q", err, part)
			}
		}
	}()
	f()
}

func underEveryKernel(t *testing.T, test func(t *testing.T)) {
	use := func(name string) {
		if err := kernel.Use(name); err != nil {
			t.Fatal(err)
		}
	}
	defer use(kernel.Name())
	for _, name := range kernel.Available() {
		use(name)
		t.Run(name, test)
	}
}

// results are a function's value and derivatives, as testdata/reference.py defines them.
type results[T tensor.Float] struct {
	y, first, second tensor.Tensor[T]
	final            tensor.Tensor[T] // first again, by Backward and its fused kernels
}

func differentiate[T tensor.Float](tape *autograd.Tape[T], f operation[T], inputs []Tensor) results[T] {
	type V = autograd.Var[T]
	var xs []V
	for _, input := range inputs {
		xs = append(xs, tape.Var(tensor.Convert[T](input)))
	}
	count := func(v V) V {
		numbers := tensor.Zeros[T](v.Shape()...)
		for i := range numbers.Data() {
			numbers.Data()[i] = T(math.Mod(float64(i), 2*math.Pi))
		}
		return tape.Const(numbers)
	}
	flatten := func(grads autograd.Gradients[T]) tensor.Tensor[T] {
		var parts []tensor.Tensor[T]
		for _, x := range xs {
			parts = append(parts, grads.Of(x).Reshape(-1))
		}
		return tensor.Concat(0, parts...)
	}
	y := f(xs...)
	loss := y.Add(count(y)).Sin().Sum()
	parts := autograd.Grad(loss, xs...)
	for i, part := range parts {
		parts[i] = part.Reshape(-1)
	}
	first := autograd.Concat(0, parts...)
	second := flatten(autograd.Backward(first.Mul(count(first).Cos()).Sum()))
	return results[T]{y.Value(), first.Value(), second, flatten(autograd.Backward(loss))}
}

func requireResults[T tensor.Float](t failer, got results[T], want results[float64], tolerance float64) {
	t.Helper()
	requireClose(t, "the value", got.y, want.y, tolerance)
	requireClose(t, "the gradient from Grad", got.first, want.first, tolerance)
	requireClose(t, "the gradient from Backward", got.final, want.final, tolerance)
	requireClose(t, "the second derivative", got.second, want.second, tolerance)
}

// poisoned runs job once to size a tape's memory, and returns the tape with NaN in all that it used.
func poisoned[T tensor.Float](job func(*autograd.Tape[T])) *autograd.Tape[T] {
	tape := autograd.NewTape[T]()
	job(tape)
	used := 4096
	for v := range tape.All() {
		if !v.Freed() {
			used += 4 * (v.View().Size() + 16)
		}
	}
	tape.Reset()
	for range used / 16 {
		tape.Arena().Full(T(math.NaN()), 16)
	}
	tape.Reset()
	return tape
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
