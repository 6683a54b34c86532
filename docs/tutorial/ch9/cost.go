package main

import (
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
)

var methods = []struct {
	name     string
	guidance flow.Guidance
}{
	{"unguided", flow.Vanilla{}},
	{"CFG, two passes", flow.CFG{W: 3, TwoPass: true}},
	{"CFG, one doubled batch", flow.CFG{W: 3}},
	{"CFG for 0.2 ≤ t < 0.6", flow.Interval{Lo: 0.2, Hi: 0.6, Inside: flow.CFG{W: 3}}},
}

func printNFE() {
	for _, method := range methods {
		fmt.Printf("%-22s  %v\n", method.name, mustSample(newEulerSampler(gaussians, method.guidance), 1).Evaluations)
	}
}

// printTimes times the default network for MNIST, and its student. Untrained, they do the same work as after training.
func printTimes() {
	digits := &dataset.Images{Height: 28, Width: 28, Channels: 1, ClassNames: make([]string, 10)}
	model, err := flow.NewModel(flow.ConfigFor(digits), 1)
	if err != nil {
		log.Fatal(err)
	}
	student, err := model.Student(flow.Range{Least: 1, Most: 4})
	if err != nil {
		log.Fatal(err)
	}
	printRow := func(name string, sampler flow.Sampler) {
		fmt.Printf("%-22s  %9.1f  %10.1f\n", name, measureMilliseconds(sampler, 1, 50), measureMilliseconds(sampler, 64, 3))
	}
	fmt.Printf("%-22s  %9s  %10s\n", "milliseconds for", "1 sample", "64 samples")
	for _, method := range methods {
		printRow(method.name, newEulerSampler(model, method.guidance))
	}
	printRow("distilled, 4 steps", flow.Sampler{Field: student, Guidance: flow.Distilled{W: 3}, Steps: 4})
}

// measureMilliseconds returns the minimum time for n samples over runCount runs.
func measureMilliseconds(sampler flow.Sampler, n, runCount int) float64 {
	var times []float64
	for range runCount {
		start := time.Now()
		mustSample(sampler, n)
		times = append(times, 1000*time.Since(start).Seconds())
	}
	return slices.Min(times)
}
