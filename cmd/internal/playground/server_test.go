package playground

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

func Example() {
	w := httptest.NewRecorder()
	request := strings.NewReader(`{"expression": "sin + 1"}`)
	NewHandler(context.Background(), Config{}).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "http://localhost/api/autodiff", request))
	fmt.Print(w.Code, " ", w.Body)
	// Output: 400 {"error":"at character 1: sin is a function; call it as sin(a)","input":"expression","span":[0,3]}
}

// exactDigits has color images, 3 wide and 2 high, that are distributed around a random image for each class.
func exactDigits(t *testing.T, deviation float64, names ...string) *Digits {
	t.Helper()
	var components []mixture.Component
	for class := range names {
		mean, rng := make([]float64, 18), tensor.NewRNG(uint64(class))
		for i := range mean {
			mean[i] = rng.Float64() - 0.5
		}
		components = append(components, mixture.Component{Class: class, Weight: 1, Mean: mean, Deviation: deviation})
	}
	field, err := mixture.New(flow.Linear, components...)
	if err != nil {
		t.Fatal(err)
	}
	networks := Networks{Field: uniformStepField{field}, NoClassifier: "train one", NoWeak: "train one"}
	return &Digits{Networks: networks, Name: "exact", Info: checkpoint.Info{Height: 2, Width: 3, Channels: 3, ClassNames: names}}
}

// untrainedDigits has square grayscale images of ten classes.
func untrainedDigits(t testing.TB, config flow.Config, eta float64) *Digits {
	t.Helper()
	config.Eta = eta
	model, err := flow.NewModel(config, 1)
	if err != nil {
		t.Fatal(err)
	}
	side := int(math.Sqrt(float64(config.Dim)))
	return &Digits{Field: model, Name: "untrained", Info: checkpoint.Info{Height: side, Width: side, Channels: 1, ClassNames: strings.Split("0123456789", "")}}
}

// newStudentDigits has an untrained student and its teacher. The student's range excludes the page's default w.
func newStudentDigits(t testing.TB) *Digits {
	t.Helper()
	return withStudent(t, untrainedDigits(t, smallConfig(4), 0.1), flow.Range{Least: 3.5, Most: 6})
}

// withStudent returns a copy of teacher whose model is an untrained student of it.
func withStudent(t testing.TB, teacher *Digits, weights flow.Range) *Digits {
	t.Helper()
	student, err := teacher.Field.(*flow.Model).Student(weights)
	if err != nil {
		t.Fatal(err)
	}
	d := *teacher
	d.Field, d.Teacher = student, teacher.Field
	return &d
}

func smallConfig(dim int) flow.Config {
	config := flow.PlainConfig(dim, 10)
	config.Width, config.Depth, config.Embedding = 4, 1, 4
	return config
}

func post(ctx context.Context, handler http.Handler, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/api/"+path, strings.NewReader(body)))
	return w
}

func callAPI[Response any](t *testing.T, handler http.Handler, path, body string, status int) (response Response) {
	t.Helper()
	w := post(t.Context(), handler, path, body)
	if err := json.Unmarshal(w.Body.Bytes(), &response); err != nil || w.Code != status {
		t.Fatalf("%s %.80s: status %d, %v: %.200s", path, body, w.Code, err, w.Body)
	}
	return response
}

// newRequestBody returns a valid request, in which the given fields replace earlier ones.
func newRequestBody(fields string) string {
	return `{"guidance": "cfg", "w": 3, "solver": "euler", "steps": 4, "seed": 7, "labels": [0, 1, 1], ` + fields + "}"
}

func TestGridMatchesSampler(t *testing.T) {
	d := exactDigits(t, 0.5, "a", "b")
	handler := NewHandler(t.Context(), Config{Digits: d})
	samples, err := flow.Sampler{Field: d.Field, Guidance: flow.CFG{W: 3}, Steps: 4, Seed: 7, Trajectory: true, Precision: tensor.SamplingPrecision()}.Sample(t.Context(), []int{0, 1, 1})
	if err != nil {
		t.Fatal(err)
	}
	for fields, times := range map[string][]float64{`"time": 1`: {1}, `"time": 0.3`: {0.25}, `"trajectory": true`: {0, 0.25, 0.5, 0.75, 1}} {
		expected := make([]uint8, samples.X.Size())
		dataset.Quantize(expected, samples.Trajectory[int(4*slices.Max(times))].Data())
		got := callAPI[gridResponse](t, handler, "digits", newRequestBody(fields), http.StatusOK)
		if !slices.Equal(got.Times, times) || !bytes.Equal(got.Frames[len(times)-1], expected) || got.Evaluations != 8 {
			t.Errorf("%s: got %+v, expected the times %v, 8 evaluations, and last %v", fields, got, times, expected)
		}
	}
}

