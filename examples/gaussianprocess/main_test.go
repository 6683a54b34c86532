package main

import (
	"io"
	"math"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

func parseNumbers(t *testing.T, text string) (numbers []float64) {
	for _, match := range regexp.MustCompile(`-?\d+\.\d+`).FindAllString(text, -1) {
		number, err := strconv.ParseFloat(match, 64)
		if err != nil {
			t.Fatal(err)
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func TestLossesAndPredictionsMatchPyTorch(t *testing.T) {
	reference, err := os.ReadFile("testdata/pytorch.txt")
	if err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	if err := fitAndPredict(&output); err != nil {
		t.Fatal(err)
	}
	actual, expected := parseNumbers(t, output.String()), parseNumbers(t, string(reference))
	if len(actual) != len(expected) || len(expected) == 0 {
		t.Fatalf("the output is\n%s\nexpected\n%s", &output, reference)
	}
	for i := range expected {
		if math.Abs(actual[i]-expected[i]) > 1e-5 {
			t.Errorf("number %d is %v, expected %v", i, actual[i], expected[i])
		}
	}
}

// BenchmarkFit reports all the memory that one run allocates, which bounds its peak. The target is 20 MB.
func BenchmarkFit(b *testing.B) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for b.Loop() {
		if err := fitAndPredict(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
	runtime.ReadMemStats(&after)
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N)/1e6, "MB/op")
}
