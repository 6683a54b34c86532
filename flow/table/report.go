package table

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flowgrad/flowgrad/flow"
)

// A Report compares synthetic rows with real ones. Every error is from 0, for equal distributions, to 1.
type Report struct {
	Fit                                      flow.FitReport
	TrainingRows, HeldOutRows, SyntheticRows int
	Columns                                  []ColumnReport
	// ShapeError and TrendError are the means of the learned columns' Error and PairErrors.
	ShapeError, TrendError float64

	// Synthetic and HeldOut say how near those rows are to the training rows. They are alike unless the model has memorized.
	Synthetic, HeldOut Proximity
	// NearerToTraining is the fraction of synthetic rows that are nearer to a training row than to any of as many held-out rows.
	NearerToTraining float64
}

// A ColumnReport compares the real and the synthetic values of a column. It has no Bins if that is not learned.
type ColumnReport struct {
	Column
	Bins []Bin
	// Error is the Kolmogorov–Smirnov distance for numbers and dates, and otherwise the total variation distance.
	Error float64
	// PairErrors has an error with each learned column before this one: half the difference between the
	// correlations if both are continuous, and otherwise the total variation distance between the joint histograms.
	PairErrors []float64
}

// A Bin is a category or a range of values, with the fraction of the rows that are in it.
type Bin struct {
	Label           string
	Real, Synthetic float64
}

// Proximity describes the distance from each of some rows to the closest record (DCR) among the training rows.
// A distance is the mean over the columns of 1 for another category, or of a difference over the column's range.
type Proximity struct {
	MedianDistance, FifthPercentile float64
	Copies                          float64 // the fraction at distance 0
}

// maxComparedRows limits the real and the synthetic rows of a report, so that its time does not grow with the table.
const maxComparedRows = 20_000

func (j *Job) evaluate(ctx context.Context, fit flow.FitReport) (Report, error) {
	const minRowCount = 10_000
	rowCount := min(max(len(j.trainingRows)+len(j.heldOutRows), minRowCount), maxComparedRows)
	synthetic, err := j.Model.Sample(ctx, rowCount, SampleOptions{Seed: j.Plan.Seed})
	if err != nil {
		return Report{}, err
	}
	r := j.compareRows(synthetic.Rows)
	r.Fit = fit
	return r, context.Cause(ctx)
}

func (j *Job) compareRows(syntheticRows [][]string) Report {
	realRows := slices.Concat(j.heldOutRows, j.trainingRows[:min(len(j.trainingRows), maxComparedRows)])
	r := Report{TrainingRows: len(j.trainingRows), HeldOutRows: len(j.heldOutRows), SyntheticRows: len(syntheticRows)}
	var learned []*column
	var actual, generated []series
	var columnErrors, pairErrors []float64
	for index, c := range j.Model.learner.schema.Columns {
		report := ColumnReport{Column: c.describe()}
		if c.isLearned() {
			b := c.newBinning()
			x, y := b.newSeries(realRows, index), b.newSeries(syntheticRows, index)
			report.Bins, report.Error = b.compare(x, y)
			for k, other := range learned {
				report.PairErrors = append(report.PairErrors, comparePairs(x, actual[k], y, generated[k], c.Quantiles != nil && other.Quantiles != nil))
			}
			learned, actual, generated = append(learned, c), append(actual, x), append(generated, y)
			columnErrors, pairErrors = append(columnErrors, report.Error), append(pairErrors, report.PairErrors...)
		}
		r.Columns = append(r.Columns, report)
	}
	if r.ShapeError = stat.Mean(columnErrors, nil); len(pairErrors) > 0 {
		r.TrendError = stat.Mean(pairErrors, nil)
	}
	r.measureProximity(actual, generated)
	return r
}
