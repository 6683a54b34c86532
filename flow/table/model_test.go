package table

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/stat"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/tensor"
)

// The columns of newOrders.
const (
	idColumn = iota
	planColumn
	tierColumn
	sizeColumn
	feeColumn
	noteColumn
)

// newOrders returns a table whose distribution is known. The plan is <b>pro</b> in a quarter of the rows, and determines the tier.
// The size is N(10, 1), or N(12, 1) for that plan. The fee is 0 for the other plan, and otherwise the size with little noise.
func newOrders(rowCount int) *Table {
	t, rng := &Table{Header: []string{"id", "plan", "tier", "size", "fee", "note"}}, rand.New(rand.NewPCG(3, 4))
	for i := range rowCount {
		plan, tier, size, fee := "=free", "1", 10+rng.NormFloat64(), 0.0
		if i%4 == 0 {
			plan, tier, size, fee = proPlan, "2", size+2, size+2+0.1*rng.NormFloat64()
		}
		t.Rows = append(t.Rows, []string{fmt.Sprint(5000 + i), plan, tier, fmt.Sprintf("%.3f", size), fmt.Sprintf("%.2f", fee), "secret " + spellWord(i)})
	}
	return t
}

const proPlan = "<b>pro</b>"

func limitRun(stepCount int) Options {
	return Options{Configure: func(config *flow.Config, plan *flow.Plan) {
		config.Width, config.Inner, config.Depth, plan.Steps, plan.Batch, plan.Rate = 32, 32, 2, stepCount, 192, 0.006
	}}
}

type fitResult struct {
	*Model
	report Report
}

var fitOrders = sync.OnceValues(func() (fitResult, error) {
	model, report, err := Fit(context.Background(), newOrders(2000), limitRun(1500))
	return fitResult{model, report}, err
})

func getOrdersModel(t *testing.T) fitResult {
	t.Helper()
	if testing.Short() {
		t.Skip("trains a model")
	}
	result, err := fitOrders()
	requireNoError(t, err)
	return result
}

func parseColumn(t *testing.T, rows [][]string, index int) (values []float64) {
	t.Helper()
	for _, row := range rows {
		value, err := strconv.ParseFloat(row[index], 64)
		requireNoError(t, err)
		values = append(values, value)
	}
	return values
}

func expectNear(t *testing.T, name string, actual, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(actual-expected) <= tolerance) {
		t.Errorf("%s is %.4g, expected %v ± %v", name, actual, expected, tolerance)
	}
}

func TestUntrainedNetworkIsBayesRule(t *testing.T) {
	job, err := NewJob(newOrders(400), Options{})
	requireNoError(t, err)
	s, x := job.Model.learner.schema, tensor.Zeros[float32](1, job.Learner.Space().Dim)
	tensor.FillNormal(tensor.NewRNG(1), x.Data())
	const time = 0.4
	field, err := job.Model.newField(tensor.Zeros[float32](1, s.getConditionSize()))
	requireNoError(t, err)
	estimate := field.estimateData(autograd.NewInferenceTape[float32]().Const(x), time, []int{0}).Value().Data()

	free, pro, scale := float64(x.Data()[0]), float64(x.Data()[1]), float64(oneHotScale)
	getDensity := func(a, b float64) float64 { return math.Exp(-(a*a + b*b) / (2 * (1 - time) * (1 - time))) }
	freeWeight, proWeight := 0.75*getDensity(free-time*scale, pro), 0.25*getDensity(free, pro-time*scale)
	expectNear(t, "the probability of a level", float64(estimate[1])/scale, proWeight/(freeWeight+proWeight), 1e-5)
	expectNear(t, "a normal score", float64(estimate[s.levelCount]), float64(x.Data()[s.levelCount])*time/(time*time+(1-time)*(1-time)), 1e-5)
}

func TestSamplesFollowTheJointDistribution(t *testing.T) {
	model := getOrdersModel(t)
	samples, err := model.Sample(t.Context(), 5000, SampleOptions{})
	requireNoError(t, err)
	var proRows [][]string
	consistentCount, keys := 0, map[string]bool{}
	for _, row := range samples.Rows {
		isPro := row[planColumn] == proPlan
		if isPro == (row[tierColumn] == "2") && isPro == (row[feeColumn] != "0.00") {
			if consistentCount++; isPro {
				proRows = append(proRows, row)
			}
		}
		if keys[row[idColumn]] = true; len(row[idColumn]) < 5 || row[noteColumn] != "" {
			t.Fatalf("%q has an identifier that may be real, or a note", row)
		}
	}
	sizes := parseColumn(t, proRows, sizeColumn)
	expectNear(t, "the number of distinct keys", float64(len(keys)), 5000, 0)
	expectNear(t, "the consistent fraction", float64(consistentCount)/5000, 1, 0.015)
	expectNear(t, "the fraction with the plan", float64(len(proRows))/5000, 0.25, 0.025)
	expectNear(t, "the mean size", stat.Mean(sizes, nil), 12, 0.15)
	expectNear(t, "the size's standard deviation", stat.StdDev(sizes, nil), 1, 0.12)
	expectNear(t, "the correlation of size and fee", stat.Correlation(sizes, parseColumn(t, proRows, feeColumn), nil), 0.995, 0.03)
}