func TestTeacherFollowsItsODE(t *testing.T) {
	d := exactDigits(t, 0.5, "a", "b")
	d.Teacher = exactDigits(t, 0.2, "a", "b").Field
	ode := flow.Sampler{Field: d.Teacher, Guidance: flow.CFG{W: 3}, Solver: flow.Multistep{}, Seed: 7, Precision: tensor.SamplingPrecision()}
	samples, err := ode.Sample(t.Context(), []int{0, 1, 1})
	if err != nil {
		t.Fatal(err)
	}
	expected := make([]uint8, samples.X.Size())
	dataset.Quantize(expected, samples.X.Data())
	got := callAPI[gridResponse](t, NewHandler(t.Context(), Config{Digits: d}), "digits", newRequestBody(`"teacher": true, "time": 1`), http.StatusOK)
	if !bytes.Equal(got.Frames[0], expected) {
		t.Errorf("got %v, expected %v", got.Frames[0], expected)
	}
}

func TestLargeImagesGetFewerSamplesAndFrames(t *testing.T) {
	d := untrainedDigits(t, smallConfig(256*256), 0.1)
	if got := d.maxSamples(); got != 8 {
		t.Fatalf("a grid has up to %d samples, expected 8", got)
	}
	s, err := d.sampleGrid(t.Context(), gridRequest{Guidance: "vanilla", Solver: "euler", Steps: 20, Labels: make([]int, 8), Trajectory: true})
	if err != nil || len(s.Frames) != 16 || s.Times[0] != 0 || s.Times[15] != 1 {
		t.Errorf("got frames at %v, %v; expected 16, from 0 to 1", s.Times, err)
	}
}

func TestMethodAvailabilityDependsOnEta(t *testing.T) {
	for eta, expected := range map[float64]string{0: "vanilla", 0.1: "cfg vanilla interval rescale apg cfg-zero", 1: ""} {
		var usable []string
		for _, m := range untrainedDigits(t, smallConfig(4), eta).listOptions(t.Context()).Methods {
			if m.Error == "" {
				usable = append(usable, m.Name)
			}
		}
		if got := strings.Join(usable, " "); got != expected {
			t.Errorf("η = %v allows %q, expected %q", eta, got, expected)
		}
	}
}

func TestWeightRanges(t *testing.T) {
	byEta := newPlane().newSetup(t.Context()).WeightRangesByEta
	for _, c := range []struct {
		ranges   weightRanges
		method   string
		expected string
	}{
		{byEta[0], "cfg", "1 to 1"},
		{byEta[0], "autoguidance", "any"},
		{byEta[1], "cfg", "0 to 0"},
		{byEta[1], "classifier", "any"},
		{newStudentDigits(t).findWeightRanges(t.Context()), "cfg", "3.5 to 6"},
		{untrainedDigits(t, smallConfig(4), 0.1).findWeightRanges(t.Context()), "cfg", "any"},
	} {
		got := "any"
		if r, ok := c.ranges[c.method]; ok {
			got = fmt.Sprint(r.Min, " to ", r.Max)
		}
		if got != c.expected {
			t.Errorf("%s in %v: got %s, expected %s", c.method, c.ranges, got, c.expected)
		}
	}
}

func TestPlaneSupportsAndDescribesEveryMethod(t *testing.T) {
	for _, m := range newPlane().newSetup(t.Context()).Methods {
		if m.Error != "" || m.IsWeighted && (m.AtZero == "" || m.AboveOne == "") {
			t.Errorf("%+v has an error, or lacks a description", m)
		}
	}
}

