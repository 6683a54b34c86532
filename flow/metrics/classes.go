package metrics

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/flowgrad/flowgrad/tensor"
)

// Accuracy returns the fraction of the rows of logits whose largest element is at the row's label.
// It is NaN if there are no rows.
func Accuracy(logits tensor.Tensor[float32], labels []int) float64 {
	if requireMatrix("Accuracy", logits); logits.Dim(0) != len(labels) {
		panic(tensor.Errorf("Accuracy", "len(labels)=%d does not match logits.shape=%v", len(labels), logits.Shape()))
	}
	right := 0
	for i, class := range logits.ArgMax(1) {
		if class == labels[i] {
			right++
		}
	}
	return float64(right) / float64(len(labels))
}

// InceptionScore returns exp mean KL(p(y|x) ‖ p(y)), where each row of logits gives one p(y|x) and
// p(y) is their mean. That is exp(H(y) − H(y|x)): 1 if all rows agree, and the number of classes if
// every row is certain and the classes are equally common. It is NaN if there are no rows.
func InceptionScore(logits tensor.Tensor[float32]) float64 {
	requireMatrix("InceptionScore", logits)
	p := tensor.Convert[float64](logits).Softmax(1)
	conditional := stat.Entropy(p.Data()) / float64(p.Dim(0))
	return math.Exp(stat.Entropy(p.Mean(0).Data()) - conditional)
}