func TestConditionsAndGuidance(t *testing.T) {
	model := getOrdersModel(t)
	sample := func(weight float64, where ...string) [][]string {
		samples, err := model.Sample(t.Context(), 1000, SampleOptions{Where: where, Weight: weight})
		requireNoError(t, err)
		return samples.Rows
	}
	expectNear(t, "the conditional mean size", stat.Mean(parseColumn(t, sample(1, "plan="+proPlan), sizeColumn), nil), 12, 0.2)
	// By Bayes' rule, tier 2 has the probability 1/(1 + 3/e) at this size, against 1/4 at any.
	conditional, guided := stat.Mean(parseColumn(t, sample(1, "size=11.5"), tierColumn), nil)-1, stat.Mean(parseColumn(t, sample(3, "size=11.5"), tierColumn), nil)-1
	if expectNear(t, "the conditional probability of a tier", conditional, 1/(1+3/math.E), 0.07); guided < conditional+0.15 {
		t.Errorf("guidance moved that probability from %v to %v", conditional, guided)
	}
	expectNear(t, "the mean fee at one size", stat.Mean(parseColumn(t, sample(1, "tier=2", "SIZE = 13"), feeColumn), nil), 13, 0.3)
	// N(10, 1) truncated at its mean has the mean 10 + √(2/π).
	expectNear(t, "the truncated mean size", stat.Mean(parseColumn(t, sample(1, "plan==free", "size>=10"), sizeColumn), nil), 10.8, 0.12)

	for where, expected := range map[string]string{
		"plan=gold": `its values are "=free"`, "mass=1": `no column "mass"`, "size=99": "cannot hold", "size=10.0001": "cannot hold",
		"size>99": "no value", "plan>1": "needs a number", "note=x": "not learned", "size": "expected a column",
	} {
		_, err := model.Sample(t.Context(), 1, SampleOptions{Where: []string{where}})
		expectError(t, err, expected)
	}
	if _, err := model.Sample(t.Context(), 5000, SampleOptions{Where: []string{"size<9", "size>11"}}); !errors.Is(err, ErrTooRare) {
		t.Errorf("got %v", err)
	}
	_, err := model.Sample(t.Context(), MaxRows+1, SampleOptions{})
	expectError(t, err, "limit")
}

func TestImputeFillsOnlyMissingCells(t *testing.T) {
	model := getOrdersModel(t)
	partial, err := Read(strings.NewReader("extra;fee;size;tier;note\nx;;13;2;\ny;0;NA;;kept\nz;?;7.5;;\n"), model.ReadOptions())
	requireNoError(t, err)
	filled, err := model.Impute(t.Context(), partial, ImputeOptions{})
	requireNoError(t, err)
	expectNear(t, "the fee", parseColumn(t, filled.Rows, 1)[0], 13, 0.3)
	expectNear(t, "the size", parseColumn(t, filled.Rows, 2)[1], 10, 0.2)
	filled.Rows[0][1], filled.Rows[1][2] = "", ""
	if diff := cmp.Diff([][]string{{"x", "", "13", "2", ""}, {"y", "0", "", "1", "kept"}, {"z", "0.00", "7.5", "1", ""}}, filled.Rows); diff != "" {
		t.Error(diff)
	}

	partial.Rows = slices.Repeat(partial.Rows[1:2], 1000)
	filled, err = model.Impute(t.Context(), partial, ImputeOptions{Random: true})
	requireNoError(t, err)
	expectNear(t, "the random sizes' standard deviation", stat.StdDev(parseColumn(t, filled.Rows, 2), nil), 1, 0.12)
	partial.Rows = [][]string{{"", "", "large", "", ""}}
	_, err = model.Impute(t.Context(), partial, ImputeOptions{})
	expectError(t, err, `"size"`, `"large"`)
}

