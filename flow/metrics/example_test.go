package metrics_test

import (
	"fmt"
	"log"

	"github.com/flowgrad/flowgrad/flow/metrics"
	"github.com/flowgrad/flowgrad/tensor"
)

// Samples that crowd the middle of the data, as strong guidance makes them, keep their precision
// and lose their recall.
func Example() {
	rng := tensor.NewRNG(1)
	data, err := metrics.FitManifold(tensor.Normal[float32](rng, 2000, 4))
	if err != nil {
		log.Fatal(err)
	}
	for _, std := range []float32{1, 0.4} {
		samples, err := metrics.FitManifold(tensor.Normal[float32](rng, 2000, 4).Scale(std))
		if err != nil {
			log.Fatal(err)
		}
		precision, recall := metrics.PrecisionRecall(data, samples)
		fmt.Printf("std %.1f: precision %.1f, recall %.1f\n", std, precision, recall)
	}
	// Output:
	// std 1.0: precision 1.0, recall 1.0
	// std 0.4: precision 1.0, recall 0.4
}
