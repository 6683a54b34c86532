package kernel

import (
	"math"
	"slices"
	"testing"
)

func TestSpecialFunctionsAtBoundaries(t *testing.T) {
	forEachSet(t, testBoundaries[float32], testBoundaries[float64])
}

// testBoundaries covers ties, signed zeros, the ends of the domains, and the thresholds between formulas.
func testBoundaries[T Float](t *testing.T, s *Set[T]) {
	var x []T
	for _, magnitude := range []float64{0, 1e-42, 0.41, 0.42, 0.49999997, 0.5, 0.99999994, 1, 1.5, 2.5, 88.7, 709.7, 1<<23 - 0.5, 1<<23 + 1, 1<<52 - 0.5, 1<<52 + 1, math.MaxFloat32, math.Inf(1), math.NaN()} {
		x = append(x, T(magnitude), T(-magnitude))
	}
	actual, expected, reference := make([]T, len(x)), make([]T, len(x)), portable[T]()
	compare := func(name string, other T, tolerance float64) {
		for i, e := range expected {
			isSignedZeroWrong := name != "Expm1" && e == 0 && math.Signbit(float64(e)) != math.Signbit(float64(actual[i]))
			if !near(actual[i], e, tolerance*(epsilon[T]()*math.Abs(float64(e))+1e-44)) || isSignedZeroWrong {
				t.Errorf("%s(%v, %v)=%v, expected %v", name, x[i], other, actual[i], e)
			}
		}
	}
	for _, c := range []struct {
		name             string
		actual, expected func(dst, x []T)
		tolerance        float64
	}{
		{"Floor", s.Floor, reference.Floor, 0}, {"Round", s.Round, reference.Round, 0},
		{"Log1p", s.Log1p, reference.Log1p, 4}, {"Expm1", s.Expm1, reference.Expm1, 4}, {"Erf", s.Erf, reference.Erf, 4},
	} {
		c.actual(actual, x)
		c.expected(expected, x)
		compare(c.name, 0, c.tolerance)
	}
	abscissas := make([]T, len(x))
	for _, abscissa := range x {
		reference.Fill(abscissas, abscissa)
		s.Atan2(actual, x, abscissas)
		reference.Atan2(expected, x, abscissas)
		compare("Atan2", abscissa, 4)
	}
}

func TestReverseMatchesSlices(t *testing.T) {
	forEachSet(t, testReverse[float32], testReverse[float64])
}

func testReverse[T Float](t *testing.T, s *Set[T]) {
	const maxLength = 35
	dst, src := fenced[T](t, maxLength), fenced[T](t, maxLength)
	for i := range src {
		src[i] = T(i)
	}
	for start := range maxLength + 1 {
		s.Reverse(dst[start:], src[start:])
		if slices.Reverse(dst[start:]); !slices.Equal(dst[start:], src[start:]) {
			t.Errorf("Reverse of %v, reversed again, is %v", src[start:], dst[start:])
		}
	}
}
