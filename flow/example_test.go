package flow_test

import (
	"context"
	"fmt"
	"log"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

// Guidance moves the same start farther from the other classes. Class 0 is centered on (0, 1).
func ExampleSampler() {
	field := mixture.ThreeGaussians(flow.Linear)
	for _, guidance := range []flow.Guidance{
		flow.Vanilla{},
		flow.CFG{W: 3},
		flow.ClassifierGuidance{W: 3, Classifier: field},
		flow.Interval{Lo: 0.2, Hi: 0.6, Inside: flow.CFG{W: 3}},
	} {
		sampler := flow.Sampler{Field: field, Guidance: guidance, Solver: flow.Heun{}, Start: tensor.Zeros[float32](1, 2)}
		samples, err := sampler.Sample(context.Background(), []int{0})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%-23T lands at height %.1f in %v + %v evaluations\n", guidance, samples.X.At(0, 1), samples.Evaluations, samples.ClassifierEvaluations)
	}
	// Output:
	// flow.Vanilla            lands at height 1.0 in 49 + 0 evaluations
	// flow.CFG                lands at height 1.6 in 98 + 0 evaluations
	// flow.ClassifierGuidance lands at height 1.6 in 49 + 49 evaluations
	// flow.Interval           lands at height 1.5 in 69 + 0 evaluations
}

// smoothed is CFG whose push is averaged with the last step's.
type smoothed struct{ w float32 }

func (g smoothed) Velocity(q *flow.Query) flow.Var {
	c, n := q.Both()
	push := autograd.Mix(0.5, c.Sub(n), 0.5, q.Recall("push"))
	q.Remember("push", push)
	return autograd.Mix(1, c, g.w-1, push)
}

// A guidance with a state for each trajectory.
func ExampleQuery_Remember() {
	sampler := flow.Sampler{Field: mixture.ThreeGaussians(flow.Linear), Guidance: smoothed{3}, Start: tensor.Zeros[float32](1, 2)}
	samples, err := sampler.Sample(context.Background(), []int{0})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("height %.1f\n", samples.X.At(0, 1))
	// Output: height 1.8
}

// At its center, a class of deviation ½ in the plane has the log-density log(2/π) = −0.45.
func ExampleLikelihood() {
	likelihood := flow.Likelihood{Field: mixture.ThreeGaussians(flow.Cosine)}
	densities, err := likelihood.LogDensity(context.Background(), tensor.New([]float32{0, 1}, 1, 2), []int{0})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", densities)
	// Output: [-0.45]
}

func ExampleCoefficients_Convert() {
	ofX, ofData := flow.Linear.At(0.75).Convert(flow.Data, flow.Velocity)
	fmt.Printf("u = %v·x + %v·ẑ\n", ofX, ofData)
	// Output: u = -4·x + 4·ẑ
}
