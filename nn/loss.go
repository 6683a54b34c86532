package nn

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Reduction is how a loss combines its terms. It is a loss's optional last argument, and the default is ReduceMean.
type Reduction int

// The reductions, which are PyTorch's "mean", "sum", "none" and "batchmean".
const (
	ReduceMean      Reduction = iota
	ReduceSum                 // adds the terms
	ReduceNone                // returns every term
	ReduceBatchMean           // divides the sum by the size of the first axis
)

func reduceLoss[T tensor.Float](op string, terms autograd.Var[T], reduction ...Reduction) autograd.Var[T] {
	switch {
	case len(reduction) > 1:
	case len(reduction) == 0 || reduction[0] == ReduceMean:
		return terms.Mean()
	case reduction[0] == ReduceSum:
		return terms.Sum()
	case reduction[0] == ReduceNone:
		return terms
	case reduction[0] == ReduceBatchMean:
		return terms.Sum().Scale(1 / T(terms.Shape()[:min(terms.Rank(), 1)].Size()))
	}
	panic(tensor.Errorf(op, "reduction=%v is not one of ReduceMean, ReduceSum, ReduceNone and ReduceBatchMean", reduction))
}

// requireTargetShape rejects broadcasting: [n, 1] against [n] would compare every prediction with every target.
func requireTargetShape[T tensor.Float](op string, prediction, target autograd.Var[T]) {
	if !prediction.View().SameShape(target.View()) {
		panic(tensor.Errorf(op, "shapes %v and %v differ", prediction.Shape(), target.Shape()))
	}
}

// MSE returns the mean of (prediction − target)². As in every element-wise loss, the shapes must be equal.
func MSE[T tensor.Float](prediction, target autograd.Var[T], reduction ...Reduction) autograd.Var[T] {
	requireTargetShape("MSE", prediction, target)
	return reduceLoss("MSE", prediction.Sub(target).Square(), reduction...)
}

// L1 returns the mean of |prediction − target|.
func L1[T tensor.Float](prediction, target autograd.Var[T], reduction ...Reduction) autograd.Var[T] {
	requireTargetShape("L1", prediction, target)
	return reduceLoss("L1", prediction.Sub(target).Abs(), reduction...)
}

// Huber returns the mean of d²/2 where |d| ≤ delta and of delta·(|d| − delta/2) elsewhere, with
// d = prediction − target. PyTorch's default delta is 1.
func Huber[T tensor.Float](prediction, target autograd.Var[T], delta T, reduction ...Reduction) autograd.Var[T] {
	requireTargetShape("Huber", prediction, target)
	return reduceLoss("Huber", prediction.Sub(target).Huber(delta), reduction...)
}

// BCEWithLogits returns the mean binary cross-entropy −target·log σ(logits) − (1 − target)·log(1 − σ(logits)),
// without overflow. Each target is a probability.
func BCEWithLogits[T tensor.Float](logits, target autograd.Var[T], reduction ...Reduction) autograd.Var[T] {
	requireTargetShape("BCEWithLogits", logits, target)
	negated := logits.Neg()
	return reduceLoss("BCEWithLogits", negated.Softplus().AddProduct(target.Shift(-1), negated), reduction...)
}

// WeightedBCEWithLogits is BCEWithLogits with its first term multiplied by positiveWeight, which broadcasts
// to the logits' shape. That is PyTorch's pos_weight.
func WeightedBCEWithLogits[T tensor.Float](logits, target, positiveWeight autograd.Var[T], reduction ...Reduction) autograd.Var[T] {
	const op = "WeightedBCEWithLogits"
	if requireTargetShape(op, logits, target); !positiveWeight.Shape().StretchesTo(logits.Shape()) {
		panic(tensor.Errorf(op, "positiveWeight.shape=%v does not broadcast to logits.shape=%v", positiveWeight.Shape(), logits.Shape()))
	}
	negated, weight := logits.Neg(), target.Mul(positiveWeight.Shift(-1)).Shift(1)
	return reduceLoss(op, negated.Softplus().Mul(weight).AddProduct(target.Shift(-1), negated), reduction...)
}

// KLDiv returns the mean of target·(log target − logProbabilities), as PyTorch's kl_div does. With
// ReduceBatchMean that is the Kullback–Leibler divergence KL(target ‖ prediction), averaged over the batch.
// Where the target is 0, the term and its gradients are 0.
func KLDiv[T tensor.Float](logProbabilities, target autograd.Var[T], reduction ...Reduction) autograd.Var[T] {
	requireTargetShape("KLDiv", logProbabilities, target)
	tape := target.Tape()
	logRatio := autograd.Where(target, target, tape.Scalar(1)).Log().Sub(logProbabilities)
	return reduceLoss("KLDiv", target.Mul(autograd.Where(target, logRatio, tape.Scalar(0))), reduction...)
}

