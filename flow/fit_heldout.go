package flow

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A subset is some rows of a data set.
type subset struct {
	Dataset
	length   int
	getIndex func(i int) int
}

func (s subset) Len() int { return s.length }
func (s subset) Example(i int, dst []float32) (label int) {
	return s.Dataset.Example(s.getIndex(i), dst)
}
func (s subset) ConditionSize() int { return getConditionSize(s.Dataset) }
func (s subset) Condition(i int, dst []float32) {
	s.Dataset.(Conditioned).Condition(s.getIndex(i), dst)
}

// splitDataset holds out every tenth row of each class in a random order, so every class keeps rows to train on.
func splitDataset(data Dataset, seed uint64) (training, heldOut Dataset) {
	const period, maxHeldOutRows = 10, 2000
	// Rows move by swaps, and only those that have moved are stored, so the cost does not grow with the data.
	moved := map[int]int{}
	getIndex := func(i int) int {
		if index, ok := moved[i]; ok {
			return index
		}
		return i
	}
	swap := func(i, j int) { moved[i], moved[j] = getIndex(j), getIndex(i) }
	rng, point, classCounts, heldOutCount := rand.New(tensor.NewRNG(seed).Stream(-1)), make([]float32, data.Dim()), map[int]int{}, 0
	for i := range min(data.Len(), period*maxHeldOutRows) {
		swap(i, i+rng.IntN(data.Len()-i))
		label := data.Example(getIndex(i), point)
		if classCounts[label]++; classCounts[label]%period == 0 {
			swap(i, heldOutCount)
			heldOutCount++
		}
	}
	return subset{data, data.Len() - heldOutCount, func(i int) int { return getIndex(heldOutCount + i) }}, subset{data, heldOutCount, getIndex}
}

func validateHeldOut(heldOut, data Dataset, space Space) error {
	err := validateDataset(heldOut, space)
	if err == nil && getConditionSize(heldOut) != getConditionSize(data) {
		err = fmt.Errorf("the conditions have %d values, but those of the training data have %d", getConditionSize(heldOut), getConditionSize(data))
	}
	if err == nil {
		_, err = summarizeValues(heldOut)
	}
	if err != nil {
		return fmt.Errorf("in the held-out data: %w", err)
	}
	return nil
}

// An evaluator measures the held-out loss, on the same times and noise at every evaluation. It keeps
// disjoint folds of the rows apart, which gives the standard error of a difference between two evaluations.
type evaluator struct {
	learner    Learner
	folds      []Dataset
	tape       *Tape
	bestLosses foldLosses // with the lowest mean so far
}

type foldLosses []float32

func newEvaluator(learner Learner, heldOut Dataset) *evaluator {
	const maxFolds = 16
	e, foldCount := &evaluator{learner: learner, tape: autograd.NewInferenceTape[float32]()}, min(heldOut.Len(), maxFolds)
	for fold := range foldCount {
		e.folds = append(e.folds, subset{heldOut, divideRoundingUp(heldOut.Len()-fold, foldCount), func(i int) int { return fold + i*foldCount }})
	}
	return e
}

// evaluate gives the learner the weights for the duration of the call.
func (e *evaluator) evaluate(weights map[string]Tensor) (losses foldLosses) {
	params := e.learner.Params()
	live := params.Snapshot()
	for _, p := range params {
		p.Set(weights[p.Name])
		defer p.Set(live[p.Name])
	}
	recipe := e.learner.Recipe()
	if recipe.Eta < 1 {
		recipe.Eta = 0
	}
	for i, fold := range e.folds {
		e.tape.Reset()
		batch := recipe.Draw(e.tape.Arena(), fold, min(max(1<<15/fold.Dim(), 4), 256), tensor.NewRNG(0).Stream(i))
		losses = append(losses, e.learner.Loss(e.tape, batch).Item())
	}
	return losses
}

func (losses foldLosses) getMeanLoss() float64 {
	sum := 0.0
	for _, loss := range losses {
		sum += float64(loss)
	}
	return sum / float64(len(losses))
}

// isWorseThanBest reports whether the mean loss exceeds the lowest so far by more than two standard
// errors, or has doubled. A smaller rise may be noise, so the later weights are kept.
func (e *evaluator) isWorseThanBest(losses foldLosses) bool {
	rise, n := losses.getMeanLoss()-e.bestLosses.getMeanLoss(), float64(len(losses))
	if len(losses) == 0 || rise <= 0 { // with no held-out rows, the last weights are the best
		e.bestLosses = losses
		return false
	}
	variance := 0.0
	for i, loss := range losses {
		variance += square(float64(loss)-float64(e.bestLosses[i])-rise) / max(n-1, 1)
	}
	return !(rise <= min(2*math.Sqrt(variance/n), math.Abs(e.bestLosses.getMeanLoss())))
}
