package flow_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

// The tests in this file train with the shipped defaults.

func mustFit(t *testing.T, data flow.Dataset, options flow.FitOptions) *flow.Model {
	t.Helper()
	if testing.Short() {
		t.Skip("trains for seconds")
	}
	model, _, err := flow.Fit(t.Context(), data, options)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func generateSamples(t *testing.T, field flow.Field, n int) flow.Tensor {
	t.Helper()
	return mustSample(t, flow.Sampler{Field: field}, make([]int, n)).X
}

// newColumns returns n rows, whose column j is transforms[j] of a standard normal number.
func newColumns(n int, transforms ...func(x float64) float64) flow.Tensor {
	x := normal(n, len(transforms))
	for i, value := range x.Data() {
		x.Data()[i] = float32(transforms[i%len(transforms)](float64(value)))
	}
	return x
}

func affine(mean, deviation float64) func(float64) float64 {
	return func(x float64) float64 { return mean + deviation*x }
}

func getColumnMoments(x flow.Tensor, column int) (mean, deviation float64) {
	values := tensor.Convert[float64](x.Slice(1, column, column+1))
	return values.Mean().Item(), math.Sqrt(values.Variance().Item())
}

// expectColumn checks the mean and the standard deviation to within a fraction of the latter.
func expectColumn(t *testing.T, x flow.Tensor, column int, mean, deviation, tolerance float64) {
	t.Helper()
	actualMean, actualDeviation := getColumnMoments(x, column)
	if !(math.Abs(actualMean-mean) <= tolerance*deviation && math.Abs(actualDeviation-deviation) <= tolerance*deviation) {
		t.Errorf("column %d is %.5g ± %.5g, expected %.5g ± %.5g", column, actualMean, actualDeviation, mean, deviation)
	}
}

func getQuantile(x flow.Tensor, column int, probability float64) float64 {
	values := x.Slice(1, column, column+1).Data()
	slices.Sort(values)
	return float64(values[int(probability*float64(len(values)))])
}

func normalLogDensity(x, mean, deviation float64) float64 {
	return -math.Pow((x-mean)/deviation, 2)/2 - math.Log(deviation*math.Sqrt(2*math.Pi))
}

func TestFitWorksInTheDataUnits(t *testing.T) {
	toUniform := func(x float64) float64 { return 3 + math.Erf(x/math.Sqrt2) }
	x := newColumns(2000, affine(50_000, 20_000), affine(0.5, 0.002), affine(7, 0), func(x float64) float64 { return math.Exp(3 * x) }, toUniform)
	model := mustFit(t, flow.Points{X: x}, flow.FitOptions{})

	samples := generateSamples(t, model, 10_000)
	for _, column := range []int{0, 1, 2, 4} {
		mean, deviation := getColumnMoments(x, column)
		expectColumn(t, samples, column, mean, deviation, 0.05)
	}
	for _, probability := range []float64{0.25, 0.5, 0.75, 0.97} {
		if ratio := getQuantile(samples, 3, probability) / getQuantile(x, 3, probability); !(math.Abs(math.Log(ratio)) < 0.3) {
			t.Errorf("quantile %v of the log-normal column is off by a factor of %.3g", probability, ratio)
		}
	}
	if low, high := getQuantile(samples, 4, 0), getQuantile(samples, 4, 0.9999); low < 1.98 || high > 4.02 {
		t.Errorf("samples of U(2, 4) range from %v to %v", low, high)
	}

	points, meanError := x.Rows(0, 60), 0.0
	for i, density := range must(flow.Likelihood{Field: model}.LogDensity(t.Context(), points, make([]int, 60))) {
		row := tensor.Convert[float64](points).Row(i)
		meanError += (normalLogDensity(row[0], 50_000, 20_000) + normalLogDensity(row[1], 0.5, 0.002) +
			normalLogDensity(math.Log(row[3]), 0, 3) - math.Log(row[3]) - math.Log(2) - density) / 60
	}
	if !(math.Abs(meanError) < 0.3) {
		t.Errorf("the log-density of four dimensions is off by %.3f nats", meanError)
	}

	trajectory := mustSample(t, flow.Sampler{Field: model, Trajectory: true}, make([]int, 500)).Trajectory
	expectColumn(t, trajectory[0], 0, 50_000, 20_000, 0.15)
	restarted := mustSample(t, flow.Sampler{Field: model, Start: trajectory[0], Seed: 9}, make([]int, 500)).X
	expectClose(t, "restarted", restarted.Slice(1, 0, 1), trajectory[25].Slice(1, 0, 1), 1500) // the constant column has lost its noise

	original := tensor.New([]float32{90_000, 0.499, 7, 1, 3}, 5)
	expectColumn(t, mustSample(t, flow.Sampler{Field: model, Edit: flow.Edit{Of: original, T: 0.9}}, make([]int, 500)).X, 0, 89_750, 2200, 0.5)
	inpainted := mustSample(t, flow.Sampler{Field: model, Edit: flow.Edit{Of: original, Keep: tensor.New([]float32{0, 1, 0, 0, 0}, 5)}}, make([]int, 2000)).X
	expectColumn(t, inpainted, 0, 50_000, 20_000, 0.15)
	expectSame(t, "kept column", inpainted.Slice(1, 1, 2), tensor.Full[float32](0.499, 2000, 1))
}

// The condition is θ + ε/2, plus 300 or 9,000.
func TestFitNormalizesConditions(t *testing.T) {
	noise := normal(4000, 2)
	theta := noise.Slice(1, 0, 1)
	conditions := tensor.Mix(1, theta, 0.5, noise.Slice(1, 1, 2)).Reshape(-1, 2).Add(tensor.New([]float32{300, 9000}, 2)).Reshape(-1, 1)
	model := mustFit(t, flow.Points{X: theta, Conditions: conditions}, flow.FitOptions{})
	for condition, mean := range map[float32]float64{301: 0.8, 8999: -0.8} {
		expectColumn(t, generateSamples(t, must(model.Given(tensor.Full(condition, 1, 1))), 5000), 0, mean, math.Sqrt(0.2), 0.15)
	}
}

// With the correlation ρ, x₂ given x₁ is N(ρ·x₁, 1 − ρ²).
func TestInpaintingFollowsTheConditionalDistribution(t *testing.T) {
	const correlation = 0.9
	deviation := math.Sqrt(1 - correlation*correlation)
	model := mustFit(t, flow.Points{X: normal(2000, 2).MatMul(tensor.New([]float32{1, correlation, 0, float32(deviation)}, 2, 2))}, flow.FitOptions{})
	edit := flow.Edit{Of: tensor.New([]float32{2, 0}, 2), Keep: tensor.New([]float32{1, 0}, 2)}
	expectColumn(t, mustSample(t, flow.Sampler{Field: model, Edit: edit}, make([]int, 2000)).X, 1, 2*correlation, deviation, 0.3)
}

func TestFitLearnsOnAPathOfInfiniteSpeed(t *testing.T) {
	model := mustFit(t, newClusters(0.05, 1).Draw(1000, 1), flow.FitOptions{Configure: func(c *flow.Config, _ *flow.Plan) { c.Path = paths["steep at 1"] }})
	x := generateSamples(t, model, 2000).Abs()
	if width := (getQuantile(x, 0, 0.8413) - getQuantile(x, 0, 0.1587)) / 2; math.Abs(width/0.05-1) > 0.15 {
		t.Errorf("the clusters have a deviation of %.4f, expected 0.05", width)
	}
}

func TestFitReportsDivergenceAndAnIgnoredArchitecture(t *testing.T) {
	for phrase, configure := range map[string]func(*flow.Config, *flow.Plan){
		"diverged":          func(_ *flow.Config, p *flow.Plan) { p.Rate = 3 },
		"FitOptions.Design": func(c *flow.Config, _ *flow.Plan) { c.Architecture = flow.Plain },
	} {
		_, _, err := flow.Fit(t.Context(), flow.Points{X: normal(100, 2)}, flow.FitOptions{Configure: configure})
		expectError(t, err, phrase)
	}
}

func newClusters(deviation, unit float64) *mixture.Mixture {
	return must(mixture.New(flow.Linear,
		mixture.Component{Weight: 1, Mean: []float64{-unit}, Deviation: deviation * unit},
		mixture.Component{Weight: 1, Mean: []float64{unit}, Deviation: deviation * unit}))
}

func TestFitKeepsNarrowClusters(t *testing.T) {
	for deviation, unit := range map[float64]float64{0.1: 1e6, 0.01: 1e-6} {
		truth := newClusters(deviation, unit)
		model := mustFit(t, truth.Draw(3000, 1), flow.FitOptions{})
		for _, steps := range []int{25, 200} {
			x := mustSample(t, flow.Sampler{Field: model, Steps: steps}, make([]int, 2000)).X.Abs()
			width := (getQuantile(x, 0, 0.8413) - getQuantile(x, 0, 0.1587)) / 2 / unit
			if math.Abs(width-deviation) > 0.05*deviation+0.001 {
				t.Errorf("%d steps give clusters of deviation %.4f, expected %v", steps, width, deviation)
			}
		}
		points, meanError := truth.Draw(200, 2), 0.0
		for i, density := range must(flow.Likelihood{Field: model}.LogDensity(t.Context(), points.X, points.Labels)) {
			meanError += (computeExactLogDensity(truth, points.X.Row(i), flow.Null) - density) / 200
		}
		if !(math.Abs(meanError) < 0.1) {
			t.Errorf("at a deviation of %v, the log-density is off by %.3f nats", deviation, meanError)
		}
	}
}

func TestFitStopsBeforeItMemorizes(t *testing.T) {
	if testing.Short() {
		t.Skip("trains for seconds")
	}
	const dim = 20
	x := normal(400, dim)
	model, report, err := flow.Fit(t.Context(), flow.Points{X: x.Rows(0, 200)}, flow.FitOptions{})
	if last := report.History[len(report.History)-1]; err != nil || last.Step == last.Steps || report.Step >= last.Step || report.HeldOutLoss >= last.HeldOutLoss {
		t.Fatalf("selected %+v of a run that ended at %+v: %v", report.Progress, last, err)
	}
	meanError := 0.0
	for i, density := range must(flow.Likelihood{Field: model}.LogDensity(t.Context(), x.Rows(200, 240), make([]int, 40))) {
		for _, value := range x.Row(200 + i) {
			meanError += (normalLogDensity(float64(value), 0, 1) - density/dim) / dim / 40
		}
	}
	if !(meanError < 0.1) {
		t.Errorf("the log-density of new points is %.3f nats a dimension too low", meanError)
	}
}

func TestClassifiersAndStudentsWorkInTheDataUnits(t *testing.T) {
	data := three.Draw(1000, 1)
	toUnits := func(x flow.Tensor) flow.Tensor {
		return x.Mul(tensor.New([]float32{1e4, 1e-3}, 2)).Add(tensor.New([]float32{5e4, 0}, 2))
	}
	data.X = toUnits(data.X)
	model := mustFit(t, data, flow.FitOptions{})

	other := three.Draw(1500, 2) // whose normalization differs a little
	other.X = toUnits(other.X)
	config, plan := flow.ClassifierFor(other)
	classifier := must(flow.NewClassifier(config, 1))
	must(flow.FitLearner(t.Context(), classifier, other, plan, nil, nil))
	if probability := classifier.Probabilities(toUnits(tensor.New([]float32{0, 1}, 1, 2))).At(0, 0); probability < 0.9 {
		t.Errorf("the center of class 0 has the probability %v", probability)
	}

	student := must(model.Student(flow.Range{Least: 1, Most: 1}))
	if err := must(flow.NewDistiller(student, flow.Teacher{Field: model}, newDistillationPlan(160))).Train(t.Context(), 160); err != nil {
		t.Fatal(err)
	}
	for name, s := range map[string]flow.Sampler{
		"classifier": {Field: model, Guidance: flow.ClassifierGuidance{W: 1, Classifier: classifier}},
		"student":    {Field: student, Guidance: flow.Distilled{W: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			x := mustSample(t, s, make([]int, 3000)).X
			expectColumn(t, x, 0, 5e4, 5e3, 0.25)
			expectColumn(t, x, 1, 1e-3, 5e-4, 0.25)
		})
	}
}

// latents are unbounded values with the shape of an image.
type latents struct{ flow.Points }

func (latents) Shape() (height, width, channels int) { return 4, 4, 2 }

func TestImagesThatAreNotPixelsAreNotClamped(t *testing.T) {
	x := normal(300, 16, 2).Mul(tensor.New([]float32{1, 0.01}, 2)).Reshape(300, 32)
	samples := generateSamples(t, mustFit(t, latents{flow.Points{X: x}}, flow.FitOptions{}), 300).Reshape(-1, 2)
	expectColumn(t, samples, 0, 0, 1, 0.07)
	expectColumn(t, samples, 1, 0, 0.01, 0.07)

	for scale, isPixels := range map[float32]bool{1: true, 0.5: false, 2: false} {
		if config := flow.ConfigFor(latents{flow.Points{X: x.Tanh().Scale(scale)}}); config.Bounded != isPixels {
			t.Errorf("values within ±%v have Bounded = %v", scale, config.Bounded)
		}
	}
}

func TestFitTransportsAnySource(t *testing.T) {
	source := newClusters(0.2, 1000).Draw(1000, 1)
	model := mustFit(t, flow.Points{X: newColumns(1000, affine(5, 0.1))}, flow.FitOptions{Source: flow.SourceOf(source)})
	samples := mustSample(t, flow.Sampler{Field: model, Trajectory: true}, make([]int, 4000))
	expectColumn(t, samples.X, 0, 5, 0.1, 0.1)
	expectColumn(t, samples.Trajectory[0].Abs(), 0, 1000, 200, 0.1)
	// In one dimension the flow is increasing, so it takes the clusters' centers to the quartiles.
	quartiles := mustSample(t, flow.Sampler{Field: model, Start: tensor.New([]float32{-1000, 1000}, 2, 1)}, []int{0, 0}).X
	expectClose(t, "quartiles", quartiles, tensor.New([]float32{4.933, 5.067}, 2, 1), 0.02)
}

func TestFitCanLearnTheScore(t *testing.T) {
	model := mustFit(t, three.Draw(1000, 1), flow.FitOptions{Configure: func(c *flow.Config, _ *flow.Plan) { c.Predicts = flow.Score }})
	points := three.Draw(300, 2)
	x := constant(tensor.Mix(0.7, points.X, 0.3, normal(300, 2)))
	exact := three.Score(x, 0.7, points.Labels).Value()
	difference := model.Predict(x, []float64{0.7}, points.Labels).Value().Sub(exact)
	if relative := difference.Mul(difference).Sum().Item() / exact.Mul(exact).Sum().Item(); !(relative < 0.03) {
		t.Errorf("the score has a relative squared error of %v", relative)
	}
}

func TestFitReportsProgressAndCanBeCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var reported []flow.Progress
	data := three.Draw(1000, 1)
	model, report, err := flow.Fit(ctx, data, flow.FitOptions{Progress: func(p flow.Progress) {
		if reported = append(reported, p); len(reported) == 2 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) || !slices.Equal(reported, report.History) || len(reported) != 2 || !(report.HeldOutLoss < reported[0].HeldOutLoss) {
		t.Fatalf("error %v after %+v, with the report %+v", err, reported, report)
	}
	if count := model.Params().Count(); count > 60_000 || report.Steps > 3000 {
		t.Errorf("1,000 rows of two values get %d parameters and %d steps", count, report.Steps)
	}
	expectColumn(t, generateSamples(t, model, 1000), 1, 1, 0.5, 0.3)
}

// Training must neither see the held-out rows nor be disturbed by their evaluation.
func TestFitReturnsTheEMAWeightsOfATrainer(t *testing.T) {
	data, plan := three.Draw(100, 1), plan(50, 16)
	fitted, trained := must(flow.NewModel(newSmallConfig(2, 3), 1)), must(flow.NewModel(newSmallConfig(2, 3), 1))
	must(flow.FitLearner(t.Context(), fitted, data, plan, three.Draw(500, 2), nil))
	for name, weight := range train(t, must(flow.NewTrainer(trained, data, plan)), plan.Steps).Averaged() {
		expectSame(t, name, fitted.Params().Views()[name], weight)
	}
}

func TestFitAcceptsAFewRows(t *testing.T) {
	for _, rowCount := range []int{1, 3, 12} {
		shorten := func(_ *flow.Config, p *flow.Plan) { p.Steps, p.Batch = 30, 8 }
		model, report, err := flow.Fit(t.Context(), flow.Points{X: normal(rowCount, 2)}, flow.FitOptions{Configure: shorten})
		if err != nil || math.IsNaN(report.HeldOutLoss) != (rowCount < 10) {
			t.Fatalf("%d rows: %+v, %v", rowCount, report, err)
		}
		generateSamples(t, model, 3)
	}
}

func TestInvalidValuesAreLocatedBeforeTraining(t *testing.T) {
	for _, value := range []float64{math.NaN(), math.Inf(-1)} {
		invalid, valid := normal(20_000, 3), normal(20_000, 3)
		invalid.Set(float32(value), 17_321, 2)
		for matrix, fit := range map[string]struct {
			data    flow.Points
			options flow.FitOptions
		}{
			"points":            {data: flow.Points{X: invalid}},
			"conditions":        {data: flow.Points{X: valid, Conditions: invalid}},
			"source":            {flow.Points{X: valid}, flow.FitOptions{Source: flow.SourceOf(flow.Points{X: invalid})}},
			"held-out data: po": {flow.Points{X: valid}, flow.FitOptions{HeldOut: flow.Points{X: invalid}}},
		} {
			model, _, err := flow.Fit(t.Context(), fit.data, fit.options)
			if located, ok := errors.AsType[*flow.DataError](err); !ok || located.Row != 17_321 || located.Column != 2 || model != nil {
				t.Errorf("%s: %v", matrix, err)
			}
			expectError(t, err, matrix)
		}
		_, err := flow.NewTrainer(must(flow.NewClassifier(flow.DefaultClassifierConfig(3, 1), 1)), flow.Points{X: invalid}, plan(1, 1))
		expectError(t, err, fmt.Sprintf("row 17321, column 2 is %v", value))
	}
}
