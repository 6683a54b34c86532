package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// A Teacher is a field with the guidance that a student should learn. Only Field is required.
type Teacher struct {
	Field Field
	Rule  func(w float64) Guidance // CFG by default
	Steps int                      // of the ODE solver, in each quarter of the path; 3 by default
}

// DistillationPlan returns the training config for a student of the default model for MNIST.
func DistillationPlan() Plan {
	plan := newPlan(3200, 64, 2e-3)
	plan.Warmup, plan.Cooldown, plan.MuonScale = 50, 0.85, 3
	return plan
}

// DistillationPlanFor adapts DistillationPlan to a teacher. The batch is larger if AdamW alone trains
// the network, and smaller if the points are large.
func DistillationPlanFor(teacher Field) Plan {
	plan := newPlan(3000, 128, 2e-3)
	if user, ok := teacher.(MuonUser); ok && len(user.MuonWeights()) > 0 {
		plan = DistillationPlan()
	}
	return scaleImagePlan(plan, teacher.Space().Dim, mnistRowCount)
}

// NewDistiller prepares a run that needs no data. The teacher integrates its guided ODE from fresh
// noise, and the student learns its mean velocity over each step from t to s:
//
//	u(x_t, t, s | y, w) ≈ (x_s − x_t)/(s − t)
//
// The student comes from [Model.Student], or is any new model whose Config.Distilled is set. It takes
// the teacher's source and normalization.
func NewDistiller(student *Model, teacher Teacher, plan Plan) (*Trainer, error) {
	switch {
	case !student.config.IsStudent():
		return nil, errors.New("the model is not a student; get one from Model.Student, or set Config.Distilled")
	case teacher.Field == nil:
		return nil, settingErrorf("Teacher.Field", "is nil, but must be a model or another field")
	case teacher.Steps < 0:
		return nil, validateRange("Teacher.Steps", teacher.Steps, 1, MaxSamplerSteps)
	}
	space, config := teacher.Field.Space(), student.Config()
	config.Source, config.Normalization, config.SourceNormalization = space.Source, space.Normalization, space.SourceNormalization
	studentSpace := config.Space
	studentSpace.Classes = student.Space().Classes
	_, teacherErr := studentSpace.matchAuxiliary("Teacher.Field", space)
	if err := cmp.Or(plan.Validate(), teacherErr, student.validateLabels([]int{0}, nil)); err != nil {
		return nil, err
	}
	r := newRollouts(teacher, config, plan)
	// One sample shows, before any work, whether the teacher can follow its guidance.
	if _, err := r.runTeacher(config.Distilled.Most, 1, tensor.NewRNG(0)); err != nil {
		return nil, fmt.Errorf("the teacher cannot be sampled: %w", err)
	}
	if config.AbsentLabels = nil; config.Condition == 0 {
		for y := range space.Classes {
			if _, found := slices.BinarySearch(r.classes, y); !found {
				config.AbsentLabels = append(config.AbsentLabels, y)
			}
		}
	}
	*student.config = config
	return newTrainer(student, plan, r.sampleBatch), nil
}

// RolloutInterval is the number of steps for which a student trains on one set of teacher
// trajectories. The first step of each interval waits for the teacher to compute them.
const RolloutInterval = 80

const rolloutsPerInterval = 8 // of a batch of trajectories each

// A rollout is a batch of the teacher's trajectories at one w, in normalized coordinates.
type rollout struct {
	w      float64
	labels []int
	points [quarterCount + 1]Tensor
}

// rollouts are the source of a student's batches. Those of an interval depend only on the seed and
// its index, so a resumed run computes the same ones.
type rollouts struct {
	teacher Teacher
	solver  Solver
	steps   int   // of the solver
	classes []int // that the teacher has learned
	config  Config
	plan    Plan

	interval int
	current  []rollout
}

