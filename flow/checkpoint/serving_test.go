package checkpoint_test

import (
	"image/png"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

func newSampleHandler(model *flow.Model, info checkpoint.Info) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		sampler := flow.Sampler{Field: model, Guidance: flow.CFG{W: 2}, Seed: rand.Uint64()} // a new seed for each image
		samples, err := sampler.Sample(r.Context(), []int{2})
		if err == nil {
			err = png.Encode(w, info.Image().Picture(samples.X.Row(0)))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}

// docs/sampling.md shows the handler.
func TestServedImagesDiffer(t *testing.T) {
	model, info, err := checkpoint.LoadModel(fixture(2, "unet"))
	must(t, err)
	images := map[string]bool{}
	for range 3 {
		response := httptest.NewRecorder()
		newSampleHandler(model, info)(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
		images[response.Body.String()] = true
		_, err := png.Decode(response.Body)
		must(t, err)
	}
	if len(images) != 3 {
		t.Errorf("3 requests gave %d images", len(images))
	}
}
