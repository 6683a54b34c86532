package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
)

const (
	// DatasetSize is the number of examples that training benchmarks draw from, as in MNIST.
	DatasetSize = 60000
	// GuidanceWeight is the w of guided sampling.
	GuidanceWeight = 2
)

// Reference returns the residual network that speed is compared on: 2.12 M parameters, whatever
// the default recipe is.
func Reference() flow.Config {
	c := flow.ResidualConfig(784, 10)
	c.Width, c.Depth, c.Inner, c.Embedding = 256, 4, 512, 64
	flow.ResidualGates.Set(&c, false)
	c.Solver = flow.EulerSolver
	return c
}

// Default returns the model that train-mnist trains on MNIST.
func Default() flow.Config {
	return flow.ConfigFor(&dataset.Images{Height: 28, Width: 28, Channels: 1, ClassNames: make([]string, 10)})
}

// Model returns an untrained model, which takes as long to run as a trained one.
func Model(b *testing.B, config flow.Config) *flow.Model {
	model, err := flow.NewModel(config, 0)
	if err != nil {
		b.Fatal(err)
	}
	return model
}

// Labels returns n labels that cycle through the ten digits.
func Labels(n int) []int {
	labels := make([]int, n)
	for i := range labels {
		labels[i] = i % 10
	}
	return labels
}

// Sample runs a sampler, and returns how long that took.
func Sample(b *testing.B, sampler flow.Sampler, labels []int) time.Duration {
	start := time.Now()
	if _, err := sampler.Sample(b.Context(), labels); err != nil {
		b.Fatal(err)
	}
	return time.Since(start)
}

// GuidanceCost reports the time of guided sampling over that of unguided sampling. The two take
// turns, so a change in the machine's speed affects both, and ns/op is the guided time alone.
func GuidanceCost(b *testing.B) {
	model := Model(b, Reference())
	classifier, err := flow.NewClassifier(flow.DefaultClassifierConfig(784, 10), 0)
	if err != nil {
		b.Fatal(err)
	}
	student, err := model.Student(flow.Range{Least: 1, Most: 4})
	if err != nil {
		b.Fatal(err)
	}
	for _, method := range []struct {
		name     string
		field    flow.Field
		guidance flow.Guidance
	}{
		{"cfg-two-passes", model, flow.CFG{W: 2, TwoPass: true}},
		{"cfg-doubled-batch", model, flow.CFG{W: 2}},
		{"cfg-interval", model, flow.Interval{Lo: 0.2, Hi: 0.6, Inside: flow.CFG{W: 2}}},
		{"classifier", model, flow.ClassifierGuidance{W: 4, Classifier: classifier}},
		{"distilled", student, flow.Distilled{W: 2}},
	} {
		for _, n := range []int{1, 16, 100, 1000} {
			b.Run(fmt.Sprintf("%s/n%d", method.name, n), func(b *testing.B) {
				labels, sampler := Labels(n), flow.Sampler{Field: method.field, Guidance: method.guidance}
				Sample(b, sampler, labels[:1]) // packs the weights
				var guided, unguided time.Duration
				for b.Loop() {
					unguided += Sample(b, flow.Sampler{Field: model}, labels)
					guided += Sample(b, sampler, labels)
				}
				b.ReportMetric(float64(guided.Nanoseconds())/float64(b.N), "ns/op")
				b.ReportMetric(float64(guided)/float64(unguided), "guided/unguided")
			})
		}
	}
}
