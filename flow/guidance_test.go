package flow_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

func newNullLabels(n int) []int { return slices.Repeat([]int{flow.Null}, n) }

func TestCFGWeights(t *testing.T) {
	x, labels := normal(6, 2), cycleLabels(6, 3)
	c, n := three.Velocity(constant(x), 0.4, labels).Value(), three.Velocity(constant(x), 0.4, newNullLabels(6)).Value()
	expectSame(t, "w = 0", evaluateGuidance(t, three, flow.CFG{W: 0}, x, 0.4, labels), n)
	expectSame(t, "w = 1", evaluateGuidance(t, three, flow.CFG{W: 1}, x, 0.4, labels), c)
	expectSame(t, "vanilla", evaluateGuidance(t, three, flow.Vanilla{}, x, 0.4, labels), c)
	expectClose(t, "w = 0.5", evaluateGuidance(t, three, flow.CFG{W: 0.5}, x, 0.4, labels), c.Add(n).Scale(0.5), 1e-6)
	expectClose(t, "w = 3", evaluateGuidance(t, three, flow.CFG{W: 3}, x, 0.4, labels), c.Scale(3).Sub(n.Scale(2)), 1e-5)
}

func TestClassifierGuidanceEqualsCFG(t *testing.T) {
	x, labels := normal(8, 2), []int{0, 1, 2, flow.Null, 0, 1, 2, 0}
	for name, path := range paths {
		field := mixture.ThreeGaussians(path)
		for _, classifierPath := range []flow.Path{path, flow.Linear, flow.VariancePreserving} {
			for _, time := range []float64{0.2, 0.5, 0.96} {
				for _, conditional := range []bool{false, true} {
					g := flow.ClassifierGuidance{W: 4, Classifier: mixture.ThreeGaussians(classifierPath), Conditional: conditional}
					expectClose(t, fmt.Sprint(name, " at ", time, ", conditional ", conditional),
						evaluateGuidance(t, field, g, x, time, labels), evaluateGuidance(t, field, flow.CFG{W: 4}, x, time, labels), 2e-4)
				}
			}
		}
	}
}

// The samples differ only by what holding the classifier's pull for the first moments costs.
func TestGuidingTheConditionalByOneLessEqualsGuidingTheUnconditional(t *testing.T) {
	labels := cycleLabels(60, 3)
	draw := func(g flow.Guidance) flow.Tensor {
		return mustSample(t, flow.Sampler{Field: three, Guidance: g, Solver: flow.Heun{}}, labels).X
	}
	unconditional := draw(flow.ClassifierGuidance{W: 3, Classifier: three})
	expectClose(t, "conditional", draw(flow.ClassifierGuidance{W: 3, Classifier: three, Conditional: true}), unconditional, 0.005)
	expectClose(t, "CFG", draw(flow.CFG{W: 3}), unconditional, 0.01)
}

func TestAttractionIsATrainedClassifiersGradient(t *testing.T) {
	const time, h = 0.25, 1e-2
	classifier := must(flow.NewClassifier(flow.ClassifierConfig{Space: three.Space(), Widths: []int{16, 8}}, 1))
	x, labels := normal(3, 2), cycleLabels(3, 3)
	got := evaluateGuidance(t, three, guidanceFunc(func(q *flow.Query) flow.Var { return q.Attraction(classifier) }), x, time, labels)
	for i, y := range labels {
		for axis := range 2 {
			logPosterior := func(offset float32) float32 {
				moved := x.Clone()
				moved.Row(i)[axis] += offset
				return classifier.Logits(constant(moved), []float64{time}).LogSoftmax(1).View().At(i, y)
			}
			if expected := (1 - time) / time * (logPosterior(h) - logPosterior(-h)) / (2 * h); math.Abs(float64(got.At(i, axis)-expected)) > 1e-4 {
				t.Errorf("point %d, axis %d: %v, but finite differences give %v", i, axis, got.At(i, axis), expected)
			}
		}
	}
}

