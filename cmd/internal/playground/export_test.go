package playground

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

var buildEngineOnce = sync.OnceValues(func() (Engine, error) { return BuildEngine(context.Background()) })

// newStaticSite serves an export under a subpath, and redirects the root there. digits may be nil.
func newStaticSite(t testing.TB, digits *Digits) http.Handler {
	t.Helper()
	engine, err := buildEngineOnce()
	if err != nil {
		t.Fatal(err)
	}
	const subpath = "/course/playground/"
	mux := http.NewServeMux()
	mux.Handle("/{$}", http.RedirectHandler(subpath, http.StatusFound))
	mux.Handle(subpath, http.StripPrefix(subpath, http.FileServer(http.Dir(exportSite(t, Config{Digits: digits}, engine, t.TempDir())))))
	return mux
}

func exportSite(t testing.TB, config Config, engine Engine, directory string) string {
	t.Helper()
	if err := Export(t.Context(), config, engine, directory); err != nil {
		t.Fatal(err)
	}
	return directory
}

// readSite returns the files of an export by name.
func readSite(t *testing.T, directory string) map[string][]byte {
	t.Helper()
	entries, err := os.ReadDir(directory)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string][]byte{}
	for _, entry := range entries {
		if files[entry.Name()], err = os.ReadFile(filepath.Join(directory, entry.Name())); err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func TestExportedNetworksSampleAsTheOriginals(t *testing.T) {
	digits := untrainedDigits(t, smallConfig(16), 0.1)
	classifier, err := flow.NewClassifier(flow.ClassifierConfig{Space: digits.Field.Space(), Widths: []int{4}}, 1)
	if err != nil {
		t.Fatal(err)
	}
	digits.Classifier, digits.Weak, digits.Teacher = classifier, untrainedDigits(t, smallConfig(16), 0.2).Field, digits.Field
	digits.Name, digits.NoWeak, digits.Info.Source = "/private/runs/001", "/private/bin/playground", "/private/images"
	files := readSite(t, exportSite(t, Config{Digits: digits, Train: "/private/bin/train-mnist"}, Engine{}, t.TempDir()))
	for name, content := range files {
		if strings.Contains(string(content), "/private") {
			t.Errorf("%s contains a local path", name)
		}
	}
	if !strings.Contains(string(files["index.html"]), "Content-Security-Policy") {
		t.Error("index.html has no content security policy")
	}
	exported, err := ReadDigits(files)
	if err != nil {
		t.Fatal(err)
	}
	for _, fields := range []string{`"guidance": "classifier"`, `"guidance": "autoguidance"`, `"teacher": true`} {
		var frames [2]struct{ Frames json.RawMessage }
		for i, d := range []*Digits{digits, exported} {
			api := NewAPI()
			api.SetDigits(d)
			response, err := api.Call(t.Context(), "digits", []byte(newRequestBody(fields+`, "time": 1`)))
			if err != nil || json.Unmarshal(response, &frames[i]) != nil {
				t.Fatalf("%s: response %s, error %v", fields, response, err)
			}
		}
		if string(frames[0].Frames) != string(frames[1].Frames) {
			t.Errorf("%s: the export sampled %s, expected %s", fields, frames[1].Frames, frames[0].Frames)
		}
	}
}

func TestExportOverwritesOnlyAnEarlierExport(t *testing.T) {
	directory := exportSite(t, Config{Digits: untrainedDigits(t, smallConfig(16), 0.1)}, Engine{}, t.TempDir())
	if _, ok := readSite(t, exportSite(t, Config{}, Engine{}, directory))[checkpoint.ModelFile]; ok {
		t.Error("an export without a model kept the earlier model")
	}
	if err := os.Remove(filepath.Join(directory, manifestFile)); err != nil {
		t.Fatal(err)
	}
	if err := Export(t.Context(), Config{}, Engine{}, directory); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("an export over other files returned %v, expected an error", err)
	}
}

func TestDownloadBeforeAutodiffIsSmall(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the engine")
	}
	engine, err := buildEngineOnce()
	if err != nil {
		t.Fatal(err)
	}
	byteCount := 0
	for name, content := range readSite(t, exportSite(t, Config{}, engine, t.TempDir())) {
		if name != engineFile { // hosts compress text
			content = compress(content)
		}
		byteCount += len(content)
	}
	if byteCount > 3e6 {
		t.Errorf("a site without a model has %d compressed bytes, expected at most 3 MB; see what the engine imports", byteCount)
	}
}

func TestMergeDataSegments(t *testing.T) {
	const header, customSection = "\x00asm\x01\x00\x00\x00", "\x00\x02\x01x"
	// The segments put "ab" at address 1 and "c" at address 5.
	module := header + "\x0b\x0e\x02" + "\x00\x41\x01\x0b\x02ab" + "\x00\x41\x05\x0b\x01c" + customSection
	expected := header + "\x0b\x0c\x01" + "\x00\x41\x00\x0b\x06\x00ab\x00\x00c" + customSection
	if merged := mergeDataSegments([]byte(module)); !bytes.Equal(merged, []byte(expected)) {
		t.Errorf("merged = %q, expected %q", merged, expected)
	}
}