func TestPlaneAgainstClosedForms(t *testing.T) {
	handler := NewHandler(t.Context(), Config{})
	// At t = 0, u(x|y) = μ − x and u(x|∅) = −x, and the top class has μ = (0, 1).
	for fields, w := range map[string]float64{`"time": 0`: 3, `"guidance": "interval"`: 1} {
		field := callAPI[fieldResponse](t, handler, "plane/field", newRequestBody(fields), http.StatusOK).Field
		for i, x := range newCellCenters(arrowCells).Data() {
			if expected := w*float64(i%2) - float64(x); math.Abs(float64(field[i])-expected) > 1e-4 {
				t.Fatalf("%s: value %d of the field is %v, expected %v", fields, i, field[i], expected)
			}
		}
	}
	// At w = 1 and t = 1, the density is the class's own Gaussian.
	density, cells := callAPI[fieldResponse](t, handler, "plane/field", newRequestBody(`"w": 1, "time": 1`), http.StatusOK).Densities[0], newCellCenters(densityCells)
	for i, intensity := range density {
		r := math.Hypot(float64(cells.At(i, 0)), float64(cells.At(i, 1))-1)
		if expected := 255 * math.Exp(-2*r*r); math.Abs(float64(intensity)-expected) > 2 {
			t.Fatalf("cell %d has intensity %d, expected %.1f", i, intensity, expected)
		}
	}
	frames, height := callAPI[trajectoriesResponse](t, handler, "plane/paths", newRequestBody(`"w": 1, "steps": 50`), http.StatusOK).Frames, 0.0
	for i := range planeSamples / 3 {
		height += float64(frames[50][6*i+1]) / (planeSamples / 3)
	}
	if math.Abs(height-1) > 0.2 {
		t.Errorf("the top class lands at a mean height of %v, expected 1", height)
	}
}

func TestInvalidRequests(t *testing.T) {
	handler := NewHandler(t.Context(), Config{Digits: exactDigits(t, 0.5, "a", "b")})
	for _, c := range []struct{ path, body, input, cause string }{
		{"digits", newRequestBody(`"steps": 101`), "steps", "from 1 to 100"},
		{"plane/paths", newRequestBody(`"steps": 0`), "steps", "from 1 to 100"},
		{"digits", newRequestBody(`"w": 11`), "w", "from 0 to 10"},
		{"digits", newRequestBody(`"labels": [0` + strings.Repeat(",0", maxSamples) + "]"), "classes", "from 1 to 100"},
		{"digits", newRequestBody(`"labels": [2]`), "", "label 2"},
		{"digits", newRequestBody(`"guidance": "classifier"`), "guidance", "needs a classifier; train one"},
		{"digits", newRequestBody(`"solver": "rk9"`), "solver", "the solver is"},
		{"digits", newRequestBody(`"teacher": true`), "", "no teacher"},
		{"digits", newRequestBody(`"seed": -1`), "", "cannot read"},
		{"plane/field", newRequestBody(`"class": 3`), "", "label 3"},
		{"plane/field", newRequestBody(`"time": 2`), "time", "from 0 to 1"},
		{"autodiff", `{"expression": "x", "values": {"x": "1,5"}}`, "values", "as in 1.5"},
		{"plane/paths", newRequestBody(`"guidance": "interval", "steps": 1`), "steps", "no step begins in"},
		{"plane/paths", newRequestBody(`"lesson": {"points": [[0, 0, 0]], "eta": 0, "steps": 50}`), "", "η = 0"},
		{"plane/train", `{"points": [], "steps": 50}`, "points", "from 1 to 600"},
		{"plane/train", `{"points": [[0, 0, 0]` + strings.Repeat(",[0, 0, 0]", maxPoints) + `], "steps": 50}`, "points", "from 1 to 600"},
		{"plane/train", `{"points": [[9, 0, 0]], "steps": 50}`, "points", "within ±3.2"},
		{"plane/train", `{"points": [[0, 0, 3]], "steps": 50}`, "points", "3 classes"},
		{"plane/train", `{"points": [[0, 0, 0]], "steps": 1000000}`, "trained", "up to"},
		{"plane/train", `{"points": [[0, 0, 0]], "steps": 50, "eta": 2}`, "", "from 0 to 1"},
		{"autodiff", `{`, "", "cannot read"},
	} {
		if got := callAPI[apiError](t, handler, c.path, c.body, http.StatusBadRequest); got.Input != c.input || !strings.Contains(got.Message, c.cause) {
			t.Errorf("%s: got %+v, expected %q beside %q", c.path, got, c.cause, c.input)
		}
	}
	if got := callAPI[apiError](t, handler, "autodiff", strings.Repeat(" ", maxBody+1), http.StatusRequestEntityTooLarge); !strings.Contains(got.Message, "16384 bytes") {
		t.Errorf("a long request gave %v", got)
	}
}

