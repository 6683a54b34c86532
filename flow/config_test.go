package flow_test

import (
	"math"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestDefaultsAreValid(t *testing.T) {
	for _, settings := range []interface{ Validate() error }{
		flow.ResidualConfig(784, 10), flow.PlainConfig(784, 10), flow.DefaultClassifierConfig(784, 10),
		flow.DefaultPlan(), flow.DefaultClassifierPlan(),
	} {
		if err := settings.Validate(); err != nil {
			t.Errorf("%T: %v", settings, err)
		}
	}
}

func TestBadConfigsAreRejected(t *testing.T) {
	for phrase, invalidate := range map[string]func(*flow.Config){
		"Space.Dim is 0":         func(c *flow.Config) { c.Dim = 0 },
		"Space.Classes is 0":     func(c *flow.Config) { c.Classes = 0 },
		"Space.Path is nil":      func(c *flow.Config) { c.Path = nil },
		`Space.Path is "spiral"`: func(c *flow.Config) { c.Path = flow.StandardPath("spiral") },
		"Config.Architecture":    func(c *flow.Config) { c.Architecture = "lstm" },
		"Config.Predicts":        func(c *flow.Config) { c.Predicts = "entropy" },
		"Config.Width is 0":      func(c *flow.Config) { c.Width = 0 },
		"Config.Depth":           func(c *flow.Config) { c.Depth = flow.MaxDepth + 1 },
		"Config.Inner":           func(c *flow.Config) { c.Inner = 0 },
		"even number":            func(c *flow.Config) { c.Embedding = 7 },
		"Eta is NaN":             func(c *flow.Config) { c.Eta = math.NaN() },
		"Eta is 1.5":             func(c *flow.Config) { c.Eta = 1.5 },
		"Deviation is -1":        func(c *flow.Config) { c.Times.Deviation = -1 },
		"above the limit":        func(c *flow.Config) { c.Width, c.Inner = flow.MaxWidth, flow.MaxWidth },
	} {
		config := newSmallConfig(2, 3)
		invalidate(&config)
		_, err := flow.NewModel(config, 1)
		expectError(t, err, phrase)
	}
	for phrase, widths := range map[string][]int{"0 hidden layers": nil, "at least 1": {4, 0}, "above the limit": {math.MaxInt}} {
		_, err := flow.NewClassifier(flow.ClassifierConfig{Space: three.Space(), Widths: widths}, 1)
		expectError(t, err, phrase)
	}
}

func TestBadTrainingIsRejected(t *testing.T) {
	model := must(flow.NewModel(newSmallConfig(2, 3), 1))
	for phrase, invalidate := range map[string]func(*flow.Plan, *flow.Points){
		"Steps is 0":    func(p *flow.Plan, _ *flow.Points) { p.Steps = 0 },
		"Plan.Batch":    func(p *flow.Plan, _ *flow.Points) { p.Batch = flow.MaxBatch + 1 },
		"learning rate": func(p *flow.Plan, _ *flow.Points) { p.Rate = math.Inf(1) },
		"Cooldown":      func(p *flow.Plan, _ *flow.Points) { p.Cooldown = 2 },
		"WeightDecay":   func(p *flow.Plan, _ *flow.Points) { p.WeightDecay = -1 },
		"Averaging":     func(p *flow.Plan, _ *flow.Points) { p.Averaging = 1 },
		"empty":         func(_ *flow.Plan, d *flow.Points) { *d = flow.Points{} },
		"5 dimensions":  func(_ *flow.Plan, d *flow.Points) { d.X = normal(4, 5) },
		"8 classes":     func(_ *flow.Plan, d *flow.Points) { d.Labels[0] = 7 },
	} {
		p, data := plan(5, 4), three.Draw(4, 1)
		invalidate(&p, &data)
		_, err := flow.NewTrainer(model, data, p)
		expectError(t, err, phrase)
	}
}

func TestWeightsCountsTheMatrices(t *testing.T) {
	plain := flow.PlainConfig(7, 3)
	plain.Width = 12
	classifier := flow.ClassifierConfig{Space: plain.Space, Widths: []int{9, 5}}
	for learner, expected := range map[flow.Learner]float64{
		must(flow.NewModel(newSmallConfig(7, 3), 1)): newSmallConfig(7, 3).Weights(),
		must(flow.NewModel(plain, 1)):                plain.Weights(),
		must(flow.NewClassifier(classifier, 1)):      classifier.Weights(),
	} {
		got := 0
		for _, p := range learner.Params() {
			if len(p.Shape()) == 2 {
				got += p.Shape().Size()
			}
		}
		if float64(got) != expected {
			t.Errorf("a %T has %d weights, but its config says %v", learner, got, expected)
		}
	}
}

func TestMisusePanicsWithATensorError(t *testing.T) {
	model := must(flow.NewModel(newSmallConfig(2, 3), 1))
	classifier := must(flow.NewClassifier(flow.ClassifierConfig{Space: three.Space(), Widths: []int{4}}, 1))
	oneRow := guidanceFunc(func(q *flow.Query) flow.Var { return q.Conditional().Slice(0, 0, 1) })
	for name, misuse := range map[string]func(){
		"dimensions":         func() { model.Velocity(constant(normal(2, 3)), 0.5, []int{0, 1}) },
		"labels":             func() { model.Velocity(constant(normal(2, 2)), 0.5, []int{0, 1, 2}) },
		"class":              func() { model.Velocity(constant(normal(1, 2)), 0.5, []int{3}) },
		"classifier's times": func() { classifier.Logits(constant(normal(1, 2)), []float64{0.1, 0.2}) },
		"a guidance's shape": func() { mustSample(t, flow.Sampler{Field: model, Guidance: oneRow}, cycleLabels(50, 3)) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if _, ok := recover().(*tensor.Error); !ok {
					t.Error("no *tensor.Error")
				}
			}()
			misuse()
		})
	}
}