func TestGuidedScoreIsThatOfTheTiltedDensity(t *testing.T) {
	const time, w, h = 0.6, 3, 1e-2
	x, labels := normal(6, 2), cycleLabels(6, 3)
	score := evaluateGuidance(t, three, guidanceFunc(func(q *flow.Query) flow.Var {
		return q.Convert(flow.CFG{W: w}.Velocity(q), flow.Velocity, flow.Score)
	}), x, time, labels)
	right := tensor.New([]float32{h, 0})
	slope := three.LogTilted(constant(x.Add(right)), time, labels, w).Value().Sub(three.LogTilted(constant(x.Sub(right)), time, labels, w).Value())
	expectClose(t, "score", score.Slice(1, 0, 1).Reshape(6), slope.Scale(1/(2*h)), 2e-3)
}

// newConstantField is a field in three dimensions that gives one velocity for ∅ and another for its class.
func newConstantField(conditional, null [3]float32) flow.Field {
	return flow.ModelOf(flow.Space{Dim: 3, Classes: 1, Path: flow.Linear}, flow.Velocity, func(x flow.Var, _ float64, labels []int) flow.Var {
		return x.Tape().Const(tensor.New(slices.Concat(conditional[:], null[:]), 2, 3).Gather(0, labels))
	})
}

func TestVariantsAgainstWorkedNumbers(t *testing.T) {
	// At x = 0 and t = ½ a data estimate is half its velocity. CFG at w = 3 gives g = (1, 6, 4).
	field, weak := newConstantField([3]float32{1, 2, 2}, [3]float32{1, 0, 1}), newConstantField([3]float32{0, 1, 3}, [3]float32{})
	rescale := float32(0.5/math.Sqrt(19) + 0.5) // the variances are 2/9 and 38/9
	for _, test := range []struct {
		guidance flow.Guidance
		expected []float32
	}{
		{flow.Rescale{W: 3, Phi: 0.5}, []float32{rescale, 6 * rescale, 4 * rescale}},
		// c − n = (0, 2, 1), whose part along c is ⅔·c.
		{flow.APG{W: 3}, []float32{1 - 4./3, 2 + 4./3, 2 - 2./3}},
		{flow.APG{W: 3, Parallel: 1}, []float32{1, 6, 4}},
		{flow.APG{W: 3, Parallel: 1, Radius: math.Sqrt(5) / 4}, []float32{1, 4, 3}},
		{flow.APG{W: 3, Parallel: 1, Radius: 10}, []float32{1, 6, 4}},
		// s = 3/2.
		{flow.ZeroStar{W: 3}, []float32{0, 6, 3}},
		{flow.Autoguidance{W: 3, Weak: weak}, []float32{3, 4, 0}},
		{flow.Autoguidance{W: 0, Weak: weak}, []float32{0, 1, 3}},
	} {
		got := evaluateGuidance(t, field, test.guidance, tensor.Zeros[float32](1, 3), 0.5, []int{0})
		expectClose(t, fmt.Sprintf("%T%+v", test.guidance, test.guidance), got, tensor.New(test.expected, 1, 3), 1e-5)
	}
}

func TestZeroStarSkipsTheFirstSteps(t *testing.T) {
	s := flow.Sampler{Field: three, Guidance: flow.ZeroStar{W: 3, Rest: 0.3}, Solver: flow.Euler{}, Steps: 4, Trajectory: true}
	samples := mustSample(t, s, cycleLabels(3, 3))
	if expectSame(t, "at t = 0.5", samples.Trajectory[2], samples.Trajectory[0]); samples.Evaluations != 4 {
		t.Errorf("two guided steps took %v evaluations", samples.Evaluations)
	}
}

func TestAPGMomentum(t *testing.T) {
	// On data estimates c − n is (1 − t)·(0, 2, 1), and a push m adds m/(1 − t) to the velocity.
	field, guidance := newConstantField([3]float32{1, 2, 2}, [3]float32{1, 0, 1}), flow.APG{W: 2, Parallel: 1, Momentum: -0.5}
	const m0, m1, m2 = 1., 2./3 - 0.5, 1./3 - 0.5*(2./3-0.5)
	for solver, push := range map[flow.Solver]float32{
		flow.Euler{}: (m0 + m1*3/2 + m2*3) / 3,
		// Both stages of a step build on the momentum of the step before.
		flow.Heun{}: ((m0+1)/2 + (m1*3/2+(1./3-0.5*m0)*3)/2 + m2*3) / 3,
	} {
		got := mustSample(t, flow.Sampler{Field: field, Guidance: guidance, Solver: solver, Steps: 3, Start: tensor.Zeros[float32](1, 3)}, []int{0})
		expectClose(t, fmt.Sprintf("%T", solver), got.X, tensor.New([]float32{1, 2 + 2*push, 2 + push}, 1, 3), 1e-4)
	}
}

