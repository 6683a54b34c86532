package run

import "github.com/flowgrad/flowgrad/flow"

// Material is what a run learns from: data, or else a teacher under CFG.
type Material struct {
	Data    flow.Dataset
	Teacher *flow.Model
}

func (m Material) newTrainer(learner flow.Learner, plan flow.Plan) (*flow.Trainer, error) {
	if m.Teacher != nil {
		return flow.NewDistiller(learner.(*flow.Model), flow.Teacher{Field: m.Teacher}, plan)
	}
	return flow.NewTrainer(learner, m.Data, plan)
}
