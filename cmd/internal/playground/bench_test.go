package playground

import (
	"fmt"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/bench"
	"github.com/flowgrad/flowgrad/flow"
)

// BenchmarkTrain times the page from a click on Train until it shows the last step.
func BenchmarkTrain(b *testing.B) {
	browser := startBrowser(b, chromium)
	for _, host := range hosts {
		b.Run(host.name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				p := browser.open(b, host.newHandler(b, nil), "plane") // with an empty training cache
				p.waitForImage("#plane-canvas")
				p.setValue("#data", "spirals")
				b.StartTimer()
				p.click("#train")
				// The page signals the last step, since polling would take CPU time from the training.
				evaluate[bool](p, fmt.Sprintf(`new Promise(resolve => new MutationObserver(() =>
					%[1]s.textContent.startsWith("Step %[2]d") && resolve(true)).observe(%[1]s, {childList: true}))`, query("#train-status"), maxTrainingSteps))
				p.waitForImage("#plane-canvas")
			}
		})
	}
}

// BenchmarkDrag times the page from a move of w until 100 digits have been painted: by CFG in 25 steps of the
// default network, and by its student in 4. The weights do not affect the time.
func BenchmarkDrag(b *testing.B) {
	model := untrainedDigits(b, bench.Default(), 0.1)
	student, browser := withStudent(b, model, flow.Range{Least: 1, Most: 4}), startBrowser(b, chromium)
	for _, host := range hosts {
		b.Run(host.name+"/model", func(b *testing.B) { timeDrags(b, browser.open(b, host.newHandler(b, model), "digits")) })
		b.Run(host.name+"/student", func(b *testing.B) { timeDrags(b, browser.open(b, host.newHandler(b, student), "digits")) })
	}
}

func timeDrags(b *testing.B, p tab) {
	var totalTimes, samplingTimes []float64
	for b.Loop() {
		p.waitForText("#comparison", "evaluations") // both grids are up to date
		times := evaluate[[2]float64](p, `new Promise(resolve => {
			const start = performance.now(), slider = document.getElementById("w"), caption = document.querySelector("#guided figcaption");
			const onPaint = () => resolve([performance.now() - start, +caption.textContent.match(/(\d+) ms/)[1]]);
			new MutationObserver((_, observer) => {
				observer.disconnect();
				requestAnimationFrame(() => setTimeout(onPaint));
			}).observe(caption, {childList: true});
			slider.value = slider.valueAsNumber === 3 ? 2 : 3;
			slider.dispatchEvent(new Event("input", {bubbles: true}));
		})`)
		totalTimes, samplingTimes = append(totalTimes, times[0]), append(samplingTimes, times[1])
	}
	slices.Sort(totalTimes)
	slices.Sort(samplingTimes)
	b.ReportMetric(0, "ns/op") // which would include the wait for the second grid
	b.ReportMetric(totalTimes[len(totalTimes)/2], "median-ms")
	b.ReportMetric(totalTimes[len(totalTimes)-1], "worst-ms")
	b.ReportMetric(samplingTimes[len(samplingTimes)/2], "sampling-ms")
}