func newRollouts(teacher Teacher, config Config, plan Plan) *rollouts {
	if teacher.Rule == nil {
		teacher.Rule = func(w float64) Guidance { return CFG{W: w} }
	}
	teacher.Steps = cmp.Or(teacher.Steps, 3)
	r := &rollouts{teacher: teacher, solver: Multistep{}, steps: quarterCount * teacher.Steps, config: config, plan: plan, interval: -1}
	if _, resolvesDetail := DefaultSolver(teacher.Field).(DPMSolver); resolvesDetail {
		r.solver, r.steps = detailSolver{stepsPerQuarter: teacher.Steps}, r.steps+4*teacher.Steps
	}
	for y := range teacher.Field.Space().Classes {
		if model, ok := teacher.Field.(*Model); !ok || !slices.Contains(model.config.AbsentLabels, y) {
			r.classes = append(r.classes, y)
		}
	}
	r.teacher.Field = Along(config.Path, teacher.Field)
	return r
}

// detailSolver is DPMSolver on a grid that includes the quarters, with its extra steps in the last.
type detailSolver struct {
	DPMSolver
	stepsPerQuarter int
}

func (s detailSolver) Traits() SolverTraits {
	return SolverTraits{Grid: func(space Space, start float64, stepCount int) []float64 {
		early := (quarterCount - 1) * s.stepsPerQuarter
		times := newGrid(start, quarterCount*s.stepsPerQuarter, shiftTowardNoise)
		return slices.Concat(times[:early], newLogRatioGrid(space, times[early], stepCount-early))
	}}
}

// sampleBatch returns the batch of a step: for each row, a trajectory and a span of it.
func (r *rollouts) sampleBatch(arena *tensor.Arena[float32], step, n int, rng *tensor.RNG) (Batch, error) {
	if err := r.beginInterval(step / RolloutInterval); err != nil {
		return Batch{}, err
	}
	b := Batch{X: arena.Empty(n, r.config.Dim), Target: arena.Empty(n, r.config.Dim), Conditions: arena.Full(0, n, stepFeatureCount)}
	for i := range n {
		source, spanIndex, row := &r.current[rng.IntN(len(r.current))], rng.IntN(len(spans)), rng.IntN(r.plan.Batch)
		from, to := source.points[spans[spanIndex].from].Row(row), source.points[spans[spanIndex].to].Row(row)
		t, s := getQuarterTime(spans[spanIndex].from), getQuarterTime(spans[spanIndex].to)
		ofX, ofVelocity := r.config.Path.At(regularizeTime(r.config.Path, t)).Convert(Velocity, r.config.Predicts)
		ofDisplacement, target := float32(ofVelocity/(s-t)), b.Target.Row(i)
		for j, x := range from {
			target[j] = float32(ofX)*x + ofDisplacement*(to[j]-x)
		}
		copy(b.X.Row(i), from)
		writeStepFeatures(b.Conditions.Row(i), spanIndex, source.w)
		b.Times, b.Labels = append(b.Times, t), append(b.Labels, source.labels[row])
	}
	return b, nil
}

// beginInterval computes an interval's rollouts: one at the least w, which is usually 1 and much
// used, and the others stratified over log w.
func (r *rollouts) beginInterval(interval int) error {
	if interval == r.interval {
		return nil
	}
	r.interval, r.current = -1, nil
	weights, rng := r.config.Distilled, tensor.NewRNG(r.plan.Seed).Stream(-1-interval)
	for i := range rolloutsPerInterval {
		fraction := max(float64(i)-1+rng.Float64(), 0) / (rolloutsPerInterval - 1)
		result, err := r.runTeacher(weights.Least*math.Pow(weights.Most/weights.Least, fraction), r.plan.Batch, rng)
		if err != nil {
			return fmt.Errorf("the teacher failed: %w", err)
		}
		r.current = append(r.current, result)
	}
	r.interval = interval
	return nil
}

func (r *rollouts) runTeacher(w float64, n int, rng *tensor.RNG) (rollout, error) {
	result := rollout{w: w, labels: make([]int, n)}
	for i := range result.labels {
		result.labels[i] = r.classes[rng.IntN(len(r.classes))]
	}
	samples, err := Sampler{
		Field: r.teacher.Field, Guidance: r.teacher.Rule(w), Solver: r.solver, Steps: r.steps,
		Seed: rng.Uint64(), Trajectory: true, Precision: r.plan.Precision.Backward(), keepsNormalized: true,
	}.Sample(context.Background(), result.labels)
	for i := 0; i < quarterCount && err == nil; i++ {
		result.points[i] = samples.Trajectory[i*r.teacher.Steps]
	}
	result.points[quarterCount] = samples.X
	return result, err
}
