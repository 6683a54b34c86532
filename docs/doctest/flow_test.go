// The functions here take a trained model or a data set, so they are compiled and not run.
//
//nolint:ineffassign,staticcheck // the manual omits error checks
package doctest_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/metrics/judge"
)

func _(ctx context.Context) error {
	set, err := dataset.Options{Shrink: true}.Load(ctx, "photos")
	fmt.Println(set.Notes) // [The images are center-cropped and scaled to 32×32.]
	return err
}

func _(ctx context.Context, data flow.Dataset) error {
	config, plan := flow.DesignFor(data).For(data)
	model, err := flow.NewModel(config, 1)
	trainer, err := flow.NewTrainer(model, data, plan)
	err = trainer.Train(ctx, plan.Steps)
	err = model.Params().Assign(trainer.Averaged()) // the EMA weights
	return err
}

func _(ctx context.Context, model *flow.Model, vectors flow.Tensor) (flow.Samples, error) {
	prompted, err := model.Given(vectors) // of shape [count, Config.Condition]
	samples, err := flow.Sampler{Field: prompted, Guidance: flow.CFG{W: 2}}.Sample(ctx, []int{0, 0, 1})
	return samples, err
}

func _(ctx context.Context, model *flow.Model) (flow.Samples, error) {
	sampler := flow.Sampler{Field: model, Guidance: flow.CFG{W: 2}, Solver: flow.Heun{}, Seed: 1}
	samples, err := sampler.Sample(ctx, []int{3, 1, 4}) // samples.X has a row for each label
	return samples, err
}

func _(ctx context.Context, model *flow.Model, image, mask flow.Tensor) ([]flow.Sampler, flow.Samples, error) {
	variations := flow.Sampler{Field: model, Edit: flow.Edit{Of: image, T: 0.3}}
	inpainting := flow.Sampler{Field: model, Edit: flow.Edit{Of: image, Keep: mask}} // 1 keeps a value
	interpolation := flow.Sampler{Field: model, Walk: flow.Walk{To: 8, Length: 12}}
	samples, err := interpolation.Sample(ctx, slices.Repeat([]int{3}, 12)) // from a 3 to an 8
	return []flow.Sampler{variations, inpainting}, samples, err
}

func _(ctx context.Context, model *flow.Model, labels []int) (flow.Samples, error) {
	student, err := model.Student(flow.Range{Least: 1, Most: 4})
	guidance := func(w float64) flow.Guidance { return flow.APG{W: w, Momentum: -0.5} }
	plan := flow.DistillationPlanFor(model)
	trainer, err := flow.NewDistiller(student, flow.Teacher{Field: model, Rule: guidance}, plan)
	err = trainer.Train(ctx, plan.Steps)
	err = student.Params().Assign(trainer.Averaged())
	samples, err := flow.Sampler{Field: student, Guidance: flow.Distilled{W: 2.5}, Steps: 4}.Sample(ctx, labels)
	return samples, err
}

func _(ctx context.Context, set *dataset.Set, sampler flow.Sampler) (judge.Scores, judge.Scores, error) {
	classifier, err := judge.For(ctx, set, nil) // set is a *dataset.Set
	reference, err := classifier.Reference()
	labels := reference.Labels(5000)
	samples, err := sampler.Sample(ctx, labels)
	scores, err := reference.Score(samples.X, labels)
	baseline, err := reference.Floor(5000)
	return scores, baseline, err
}
