package flow_test

import (
	"reflect"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// A run that overfits 20 rows is moved to a new Fitter every 13 steps, and so on both sides of its selected evaluation.
func TestFitterResumesItsEarlyStopping(t *testing.T) {
	data, heldOut := flow.Points{X: tensor.Zeros[float32](20, 8)}, flow.Points{X: tensor.Zeros[float32](200, 8)}
	tensor.FillNormal(tensor.NewRNG(1), data.X.Data())
	tensor.FillNormal(tensor.NewRNG(2), heldOut.X.Data())
	config, plan := flow.DesignFor(data).For(data)
	plan.Steps, plan.Batch, plan.Warmup, plan.Rate = 500, 32, 1, 0.005
	newFitter := func() *flow.Fitter {
		model, err := flow.NewModel(config, 1)
		if err != nil {
			t.Fatal(err)
		}
		fitter, err := flow.NewFitter(model, data, plan, heldOut)
		if err != nil {
			t.Fatal(err)
		}
		return fitter
	}
	run := func(restoreInterval int) *flow.Fitter {
		fitter := newFitter()
		for !fitter.IsDone() {
			_, err := fitter.Step()
			if previous := fitter; err == nil && fitter.StepsDone()%restoreInterval == 0 {
				fitter = newFitter()
				err = fitter.Restore(previous.State(), previous.StepsDone())
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		return fitter
	}
	whole, resumed := run(plan.Steps), run(13)
	if whole.StepsDone() == plan.Steps || !reflect.DeepEqual(whole.Report(), resumed.Report()) {
		t.Errorf("the whole run did not stop early, or its report %v differs from %v", whole.Report(), resumed.Report())
	}
	for name, expected := range whole.Averaged() {
		if !reflect.DeepEqual(expected.Data(), resumed.Averaged()[name].Data()) {
			t.Errorf("the selected %s differs", name)
		}
	}
}
