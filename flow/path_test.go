package flow_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
)

func TestPathsRunFromNoiseToData(t *testing.T) {
	for _, path := range standardPaths {
		first, last := path.At(0), path.At(1)
		if off := max(first.Alpha, 1-first.Beta, 1-last.Alpha, last.Beta); off > 5e-5 {
			t.Errorf("%s runs from %+v to %+v", path, first, last)
		}
	}
}

func TestTargetIsThePathsDerivative(t *testing.T) {
	const h = 1e-6
	for _, path := range standardPaths {
		for _, time := range []float64{0, 0.1, 0.5, 0.93, 1} {
			before, after := path.At(time-h), path.At(time+h)
			ofData, ofNoise := path.At(time).Target(flow.Velocity)
			if math.Abs(ofData-(after.Alpha-before.Alpha)/(2*h)) > 1e-8 || math.Abs(ofNoise-(after.Beta-before.Beta)/(2*h)) > 1e-8 {
				t.Errorf("%s at %v: the target is %v·z + %v·ε", path, time, ofData, ofNoise)
			}
		}
	}
}

func TestVariancePreservingHasThePapersLambda(t *testing.T) {
	b := math.Atan(math.Exp(-10))
	a := math.Atan(math.Exp(10)) - b
	for _, v := range []float64{0, 0.01, 0.3, 0.5, 0.9, 1} {
		lambda, at := -2*math.Log(math.Tan(a*v+b)), flow.VariancePreserving.At(1-v)
		if math.Abs(2*math.Log(at.Alpha/at.Beta)-lambda) > 1e-9 || math.Abs(at.Alpha*at.Alpha-1/(1+math.Exp(-lambda))) > 1e-12 {
			t.Errorf("at v = %v, λ should be %v, but the path is at %+v", v, lambda, at)
		}
	}
}

// A data estimate that was changed, say by clipping, must still add up to x with its noise.
func TestClippedDataStillAddsUpToX(t *testing.T) {
	const x, clipped = 1.7, 1
	for name, path := range paths {
		at := path.At(0.6)
		ofX, ofData := at.Convert(flow.Data, flow.Noise)
		if got := at.Alpha*clipped + at.Beta*(ofX*x+ofData*clipped); math.Abs(got-x) > 1e-12 {
			t.Errorf("%s: α·ẑ + β·ε̂ = %v, expected %v", name, got, x)
		}
	}
}

func TestConvertBetweenEveryPair(t *testing.T) {
	const z, noise = 0.8, -1.3
	for name, path := range paths {
		at := path.At(0.37)
		values := map[flow.Prediction]float64{
			flow.Velocity: at.DAlpha*z + at.DBeta*noise, flow.Noise: noise, flow.Data: z, flow.Score: -noise / at.Beta,
		}
		for from, value := range values {
			for to, expected := range values {
				ofX, ofFrom := at.Convert(from, to)
				if got := ofX*(at.Alpha*z+at.Beta*noise) + ofFrom*value; math.Abs(got-expected) > 1e-12 {
					t.Errorf("%s: %s from %s is %v, expected %v", name, to, from, got, expected)
				}
			}
		}
	}
}

func TestVelocityAndScoreConvertExactly(t *testing.T) {
	x, labels := constant(normal(8, 2)), []int{0, 1, 2, flow.Null, 0, 1, 2, flow.Null}
	for name, path := range paths {
		for _, time := range []float64{0.2, 0.5, 0.95} {
			m, at := mixture.ThreeGaussians(path), path.At(time)
			b, a := at.Convert(flow.Score, flow.Velocity)
			if math.Abs(a-(at.Beta*at.Beta*at.DAlpha/at.Alpha-at.DBeta*at.Beta)) > 1e-12 || math.Abs(b-at.DAlpha/at.Alpha) > 1e-12 {
				t.Errorf("%s at %v: a = %v and b = %v", name, time, a, b)
			}
			converted := autograd.Mix(float32(a), m.Score(x, time, labels), float32(b), x)
			expectClose(t, name, converted.View(), m.Velocity(x, time, labels).View(), 2e-5)
		}
	}
}

func TestAlongGivesTheOtherPathsExactField(t *testing.T) {
	x, labels := constant(normal(4, 2)), []int{0, 1, 2, flow.Null, 2, 2, 0, 1}
	for _, from := range standardPaths {
		for name, to := range paths {
			for _, time := range []float64{0, 0.3, 0.9, 0.99} {
				expectClose(t, fmt.Sprint(from, " along ", name, " at ", time),
					flow.Along(to, mixture.ThreeGaussians(from)).Velocity(x, time, labels).View(),
					mixture.ThreeGaussians(to).Velocity(x, time, labels).View(), 1e-3)
			}
		}
	}
}

// The ODE maps the same noise to the same point on every path.
func TestAnyModelSamplesAlongAnyPath(t *testing.T) {
	labels, solver := cycleLabels(12, 3), flow.DormandPrince{Tolerance: 1e-5}
	expected := mustSample(t, flow.Sampler{Field: three, Solver: solver}, labels).X
	for _, predicts := range predictions {
		for name, path := range paths {
			got := mustSample(t, flow.Sampler{Field: flow.Along(path, newExactModel(three, predicts)), Solver: solver}, labels).X
			expectClose(t, fmt.Sprint(predicts, " along ", name), got, expected, 0.02)
		}
	}
}
