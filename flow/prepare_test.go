package flow_test

import (
	"errors"
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestNormalizationIsInvertibleAndNearlyStandard(t *testing.T) {
	x := newColumns(5000,
		affine(1e6, 10), affine(-1e-6, 1e-7), affine(1e30, 1e29), math.Erf, math.Exp,
		func(x float64) float64 { return -math.Exp(4 * x) },
		func(x float64) float64 { return math.Tan(math.Pi / 2 * math.Erf(x/math.Sqrt2)) }, // Cauchy
		func(x float64) float64 { return math.Max(x-1.3, 0) * 1e4 },                       // 90% zeros
		affine(0, 1))
	x.Set(1e9, 77, 8) // an outlier
	normalization := flow.ConfigFor(flow.Points{X: x}).Normalization
	y := normalization.Normalize(x)
	restored := normalization.Denormalize(y)
	for j := range x.Dim(1) {
		if span, largest := getQuantile(y, j, 0.99)-getQuantile(y, j, 0.01), y.Slice(1, j, j+1).Abs().Max().Item(); span < 0.3 || largest > 10 {
			t.Errorf("column %d: 98%% of the values span %.3g, and the largest is %.3g, under %+v", j, span, largest, normalization.Columns[j])
		}
		scale := getQuantile(x, j, 0.99) - getQuantile(x, j, 0.01)
		for i := range x.Dim(0) {
			if original := float64(x.At(i, j)); !(math.Abs(float64(restored.At(i, j))-original) <= 1e-5*(scale+math.Abs(original))) {
				t.Fatalf("column %d: %v came back as %v", j, original, restored.At(i, j))
			}
		}
	}
}

// A false bound would give new points a density of zero.
func TestGaussianMixturesGetNoBounds(t *testing.T) {
	rng := tensor.NewRNG(1)
	for seed := range uint64(40) {
		var components []mixture.Component
		for range 1 + seed%6 {
			mean := tensor.Normal[float64](rng, 8).Scale(3).Data()
			components = append(components, mixture.Component{Weight: 0.2 + rng.Float64(), Mean: mean, Deviation: 0.1 + rng.Float64()})
		}
		for j, c := range flow.ConfigFor(must(mixture.New(flow.Linear, components...)).Draw(1000+100*int(seed), seed)).Normalization.Columns {
			if c.Lower != (flow.Bound{}) || c.Upper != (flow.Bound{}) {
				t.Errorf("seed %d, column %d: %+v", seed, j, c)
			}
		}
	}
}

// An untrained Vector network is exactly the standard normal distribution in normalized coordinates.
func TestDensityIncludesTheNormalization(t *testing.T) {
	config := flow.ConfigFor(flow.Points{X: normal(10, 1)})
	config.Normalization = &flow.Normalization{Columns: []flow.ColumnTransform{{
		Lower: flow.Bound{Value: 10, Width: 4}, Upper: flow.Bound{Value: 30, Width: -5}, Center: 18, Tail: 9, Offset: 1, Scale: 3,
	}}}
	grid, total := tensor.Linspace[float32](9.05, 30.95, 220).Reshape(220, 1), 0.0
	for _, density := range must(flow.Likelihood{Field: must(flow.NewModel(config, 1))}.LogDensity(t.Context(), grid, make([]int, 220))) {
		total += 0.1 * math.Exp(density)
	}
	if !(math.Abs(total-1) < 0.005) {
		t.Errorf("the density integrates to %v", total)
	}
}

func TestOnlyAnUntrainedModelTakesANormalization(t *testing.T) {
	data := flow.Points{X: newColumns(200, affine(500, 20), affine(3, 0))}
	untrained, loaded := must(flow.NewModel(newSmallConfig(2, 1), 1)), newRandomModel(newSmallConfig(2, 1))
	must(flow.NewTrainer(untrained, data, plan(1, 1)))
	must(flow.NewTrainer(loaded, data, plan(1, 1)))
	if n := untrained.Space().Normalization; !reflect.DeepEqual(n.Columns, flow.ConfigFor(data).Normalization.Columns) || loaded.Space().Normalization != nil {
		t.Errorf("the normalizations are %+v and %+v", n, loaded.Space().Normalization)
	}
	if n := flow.ConfigFor(flow.Points{X: normal(200, 5)}).Normalization; !reflect.DeepEqual(n.Columns, []flow.ColumnTransform{{Scale: 1}}) {
		t.Errorf("standardized data got %+v", n)
	}
	_, err := flow.NewTrainer(must(flow.NewModel(flow.ResidualConfig(2, 1), 1)), data, plan(1, 1))
	expectError(t, err, "clear Config.Bounded")
}

// inUnits is an exact field in normalized coordinates, with the normalization that gives it its units.
type inUnits struct {
	*mixture.Mixture
	normalization *flow.Normalization
}

func (u inUnits) Space() flow.Space {
	space := u.Mixture.Space()
	space.Normalization = u.normalization
	return space
}

func TestAuxiliaryNetworksMayHaveAnotherNormalization(t *testing.T) {
	var components []mixture.Component
	for _, c := range three.Components() { // y = (x − (3, −1))/4
		components = append(components, mixture.Component{Class: c.Class, Weight: 1, Mean: []float64{(c.Mean[0] - 3) / 4, (c.Mean[1] + 1) / 4}, Deviation: c.Deviation / 4})
	}
	same := inUnits{must(mixture.New(flow.Cosine, components...)), &flow.Normalization{Columns: []flow.ColumnTransform{{Center: 3, Scale: 4}, {Offset: -1, Scale: 4}}}}
	x, labels := normal(6, 2), cycleLabels(6, 3)
	expected := evaluateGuidance(t, three, flow.Vanilla{}, x, 0.4, labels)
	expectClose(t, "classifier", evaluateGuidance(t, three, flow.ClassifierGuidance{W: 1, Classifier: same}, x, 0.4, labels), expected, 1e-3)
	expectClose(t, "weak model", evaluateGuidance(t, three, flow.Autoguidance{W: 0, Weak: same}, x, 0.4, labels), expected, 1e-3)

	same.normalization.Columns[1].Scale = 8
	expectError(t, flow.Sampler{Field: three, Guidance: flow.Autoguidance{W: 2, Weak: same}}.Validate(), "Space.Normalization")
}

func TestAbsentLabelsAreRejected(t *testing.T) {
	data := flow.Points{X: normal(4, 2), Labels: []int{1, 2, 2, 1}}
	model, classifier := must(flow.NewModel(flow.ConfigFor(data), 1)), must(flow.NewClassifier(flow.DefaultClassifierConfig(2, 3), 1))
	train(t, must(flow.NewTrainer(model, data, plan(9, 4))), 9)
	must(flow.NewTrainer(classifier, data, plan(1, 1)))
	student := must(model.Student(oneToFour))
	train(t, must(flow.NewDistiller(student, flow.Teacher{Field: model}, plan(1, 4))), 1)
	for name, s := range map[string]flow.Sampler{
		"model": {Field: model}, "student": {Field: student, Guidance: flow.Distilled{W: 1}},
		"classifier": {Field: three, Guidance: flow.ClassifierGuidance{W: 1, Classifier: classifier}},
	} {
		mustSample(t, s, []int{1, 2})
		_, err := s.Sample(t.Context(), []int{1, 0})
		if labelErr, ok := errors.AsType[*flow.LabelError](err); !ok || labelErr.Label != 0 {
			t.Errorf("%s: %v", name, err)
		}
	}
	must(flow.NewTrainer(model, flow.Points{X: normal(1, 2)}, plan(1, 1))) // fine-tuning on class 0 keeps the others
	mustSample(t, flow.Sampler{Field: model}, []int{0, 1, 2})
}

func TestCustomSourcesRejectGaussianMethods(t *testing.T) {
	config := newSmallConfig(2, 3)
	config.Source = flow.NewSource(func(rng *tensor.RNG, point []float32) { point[0], point[1] = float32(rng.IntN(2)), 5 })
	model := newRandomModel(config)
	withSeed := func(seed uint64) flow.Samples {
		return mustSample(t, flow.Sampler{Field: model, Seed: seed, Trajectory: true}, make([]int, 20))
	}
	if ends := slices.Compact(slices.Sorted(slices.Values(withSeed(1).X.Data()))); len(ends) != 4 {
		t.Errorf("two points of the source became the values %v", ends)
	}
	for _, s := range []flow.Sampler{
		{Solver: flow.SDE{Sigma: 1}}, {Solver: flow.Ancestral{}}, {Solver: flow.Multistep{Churn: 1}}, {Walk: flow.Walk{Length: 2}},
		{Guidance: flow.ClassifierGuidance{W: 1, Classifier: three}},
	} {
		s.Field = model
		expectError(t, s.Validate(), "Gaussian source")
	}
	config.Predicts = flow.Score
	expectError(t, config.Validate(), "Gaussian source")
	config.Predicts, config.Source = flow.Velocity, flow.SourceOf(flow.Points{X: normal(5, 3)})
	_, err := flow.NewTrainer(must(flow.NewModel(config, 1)), three.Draw(9, 1), plan(1, 1))
	expectError(t, err, "of 3 dimensions")
}

func TestDefaultsShrinkWithTheNumberOfImages(t *testing.T) {
	getDefaults := func(n, side int) (flow.Config, flow.Plan) {
		images := &dataset.Images{Labels: make([]int, n), Height: side, Width: side, Channels: 3, ClassNames: []string{""}}
		return flow.DesignFor(images).For(images)
	}
	few, short := getDefaults(200, 32)
	many, full := getDefaults(1e6, 32)
	_, large := getDefaults(60_000, 256)
	if full != flow.DefaultPlan() || 10*short.Steps*short.Batch > full.Steps*full.Batch || 2*few.Width > many.Width || large.Batch != 16 {
		t.Errorf("the plans are %+v, %+v and %+v, and the widths %d and %d", short, full, large, few.Width, many.Width)
	}
}

func TestThinImagesTakeMemoryInProportionToTheirPixels(t *testing.T) {
	measureStep := func(height, width int) float64 {
		var before, after runtime.MemStats
		images := &dataset.Images{Pixels: make([]uint8, 50*height*width), Labels: make([]int, 50), Height: height, Width: width, Channels: 1, ClassNames: []string{""}}
		runtime.ReadMemStats(&before)
		config, plan := flow.DesignFor(images).For(images)
		train(t, must(flow.NewTrainer(must(flow.NewModel(config, 1)), images, plan)), 1)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if square, wide, tall := measureStep(64, 64), measureStep(1, 4000), measureStep(4000, 1); max(wide, tall) > 6*square {
		t.Errorf("a step allocates %.3g bytes at 64×64, %.3g at 1×4000 and %.3g at 4000×1", square, wide, tall)
	}
}

func TestDataOutsideTheNormalizedRangeAreRejected(t *testing.T) {
	for name, c := range map[string]struct{ fitted, other func(float64) float64 }{
		"shifted":      {affine(500, 20), affine(5000, 20)},
		"standardized": {affine(0, 1), affine(0, 1000)},
		"constant":     {affine(3, 0), affine(3, 1)},
		"bounded":      {func(x float64) float64 { return math.Erf(x / math.Sqrt2) }, affine(0, 1)},
	} {
		fitted, other := newColumns(2000, c.fitted), newColumns(2000, c.other)
		model := must(flow.NewModel(flow.ConfigFor(flow.Points{X: fitted, Conditions: fitted}), 1))
		_, err := flow.NewTrainer(model, flow.Points{X: other, Conditions: fitted}, plan(1, 1))
		expectError(t, err, "outside the range")
		if _, err = model.Given(other); name != "bounded" {
			expectError(t, err, "outside the range")
		}
	}
}

func TestInvalidPathsAreRejectedBeforeTraining(t *testing.T) {
	for phrase, path := range map[string]flow.PathFunc{
		"must run from":   func(t float64) flow.Coefficients { return flow.Linear.At(1 - t) },
		"the derivatives": func(t float64) flow.Coefficients { return flow.Coefficients{Alpha: t, Beta: 1 - t} },
	} {
		config := newSmallConfig(2, 3)
		config.Path = path
		expectError(t, config.Validate(), phrase)
	}
}
