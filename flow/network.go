package flow

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
)

// A Network is the function that a [Model] learns. It is any value that holds layers of package nn.
// A [Design] makes a Model of one. It may also be a [DataInitializer].
type Network interface {
	// Forward returns what Config.Predicts names, of shape [n, Dim]. Several goroutines may call it
	// at once, each on its own tape.
	Forward(in Input) Var
}

// A DataInitializer is a Network that initializes its weights from the data. NewTrainer calls Prepare.
type DataInitializer interface{ Prepare(data Dataset) }

// An Input is n noisy points, each with its time and its condition.
type Input struct {
	Conditions
	points Var // one pass of them
}

// X returns the normalized points, of shape [n, Dim].
func (in Input) X() Var { return Repeat(in.points, len(in.labels)) }

// Conditions are the times and the conditions of n points.
type Conditions struct {
	tape   *Tape
	times  []float64 // one for all, or one for each point of a pass
	labels []int
	model  *Model
}

// Y returns the learned embedding of each point's label or vector, or that of ∅. Its shape is [n, Embedding].
func (c Conditions) Y() Var { return c.model.embed(c.tape, c.labels) }

// Vector returns each point's normalized condition followed by a 1, or zeros for ∅. Its shape is
// [n, Condition + 1]. It is for a model whose conditions are vectors.
func (c Conditions) Vector() Var {
	isGiven := c.tape.Arena().Full(0, len(c.labels), 1)
	for i, y := range c.labels {
		if y != Null {
			isGiven.Data()[i] = 1
		}
	}
	return autograd.Concat(1, c.model.getVectors(c.tape, c.labels), c.tape.Const(isGiven))
}

// Time returns f at each point's time, as a constant of shape [n, 1].
func (c Conditions) Time(f func(t float64) float64) Var {
	return Repeat(c.mapTimes(f), len(c.labels))
}

// Clock returns the sinusoidal time embedding: sin(f·t) and cos(f·t), for frequencies f geometric
// from 1 to 100. Its shape is [n, features], and features is even.
func (c Conditions) Clock(features int) Var {
	return Repeat(embedTimes(c.mapTimes(identity), features), len(c.labels))
}

func embedTimes(times Var, features int) Var {
	return nn.TimeFeatures[float32](features, 100).Forward(times)
}

// newColumn returns f at each time, as a constant of shape [len(times), 1].
func newColumn(tape *Tape, times []float64, f func(t float64) float64) Var {
	values := tape.Arena().Empty(len(times), 1)
	for i, t := range times {
		values.Data()[i] = float32(f(t))
	}
	return tape.Const(values)
}

func identity(t float64) float64 { return t }
