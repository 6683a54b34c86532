package flow

import (
	"cmp"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// A ClassifierConfig defines a Classifier.
type ClassifierConfig struct {
	Space
	Widths       []int // of the hidden layers
	AbsentLabels []int // as in a Config
}

// DefaultClassifierConfig returns the sizes that suit MNIST.
func DefaultClassifierConfig(dim, classes int) ClassifierConfig {
	return ClassifierConfig{Dim: dim, Classes: classes, Path: Linear, Widths: []int{512, 256}}
}

// DefaultClassifierPlan returns the training config that suits DefaultClassifierConfig on MNIST.
func DefaultClassifierPlan() Plan { return newPlan(9000, 256, 2e-3) }

// ClassifierFor returns the default config and training plan of a classifier for some data.
func ClassifierFor(data Dataset) (ClassifierConfig, Plan) {
	config := DefaultClassifierConfig(data.Dim(), data.Classes())
	if getImageSize(data) != (ImageSize{}) {
		return config, scaleImagePlan(DefaultClassifierPlan(), data.Dim(), data.Len())
	}
	sizes := Config{Dim: data.Dim()}
	plan := setVectorSizes(&sizes, data.Len())
	config.Widths = []int{2 * sizes.Width, 2 * sizes.Width}
	return config, plan
}

const classifierTimeFeatures = 64

// Validate returns an error that names the first setting that is out of range.
func (c ClassifierConfig) Validate() error {
	if len(c.Widths) < 1 || len(c.Widths) > MaxDepth {
		return settingErrorf("ClassifierConfig.Widths", "has %d hidden layers, but needs from 1 to %d", len(c.Widths), MaxDepth)
	}
	for _, width := range c.Widths {
		if width < 1 {
			return settingErrorf("ClassifierConfig.Widths", "is %v, but each width must be at least 1", c.Widths)
		}
	}
	return cmp.Or(c.validateForTraining(), validateWeightCount(c.Weights()))
}

// Weights returns the number of weights in the network, biases aside, without allocating them.
func (c ClassifierConfig) Weights() float64 {
	var counter layerFactory
	if len(c.Widths) > 0 {
		buildClassifier(c, &counter)
	}
	return counter.weightCount
}

// A Classifier is an MLP that gives p(y|x) for a noisy x at time t, for classifier guidance.
type Classifier struct {
	config  ClassifierConfig
	initial initialWeight
	time    *nn.Linear[float32] // is added to the first hidden layer
	hidden  []*nn.Linear[float32]
	out     *nn.Linear[float32]
}

// NewClassifier returns a classifier whose initial weights are determined by the seed.
func NewClassifier(config ClassifierConfig, seed uint64) (*Classifier, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	c := buildClassifier(config, &layerFactory{rng: tensor.NewRNG(seed)})
	c.initial = recordInitialWeight(c.out.Weight)
	return c, nil
}

func buildClassifier(config ClassifierConfig, f *layerFactory) *Classifier {
	c, inputs := &Classifier{config: config, time: f.newLinear(classifierTimeFeatures, config.Widths[0])}, config.Dim
	for _, width := range config.Widths {
		c.hidden, inputs = append(c.hidden, f.newLinear(inputs, width)), width
	}
	c.out = f.newLinear(inputs, config.Classes)
	return c
}

// Config returns the classifier's definition.
func (c *Classifier) Config() ClassifierConfig { return c.config }

// Space returns the classifier's dimension, classes, path and normalization.
func (c *Classifier) Space() Space { return c.config.Space }

// Params returns the network's parameters.
func (c *Classifier) Params() nn.Params[float32] { return nn.ParamsOf[float32](c) }

// CheckLabels returns an error if a label is out of range, or is one that the classifier was not trained on.
func (c *Classifier) CheckLabels(labels []int) error {
	return c.config.validateLabels(labels, c.config.AbsentLabels)
}

// Logits returns log p(y|x) up to a constant, of shape [n, Classes], at normalized points x. There is
// one time for all points or one for each.
func (c *Classifier) Logits(x Var, times []float64) Var {
	if x.Rank() != 2 || x.Dim(1) != c.config.Dim || len(times) != 1 && len(times) != x.Dim(0) {
		panic(tensor.Errorf("Logits", "x.shape=%v and len(times)=%d do not match a classifier of %d dimensions", x.Shape(), len(times), c.config.Dim))
	}
	h := c.hidden[0].Forward(x).Add(c.time.Forward(embedTimes(newColumn(x.Tape(), times, identity), classifierTimeFeatures))).SiLU()
	for _, layer := range c.hidden[1:] {
		h = layer.Forward(h).SiLU()
	}
	return c.out.Forward(h)
}

// Probabilities returns p(y|z), of shape [n, Classes], for noise-free points in the data's own units.
func (c *Classifier) Probabilities(points Tensor) Tensor {
	x := autograd.NewInferenceTape[float32]().Const(c.config.Normalization.Normalize(points))
	return c.Logits(x, []float64{1}).Softmax(-1).Value()
}

// Recipe returns how the classifier's training batches are sampled: at uniform times, with every label kept.
func (c *Classifier) Recipe() Recipe { return Recipe{Space: c.config.Space, Target: Data} }

// Loss is the mean cross-entropy of the labels.
func (c *Classifier) Loss(tape *Tape, b Batch) Var {
	return nn.CrossEntropy(c.Logits(tape.Const(b.X), b.Times), b.Labels)
}
