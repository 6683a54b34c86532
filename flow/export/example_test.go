package export_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/export"
	"github.com/flowgrad/flowgrad/flow/mixture"
)

func ExampleSampler() {
	data := mixture.ThreeGaussians(flow.Linear).Draw(100, 1)
	config, _ := flow.DesignFor(data).For(data)
	model, err := flow.NewModel(config, 1)
	if err != nil {
		log.Fatal(err)
	}

	var file bytes.Buffer
	err = export.Sampler(&file, flow.Sampler{Field: model, Steps: 10}, nil)
	fmt.Println(err, file.Len() > 4*model.Params().Count())
	// Output: <nil> true
}