// CrossEntropy returns the mean of −log Softmax(logits)[label]. Classes lie along the last axis,
// and there is one label for each index on the others, in row-major order.
func CrossEntropy[T tensor.Float](logits autograd.Var[T], labels []int) autograd.Var[T] {
	validateLabels(logits.Shape(), labels, nil)
	return logits.LogSoftmax(-1).GatherAlong(-1, labels).Mean().Neg()
}

// CrossEntropyOptions are the optional arguments of PyTorch's cross_entropy. The zero value gives CrossEntropy.
type CrossEntropyOptions struct {
	// ClassWeights, unless it is nil, has a factor for each class. ReduceMean then divides by the sum of the labels' weights.
	ClassWeights []float64
	// LabelSmoothing, in [0, 1], is the probability that the target distribution spreads evenly over all classes.
	LabelSmoothing float64
	// IgnoreIndex, unless it is nil, is a label whose terms are 0 and do not count in the mean, such as new(-100).
	IgnoreIndex *int
	// Reduction combines the terms, which have the logits' shape without the last axis.
	Reduction Reduction
}

// CrossEntropyWith is CrossEntropy with options. As in PyTorch, the mean is NaN if every label is ignored.
func CrossEntropyWith[T tensor.Float](logits autograd.Var[T], labels []int, options CrossEntropyOptions) autograd.Var[T] {
	shape, tape, smoothing := logits.Shape(), logits.Tape(), options.LabelSmoothing
	validateLabels(shape, labels, options.IgnoreIndex)
	termShape, classCount := shape[:len(shape)-1], shape[len(shape)-1]
	classWeights := options.validate(classCount)

	classes, totalWeight := make([]int, len(labels)), 0.0
	isIgnored, labelWeights := make([]T, len(labels)), make([]T, len(labels))
	for i, label := range labels {
		if options.IgnoreIndex != nil && label == *options.IgnoreIndex {
			isIgnored[i] = 1
			continue
		}
		classes[i], labelWeights[i] = label, T(-(1-smoothing)*classWeights.At(label))
		totalWeight += classWeights.At(label)
	}

	logProbabilities := logits.Reshape(len(labels), classCount).LogSoftmax(-1)
	terms := logProbabilities.GatherAlong(-1, classes).Reshape(len(labels)).Mul(tape.Const(tensor.New(labelWeights)))
	if smoothing > 0 {
		uniformWeights := tape.Const(tensor.Convert[T](classWeights.Scale(-smoothing / float64(classCount))))
		terms = terms.Add(logProbabilities.Mul(uniformWeights).Sum(-1))
	}
	terms = terms.MaskedFill(tape.Const(tensor.New(isIgnored)), 0).Reshape(termShape...)
	if options.Reduction == ReduceMean {
		return terms.Sum().Scale(T(1 / totalWeight))
	}
	return reduceLoss("CrossEntropy", terms, options.Reduction)
}

// validate checks the options, and returns the weight of each class.
func (o CrossEntropyOptions) validate(classCount int) (classWeights tensor.Tensor[float64]) {
	if !(0 <= o.LabelSmoothing && o.LabelSmoothing <= 1) {
		panic(tensor.Errorf("CrossEntropy", "LabelSmoothing=%v is out of range [0, 1]", o.LabelSmoothing))
	}
	if o.ClassWeights == nil {
		return tensor.Ones[float64](classCount)
	}
	if len(o.ClassWeights) != classCount {
		panic(tensor.Errorf("CrossEntropy", "ClassWeights has %d elements, but the logits have %d classes", len(o.ClassWeights), classCount))
	}
	for class, weight := range o.ClassWeights {
		if !(0 <= weight && weight <= math.MaxFloat64) {
			panic(tensor.Errorf("CrossEntropy", "ClassWeights[%d]=%v is negative or not finite", class, weight))
		}
	}
	return tensor.New(o.ClassWeights)
}

func validateLabels(shape tensor.Shape, labels []int, ignoreIndex *int) {
	if len(shape) == 0 || shape[:len(shape)-1].Size() != len(labels) {
		panic(tensor.Errorf("CrossEntropy", "logits.shape=%v must have one row for each label, but len(labels)=%d", shape, len(labels)))
	}
	for _, label := range labels {
		if classCount := shape[len(shape)-1]; (label < 0 || label >= classCount) && (ignoreIndex == nil || label != *ignoreIndex) {
			panic(tensor.Errorf("CrossEntropy", "label %d is out of range [0, %d) for logits.shape=%v", label, classCount, shape))
		}
	}
}
