package checkpoint_test

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"log"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

func Example() {
	path, err := checkpoint.FindModel("testdata/v1") // or "" for the newest run
	if err != nil {
		log.Fatal(err)
	}
	model, info, err := checkpoint.LoadModel(path)
	if err != nil {
		log.Fatal(err)
	}
	samples, err := flow.Sampler{Field: model, Guidance: flow.CFG{W: 2}}.Sample(context.Background(), []int{0, 0})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d images of a %s, each %d×%d\n", samples.X.Dim(0), info.ClassNames[0], info.Height, info.Width)
	// Output: 2 images of a cat, each 2×3
}

//go:embed testdata/v1/model.safetensors
var embedded []byte

// A program can carry its model inside it.
func ExampleReadModel() {
	model, info, err := checkpoint.ReadModel(bytes.NewReader(embedded))
	if err != nil {
		log.Fatal(err)
	}
	samples, err := flow.Sampler{Field: model}.Sample(context.Background(), []int{1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(info.Image().Picture(samples.X.Row(0)).Bounds())
	// Output: (0,0)-(3,2)
}
