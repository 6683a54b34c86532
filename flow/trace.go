package flow

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A trace runs the usual networks, guidance and solvers with every input as a Var on one tape, and reads
// no value in Go, so that package flow/export can write that tape as a graph. Labels, w and t are Go
// values elsewhere. A trace passes placeholders for them, which the methods in this file replace.

// MaxTraceSteps is the limit on Sampler.Steps in a trace, whose size grows with each step.
const MaxTraceSteps = 1000

// placeholderWeight is a w for which no guidance method skips a pass.
const placeholderWeight = math.E

// traceInputs are the Vars that replace a model's placeholders. Each may be zero.
type traceInputs struct {
	conditions Var // labels of shape [n], or normalized vectors of shape [n, Condition]
	weight     Var // a scalar
	time       Var // a scalar
}

// Trace returns the samples as a function of Vars, by operations on their tape. The start is standard
// normal noise or points of the model's Source, of shape [n, Dim]. The conditions are labels of shape
// [n], or vectors of shape [n, Config.Condition]; the caller checks their range. The scalar w replaces
// the guidance's weight.
//
// The Field must be a Model, and the guidance that model's own or an Interval of it, as by default.
// The solver must follow the ODE, by steps that are linear in the points and the velocities.
func (s Sampler) Trace(start, conditions, w Var) (samples Var, err error) {
	model, ok := s.Field.(*Model)
	switch {
	case !ok:
		return Var{}, settingErrorf("Sampler.Field", "is a %T, but only a Model can be exported", s.Field)
	case !s.Start.IsZero() || s.Edit != Edit{} || s.Walk != Walk{} || s.Trajectory:
		return Var{}, settingErrorf("Sampler", "has Start, Edit, Walk or Trajectory set, which cannot be exported")
	case s.Steps > MaxTraceSteps:
		return Var{}, settingErrorf("Sampler.Steps", "is %d, but at most %d can be exported", s.Steps, MaxTraceSteps)
	}
	s.Start = tensor.Zeros[float32](1, model.config.Dim) // with which the default solver adds no noise
	evaluate, err := s.traceGuidance(model, traceInputs{conditions: conditions, weight: w})
	if err != nil {
		return Var{}, err
	}
	if source := model.config.SourceNormalization; model.config.Source != nil && !source.isIdentity() {
		if slices.ContainsFunc(source.Columns, ColumnTransform.isConstant) {
			return Var{}, settingErrorf("Space.Source", "has a constant column, which sampling replaces by random noise, so it cannot be exported")
		}
		start = source.traceNormalize(start)
	}
	end, err := s.WithDefaults().traceSolver(start, evaluate)
	if err != nil {
		return Var{}, err
	}
	return model.config.Normalization.traceDenormalize(end), nil
}

// TraceVelocity is [Sampler.Trace] for one evaluation of the guided field, at normalized points x and
// a scalar time t from 0 to 1. It also returns x in the units of the data, which at t = 1 is the samples.
func (m *Model) TraceVelocity(x, t, conditions, w Var) (velocity, denormalized Var, err error) {
	if err := m.objective.validateLabels(m, nil); err != nil {
		return Var{}, Var{}, err
	}
	evaluate, err := Sampler{Field: m}.traceGuidance(m, traceInputs{conditions, w, t})
	if err == nil {
		velocity, err = evaluate(x, math.NaN(), stepState{})
	}
	return velocity, m.config.Normalization.traceDenormalize(x), err
}

// A tracedField evaluates the guided velocity within a step of the solver.
type tracedField func(x Var, t float64, step stepState) (Var, error)

