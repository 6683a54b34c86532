package flow_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

var oneToFour = flow.Range{Least: 1, Most: 4}

func newStudent(path flow.Path, predicts flow.Prediction) *flow.Model {
	config := newSmallConfig(2, 3)
	config.Path, config.Predicts, config.Distilled = path, predicts, oneToFour
	return must(flow.NewModel(config, 1))
}

func newDistillationPlan(steps int) flow.Plan {
	return flow.Plan{Steps: steps, Batch: 64, Rate: 0.01, Warmup: 20, Cooldown: 0.6, Seed: 1}
}

func TestStudentMatchesItsGuidedTeacher(t *testing.T) {
	if testing.Short() {
		t.Skip("trains for seconds")
	}
	apg := func(w float64) flow.Guidance { return flow.APG{W: w, Momentum: -0.2, Parallel: 0.5} }
	cfg := func(w float64) flow.Guidance { return flow.CFG{W: w} }
	for name, c := range map[string]struct {
		path     flow.Path
		predicts flow.Prediction
		guidance func(float64) flow.Guidance
	}{"cfg": {flow.Linear, flow.Data, cfg}, "apg": {flow.Cosine, flow.Velocity, apg}} {
		exact, student, labels := mixture.ThreeGaussians(c.path), newStudent(c.path, c.predicts), cycleLabels(1500, 3)
		trainer := must(flow.NewDistiller(student, flow.Teacher{Field: exact, Rule: c.guidance, Steps: 8}, newDistillationPlan(1200)))
		if err := trainer.Train(t.Context(), 1200); err != nil {
			t.Fatal(err)
		}
		for _, w := range []float64{1, 2, 2.7, 4} {
			expected := mustSample(t, flow.Sampler{Field: exact, Guidance: c.guidance(w), Solver: flow.Heun{}, Steps: 50}, labels).X
			for _, steps := range []int{1, 2, 4} {
				got := mustSample(t, flow.Sampler{Field: student, Guidance: flow.Distilled{W: w}, Steps: steps}, labels)
				if got.Evaluations != float64(steps) {
					t.Errorf("%s: %v passes in %d steps", name, got.Evaluations, steps)
				}
				for i := range 6 {
					mean, deviation := computeMoments(got.X, labels, i/2, i%2)
					expectedMean, expectedDeviation := computeMoments(expected, labels, i/2, i%2)
					if !(math.Abs(mean-expectedMean) < 0.04 && math.Abs(deviation-expectedDeviation) < 0.025) {
						t.Errorf("%s at w = %v in %d steps, class %d, axis %d: %.3f ± %.3f, expected %.3f ± %.3f",
							name, w, steps, i/2, i%2, mean, deviation, expectedMean, expectedDeviation)
					}
				}
			}
		}
	}
}

func TestUntrainedStudentIsItsTeacherInFourSteps(t *testing.T) {
	teacher := newRandomModel(newSmallConfig(2, 3))
	expected := mustSample(t, flow.Sampler{Field: teacher, Solver: quarterSteps{}, Steps: 4}, cycleLabels(9, 3)).X
	got := mustSample(t, flow.Sampler{Field: must(teacher.Student(oneToFour)), Guidance: flow.Distilled{W: 3}}, cycleLabels(9, 3)).X
	expectClose(t, "samples", got, expected, 1e-5)
}

type quarterSteps struct{ flow.DistilledSolver }

func TestDistillingResumesExactlyWithAnyWorkers(t *testing.T) {
	const steps = flow.RolloutInterval + 10
	start := func() *flow.Trainer {
		teacher := newRandomModel(newSmallConfig(2, 3))
		return must(flow.NewDistiller(must(teacher.Student(oneToFour)), flow.Teacher{Field: teacher}, newDistillationPlan(steps)))
	}
	train := func(trainer *flow.Trainer, until int) *flow.Trainer {
		if err := trainer.Train(t.Context(), until); err != nil {
			t.Fatal(err)
		}
		return trainer
	}
	var expected *flow.Trainer
	withWorkers(1, func() { expected = train(start(), steps) })
	withWorkers(3, func() {
		resumed := start()
		if err := resumed.Restore(train(start(), 7).State(), 7); err != nil {
			t.Fatal(err)
		}
		expectSameState(t, "resumed", train(resumed, steps), expected)
	})
}

