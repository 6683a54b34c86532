package flow_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// Model two columns in very different units: salaries, and a ratio that barely varies.
func Example() {
	ctx := context.Background()
	x := tensor.Normal[float32](tensor.NewRNG(1), 1000, 2).Mul(tensor.New([]float32{20_000, 0.002})).Add(tensor.New([]float32{50_000, 0.5}))

	model, _, err := flow.Fit(ctx, flow.Points{X: x}, flow.FitOptions{})
	if err != nil {
		log.Fatal(err)
	}
	samples, err := flow.Sampler{Field: model}.Sample(ctx, make([]int, 5000)) // unlabeled data are class 0
	if err != nil {
		log.Fatal(err)
	}

	mean, deviation := samples.X.Mean(0), samples.X.Variance(0).Sqrt()
	fmt.Printf("%.0e ± %.0e and %.1f ± %.3f\n", mean.At(0), deviation.At(0), mean.At(1), deviation.At(1))
	// Output: 5e+04 ± 2e+04 and 0.5 ± 0.002
}

// denoisingScoreMatching has the score-matching loss of the course's lab, weighted by β.
type denoisingScoreMatching struct{ *flow.Model }

// Loss returns the mean of (β·score + ε)².
func (m denoisingScoreMatching) Loss(tape *flow.Tape, b flow.Batch) flow.Var {
	beta := tensor.Zeros[float32](len(b.Times), 1)
	for i, t := range b.Times {
		beta.Set(float32(m.Space().Path.At(t).Beta), i, 0)
	}
	return m.PredictBatch(tape, b).Mul(tape.Const(beta)).Add(tape.Const(b.Noise)).Square().Mean()
}

// A loss of your own reads z and ε from the batch. This one equals the built-in loss of a score.
func ExampleModel_PredictBatch() {
	data := flow.Points{X: tensor.Normal[float32](tensor.NewRNG(1), 100, 2)}
	config := flow.ConfigFor(data)
	config.Predicts = flow.Score
	model, err := flow.NewModel(config, 1)
	if err != nil {
		log.Fatal(err)
	}
	tape, batch := autograd.NewTape[float32](), model.Recipe().Draw(nil, data, 64, tensor.NewRNG(2))
	difference := denoisingScoreMatching{model}.Loss(tape, batch).Sub(model.Loss(tape, batch))
	fmt.Println(math.Abs(float64(difference.Item())) < 1e-4)
	// Output: true
}
