package metrics

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// VelocityError returns the mean of (u(x|y) − (z − ε))² over every value of the data, where
// z is normalized as the field requires, and x = t·z + (1 − t)·ε.
// The field is read along the linear path, and the noise is always the same, so
// any two fields compare. No field can score below the true one on data that it has not seen.
func VelocityError(field flow.Field, data flow.Dataset, t float64) float64 {
	const batchValues = 1 << 16
	field = flow.Along(flow.Linear, field)
	tape, dim, sum := autograd.NewInferenceTape[float32](), data.Dim(), 0.0
	for first, batch := 0, 1+batchValues/dim; first < data.Len(); first += batch {
		tape.Reset()
		labels := make([]int, min(batch, data.Len()-first))
		z, noise := tape.Arena().Empty(len(labels), dim), tape.Arena().Empty(len(labels), dim)
		for i := range labels {
			labels[i] = data.Example(first+i, z.Row(i))
			tensor.FillNormal(tensor.NewRNG(0).Stream(first+i), noise.Row(i))
		}
		z = tape.Arena().Copy(field.Space().Normalization.Normalize(z))
		u := field.Velocity(tape.Const(tensor.Mix(float32(t), z, float32(1-t), noise)), t, labels)
		sum += float64(u.View().SquaredDistance(z.Sub(noise)).Sum().Item())
	}
	return sum / float64(data.Len()) / float64(dim)
}