// traceGuidance validates the sampler, and returns its guided field as a function of the inputs.
func (s Sampler) traceGuidance(m *Model, inputs traceInputs) (tracedField, error) {
	weights, traced := m.GuidanceRange(), *m
	guidance, err := replaceWeight(m, s.Guidance, weights.Least)
	if s.Guidance = guidance; err == nil {
		err = s.Validate()
	}
	if err != nil {
		return nil, err
	}
	if weights.Least == weights.Most {
		inputs.weight = Var{}
	} else if guidance, err = replaceWeight(m, guidance, placeholderWeight); err != nil {
		return nil, err
	}

	label := 0 // the placeholder for a row's own condition
	for slices.Contains(m.config.AbsentLabels, label) {
		label++
	}
	if m.config.Condition > 0 {
		traced.given = tensor.Zeros[float32](label+1, m.config.Condition)
		inputs.conditions = m.config.ConditionNormalization.traceNormalize(inputs.conditions)
	}
	traced.traced = inputs
	run := &Run{job: &job{field: &traced}, labels: slices.Repeat([]int{label}, inputs.conditions.Dim(0))}
	return func(x Var, t float64, step stepState) (Var, error) {
		run.step = step
		velocity := x.Tape().Tidy(func() Var { return guidance.Velocity(&Query{X: x, T: t, Labels: run.labels, run: run}) })
		return velocity, run.err
	}, nil
}

// replaceWeight returns the guidance at weight w. It rejects other methods than the model's own,
// as they would read the placeholders.
func replaceWeight(m *Model, guidance Guidance, w float64) (_ Guidance, err error) {
	if interval, ok := guidance.(Interval); ok {
		interval.Inside, err = replaceWeight(m, interval.Inside, w)
		return interval, err
	}
	own := m.Guidance(w)
	if reflect.TypeOf(cmp.Or(guidance, own)) != reflect.TypeOf(own) {
		return nil, settingErrorf("Sampler.Guidance", "is %T, but only %T, or an Interval of that, can be exported", guidance, own)
	}
	return own, nil
}

func (in traceInputs) hasLabels() bool { return !in.conditions.IsZero() && in.conditions.Rank() == 1 }

// selectConditions returns a row for each placeholder: the traced conditions for a conditional pass,
// and rows filled with nullValue for a pass of ∅. The label Null indexes the last row of a table.
func (in traceInputs) selectConditions(placeholders []int, nullValue float32) Var {
	var passes []Var
	for pass := range slices.Chunk(placeholders, in.conditions.Dim(0)) {
		if pass[0] == Null {
			passes = append(passes, in.conditions.Tape().Scalar(nullValue).BroadcastTo(in.conditions.Shape()...))
		} else {
			passes = append(passes, in.conditions)
		}
	}
	return autograd.Concat(0, passes...)
}

// getTracedDistinct is Distinct for unknown labels. If there are few classes, it returns all of them and ∅.
func (c Conditions) getTracedDistinct() (distinct Conditions, expand func(Var) Var) {
	const maxClassCount = 32
	if !c.model.traced.hasLabels() || c.model.config.Classes > maxClassCount {
		return c, func(v Var) Var { return v }
	}
	model, rows := *c.model, c.model.traced.selectConditions(c.labels, Null)
	model.traced.conditions, c.model, c.labels = Var{}, &model, nil
	for label := range model.config.Classes {
		c.labels = append(c.labels, label)
	}
	c.labels = append(c.labels, Null)
	return c, func(v Var) Var { return v.GatherBy(0, rows) }
}

// mapTimes returns f at each of the times, with shape [len(c.times), 1].
func (c Conditions) mapTimes(f func(t float64) float64) Var {
	if time := c.model.traced.time; !time.IsZero() {
		return traceTimeFunction(func(t float64) float64 { return f(c.model.clampTime(t)) }, time).Reshape(1, 1)
	}
	return newColumn(c.tape, c.times, f)
}

// mixAtTime returns a·x + b·y, where a and b are the coefficients at time t.
func (m *Model) mixAtTime(t float64, getCoefficients func(t float64) (a, b float64), x, y Var) Var {
	if time := m.traced.time; !time.IsZero() {
		a := traceTimeFunction(func(t float64) float64 { a, _ := getCoefficients(t); return a }, time)
		b := traceTimeFunction(func(t float64) float64 { _, b := getCoefficients(t); return b }, time)
		return x.Mul(a).Add(y.Mul(b))
	}
	a, b := getCoefficients(t)
	return autograd.Mix(float32(a), x, float32(b), y)
}

// extrapolate is the function of that name, with the traced weight if there is one.
func (q *Query) extrapolate(w float64, from, to Var) Var {
	if model, ok := q.run.field.(*Model); ok && !model.traced.weight.IsZero() {
		return lerp(from, to, model.traced.weight)
	}
	return extrapolate(w, from, to)
}
