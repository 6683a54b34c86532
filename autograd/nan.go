package autograd

import (
	"fmt"
	"math"
	"path"
	"reflect"
	"runtime"
	"strings"

	"github.com/flowgrad/flowgrad/tensor"
)

// DetectNaN is anomaly detection: it makes the tape panic at the first NaN in a value or a gradient, with a
// *tensor.Error that names the operation and the line of your code that called it. It costs a few microseconds for
// each operation. An existing observer keeps working, and Observe(nil) removes both.
func (t *Tape[T]) DetectNaN() {
	if !detectsNaN(t.observer) {
		t.addObserver(&nanDetector[T]{lines: map[int]string{}})
	}
}

func detectsNaN[T tensor.Float](o Observer[T]) bool {
	if pair, ok := o.(observerPair[T]); ok {
		return detectsNaN(pair[0]) || detectsNaN(pair[1])
	}
	_, ok := o.(*nanDetector[T])
	return ok
}

type nanDetector[T tensor.Float] struct {
	lines map[int]string // by node
}

func (d *nanDetector[T]) Computed(v Var[T]) {
	d.lines[v.ID()] = findCallerLine()
	// A NaN inside a VJP function is left for Propagated, which knows the operation that the VJP function belongs to.
	if v.Tape().passDepth == 0 && hasNaN(v) {
		panic(tensor.Errorf(v.Op(), "its value has a NaN, at %s", d.lines[v.ID()]))
	}
}

func (d *nanDetector[T]) Propagated(y, input, contribution, sum Var[T]) {
	if y.node().sparse != nil {
		sum = contribution // reading the whole sum for each small part would take quadratic time
	}
	if hasNaN(sum) {
		line, ok := d.lines[y.ID()]
		if !ok {
			line = "a line that ran before DetectNaN"
		}
		panic(tensor.Errorf(y.Op(), "the gradient of its input of shape %v has a NaN, at %s", input.Shape(), line))
	}
}

func hasNaN[T tensor.Float](v Var[T]) bool {
	return v.View().Size() > 0 && math.IsNaN(float64(v.View().Max().Item()))
}

// findCallerLine returns the innermost line on the stack outside this package, linalg and nn.
func findCallerLine() string {
	own := reflect.TypeFor[Tape[float32]]().PkgPath()
	layers := path.Join(path.Dir(own), "nn")
	var stack [64]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(2, stack[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, own+".") && !strings.HasPrefix(frame.Function, own+"/linalg.") && !strings.HasPrefix(frame.Function, layers+".") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
