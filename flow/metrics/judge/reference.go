package judge

import (
	"fmt"
	"math"

	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/metrics"
	"github.com/flowgrad/flowgrad/tensor"
)

// MaxSamples is the most samples that are scored at once. Recall takes time in their number squared.
const MaxSamples = 100_000

// maxNeighborQueries is the most images whose nearest training image is sought for metrics.Copying.
const maxNeighborQueries = 1000

// Scores are all the metrics of one set of samples.
type Scores struct {
	Samples   int     // how many were scored; only scores of equally many compare
	Accuracy  float64 // the fraction that the classifier assigns to the requested class
	Inception float64 // from 1 to the number of classes
	Frechet   float64 // the distance to the held-out images
	Precision float64 // the fraction of the samples that lie among held-out images
	Recall    float64 // the fraction of the held-out images that lie among samples
	Copying   metrics.Copying
	Tones     metrics.Tones // against the held-out images
}

// A Reference holds the feature statistics of the held-out real images. Goroutines may share it.
type Reference struct {
	HeldOut  int     // the number of those images
	Borrowed bool    // whether they are training images, because there is no test split
	Accuracy float64 // the judge's own, on those images, which it never learned from

	judge    *Judge
	gaussian *metrics.Gaussian
	manifold *metrics.Manifold
	matches  []metrics.Match // of held-out images in the training set
}

// Reference measures the held-out images, once for any number of scores.
func (j *Judge) Reference() (*Reference, error) {
	s := j.split
	features, logits := j.network.computeOutputs(s.heldOut)
	r := &Reference{HeldOut: s.heldOut.Len(), Borrowed: s.borrowed != nil, Accuracy: metrics.Accuracy(logits, s.heldOut.Labels), judge: j}
	var err error
	if r.gaussian, r.manifold, err = fit(features); err != nil {
		return nil, fmt.Errorf("held-out images: %w", err)
	}
	if r.Borrowed {
		r.matches = metrics.NearestOther(s.training, s.borrowed[:min(maxNeighborQueries, len(s.borrowed))])
	} else {
		r.matches = metrics.Nearest(selectStratified(s.heldOut, maxNeighborQueries), s.training)
	}
	return r, nil
}

// Unseen returns up to n of the held-out images, with the classes in proportion. Unless they are
// Borrowed, a model has not trained on them.
func (r *Reference) Unseen(n int) *dataset.Images { return selectStratified(r.judge.split.heldOut, n) }

// Labels returns n labels to generate samples for, in the training set's proportions. Other proportions
// would add to the Fréchet distance of a perfect model.
func (r *Reference) Labels(n int) []int {
	known := r.judge.split.classifierData.Labels
	labels := sampleStratified(known, n)
	for i, index := range labels {
		labels[i] = known[index]
	}
	return labels
}

// Score evaluates samples, which have one image from −1 to 1 in each row, and were generated for the given labels.
// It first quantizes them to the 8 bits of an image file.
func (r *Reference) Score(samples tensor.Tensor[float32], labels []int) (Scores, error) {
	images, err := r.Images(samples, labels)
	if err != nil {
		return Scores{}, err
	}
	return r.score(images)
}

// Floor is the real-data baseline. It scores n training images, or all if there are fewer, as if they were
// samples. A perfect model would score the same, except for Copying, which is that of complete memorization.
func (r *Reference) Floor(n int) (Scores, error) {
	return r.score(selectStratified(r.judge.split.classifierData, max(n, 0)))
}

// Images returns samples as the images that Score evaluates.
func (r *Reference) Images(samples tensor.Tensor[float32], labels []int) (*dataset.Images, error) {
	images := *r.judge.split.training
	if !samples.Shape().Equal(tensor.Shape{len(labels), images.Dim()}) {
		panic(tensor.Errorf("Score", "shape %v is not that of %d images of %d values", samples.Shape(), len(labels), images.Dim()))
	}
	for i, label := range labels {
		if label < 0 || label >= images.Classes() {
			return nil, fmt.Errorf("sample %d has label %d, but the classes are 0 to %d", i, label, images.Classes()-1)
		}
		for _, v := range samples.Row(i) {
			if !(math.Abs(float64(v)) <= math.MaxFloat32) {
				return nil, fmt.Errorf("sample %d holds %v, but must be finite", i, v)
			}
		}
	}
	images.Pixels, images.Labels = make([]uint8, samples.Size()), labels
	dataset.Quantize(images.Pixels, samples.Data())
	return &images, nil
}

func (r *Reference) score(images *dataset.Images) (Scores, error) {
	if images.Len() > MaxSamples {
		return Scores{}, fmt.Errorf("there are %d samples, but at most %d can be scored", images.Len(), MaxSamples)
	}
	features, logits := r.judge.network.computeOutputs(images)
	gaussian, manifold, err := fit(features)
	if err != nil {
		return Scores{}, err
	}
	s := Scores{
		Samples:   images.Len(),
		Accuracy:  metrics.Accuracy(logits, images.Labels),
		Inception: metrics.InceptionScore(logits),
		Copying:   metrics.MeasureCopying(metrics.Nearest(selectStratified(images, maxNeighborQueries), r.judge.split.training), r.matches),
		Tones:     metrics.CompareTones(images, r.judge.split.heldOut),
	}
	s.Precision, s.Recall = metrics.PrecisionRecall(r.manifold, manifold)
	s.Frechet, err = metrics.Frechet(r.gaussian, gaussian)
	return s, err
}

func fit(features matrix) (*metrics.Gaussian, *metrics.Manifold, error) {
	gaussian, err := metrics.FitGaussian(features)
	if err != nil {
		return nil, nil, err
	}
	manifold, err := metrics.FitManifold(features)
	return gaussian, manifold, err
}

// selectStratified returns up to n of the images, with the classes in proportion.
func selectStratified(images *dataset.Images, n int) *dataset.Images {
	return subset(images, sampleStratified(images.Labels, min(n, images.Len())))
}