func TestMemoryIsOfTheLastAcceptedStepsStart(t *testing.T) {
	for name, solver := range solvers {
		// Each sample keeps its label and the time, whose copy must then be from before the current step.
		guidance := guidanceFunc(func(q *flow.Query) flow.Var {
			recalled, kept := q.Recall("note").View(), tensor.Zeros[float32](len(q.Labels), 2)
			for i, y := range q.Labels {
				label, then := recalled.At(i, 0), float64(recalled.At(i, 1))
				if label != 0 && (label != float32(1+y) || then+1e-6 > q.T) || label == 0 && q.T > 0.25 {
					t.Errorf("%s: label %d at %v recalls %v", name, y, q.T, recalled.Row(i))
				}
				copy(kept.Row(i), []float32{float32(1 + y), float32(q.T)})
			}
			q.Remember("note", q.X.Tape().Const(kept))
			return flow.CFG{W: 8}.Velocity(q)
		})
		mustSample(t, flow.Sampler{Field: three, Guidance: guidance, Solver: solver, Steps: 4}, cycleLabels(30, 3))
	}
}

func TestIntervalIsDecidedPerStep(t *testing.T) {
	// The velocity is 1 while guided and otherwise 0, so a sample measures the time that it was guided.
	field := newConstantField([3]float32{}, [3]float32{-1, -1, -1})
	for _, test := range []struct {
		solver      flow.Solver
		lo, hi      float64
		guided      float32
		evaluations float64
	}{
		{flow.Euler{}, 0.2, 0.6, 0.4, 14},
		{flow.Euler{}, 0.25, 0.61, 0.4, 14},
		{flow.Heun{}, 0.2, 0.6, 0.4, 27},
		{flow.DormandPrince{}, 0.25, 0.61, 0.36, 0},
	} {
		guidance := flow.Interval{Lo: test.lo, Hi: test.hi, Inside: flow.CFG{W: 2}}
		got := mustSample(t, flow.Sampler{Field: field, Guidance: guidance, Solver: test.solver, Steps: 10, Start: tensor.Zeros[float32](1, 3)}, []int{0})
		expectClose(t, fmt.Sprintf("%T", test.solver), got.X, tensor.Full(test.guided, 1, 3), 1e-6)
		if test.evaluations != 0 && got.Evaluations != test.evaluations {
			t.Errorf("%T took %v evaluations, expected %v", test.solver, got.Evaluations, test.evaluations)
		}
	}
}

func TestEveryGuidanceIsVanillaAtWeightOne(t *testing.T) {
	labels := cycleLabels(6, 3)
	expected := mustSample(t, flow.Sampler{Field: three}, labels)
	for name, guidance := range listGuidances(1, three, three) {
		got := mustSample(t, flow.Sampler{Field: three, Guidance: guidance}, labels)
		expectClose(t, name, got.X, expected.X, 0.005)
		if got.Evaluations != 25 {
			t.Errorf("%s took %v evaluations, expected 25", name, got.Evaluations)
		}
	}
}

func TestConstantPredictionsStayFinite(t *testing.T) {
	classifier := gaussian(flow.Linear, 1, 0, 0, 0)
	values := [][3]float32{{}, {0.1, 0.1, 0.1}, {1, -2, 3}, {1e-22, 0, 0}}
	for _, c := range values {
		for _, n := range values {
			for name, guidance := range listGuidances(3, classifier, newConstantField(n, n)) {
				s := flow.Sampler{Field: newConstantField(c, n), Guidance: guidance, Solver: flow.Heun{}, Steps: 4, Start: tensor.Zeros[float32](1, 3)}
				if got, err := s.Sample(t.Context(), []int{0}); err != nil || got.X.Abs().Max().Item() > 100 {
					t.Errorf("%s with c = %v and n = %v gave %v, %v", name, c, n, got.X, err)
				}
			}
		}
	}
}

