package playground

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// Limits on training in the Plane view.
const (
	maxPoints        = 600
	maxClasses       = 3
	snapshotInterval = 50 // steps
	maxTrainingSteps = 50 * snapshotInterval
	maxCachedJobs    = 8
)

// A trainingConfig identifies a model by how it is trained. Training is deterministic, so the page holds no
// server state, and makes progress by requesting more steps. When it stops requesting, training stops.
type trainingConfig struct {
	Points []point `json:"points"`
	Eta    float64 `json:"eta"`
	Steps  int     `json:"steps"`
}

// A point is x, y and a class.
type point [3]float32

func (c trainingConfig) validate() error {
	isInvalid := func(p point) bool {
		return max(p[0], -p[0], p[1], -p[1]) > plotExtent || p[2] < 0 || p[2] >= maxClasses || float64(p[2]) != math.Round(float64(p[2]))
	}
	switch {
	case len(c.Points) < 1 || len(c.Points) > maxPoints:
		return inputErrorf("points", "there are %d points, but there must be from 1 to %d", len(c.Points), maxPoints)
	case slices.ContainsFunc(c.Points, isInvalid):
		return inputErrorf("points", "each point must have coordinates within ±%v, and one of %d classes", plotExtent, maxClasses)
	case c.Steps < snapshotInterval || c.Steps > maxTrainingSteps || c.Steps%snapshotInterval != 0:
		return inputErrorf("trained", "the number of training steps is %d, but must be a multiple of %d up to %d", c.Steps, snapshotInterval, maxTrainingSteps)
	}
	return nil
}

func (c trainingConfig) newDataset() flow.Points {
	data := flow.Points{X: tensor.Zeros[float32](len(c.Points), 2)}
	for i, p := range c.Points {
		copy(data.X.Row(i), p[:2])
		data.Labels = append(data.Labels, int(p[2]))
	}
	return data
}

// A trainingJob trains a model and a classifier on one set of points.
type trainingJob struct {
	trainingConfig
	modelTrainer, classifierTrainer *flow.Trainer
	classCount                      int
	lossSum                         float64 // since the last snapshot
	snapshots                       []snapshot
}

// A snapshot holds the EMA weights after a multiple of snapshotInterval steps, and the mean loss since the previous one.
type snapshot struct {
	model      *flow.Model
	classifier *flow.Classifier
	loss       float64
}

func newUntrainedSnapshot(classCount int, eta float64) (snapshot, error) {
	config := flow.PlainConfig(2, classCount)
	config.Width, config.Depth, config.Embedding, config.Eta = 64, 4, 16, eta
	config.Normalization = new(flow.Normalization) // so that the field is in the plot's coordinates
	model, modelErr := flow.NewModel(config, 1)
	classifier, classifierErr := flow.NewClassifier(flow.ClassifierConfig{Space: config.Space, Widths: []int{32, 32}}, 1)
	return snapshot{model: model, classifier: classifier}, cmp.Or(modelErr, classifierErr)
}

func newTrainingJob(config trainingConfig) (*trainingJob, error) {
	data := config.newDataset()
	job := &trainingJob{trainingConfig: config, classCount: data.Classes()}
	untrained, err := newUntrainedSnapshot(job.classCount, job.Eta)
	if err != nil {
		return nil, err
	}
	plan := flow.Plan{Steps: maxTrainingSteps, Batch: 256, Rate: 1e-2, Warmup: snapshotInterval, Cooldown: 0.6, Averaging: 0.98, Seed: 1}
	if job.modelTrainer, err = flow.NewTrainer(untrained.model, data, plan); err != nil {
		return nil, err
	}
	plan.Batch = 128
	job.classifierTrainer, err = flow.NewTrainer(untrained.classifier, data, plan)
	return job, err
}

// runStep trains both networks on one batch, and takes a snapshot at the end of each interval.
func (j *trainingJob) runStep() error {
	loss, modelErr := j.modelTrainer.Step()
	_, classifierErr := j.classifierTrainer.Step()
	if err := cmp.Or(modelErr, classifierErr); err != nil {
		return err
	}
	if j.lossSum += loss; j.modelTrainer.StepsDone()%snapshotInterval != 0 {
		return nil
	}
	s, err := newUntrainedSnapshot(j.classCount, j.Eta)
	if err != nil {
		return err
	}
	s.loss, j.lossSum = j.lossSum/snapshotInterval, 0
	j.snapshots = append(j.snapshots, s)
	return cmp.Or(s.model.Params().Assign(j.modelTrainer.Averaged()), s.classifier.Params().Assign(j.classifierTrainer.Averaged()))
}

// A trainingCache holds the most recently used jobs, the newest last. It is not safe for concurrent use.
type trainingCache struct{ jobs []*trainingJob }

// getSnapshots returns the snapshots up to config.Steps, and trains those that are not cached.
func (c *trainingCache) getSnapshots(ctx context.Context, config trainingConfig) ([]snapshot, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	job, err := c.getJob(config)
	for err == nil && len(job.snapshots) < config.Steps/snapshotInterval {
		if err = ctx.Err(); err == nil {
			err = job.runStep()
		}
	}
	if err != nil {
		return nil, err
	}
	return job.snapshots[:config.Steps/snapshotInterval], nil
}

func (c *trainingCache) getJob(config trainingConfig) (job *trainingJob, err error) {
	if i := slices.IndexFunc(c.jobs, func(j *trainingJob) bool { return j.Eta == config.Eta && slices.Equal(j.Points, config.Points) }); i >= 0 {
		job = c.jobs[i]
		c.jobs = slices.Delete(c.jobs, i, i+1)
	} else if job, err = newTrainingJob(config); err != nil {
		return nil, err
	}
	if len(c.jobs) == maxCachedJobs {
		c.jobs = slices.Delete(c.jobs, 0, 1)
	}
	c.jobs = append(c.jobs, job)
	return job, nil
}

// getNetworks returns the trained networks. The weak model is the same one after a tenth of the steps.
func (c *trainingCache) getNetworks(ctx context.Context, config trainingConfig) (Networks, error) {
	snapshots, err := c.getSnapshots(ctx, config)
	if err != nil {
		return Networks{}, err
	}
	last := snapshots[len(snapshots)-1]
	return Networks{Field: last.model, Classifier: last.classifier, Weak: snapshots[(len(snapshots)-1)/10].model}, nil
}

type trainResponse struct {
	Losses []float64 `json:"losses"` // one for each snapshot
}

func (c *trainingCache) train(ctx context.Context, config trainingConfig) (response trainResponse, err error) {
	snapshots, err := c.getSnapshots(ctx, config)
	for _, s := range snapshots {
		response.Losses = append(response.Losses, s.loss)
	}
	return response, err
}
