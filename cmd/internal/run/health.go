package run

import (
	"fmt"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

const (
	healthInterval = 50  // steps between checks, besides the one before each checkpoint
	probeExamples  = 256 // the same for every network, so that chance does not decide a comparison
	maxGrowth      = 1   // of the weights' root mean square; sound training adds about a tenth
)

// A baseline describes a run's network before its first step.
type baseline struct{ size, loss float64 }

// measureUntrained rebuilds the first weights from the seed, so that a resumed run is judged as a whole one is.
func (r *Run) measureUntrained() (err error) {
	if _, r.copy, err = untrained(r.Learner, r.material, r.Plan); err == nil {
		r.untrained = baseline{weightSize(r.copy), r.probe(r.copy)}
	}
	return err
}

// untrained returns a new network like the learner, and its trainer, which has moved a model to the data's mean.
func untrained(like flow.Learner, material Material, plan flow.Plan) (_ *flow.Trainer, fresh flow.Learner, err error) {
	switch like := like.(type) {
	case *flow.Model:
		fresh, err = flow.NewModel(like.Config(), plan.Seed)
	case *flow.Classifier:
		fresh, err = flow.NewClassifier(like.Config(), plan.Seed)
	}
	if err != nil {
		return nil, nil, err
	}
	trainer, err := material.newTrainer(fresh, plan)
	return trainer, fresh, err
}

// checkHealth finds a blow-up that leaves the loss finite, as a tanh does. It takes both signs: large
// weights may still work, and a high loss with ordinary weights may pass. It changes nothing.
func (r *Run) checkHealth() error {
	size := weightSize(r.Learner)
	if size <= r.untrained.size+maxGrowth {
		return nil
	}
	loss := r.probe(r.Learner)
	if loss <= r.untrained.loss {
		return nil
	}
	return fmt.Errorf("%w: by step %d the weights have grown from about %.2g to %.2g, and the loss from %.3g to %.3g; try a learning rate below %g",
		flow.ErrDiverged, r.StepsDone, r.untrained.size, size, r.untrained.loss, loss, r.Plan.Rate)
}

// CompareLoss returns the loss of the untrained network and of a trained one, on the same examples.
func (r *Run) CompareLoss(trained flow.Learner) (before, after float64) {
	return r.untrained.loss, r.probe(trained)
}

func (r *Run) probe(learner flow.Learner) float64 {
	batch := min(r.Plan.Batch, probeExamples/8, max(pieceValues/learner.Space().Dim, 1)) // far less memory than a step takes
	losses, tape := make([]float32, probeExamples/batch), autograd.NewInferenceTape[float32]()
	for i := range losses {
		tape.Reset()
		examples, err := r.trainer.Draw(tape.Arena(), batch, tensor.NewRNG(0).Stream(i))
		if err != nil {
			return math.NaN() // the next step reports it
		}
		losses[i] = learner.Loss(tape, examples).Item()
	}
	return mean(losses)
}

// weightSize returns the root mean square of all the weights.
func weightSize(learner flow.Learner) float64 {
	sum := 0.0
	for _, p := range learner.Params() {
		for _, w := range p.View().Data() {
			sum += float64(w) * float64(w)
		}
	}
	return math.Sqrt(sum / float64(learner.Params().Count()))
}