func TestEveryGuidanceIsFiniteAtBothEnds(t *testing.T) {
	x, labels := normal(3, 2), cycleLabels(3, 3)
	for pathName, path := range paths {
		for _, predicts := range predictions {
			model := newExactModel(mixture.ThreeGaussians(path), predicts)
			for name, guidance := range listGuidances(3, three, three) {
				for _, time := range []probe{0, 1} {
					if _, err := (flow.Sampler{Field: model, Guidance: guidance, Solver: time, Steps: 2, Start: x}).Sample(t.Context(), labels); err != nil {
						t.Errorf("%s on %s predicting %s, at %v: %v", name, pathName, predicts, time, err)
					}
				}
			}
		}
	}
}

func TestModelsRejectLabelsTheyNeverSaw(t *testing.T) {
	withEta := func(eta float64) flow.Field {
		config := newSmallConfig(2, 3)
		config.Eta = eta
		return newRandomModel(config)
	}
	try := func(field flow.Field, guidance flow.Guidance, label int) error {
		_, err := flow.Sampler{Field: field, Guidance: guidance, Steps: 5}.Sample(t.Context(), []int{label})
		return err
	}
	labeled, unlabeled := withEta(0), withEta(1)
	for name, guidance := range listGuidances(2, three, three) {
		err := try(labeled, guidance, 0)
		if name != "classifier-conditional" && name != "autoguidance" {
			expectError(t, err, "η = 0")
		} else if err != nil {
			t.Errorf("%s needs no ∅: %v", name, err)
		}
		if err = try(unlabeled, guidance, 0); name != "classifier" {
			expectError(t, err, "η = 1")
		} else if err != nil {
			t.Errorf("%s needs no label: %v", name, err)
		}
	}
	expectError(t, try(labeled, nil, flow.Null), "η = 0")
	expectError(t, try(flow.Along(flow.Cosine, labeled), flow.CFG{W: 0}, 0), "η = 0")
	expectError(t, try(three, flow.Autoguidance{W: 2, Weak: unlabeled}, 0), "η = 1")
	if err, mirror := try(labeled, flow.CFG{W: 1}, 0), try(unlabeled, flow.CFG{W: 0}, 0); err != nil || mirror != nil {
		t.Errorf("one pass on known labels failed: %v, %v", err, mirror)
	}
}

func TestBadGuidanceIsRejected(t *testing.T) {
	try := func(guidance flow.Guidance) error {
		_, err := flow.Sampler{Field: three, Guidance: guidance}.Sample(t.Context(), []int{0})
		return err
	}
	for _, w := range []float64{math.NaN(), math.Inf(1)} {
		for _, guidance := range listGuidances(w, three, three) {
			expectError(t, try(guidance), "must be finite")
		}
	}
	oneClass, solid := gaussian(flow.Linear, 1, 0, 0), gaussian(flow.Linear, 1, 0, 0, 0)
	for phrase, guidance := range map[string]flow.Guidance{
		"Classifier has 2 dimensions and 1 classes": flow.ClassifierGuidance{W: 0, Classifier: oneClass},
		"Classifier has 3 dimensions":               guidanceFunc(func(q *flow.Query) flow.Var { return q.Attraction(solid) }),
		"second field has 3 dimensions":             guidanceFunc(func(q *flow.Query) flow.Var { return q.ConditionalOf(solid) }),
		"Weak has 3 dimensions":                     flow.Interval{Hi: 1, Inside: flow.Autoguidance{W: 1, Weak: solid}},
		"needs a classifier":                        flow.ClassifierGuidance{W: 2},
		"needs a weak model":                        flow.Autoguidance{W: 2},
		"0 ≤ LO < HI ≤ 1":                           flow.Interval{Lo: 0.6, Hi: 0.2, Inside: flow.Vanilla{}},
		"Interval.Inside":                           flow.Interval{Hi: 1},
		"Phi is 0":                                  flow.Rescale{W: 2},
		"no step begins":                            flow.Interval{Lo: 0.001, Hi: 0.002, Inside: flow.CFG{W: 2}},
		"nothing would move":                        flow.ZeroStar{Rest: 0.9999},
		"Phi is 2":                                  flow.Rescale{Phi: 2},
		"Momentum is -1":                            flow.APG{Momentum: -1},
		"Radius is -1":                              flow.APG{Radius: -1},
		"Parallel is 2":                             flow.APG{Parallel: 2},
		"Rest is 1":                                 flow.ZeroStar{Rest: 1},
	} {
		expectError(t, try(guidance), phrase)
	}
}
