// Gomlx checks the default network on GoMLX's pure-Go backend against flowgrad's, times it, and prints
// the times as ../patches/workloads.py does. Build it with GOEXPERIMENT=simd, which enables that backend's vector kernels.
//
//	gomlx [-variants REGEX] [-seconds S] FIXTURE_DIRECTORY [REGEX]
package main

import (
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"time"

	_ "github.com/gomlx/compute/gobackend" // registers "go"
)

// The backend's default counts only physical cores.
var backendConfig = fmt.Sprint("go:parallelism=", runtime.NumCPU())

// A variant is one way to run a workload.
type variant struct {
	run    func()         // for training, the steps of one pool
	verify func() float64 // exits if the results differ from flowgrad's, and returns their relative error
}

// measure returns the median time of a call, after one that compiles and fills caches.
func measure(run func(), duration time.Duration) time.Duration {
	run()
	var times []time.Duration
	for first := time.Now(); len(times) == 0 || time.Since(first) < duration; {
		start := time.Now()
		run()
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func main() {
	variantPattern, seconds := flag.String("variants", "", "a regex of their descriptions"), flag.Float64("seconds", 0.5, "for each variant")
	flag.Parse()
	f := readFixture(flag.Arg(0))
	report := func(workload, description string, operationCount int, build func() variant) {
		if !must(regexp.MatchString(flag.Arg(1), workload)) || !must(regexp.MatchString(*variantPattern, description)) {
			return
		}
		v := build()
		relativeError := v.verify()
		elapsed := measure(v.run, time.Duration(*seconds*float64(time.Second))) / time.Duration(operationCount)
		fmt.Printf("Benchmark%s/f32 1 %d ns/op %.0e error (%s)\n", workload, elapsed.Nanoseconds(), relativeError, description)
	}
	report("TrainStep/default", "unfolded", f.countPoolSteps(), func() variant { return newTrainer(f) })
	for _, windows := range []string{"convolutions", "unfolded"} {
		unfolds := windows == "unfolded"
		for _, sampleCount := range []int{100, 1} {
			report(fmt.Sprint("Sample/default/n", sampleCount), windows, 1, func() variant { return newSampler(f, sampleCount, unfolds) })
		}
	}
}
