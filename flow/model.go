package flow

import (
	"fmt"
	"slices"

	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Field is a velocity u(x, t | y) that transports noise to data: a trained Model, or an exact formula.
// Several goroutines may evaluate it at once, each on its own tape.
// It may also be a [LabelChecker] or a [SolverProvider].
type Field interface {
	Space() Space
	// Velocity evaluates the field at normalized points x, of shape [n, Dim]. The labels are one or
	// more passes of n each over those same points, and the result has a row for every label.
	Velocity(x Var, t float64, labels []int) Var
}

// A LabelChecker is a Field or a Posterior that has no prediction for some of its Space's labels.
type LabelChecker interface {
	// CheckLabels returns an error for such a label.
	CheckLabels(labels []int) error
}

// checkLabels returns an error unless a Field or a Posterior has a prediction for each label.
func checkLabels[Network interface{ Space() Space }](network Network, labels []int) error {
	if checker, ok := any(network).(LabelChecker); ok {
		return checker.CheckLabels(labels)
	}
	return network.Space().validateLabels(labels, nil)
}

// A Model is a Network with the Config that defines its input and output.
type Model struct {
	config    *Config // shared with the results of Given
	design    Design
	network   Network
	encoder   encoder
	objective objective
	params    nn.Params[float32]
	initial   initialWeight
	given     Tensor      // the vectors that labels stand for, if any
	traced    traceInputs // zero except in a trace: see trace.go

	minTime, maxTime float64 // between which the network's output determines a velocity
}

// NewModel is [Design.NewModel] for the built-in design that the config names.
func NewModel(config Config, seed uint64) (*Model, error) {
	design, err := FindDesign(config.Architecture)
	if err != nil {
		return nil, err
	}
	return design.NewModel(config, seed)
}

// NewModel returns a model of this design, whose initial weights are determined by the seed.
func (d Design) NewModel(config Config, seed uint64) (*Model, error) {
	config.Architecture = d.Name
	if err := d.Validate(config); err != nil {
		return nil, err
	}
	rng := tensor.NewRNG(seed)
	m := &Model{config: &config, design: d, encoder: newEncoder(config, rng), network: d.New(config, rng), objective: newObjective(config), maxTime: 1}
	if config.Predicts == Noise || config.Predicts == Score {
		m.minTime = findTime(config.Path, minLinearTime)
	}
	if config.Predicts == Data || config.Predicts == Score {
		m.maxTime = findTime(config.Path, maxLinearTime)
	}
	m.initial = recordInitialWeight(m.encoder.label.Weight)
	m.params = slices.Concat(nn.ParamsOf[float32](m.encoder), nn.ParamsOf[float32](m.objective))
	reserved := m.params
	for _, p := range nn.ParamsOf[float32](m.network) {
		if slices.ContainsFunc(reserved, func(own nn.NamedParam[float32]) bool { return own.Name == p.Name }) {
			return nil, fmt.Errorf("the network has a parameter %q, which is the name of the model's own embedding; rename it", p.Name)
		}
		m.params = append(m.params, p)
	}
	return m, nil
}

// Config returns the model's definition. After NewTrainer it includes what the model took from the data.
func (m *Model) Config() Config { return *m.config }

// Design returns the design that made the model.
func (m *Model) Design() Design { return m.design }

// Space returns the model's dimension, classes, path and normalization.
func (m *Model) Space() Space {
	space := m.config.Space
	if !m.given.IsZero() {
		space.Classes = m.given.Dim(0)
	}
	return space
}

// Params returns the parameters of the network, and of the embedding of its conditions.
func (m *Model) Params() nn.Params[float32] { return m.params }

// Solver returns the solver of a Sampler that has none.
func (m *Model) Solver() Solver { return m.objective.getSolver(m) }

// Guidance returns the model's usual guidance method at the weight w: CFG, or Distilled for a student.
func (m *Model) Guidance(w float64) Guidance { return m.objective.getGuidance(w) }

// GuidanceRange returns the weights for which Guidance works. It includes 0 if the model has learned ∅.
func (m *Model) GuidanceRange() Range { return m.objective.getGuidanceRange(m) }

// Predict returns the network's output, which Config.Predicts names, at normalized points x. There is
// one time for all points or one for each, and labels are as for [Field]. Where no gradient can flow,
// the tape keeps only that output, unless it has an observer.
func (m *Model) Predict(x Var, times []float64, labels []int) Var {
	if x.Rank() != 2 || x.Dim(1) != m.config.Dim || x.Dim(0) == 0 || len(labels) == 0 || len(labels)%x.Dim(0) != 0 ||
		len(times) != 1 && len(times) != x.Dim(0) {
		panic(tensor.Errorf("Predict", "x.shape=%v, len(times)=%d and len(labels)=%d do not match a model of %d dimensions",
			x.Shape(), len(times), len(labels), m.config.Dim))
	}
	if err := m.validateLabels(labels, nil); err != nil {
		panic(tensor.Errorf("Predict", "%v", err))
	}
	output := x.Tape().Tidy(func() Var { return m.network.Forward(Input{Conditions{x.Tape(), times, labels, m}, x}) })
	if output.Rank() != 2 || output.Dim(0) != len(labels) || output.Dim(1) != m.config.Dim {
		panic(tensor.Errorf("Predict", "the network returned shape %v for %d points of %d dimensions", output.Shape(), len(labels), m.config.Dim))
	}
	return m.objective.adjustOutput(m, output)
}

// Velocity converts the network's output to a velocity. Noise and score determine none at α = 0, nor
// data and score at β = 0, so near such an end t is clamped to just inside the path.
func (m *Model) Velocity(x Var, t float64, labels []int) Var {
	prediction := m.Predict(x, []float64{m.clampTime(t)}, labels)
	if m.config.Predicts == Velocity {
		return prediction
	}
	passes := prediction.Reshape(-1, x.Dim(0), x.Dim(1)) // which broadcast with x
	return m.mixAtTime(t, m.getVelocityCoefficients, x, passes).Reshape(prediction.Shape()...)
}

func (m *Model) clampTime(t float64) float64 { return min(max(t, m.minTime), m.maxTime) }

// getVelocityCoefficients returns the factors with which u = ofX·x + ofPrediction·prediction.
func (m *Model) getVelocityCoefficients(t float64) (ofX, ofPrediction float64) {
	path, clamped := m.config.Path, m.clampTime(t)
	if t < clamped && regularizeTime(path, 0) > 0 { // α̇ vanishes at t = 0, so ẑ is nearly constant there, and u is not
		dataOfX, dataOfPrediction := path.At(clamped).Convert(m.config.Predicts, Data)
		velocityOfX, velocityOfData := path.At(t).Convert(Data, Velocity)
		return velocityOfX + velocityOfData*dataOfX, velocityOfData * dataOfPrediction
	}
	return path.At(clamped).Convert(m.config.Predicts, Velocity)
}

// CheckLabels returns an error if a label is out of range, or is one that the model was not trained on.
func (m *Model) CheckLabels(labels []int) error {
	if err := m.objective.validateLabels(m, labels); err != nil {
		return err
	}
	return m.validateLabels(labels, m.config.AbsentLabels)
}

func (m *Model) validateLabels(labels, absent []int) error {
	if i := slices.IndexFunc(labels, isClass); i >= 0 && m.config.Condition > 0 && m.given.IsZero() {
		return &LabelError{labels[i], "has no meaning, as the model's conditions are vectors; use the model that Given returns for them"}
	}
	return m.Space().validateLabels(labels, absent)
}

func (m *Model) validateSampler(s Sampler) error { return m.objective.validateSampler(m, s) }

func isClass(label int) bool { return label != Null }
