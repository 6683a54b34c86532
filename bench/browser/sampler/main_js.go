// Sampler lets ../page.js time sampling in WebAssembly. It uses only the API that commit 1f5f9bb has too.
//
// It reads a model file from globalThis.modelBytes, and defines sample(noiseBytes, count, w, isQuantized),
// which overwrites the float32s in noiseBytes with the samples, and returns the name of their precision.
package main

import (
	"bytes"
	"context"
	"log"
	"syscall/js"
	"unsafe"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/tensor"
)

func main() {
	source := js.Global().Get("modelBytes")
	content := make([]byte, source.Length())
	js.CopyBytesToGo(content, source)
	model, _, err := checkpoint.ReadModel(bytes.NewReader(content))
	if err != nil {
		log.Fatal(err)
	}
	space := model.Space()
	js.Global().Set("modelShape", map[string]any{"dim": space.Dim, "classCount": space.Classes})
	js.Global().Set("sample", js.FuncOf(func(_ js.Value, args []js.Value) any {
		labels := make([]int, args[1].Int())
		for i := range labels {
			labels[i] = i % space.Classes
		}
		sampler := flow.Sampler{Field: model, Guidance: flow.CFG{W: args[2].Float()}, Start: tensor.Zeros[float32](len(labels), space.Dim)}
		if model.Config().IsStudent() {
			sampler.Guidance = flow.Distilled{W: args[2].Float()}
		}
		if _, ok := flow.DefaultSolver(model).(flow.Multistep); ok {
			sampler.Solver = flow.Multistep{} // without churn, as in the exported graph
		}
		if args[3].Bool() {
			sampler.Precision = tensor.SamplingPrecision()
		}
		js.CopyBytesToGo(viewBytes(sampler.Start), args[0])
		samples, err := sampler.Sample(context.Background(), labels)
		if err != nil {
			log.Fatal(err)
		}
		js.CopyBytesToJS(args[0], viewBytes(samples.X))
		return sampler.Precision.String()
	}))
	select {}
}

func viewBytes(t flow.Tensor) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&t.Data()[0])), 4*t.Size())
}
