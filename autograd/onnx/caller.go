package onnx

import (
	"fmt"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"strings"
)

// The prefixes of function names in a call stack.
var (
	autogradPrefix = reflect.TypeFor[Var]().PkgPath() + "."
	layersPrefix   = path.Join(path.Dir(reflect.TypeFor[Var]().PkgPath()), "nn") + "."
)

// isOwnFunction matches the functions of this package that read values, with no effect on the trace.
var isOwnFunction = regexp.MustCompile(`^` + regexp.QuoteMeta(reflect.TypeFor[Input]().PkgPath()) + `\.(Indices|Require|Function\.trace|\(\*tracer\)\.\w+)$`).MatchString

// A callStack holds program counters, from the innermost call outward.
type callStack [32]uintptr

// captureStack returns the stack above the caller, which is a callback of the tape.
func captureStack() (stack callStack) {
	runtime.Callers(3, stack[:])
	return stack
}

// String returns the innermost source line outside autograd and nn.
func (s *callStack) String() string {
	for frames := runtime.CallersFrames(s[:]); ; {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, autogradPrefix) && !strings.HasPrefix(frame.Function, layersPrefix) {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}

// findEntry returns the function of package autograd through which the stack entered it, such as
// "Var[...].Item", and the full name of the function that called that one.
func (s *callStack) findEntry() (entry, caller string) {
	for frames := runtime.CallersFrames(s[:]); ; {
		frame, more := frames.Next()
		name, isInAutograd := strings.CutPrefix(frame.Function, autogradPrefix)
		if isInAutograd {
			entry = name
		} else if entry != "" && !strings.HasSuffix(frame.Function, "-fm") { // the wrapper of a method value
			return entry, frame.Function
		}
		if !more {
			return entry, ""
		}
	}
}

// returnsElements reports whether an entry of package autograd hands a Var's elements to Go code.
// That is every method of Var that returns no Var, except those that return only properties of the shape.
func returnsElements(entry string) bool {
	receiver, name, _ := strings.Cut(entry, "[...].")
	method, isMethod := reflect.TypeFor[Var]().MethodByName(strings.TrimSuffix(name, "-fm"))
	if receiver != "Var" || !isMethod || name == "Freed" || name == "FLOPs" {
		return receiver == "Gradients"
	}
	for result := range method.Type.Outs() {
		if result == reflect.TypeFor[Var]() || result == reflect.TypeFor[[]Var]() {
			return false
		}
	}
	return true
}
