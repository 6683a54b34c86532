package playground

import (
	"context"
	"fmt"
	"time"

	"github.com/flowgrad/flowgrad/cmd/internal/playground/expression"
)

// A Config is what the playground serves.
type Config struct {
	// Digits may be nil. The view then shows NoDigits, and the command Train.
	Digits          *Digits
	NoDigits, Train string
	// Host is a name by which the page may be opened, besides localhost and IP addresses.
	Host string
}

// setup is what the page needs before its first request.
type setup struct {
	Started   time.Time    `json:"started"` // tells the page of a restart, which invalidates its responses
	Functions []string     `json:"functions"`
	MaxW      float64      `json:"maxW"`
	MaxSteps  int          `json:"maxSteps"`
	Digits    *digitsSetup `json:"digits"`
	NoDigits  string       `json:"noDigits"`
	Train     string       `json:"train"`
	Plane     planeSetup   `json:"plane"`
}

func newSetup(ctx context.Context, config Config) setup {
	s := setup{
		Started: time.Now(), Functions: expression.Functions(), MaxW: maxW, MaxSteps: maxSteps,
		NoDigits: config.NoDigits, Train: config.Train, Plane: newPlane().newSetup(ctx),
	}
	if config.Digits != nil {
		s.Digits = config.Digits.newSetup(ctx)
	}
	return s
}

// An API handles the page's requests, independently of their transport.
type API struct {
	endpoints     map[string]jsonHandler // by path
	samplingQueue queue
}

// NewAPI returns an API with the Autodiff and Plane views.
func NewAPI() *API {
	plane, samplingQueue := newPlane(), newQueue()
	return &API{samplingQueue: samplingQueue, endpoints: map[string]jsonHandler{
		"autodiff":    endpoint(newQueue(), differentiate), // which never waits for sampling
		"plane/paths": endpoint(samplingQueue, plane.sampleTrajectories),
		"plane/field": endpoint(samplingQueue, plane.evaluateField),
		"plane/train": endpoint(samplingQueue, plane.train),
	}}
}

// SetDigits adds the Digits view. It must not run in parallel with Call.
func (a *API) SetDigits(digits *Digits) {
	a.endpoints["digits"] = endpoint(a.samplingQueue, digits.sampleGrid)
}

// Call returns the JSON response to a JSON request body.
func (a *API) Call(ctx context.Context, path string, body []byte) ([]byte, error) {
	handler, ok := a.endpoints[path]
	if !ok {
		return nil, fmt.Errorf("there is no endpoint at path %q", path)
	}
	return handler(ctx, body)
}
