package flow

import "github.com/flowgrad/flowgrad/autograd"

// Along returns the field that transports noise to the same data along another path. Two paths at equal
// λ differ only in the scale of x, so the estimates ẑ and ε̂ are the same, and u = α̇·ẑ + β̇·ε̂.
func Along(path Path, field Field) Field {
	if standard, ok := path.(StandardPath); ok && field.Space().Path == Path(standard) {
		return field
	}
	return pathChange{path, field}
}

type pathChange struct {
	path  Path
	field Field
}

func (p pathChange) Space() Space {
	space := p.field.Space()
	space.Path = p.path
	return space
}

func (p pathChange) Solver() Solver { return DefaultSolver(p.field) }

func (p pathChange) CheckLabels(labels []int) error { return checkLabels(p.field, labels) }

func (p pathChange) validateSampler(s Sampler) error { return validateSamplerFor(p.field, s) }

func (p pathChange) validateLikelihood() error { return validateLikelihoodFor(p.field) }

func (p pathChange) Velocity(x Var, t float64, labels []int) Var {
	at, inner := p.path.At(t), p.field.Space().Path
	innerTime, scale := matchNoiseLevel(at, inner)
	innerTime, x = regularizeTime(inner, innerTime), x.Scale(float32(scale))
	dataOfX, dataOfU := inner.At(innerTime).Convert(Velocity, Data)
	noiseOfX, noiseOfU := inner.At(innerTime).Convert(Velocity, Noise)
	return autograd.Mix(
		float32(at.DAlpha*dataOfX+at.DBeta*noiseOfX), Repeat(x, len(labels)),
		float32(at.DAlpha*dataOfU+at.DBeta*noiseOfU), p.field.Velocity(x, innerTime, labels))
}

// matchNoiseLevel returns the time at which a path has the same λ as from, and the factor
// (α′ + β′)/(α + β) that takes x there.
func matchNoiseLevel(from Coefficients, to Path) (t, scale float64) {
	t = findTime(to, from.Progress())
	at := to.At(t)
	return t, (at.Alpha + at.Beta) / (from.Alpha + from.Beta)
}