func TestCrossOriginRequestsAreRejected(t *testing.T) {
	handler := NewHandler(t.Context(), Config{Host: "desk.test"})
	for _, c := range []struct {
		host, header, value string
		status              int
	}{
		{"127.0.0.1:8080", "Sec-Fetch-Site", "same-origin", http.StatusOK},
		{"[::1]:8080", "Origin", "http://[::1]:8080", http.StatusOK},
		{"Desk.test:8080", "Origin", "http://Desk.test:8080", http.StatusOK},
		{"localhost:8080", "Sec-Fetch-Site", "same-site", http.StatusForbidden},
		{"localhost:8080", "Origin", "http://other.test", http.StatusForbidden},
		{"localhost.other.test:8080", "Sec-Fetch-Site", "same-origin", http.StatusForbidden},
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/api/autodiff", strings.NewReader(`{"expression": "x"}`))
		r.Host = c.host
		r.Header.Set(c.header, c.value)
		handler.ServeHTTP(w, r)
		if w.Code != c.status || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%+v: got status %d and %v", c, w.Code, w.Header())
		}
	}
}

func TestQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := 0
		handler := endpoint(newQueue(), func(ctx context.Context, _ int) (int, error) {
			started++
			<-ctx.Done()
			return 0, ctx.Err()
		})
		var requests sync.WaitGroup
		requests.Go(func() {
			if w := post(t.Context(), handler, "slow", "0"); !strings.Contains(w.Body.String(), "gave up after 60 seconds") {
				t.Errorf("endless work gave %s", w.Body)
			}
		})
		synctest.Wait()
		abandoned, abandon := context.WithCancel(t.Context())
		for range maxQueued - 1 {
			requests.Go(func() { post(abandoned, handler, "slow", "0") })
		}
		synctest.Wait()
		if got := callAPI[apiError](t, handler, "slow", "0", http.StatusServiceUnavailable); got.Message != errBusy.Error() {
			t.Errorf("a full queue gave %v", got)
		}
		abandon()
		requests.Wait()
		if started != 1 {
			t.Errorf("%d requests began to work, expected only the first", started)
		}
	})
}

// A stalledField waits, in its first evaluation, for the request to be abandoned.
type stalledField struct {
	flow.Field
	wait func()
}

func (s stalledField) Velocity(x flow.Var, t float64, labels []int) flow.Var {
	s.wait()
	return s.Field.Velocity(x, t, labels)
}

func TestDisconnectStopsSampling(t *testing.T) {
	d, outcome, evaluations := exactDigits(t, 0.5, "a", "b"), make(chan error), 0
	client, disconnect := context.WithCancel(t.Context())
	server := httptest.NewServer(endpoint(newQueue(), func(ctx context.Context, o gridRequest) (gridResponse, error) {
		d.Field = stalledField{d.Field, func() {
			evaluations++
			disconnect()
			select {
			case <-ctx.Done():
			case <-time.After(5 * time.Second):
			}
		}}
		s, err := d.sampleGrid(ctx, o)
		outcome <- err
		return s, err
	}))
	defer server.Close()
	r, _ := http.NewRequestWithContext(client, http.MethodPost, server.URL, strings.NewReader(newRequestBody(`"steps": 4`)))
	if response, err := server.Client().Do(r); err == nil {
		response.Body.Close()
	}
	if err := <-outcome; !errors.Is(err, context.Canceled) || evaluations != 1 {
		t.Errorf("sampling ended with %v after %d evaluations, expected it canceled after 1", err, evaluations)
	}
}
