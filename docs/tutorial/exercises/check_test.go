package exercises_test

import (
	"errors"
	"flag"
	"math"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/docs/tutorial/exercises"
	"github.com/flowgrad/flowgrad/tensor"
)

type V = exercises.V

var mine = flag.Bool("mine", false, "check your answers instead of the solutions")

// checkExercise checks the reader's answer or the solution, in a subtest with the function's name.
func checkExercise[F any](t *testing.T, answer, solution F, check func(t *testing.T, f F)) {
	function := runtime.FuncForPC(reflect.ValueOf(answer).Pointer())
	file, line := function.FileLine(function.Entry())
	t.Run(strings.TrimPrefix(path.Ext(function.Name()), "."), func(t *testing.T) {
		defer func() {
			cause := recover()
			if err, ok := cause.(error); ok && errors.Is(err, exercises.ErrUnwritten) {
				t.Errorf("%v: replace the panic in docs/tutorial/exercises/%s, near line %d", err, path.Base(file), line)
			} else if cause != nil {
				t.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		if *mine {
			check(t, answer)
		} else {
			check(t, solution)
		}
	})
}

func expectNear(t *testing.T, description string, actual, expected float64) {
	t.Helper()
	expectClose(t, description, tensor.Scalar(actual), tensor.Scalar(expected))
}

func expectClose[T tensor.Float](t *testing.T, description string, actual, expected tensor.Tensor[T]) {
	t.Helper()
	if !actual.Shape().Equal(expected.Shape()) {
		t.Fatalf("%s has shape %v, expected %v", description, actual.Shape(), expected.Shape())
	}
	for i, x := range expected.Data() {
		if !(math.Abs(float64(actual.Data()[i]-x)) <= 1e-4*(1+math.Abs(float64(x)))) {
			t.Fatalf("%s is\n%v\nexpected\n%v", description, actual, expected)
		}
	}
}

func expectDifferentiable(t *testing.T, f func(xs ...V) V, order int, inputs ...exercises.Tensor) {
	t.Helper()
	if err := autograd.CheckGradients(f, order, inputs...); err != nil {
		t.Fatal(err)
	}
}

func newVariable(values ...float64) V { return autograd.NewTape[float64]().Var(tensor.New(values)) }
