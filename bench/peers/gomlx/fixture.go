package main

import (
	"encoding/json/v2"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/gomlx/gomlx/core/tensors"
)

type array struct {
	Shape []int     `json:"shape"`
	Data  []float32 `json:"data"`
}

func (a array) toTensor() *tensors.Tensor {
	return tensors.FromFlatDataAndDimensions(a.Data, a.Shape...)
}

// A fixture is what ../fixture writes: the default network's settings and weights, and flowgrad's results with them.
type fixture struct {
	Settings    map[string]float64
	MuonWeights []string
	SolverTimes []float64
	Weights     map[string]array
	Checks      map[string]array
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func readFixture(directory string) (f *fixture) {
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(directory, "fixture.json"))), &f); err != nil {
		log.Fatal(err)
	}
	return f
}

func (f *fixture) getInt(setting string) int { return int(f.Settings[setting]) }

func (f *fixture) getDim() int { return f.getInt("image_side") * f.getInt("image_side") }

// countPoolSteps returns the number of steps whose batches are drawn together, as each other's references.
func (f *fixture) countPoolSteps() int {
	return max(f.getInt("reference_count")*(f.getInt("class_count")+1)/f.getInt("batch_size"), 1)
}

// verify exits unless the values equal the check of that name, and returns their relative error.
func (f *fixture) verify(name string, actual []float32) float64 {
	const tolerance = 1e-3
	var squaredError, squaredNorm float64
	for i, expected := range f.Checks[name].Data {
		squaredError, squaredNorm = squaredError+math.Pow(float64(actual[i]-expected), 2), squaredNorm+math.Pow(float64(expected), 2)
	}
	relativeError := math.Sqrt(squaredError / squaredNorm)
	if !(relativeError <= tolerance) {
		log.Fatalf("%s differ from flowgrad's, with a relative error of %g", name, relativeError)
	}
	return relativeError
}

// rows are the random part of some training rows, except their noise. The label class_count stands for ∅.
type rows struct {
	examples, labels []int32
	times            []float32
}

func (f *fixture) drawRows() (r rows) {
	for range f.countPoolSteps() * f.getInt("batch_size") {
		example, t := rand.IntN(f.getInt("dataset_size")), rand.Float64()
		label := example % f.getInt("class_count")
		if rand.Float64() < f.Settings["label_dropout"] {
			label = f.getInt("class_count")
		}
		if rand.Float64() >= f.Settings["time_uniform"] {
			t = 1 / (1 + math.Exp(-f.Settings["time_mean"]-f.Settings["time_deviation"]*rand.NormFloat64()))
		}
		r.examples, r.labels, r.times = append(r.examples, int32(example)), append(r.labels, int32(label)), append(r.times, float32(t))
	}
	return r
}

// getCheckRows returns the rows of flowgrad's batch, whose examples are the check "data".
func (f *fixture) getCheckRows() rows {
	r, labelCount := rows{times: f.Checks["times"].Data}, int32(f.getInt("class_count")+1)
	for i, label := range f.Checks["labels"].Data {
		r.examples, r.labels = append(r.examples, int32(i)), append(r.labels, (int32(label)+labelCount)%labelCount)
	}
	return r
}

// groupRows yields the rows that get a stable target together, and the rows that are their references.
func (f *fixture) groupRows(r rows, yield func(early, references []int32)) {
	groups := make([][]int32, f.getInt("class_count")+1)
	for row, label := range r.labels {
		groups[label] = append(groups[label], int32(row))
	}
	for _, group := range groups {
		partCount := (len(group) + f.getInt("reference_count") - 1) / f.getInt("reference_count")
		for i := range partCount {
			references := group[i*len(group)/partCount : (i+1)*len(group)/partCount]
			yield(slices.DeleteFunc(slices.Clone(references), func(row int32) bool { return float64(r.times[row]) >= f.Settings["stable_until"] }), references)
		}
	}
}

// getSolverFactors returns DPM-Solver++(2M)'s factors on x, the estimate, the previous estimate and the noise.
func (f *fixture) getSolverFactors(step int) []float32 {
	t, next := f.SolverTimes[step], f.SolverTimes[step+1]
	if next == 1 {
		return []float32{0, 1, 0, 0}
	}
	ratio, nextRatio, extrapolation := t/(1-t), next/(1-next), 0.0
	if step > 0 {
		extrapolation = (1 - (math.Log1p(nextRatio)-math.Log1p(ratio))/(nextRatio-ratio) - t) / (t - f.SolverTimes[step-1])
	}
	retained := math.Pow(ratio/nextRatio, f.Settings["churn"])
	ofX := retained * (1 - next) / (1 - t)
	ofMean, ofNoise := next-ofX*t, (1-next)*math.Sqrt(1-retained*retained)
	return []float32{float32(ofX), float32(ofMean * (1 + extrapolation)), float32(-ofMean * extrapolation), float32(ofNoise)}
}
