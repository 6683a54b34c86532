package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Learner is a network that trains on noisy examples, such as a Model, or a struct of your own
// that embeds one and has another Loss. It may also be a [Preparer].
type Learner interface {
	Space() Space
	Params() nn.Params[float32]
	Recipe() Recipe
	Loss(tape *Tape, b Batch) Var
}

// A Preparer is a Learner that checks its data and adapts to them before training, as [Model.Prepare] does.
type Preparer interface{ Prepare(data Dataset) error }

// An AnyOptimizer is an [optim.Optimizer], which takes gradients, or an [Optimizer], which takes a loss.
type AnyOptimizer interface {
	// SetRate sets the learning rate of the steps that follow.
	SetRate(rate float64)
	// State returns, by name, the optimizer's own tensors that its next step depends on.
	State() map[string]Tensor
}

// An Optimizer runs its own backward pass, so a trainer cannot shard its batches. Prefer to implement [optim.Optimizer].
type Optimizer interface {
	AnyOptimizer
	// Minimize takes one step down the gradient of the loss.
	Minimize(loss Var)
}

// A Trainer fits a Learner to a Dataset, by default with AdamW and Muon, and keeps an exponential moving average
// (EMA) of its weights. [Fit] runs one from start to end.
// It shards each batch across goroutines with [optim.TrainBatch], so the weights depend on the plan and
// the data alone, and not on the number of workers.
type Trainer struct {
	// Schedule gives the learning rate of each step. It starts as the plan's, and may be replaced.
	Schedule optim.Schedule

	learner      Learner
	sample       batchSampler
	pool         *batchPool // replaces sample in Step, if the recipe has stable targets
	plan         Plan
	generators   []*tensor.RNG // the learner's own, such as a Dropout's
	tape         *Tape
	learningRate float64

	optimizer      AnyOptimizer
	optimizerParts map[string]AnyOptimizer // by the prefix of their state
	average        *optim.Average[float32] // its Updates counts the steps
}

// customPrefix is that of the state of an optimizer from SetOptimizer.
const customPrefix = "optimizer."

// A batchSampler returns the n rows of a step's batch.
type batchSampler func(arena *tensor.Arena[float32], step, n int, rng *tensor.RNG) (Batch, error)

// NewTrainer checks the data and prepares a run, which starts from the learner's current weights.
func NewTrainer(learner Learner, data Dataset, plan Plan) (*Trainer, error) {
	if err := prepareTraining(learner, data, plan); err != nil {
		return nil, err
	}
	return newDataTrainer(learner, data, plan), nil
}

func prepareTraining(learner Learner, data Dataset, plan Plan) error {
	if err := cmp.Or(plan.Validate(), validateDataset(data, learner.Space())); err != nil {
		return err
	}
	if preparer, ok := learner.(Preparer); ok {
		return preparer.Prepare(data)
	}
	_, err := summarizeValues(data)
	return err
}

func newDataTrainer(learner Learner, data Dataset, plan Plan) *Trainer {
	t := newTrainer(learner, plan, func(arena *tensor.Arena[float32], _, n int, rng *tensor.RNG) (Batch, error) {
		return learner.Recipe().Draw(arena, data, n, rng), nil
	})
	t.pool = newBatchPool(learner.Recipe(), data, plan)
	return t
}

func newTrainer(learner Learner, plan Plan, sample batchSampler) *Trainer {
	average := optim.NewAverage(learner.Params(), plan.Averaging)
	optimizer, parts := newDefaultOptimizer(learner, plan, average)
	return &Trainer{
		Schedule: optim.Trapezoid(plan.Rate, plan.Warmup, int(math.Round(plan.Cooldown*float64(plan.Steps))), plan.Steps),
		learner:  learner, sample: sample, plan: plan, generators: nn.GeneratorsOf(learner), tape: autograd.NewTape[float32](), learningRate: plan.Rate,
		optimizer: optimizer, optimizerParts: parts, average: average,
	}
}

// SetOptimizer replaces the plan's optimizer by an optimizer of the learner's parameters, whose rate then follows
// Schedule. Call it before the first step, and before Restore.
func (t *Trainer) SetOptimizer(optimizer AnyOptimizer) error {
	switch {
	case t.StepsDone() > 0:
		return errors.New("training has begun, so the optimizer cannot change; call SetOptimizer before Step and Restore")
	case t.plan.WeightDecay != 0 || t.plan.MaxNorm != 0:
		return settingErrorf("Plan.WeightDecay", "and Plan.MaxNorm apply to the trainer's own optimizer; clear them, and set them on yours")
	}
	switch optimizer.(type) {
	case optim.Optimizer[float32], Optimizer:
		t.optimizer, t.optimizerParts = optimizer, map[string]AnyOptimizer{customPrefix: optimizer}
		return nil
	}
	return fmt.Errorf("the optimizer of type %T has neither Step(autograd.Gradients[float32]) nor Minimize(flow.Var)", optimizer)
}

