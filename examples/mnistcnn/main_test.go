package main

import (
	"path/filepath"
	"testing"

	"github.com/flowgrad/flowgrad/flow/dataset"
)

func TestLearnsDigits(t *testing.T) {
	if testing.Short() {
		t.Skip("trains on MNIST")
	}
	mnist, err := dataset.MNIST(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	misclassified := findErrors(trainNetwork(mnist.Train, 150), mnist.Test)
	if len(misclassified) > 1000 {
		t.Errorf("%d of 10,000 digits are misclassified after 150 steps, expected at most 1,000", len(misclassified))
	}
	path := filepath.Join(t.TempDir(), "errors.png")
	if err := saveImages(path, mnist.Test, misclassified[:9]); err != nil {
		t.Fatal(err)
	}
	if grid, err := dataset.ReadImage(path, dataset.Size{}); err != nil || grid.Width != 3*30 || grid.Height != 3*30 {
		t.Errorf("the grid is %+v with error %v, expected 3×3 cells of 30 pixels", grid, err)
	}
}
