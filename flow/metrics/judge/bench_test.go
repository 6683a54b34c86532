package judge

import (
	"testing"
)

func BenchmarkTrain300Steps(b *testing.B) {
	images := stripes(640, 28, 28, 1, 10, 1)
	for b.Loop() {
		if err := newNetwork(images).train(b.Context(), images, nil); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkComputeOutputs5000(b *testing.B) {
	images := stripes(5000, 28, 28, 1, 10, 1)
	n := newNetwork(images)
	for b.Loop() {
		n.computeOutputs(images)
	}
}
