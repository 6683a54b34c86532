package kernel

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"unsafe"
)

// A family is the assembly for one instruction set.
type family struct {
	name      string
	supported bool
	install32 func(*Set[float32])
	install64 func(*Set[float64])
	// integers lists the family's ways to multiply integers, fastest first.
	integers []integerOption
}

// An integerOption is the I16 and I8 kernels for CPUs that have certain instructions.
type integerOption struct {
	name      string
	supported bool
	install   func(s *Set[float32])
}

var (
	activeName   string
	selectionErr error
)

func init() {
	name := os.Getenv("FLOWGRAD_KERNEL")
	if name == "" {
		name = Available()[0]
	}
	if err := Use(name); err != nil {
		selectionErr = fmt.Errorf("FLOWGRAD_KERNEL: %w", err)
	}
}

// Name returns the name of the kernels in use.
func Name() string { return activeName }

// Err returns why the kernels that FLOWGRAD_KERNEL names cannot be used, or nil.
func Err() error { return selectionErr }

// Available lists the kernels that this CPU can run, fastest first.
func Available() []string {
	var names []string
	for _, f := range families() {
		if f.supported {
			names = append(names, f.name)
		}
	}
	return append(names, "go")
}

// Use switches to the named kernels. Nothing may be computing meanwhile.
func Use(name string) error {
	if !slices.Contains(Available(), name) {
		problem := "there is no kernel named %q"
		if slices.Contains([]string{"avx512", "avx2", "neon", "simd128"}, name) {
			problem = "this machine cannot run the %s kernel"
		}
		return fmt.Errorf(problem+"; it can run: %s", name, strings.Join(Available(), ", "))
	}
	single, double := build(name)
	activeSets = [...]unsafe.Pointer{unsafe.Pointer(single), unsafe.Pointer(double)}
	activeName, selectionErr = name, nil
	return nil
}

func build(name string) (*Set[float32], *Set[float64]) {
	single, double := portable[float32](), portable[float64]()
	for _, f := range families() {
		if f.name == name {
			f.install32(single)
			f.install64(double)
			if i := slices.IndexFunc(f.integers, func(o integerOption) bool { return o.supported }); i >= 0 {
				f.integers[i].install(single)
			}
			single.coverLargeAngles()
			double.coverLargeAngles()
		}
	}
	return single, double
}

// largeAngle is where the assembly's reduction of an angle starts to lose digits.
const largeAngle = 1e5

func (s *Set[T]) coverLargeAngles() {
	cover := func(vector func(dst, x []T), exact func(float64) float64) func(dst, x []T) {
		return func(dst, x []T) {
			x = x[:len(dst)]
			s.Abs(dst, x)
			small := s.Largest(dst) <= largeAngle
			vector(dst, x)
			if small {
				return
			}
			for i, angle := range x {
				if math.Abs(float64(angle)) > largeAngle {
					dst[i] = T(exact(float64(angle)))
				}
			}
		}
	}
	s.Sin, s.Cos = cover(s.Sin, math.Sin), cover(s.Cos, math.Cos)
}