func TestEveryKindOfModelTeaches(t *testing.T) {
	noise, vectors := newSmallConfig(2, 3), newSmallConfig(2, 1)
	noise.Predicts, vectors.Condition = flow.Noise, 5
	for name, teacher := range map[string]*flow.Model{"noise": newRandomModel(noise), "vectors": must(newRandomModel(vectors).Given(normal(3, 5)))} {
		student := must(teacher.Student(oneToFour))
		trainer := must(flow.NewDistiller(student, flow.Teacher{Field: teacher}, newDistillationPlan(60)))
		first, last := must(trainer.Step()), 0.0
		for range 59 {
			last = must(trainer.Step())
		}
		if !(last < first*0.8) {
			t.Errorf("%s: the loss went from %v to %v", name, first, last)
		}
		mustSample(t, flow.Sampler{Field: student, Guidance: flow.Distilled{W: 2}}, cycleLabels(3, 3))
	}
}

func TestStudentsRejectWhatTheyNeverLearned(t *testing.T) {
	student, guidance := newStudent(flow.Linear, flow.Data), flow.Distilled{W: 2}
	for phrase, s := range map[string]flow.Sampler{
		"must be distilled":   {Field: student, Guidance: flow.CFG{W: 2}},
		"needs a student":     {Field: three, Guidance: guidance},
		"Sampler.Solver":      {Field: student, Guidance: guidance, Solver: flow.Heun{}},
		"Steps is 3":          {Field: student, Guidance: guidance, Steps: 3},
		"Steps is 25":         {Field: student, Guidance: guidance, Steps: 25},
		"W is 4.5":            {Field: student, Guidance: flow.Distilled{W: 4.5}},
		"W is NaN":            {Field: student, Guidance: flow.Distilled{W: math.NaN()}},
		"Sampler.Edit":        {Field: student, Guidance: guidance, Edit: flow.Edit{Of: tensor.Zeros[float32](2), T: 0.3}},
		"changes the path":    {Field: flow.Along(flow.Cosine, student)},
		"no instantaneous":    {Field: three, Guidance: flow.Autoguidance{W: 2, Weak: student}},
		"a student as the":    {Field: three, Guidance: flow.Interval{Hi: 1, Inside: guidance}},
		"∅ was never trained": {Field: student, Guidance: guidance, Walk: flow.Walk{To: flow.Null, Length: 3}},
	} {
		_, err := s.Sample(t.Context(), cycleLabels(3, 3))
		expectError(t, err, phrase)
	}

	_, err := student.Student(oneToFour)
	expectError(t, err, "a student already")
	_, err = flow.NewTrainer(student, three.Draw(10, 1), newDistillationPlan(1))
	expectError(t, err, "not from data")
	config := newSmallConfig(2, 3)
	config.Eta = 0
	unguidable := newRandomModel(config)
	_, err = unguidable.Student(flow.Range{Least: 3, Most: 2})
	expectError(t, err, "in order")
	_, err = flow.NewDistiller(unguidable, flow.Teacher{Field: three}, newDistillationPlan(1))
	expectError(t, err, "not a student")
	_, err = flow.NewDistiller(student, flow.Teacher{Field: unguidable}, newDistillationPlan(1))
	expectError(t, err, "η = 0")
}

func ExampleNewDistiller() {
	teacher := mixture.ThreeGaussians(flow.Linear)
	config := flow.ResidualConfig(2, 3) // a trained model's student comes from Model.Student
	config.Width, config.Depth, config.Inner, config.Bounded = 32, 2, 32, false
	config.Distilled = flow.Range{Least: 1, Most: 4}
	student, _ := flow.NewModel(config, 1)

	plan := flow.Plan{Steps: 400, Batch: 64, Rate: 0.01, Cooldown: 0.6}
	trainer, _ := flow.NewDistiller(student, flow.Teacher{Field: teacher}, plan)
	_ = trainer.Train(context.Background(), plan.Steps)

	sampler := flow.Sampler{Field: student, Guidance: flow.Distilled{W: 2}, Steps: 2}
	samples, _ := sampler.Sample(context.Background(), make([]int, 1000))
	fmt.Printf("%v passes; class 0 is pushed out from 1 to beyond 1.25: %v\n", samples.Evaluations, samples.X.Slice(1, 1, 2).Mean().Item() > 1.25)
	// Output: 2 passes; class 0 is pushed out from 1 to beyond 1.25: true
}
