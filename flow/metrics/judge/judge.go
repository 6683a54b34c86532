// Package judge scores generated images with an evaluation classifier: a CNN that is trained on real ones.
//
// [For] returns the classifier of a data set, which it trains once and then caches. [Judge.Reference] computes the
// statistics of the held-out images, and [Reference.Score] compares samples with them by every metric of package
// metrics. The classifier sees only clean images, and never guides a sampler.
package judge

import (
	"context"
	"fmt"

	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/metrics"
)

// A Judge is the evaluation classifier of one data set. Goroutines may share it.
type Judge struct {
	// CacheErr tells why a newly trained judge could not be saved. That only costs time: the next
	// call to For trains the same judge again.
	CacheErr error

	network *network
	split   split
}

// For returns the judge of a data set. It comes from flowgrad/judges in [os.UserCacheDir], or, if
// it is missing or corrupt there, is trained and saved. Training calls progress, unless that is
// nil, after each step. Its result depends on the data and on tensor.Kernel alone.
//
// The judge learns from the training images. If the set has fewer than metrics.MinPoints test
// images, a sixth of the training images are held out instead.
func For(ctx context.Context, set *dataset.Set, progress func(done, steps int)) (*Judge, error) {
	if n := set.Train.Len(); n < 2*metrics.MinPoints {
		return nil, fmt.Errorf("the data set has %d training images, but the evaluation classifier needs at least %d", n, 2*metrics.MinPoints)
	}
	j := &Judge{network: newNetwork(set.Train), split: splitOf(set)}
	path, err := cachePath(j.split.classifierData)
	if err == nil && j.network.load(path) == nil {
		return j, nil
	}
	if err := j.network.train(ctx, j.split.classifierData, progress); err != nil {
		return nil, err
	}
	if j.CacheErr = err; err == nil {
		j.CacheErr = j.network.save(path)
	}
	return j, nil
}