// Step trains on one batch and returns its loss. If that is not finite, no weight changes.
func (t *Trainer) Step() (loss float64, err error) {
	step := t.StepsDone()
	if err := t.validateStepCount(step + 1); err != nil {
		return 0, err
	}
	rng := tensor.NewRNG(t.plan.Seed).Stream(step)
	for i, generator := range t.generators { // so that, like the batch, they depend on the step alone
		*generator = *rng.Stream(-1 - i)
	}
	t.tape.Reset()
	t.tape.SetPrecision(t.plan.Precision)
	var batch Batch
	if recipe := t.learner.Recipe(); t.pool != nil && recipe.usesStableTargets() {
		batch = t.pool.getBatch(t.tape.Arena(), recipe, step)
	} else if batch, err = t.Draw(t.tape.Arena(), t.plan.Batch, rng); err != nil {
		return 0, err
	}
	learningRate := t.Schedule(step)
	t.optimizer.SetRate(learningRate)
	if loss = float64(t.trainBatch(batch)); !isFinite(loss) {
		return loss, fmt.Errorf("%w: the loss is %v at step %d; try a learning rate below %g",
			ErrDiverged, loss, step+1, t.plan.Rate)
	}
	if t.learningRate = learningRate; t.optimizerParts[customPrefix] != nil { // the default optimizer updates the EMA itself
		t.average.Update()
	}
	return loss, nil
}

// trainBatch returns the loss of a batch, and updates the weights if that is finite.
func (t *Trainer) trainBatch(batch Batch) float32 {
	forward := func() Var { return t.learner.Loss(t.tape, batch) }
	switch optimizer := t.optimizer.(type) {
	case *optim.Adam[float32], *optim.SGD[float32]: // their Minimize equals Step
	case Optimizer: // even if it has a Step, which it may only have inherited from an embedded optimizer
		objective := forward()
		loss := objective.Item()
		if isFinite(float64(loss)) {
			optimizer.Minimize(objective)
		}
		return loss
	}
	return optim.TrainBatch(t.optimizer.(optim.Optimizer[float32]), t.tape, t.plan.Batch, forward)
}

// Draw returns n examples such as the next step would train on. The tensors are in the arena, which may be nil.
func (t *Trainer) Draw(arena *tensor.Arena[float32], n int, rng *tensor.RNG) (Batch, error) {
	return t.sample(arena, t.StepsDone(), n, rng)
}

func (t *Trainer) validateStepCount(stepCount int) error {
	if stepCount > t.plan.Steps {
		return settingErrorf("Plan.Steps", "is %d, where the learning rate schedule ends, so the run cannot reach step %d; "+
			"set it before NewTrainer", t.plan.Steps, stepCount)
	}
	return nil
}

// Train takes steps until stepsDone are done, which is at most Plan.Steps, or until ctx is canceled.
func (t *Trainer) Train(ctx context.Context, stepsDone int) error {
	if err := t.validateStepCount(stepsDone); err != nil {
		return err
	}
	for t.StepsDone() < stepsDone && ctx.Err() == nil {
		if _, err := t.Step(); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// StepsDone returns the number of steps so far.
func (t *Trainer) StepsDone() int { return t.average.Updates }

// IsDone reports whether the plan has ended.
func (t *Trainer) IsDone() bool { return t.StepsDone() == t.plan.Steps }

// Rate returns the learning rate of the last step.
func (t *Trainer) Rate() float64 { return t.learningRate }

// Averaged returns the EMA weights by name, for Params.Assign. The next step changes them.
func (t *Trainer) Averaged() map[string]Tensor { return t.average.State() }

// State returns every tensor that the next step depends on, by name: "live." weights, "average."
// weights, and "adam." and "muon." moments or the state of your own "optimizer.". They are the trainer's own,
// and must not be changed.
func (t *Trainer) State() map[string]Tensor {
	state, parts := map[string]Tensor{}, map[string]map[string]Tensor{"live.": t.learner.Params().Views(), "average.": t.average.State()}
	for prefix, optimizer := range t.optimizerParts {
		parts[prefix] = optimizer.State()
	}
	for prefix, part := range parts {
		for name, value := range part {
			state[prefix+name] = value
		}
	}
	return state
}

// Restore continues from the State that a run with the same plan, data, schedule and kind of
// optimizer had after stepsDone steps.
func (t *Trainer) Restore(state map[string]Tensor, stepsDone int) error {
	if stepsDone < 0 || stepsDone > t.plan.Steps {
		return fmt.Errorf("step %d is out of range [0, %d]", stepsDone, t.plan.Steps)
	}
	own := t.State()
	if err := nn.CheckFit(own, state); err != nil {
		return err
	}
	for _, p := range t.learner.Params() {
		p.Set(state["live."+p.Name])
		delete(own, "live."+p.Name)
	}
	for name, value := range own {
		value.CopyFrom(state[name])
	}
	t.average.Updates = stepsDone
	return nil
}
