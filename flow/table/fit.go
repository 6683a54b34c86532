package table

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/tensor"
)

// Options adjust [Fit]. The zero value gives the defaults.
type Options struct {
	Types map[string]Type // by column name, for those whose type should not be inferred
	Seed  uint64          // of the initial weights, the held-out rows and the batches
	// Configure, if set, may change the network's sizes and the plan that were chosen for the table.
	Configure func(config *flow.Config, plan *flow.Plan)
	// Progress, if set, is called after each evaluation on the held-out rows.
	Progress func(flow.Progress)
}

// Fit trains a model on a table, with early stopping on held-out rows, and reports how well it matches the table.
func Fit(ctx context.Context, data *Table, options Options) (*Model, Report, error) {
	j, err := NewJob(data, options)
	if err != nil {
		return nil, Report{}, err
	}
	training, heldOut := j.newDatasets()
	fit, err := flow.FitLearner(ctx, j.Learner, training, j.Plan, heldOut, options.Progress)
	if err != nil {
		return nil, Report{}, err
	}
	report, err := j.evaluate(ctx, fit)
	return j.Model, report, err
}

// A Job is the parts of [Fit], for a program that takes the steps itself and saves checkpoints with
// [checkpoint.SaveTraining]. It calls NewFitter, steps that until it is done, and calls Finish.
type Job struct {
	checkpoint.Training
	Model *Model // which is trained once Finish has returned

	trainingRows, heldOutRows [][]string
}

// NewJob checks a table, infers its columns' types, and sizes the network and the plan.
func NewJob(data *Table, options Options) (*Job, error) {
	if err := data.validate(); err != nil {
		return nil, err
	}
	if len(data.Rows) < MinRows {
		return nil, fmt.Errorf("the table has %d rows, but training needs at least %d", len(data.Rows), MinRows)
	}
	if err := data.validateNoSummary(); err != nil {
		return nil, err
	}
	s, err := fitSchema(data, options.Types)
	if err != nil {
		return nil, err
	}
	config, plan := chooseDefaults(s, len(data.Rows))
	if plan.Seed = options.Seed; options.Configure != nil {
		options.Configure(&config, &plan)
	}
	model, err := newDesign(s).NewModel(config, plan.Seed)
	if err != nil {
		return nil, err
	}
	t := checkpoint.Training{Learner: model, Plan: plan, Info: checkpoint.Info{Fingerprint: data.getFingerprint()}}
	return newJob(t, s, data), plan.Validate()
}

// chooseDefaults returns a network and a run whose cost grows more slowly than the number of rows. The weight
// decay is a prior, whose weight grows with the dimensions that each row must determine.
func chooseDefaults(s *schema, rowCount int) (flow.Config, flow.Plan) {
	scale, dimPerRow := math.Sqrt(float64(rowCount)/10_000), float64(s.getDim())/float64(rowCount)
	width := max(min(128*math.Sqrt(scale), 256), min(2*float64(len(s.Columns)), 400*scale, 512), 64)
	config := flow.Config{
		Dim: s.getDim(), Classes: 1, Path: flow.Linear, Normalization: new(flow.Normalization),
		Condition: s.getConditionSize(), ConditionNormalization: new(flow.Normalization), Embedding: 2,
		Width: 32 * int(math.Round(width/32)), Depth: 3,
		Predicts: flow.Data, Eta: 0.6, Times: flow.Times{Deviation: 1, Uniform: 0.3},
	}
	config.Inner = config.Width
	return config, flow.Plan{
		Steps: 100 * int(min(max(math.Round(80*scale), 8), 500)), Batch: 256, Rate: 2e-3, Warmup: 50, Cooldown: 0.8,
		WeightDecay: min(16*dimPerRow, 2*math.Sqrt(dimPerRow), 6), Averaging: 0.999, Precision: tensor.TrainingPrecision(),
	}
}

// newJob holds out a tenth of the rows, and a fifth of a small table.
func newJob(t checkpoint.Training, s *schema, data *Table) *Job {
	const maxHeldOutRows = 2000
	model := &Model{learner{t.Learner.(*flow.Model), s}, t.Info.Fingerprint}
	t.Learner = model.learner
	rows, n := make([][]string, len(data.Rows)), len(data.Rows)
	for i, index := range rand.New(tensor.NewRNG(t.Plan.Seed).Stream(-1)).Perm(n) {
		rows[i] = data.Rows[index]
	}
	heldOutCount := min(max(n/10, min(n/5, 100)), maxHeldOutRows)
	return &Job{t, model, rows[heldOutCount:], rows[:heldOutCount]}
}

// ResumeJob reads a job's checkpoint, and then the table that readData returns for it. That must be the job's own.
func ResumeJob(path string, readData func(checkpoint.Info, ReadOptions) (*Table, error)) (*Job, error) {
	s := new(schema)
	t, err := checkpoint.LoadTraining(path, newDesign(s))
	if err != nil {
		return nil, err
	}
	if len(s.Columns) == 0 {
		return nil, fmt.Errorf("%s is not the checkpoint of a table's model", path)
	}
	data, err := readData(t.Info, s.getReadOptions())
	if err != nil {
		return nil, err
	}
	if data.getFingerprint() != t.Info.Fingerprint {
		return nil, fmt.Errorf("the table has changed: its cells are not those that %s was trained on", path)
	}
	return newJob(t, s, data), nil
}

func (j *Job) newDatasets() (training, heldOut dataset) {
	s := j.Model.learner.schema
	return dataset{s, s.encodeRows(j.trainingRows), 512}, dataset{s, s.encodeRows(j.heldOutRows), max(16, 4096/len(j.heldOutRows))}
}

// NewFitter returns the job's training loop, before its first step. To resume, restore the job's State to it.
func (j *Job) NewFitter() (*flow.Fitter, error) {
	training, heldOut := j.newDatasets()
	return flow.NewFitter(j.Learner, training, j.Plan, heldOut)
}

// Finish gives the job's Model the weights that a fitter has selected, and evaluates it.
func (j *Job) Finish(ctx context.Context, fitter *flow.Fitter) (Report, error) {
	if err := j.Learner.Params().Assign(fitter.Averaged()); err != nil {
		return Report{}, err
	}
	return j.evaluate(ctx, fitter.Report())
}
