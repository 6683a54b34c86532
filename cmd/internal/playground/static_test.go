package playground

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"
)

// A faultyHost serves a static site, except for the files that have a handler in overrides.
type faultyHost struct {
	site      http.Handler
	overrides sync.Map // of http.HandlerFunc, by file name
}

func (h *faultyHost) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if handler, ok := h.overrides.Load(path.Base(r.URL.Path)); ok {
		handler.(http.HandlerFunc)(w, r)
		return
	}
	h.site.ServeHTTP(w, r)
}

func (h *faultyHost) override(name string, handler http.HandlerFunc) {
	h.overrides.Store(name, handler)
}

func TestStaticSite(t *testing.T) {
	b := startBrowser(t, chromium)
	t.Run("load progress", func(t *testing.T) { testLoadProgress(t, b) })
	t.Run("failed downloads", func(t *testing.T) { testFailedDownloads(t, b) })
	t.Run("engine", func(t *testing.T) { testEngine(t, b) })
}

func testLoadProgress(t *testing.T, b browser) {
	host, resume := &faultyHost{site: newStaticSite(t, untrainedDigits(t, smallConfig(16), 0.1))}, make(chan struct{})
	host.override("model.safetensors", func(http.ResponseWriter, *http.Request) { t.Error("Autodiff downloaded the model") })
	host.override(engineFile, func(w http.ResponseWriter, r *http.Request) {
		recorder := httptest.NewRecorder()
		host.site.ServeHTTP(recorder, r)
		_, _ = w.Write(recorder.Body.Next(1e6))
		w.(http.Flusher).Flush()
		select {
		case <-resume:
			_, _ = w.Write(recorder.Body.Bytes())
		case <-r.Context().Done():
		}
	})
	p := b.open(t, host, "autodiff")
	p.waitForText("#load-progress", "Loading the engine: 1.0 of")
	p.waitInViewport("#expression")
	close(resume)
	p.waitForText("#step-title", "the result is")
	p.waitUntil(query("#load-progress") + ".hidden")
}

func testFailedDownloads(t *testing.T, b browser) {
	host := &faultyHost{site: newStaticSite(t, untrainedDigits(t, smallConfig(16), 0.1))}
	host.override("worker.js", http.NotFound)
	p := b.open(t, host, "plane")
	p.waitForText("#view-error", "cannot load worker.js")
	host.overrides.Clear()
	p.waitForText("#plane-cost", "evaluations")

	// Some hosts answer with their home page for a missing file.
	host.override("model.safetensors", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>") })
	p.click("[data-to=digits]")
	p.waitForText("#view-error", "has 6 bytes, expected")
	host.overrides.Clear()
	p.waitForText("#comparison", "evaluations")
}

func testEngine(t *testing.T, b browser) {
	p := b.open(t, newStaticSite(t, nil), "autodiff")
	const importRequest = `import("./transport.js").then(async ({request}) => `
	body := newRequestBody(`"w": 2, "steps": 10`)
	var expected struct{ Frames [][]float64 }
	response, err := NewAPI().Call(t.Context(), "plane/paths", []byte(body))
	if err != nil || json.Unmarshal(response, &expected) != nil {
		t.Fatalf("response %.100s, error %v", response, err)
	}
	actual := evaluate[[]float64](p, fmt.Sprintf(importRequest+`(await request("plane/paths", {body: %q})).frames[10])`, body))
	for i, x := range expected.Frames[10] {
		if math.Abs(actual[i]-x) > 1e-3 {
			t.Fatalf("coordinate %d is %v in WebAssembly, and %v natively", i, actual[i], x)
		}
	}

	// Autodiff finishes during training. Then aborted trainings must free their slots, or the last request finds the queue full.
	training := fmt.Sprintf(`{"points": [[0, 0, 0]], "eta": 0.1, "steps": %d}`, maxTrainingSteps)
	events := evaluate[string](p, fmt.Sprintf(importRequest+`{
		const events = [], controller = new AbortController();
		const send = (path, body, signal) => request(path, {body, signal}).then(({error}) => events.push(error ?? path), () => events.push("aborted"));
		const trainings = Array.from({length: %d}, () => send("plane/train", %q, controller.signal));
		await send("autodiff", '{"expression": "x"}');
		controller.abort();
		await Promise.all(trainings);
		await send("autodiff", '{"expression": "x"}');
		await send("plane/paths", %q);
		return [...new Set(events)].join();
	})`, maxQueued, training, body))
	if expected := "autodiff,aborted,plane/paths"; events != expected {
		t.Errorf("events = %s, expected %s", events, expected)
	}
}
