package bench_test

import (
	"encoding/json"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// stepper returns a function that takes one step of AdamW, and returns the loss before it.
func (k task) stepper(precision tensor.Precision) func() float32 {
	adam, t := optim.NewAdamW(k.params, 1e-3), autograd.NewTape[float32]()
	t.SetPrecision(precision)
	return func() float32 {
		t.Reset()
		return optim.TrainBatch(adam, t, k.batchSize, func() variable { return k.loss(t) })
	}
}

// trainingPrecisions leaves out I8, which is too coarse for a forward pass in training.
var trainingPrecisions = slices.DeleteFunc(tensor.Precisions(), func(p tensor.Precision) bool { return p == tensor.I8 })

func BenchmarkModelStep(b *testing.B) {
	for _, model := range models {
		runAt(b, model.name, trainingPrecisions, func(b *testing.B, precision tensor.Precision) {
			step := model.build(tensor.NewRNG(0), model.batch).stepper(precision)
			timeWarm(b, func() { step() })
		})
	}
}

// peers/models.py writes the losses, from the same weights and a quarter of the batch.
func TestTwentyStepsOfEachModelFollowPyTorch(t *testing.T) {
	if testing.Short() {
		t.Skip("trains three networks")
	}
	var losses map[string][]float64
	if text, err := os.ReadFile("testdata/losses.json"); err != nil || json.Unmarshal(text, &losses) != nil {
		t.Fatal("cannot read testdata/losses.json:", err)
	}
	for _, model := range models {
		for precision, tolerance := range map[tensor.Precision]float64{tensor.F32: 1e-4, tensor.TrainingPrecision(): 2e-2} {
			k := model.build(tensor.NewRNG(0), model.batch/4)
			for _, p := range k.params {
				values := scattered(int(crc32.ChecksumIEEE([]byte(p.Name))%1000), p.Shape()...)
				p.Set(values.Scale(float32(1 / math.Sqrt(float64(p.Shape()[1:].Size())))))
			}
			step := k.stepper(precision)
			for i := range 20 {
				if got, want := float64(step()), losses[model.name][i]; !(math.Abs(got-want) <= tolerance*want) {
					t.Errorf("%s in %v: the loss at step %d is %v, want %v", model.name, precision, i, got, want)
				}
			}
		}
	}
}