func TestFilesHoldNoTextAndSampleAlike(t *testing.T) {
	model, path := getOrdersModel(t), filepath.Join(t.TempDir(), "table.safetensors")
	requireNoError(t, model.Save(path))
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	var page strings.Builder
	requireNoError(t, model.report.WriteHTML(&page))
	if strings.Contains(string(content)+page.String(), "secret") || strings.Contains(page.String(), proPlan) || !strings.Contains(page.String(), "&lt;b&gt;pro") {
		t.Error("the model or the report has a note, or the report has not escaped a category")
	}
	loaded, err := Load(path)
	requireNoError(t, err)
	expected, _ := model.Sample(t.Context(), 50, SampleOptions{Seed: 7})
	actual, err := loaded.Sample(t.Context(), 50, SampleOptions{Seed: 7})
	requireNoError(t, err)
	if diff := cmp.Diff(expected.Rows, actual.Rows); diff != "" {
		t.Error(diff)
	}
}

func TestReportMeasuresErrorAndMemorization(t *testing.T) {
	report := getOrdersModel(t).report
	expectNear(t, "the shape error", report.ShapeError, 0, 0.025)
	expectNear(t, "the trend error", report.TrendError, 0, 0.04)
	expectNear(t, "the fraction nearer to training rows", report.NearerToTraining, 0.5, 0.06)

	job, err := NewJob(newOrders(1000), limitRun(1))
	requireNoError(t, err)
	if copied := job.compareRows(job.trainingRows); copied.Synthetic.Copies != 1 || copied.HeldOut.Copies > 0.5 || copied.NearerToTraining < 0.53 {
		t.Errorf("copies of the training rows gave %+v, %+v and %v", copied.Synthetic, copied.HeldOut, copied.NearerToTraining)
	}
	untrained, err := job.evaluate(t.Context(), flow.FitReport{})
	requireNoError(t, err)
	// Independent columns put 2·(1/4)·(3/4) of the rows in the two cells that are empty.
	expectNear(t, "the untrained error between plan and fee", untrained.Columns[feeColumn].PairErrors[0], 0.375, 0.03)
}

func TestTablesOfOneKindOfColumnTrain(t *testing.T) {
	for _, getCell := range []func(int) string{cycle("a", "b"), formatNumbers("%d.%d")} {
		_, report, err := Fit(t.Context(), newColumnTable("x", getCell), limitRun(30))
		requireNoError(t, err)
		expectNear(t, "the shape error", report.ShapeError, 0, 0.06)
	}
	_, _, err := Fit(t.Context(), newOrders(MinRows-1), Options{})
	expectError(t, err, "at least 20")
	_, _, err = Fit(t.Context(), newColumnTable("x", cycle("a")), Options{})
	expectError(t, err, "nothing to learn")
}

var update = flag.Bool("update", false, "rewrite testdata, which is allowed only before its format version is released")

// TestVersion4 checks that the files of format version 4 still impute the same cells, and resume.
func TestVersion4(t *testing.T) {
	const modelPath, checkpointPath = "testdata/v4/table.safetensors", "testdata/v4/table-checkpoint.safetensors"
	data := newOrders(200)
	if *update {
		job, err := NewJob(data, Options{Configure: func(config *flow.Config, plan *flow.Plan) {
			config.Width, config.Inner, config.Depth, plan.Steps, plan.Batch, plan.Rate = 8, 8, 1, 400, 64, 0.01
		}})
		requireNoError(t, err)
		fitter, err := job.NewFitter()
		requireNoError(t, err)
		for ; job.StepsDone < 390; job.StepsDone++ {
			_, err = fitter.Step()
			requireNoError(t, err)
		}
		job.State = fitter.State()
		requireNoError(t, checkpoint.SaveTraining(checkpointPath, job.Training))
		_, err = job.Finish(t.Context(), fitter)
		requireNoError(t, errors.Join(err, job.Model.Save(modelPath)))
	}
	model, err := Load(modelPath)
	requireNoError(t, err)
	job, err := ResumeJob(checkpointPath, func(checkpoint.Info, ReadOptions) (*Table, error) { return data, nil })
	requireNoError(t, err)
	fitter, err := job.NewFitter()
	requireNoError(t, errors.Join(err, fitter.Restore(job.State, job.StepsDone)))
	_, err = job.Finish(t.Context(), fitter)
	requireNoError(t, err)
	for _, model := range []*Model{model, job.Model} {
		filled, err := model.Impute(t.Context(), &Table{Header: []string{"plan", "tier", "size"}, Rows: [][]string{{"", "2", ""}}}, ImputeOptions{})
		requireNoError(t, err)
		if expected := []string{proPlan, "2"}; !slices.Equal(filled.Rows[0][:2], expected) {
			t.Errorf("got %q, expected %q", filled.Rows[0], expected)
		}
		expectNear(t, "the size", parseColumn(t, filled.Rows, 2)[0], 11.71, 0.02)
	}
}
