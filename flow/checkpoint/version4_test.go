package checkpoint_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

// writeVersion4 saves a patches network that Muon trains on stable targets, midway through an interval of batches.
func writeVersion4(t *testing.T) {
	must(t, os.MkdirAll(filepath.Dir(fixture(4, "")), 0o777))
	plan := flow.Plan{Steps: 30, Batch: 8, Rate: 0.01, MuonScale: 2, Warmup: 2, Cooldown: 0.5, Averaging: 0.6, Seed: 3}
	config := flow.ConfigFor(thinImages{waves(70)})
	config.Stable = flow.StableTargets{References: 8, Until: 0.4}
	flow.PatchFeatures.Set(&config, 3)
	model := tinyModel(t, config)
	trainer, err := flow.NewTrainer(model, thinImages{waves(70)}, plan)
	must(t, err)
	losses, rates := train(t, trainer, 25)
	must(t, checkpoint.SaveModel(fixture(4, "patches"), model, checkpoint.Info{}))
	must(t, checkpoint.SaveTraining(fixture(4, "checkpoint"),
		checkpoint.Training{Learner: model, Plan: plan, StepsDone: 25, State: trainer.State(), Losses: losses, Rates: rates}))
	outputs := outputsOfVersion4(t)
	uninterrupted, _ := train(t, trainer, plan.Steps)
	if resumed := outputs["losses"].Data(); resumed[len(resumed)-1] != uninterrupted[len(uninterrupted)-1] {
		t.Fatalf("the resumed losses %v differ from %v", resumed, uninterrupted)
	}
	write(t, fixture(4, "expected"), file{Tensors: outputs})
}

func outputsOfVersion4(t *testing.T) map[string]flow.Tensor {
	predict := func(model *flow.Model) flow.Tensor {
		return model.Predict(autograd.NewInferenceTape[float32]().Const(waves(70).X), times, labels).Value()
	}
	model, _, err := checkpoint.LoadModel(fixture(4, "patches"))
	must(t, err)
	finished, losses := finish(t, fixture(4, "checkpoint"), thinImages{waves(70)})
	return map[string]flow.Tensor{"patches": predict(model), "checkpoint": predict(finished), "losses": losses}
}

// TestVersion4 is TestVersion1 for what version 4 added.
func TestVersion4(t *testing.T) {
	if *update {
		writeVersion4(t)
	}
	compareWithFixture(t, 4, outputsOfVersion4(t))
}
