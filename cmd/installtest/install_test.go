package installtest

import (
	"bytes"
	"image/png"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

var release = module.Version{Path: "github.com/flowgrad/flowgrad", Version: "v0.0.1-installtest"}

// A shell runs programs in a folder, with more environment.
type shell struct {
	dir string
	env []string
}

func (s shell) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = s.dir
	cmd.Env = append(cmd.Environ(), s.env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func TestOutsideTheCheckout(t *testing.T) {
	if os.Getenv("FLOWGRAD_TEST_INSTALL") == "" {
		t.Skip("set FLOWGRAD_TEST_INSTALL=1 to install and run the last commit")
	}
	var here shell
	goEnv := func(name string) string { return here.run(t, "go", "env", name) }
	clone := filepath.Join(t.TempDir(), "flowgrad")
	here.run(t, "git", "clone", "--quiet", "--depth=1", fileURL(here.run(t, "git", "rev-parse", "--show-toplevel")), clone)

	// The made-up release gets a module cache of its own, which the real one fills.
	fromProxy := []string{
		"GOPROXY=" + strings.Join([]string{fileURL(publish(t, clone)), fileURL(filepath.Join(goEnv("GOMODCACHE"), "cache", "download")), goEnv("GOPROXY")}, ","),
		"GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw " + goEnv("GOFLAGS"), "GOSUMDB=off", "GOWORK=off",
	}

	// The build cache has no package of this release, and they compile much sooner without optimization.
	unoptimized := "-gcflags=" + release.Path + "/...=-N -l -dwarf=false"

	t.Run("git clone", func(t *testing.T) {
		bin := t.TempDir()
		shell{clone, []string{"GOBIN=" + bin}}.run(t, "go", "install", "./cmd/...")
		useCommands(t, bin)
	})
	t.Run("module zip", func(t *testing.T) {
		bin := t.TempDir()
		shell{t.TempDir(), append(fromProxy, "GOBIN="+bin)}.run(t, "go", "install", unoptimized, release.Path+"/cmd/...@"+release.Version)
		useCommands(t, bin)
	})
	t.Run("library", func(t *testing.T) {
		user := shell{t.TempDir(), fromProxy}
		must(t, os.CopyFS(user.dir, os.DirFS("testdata/user")))
		user.run(t, "go", "mod", "init", "user")
		user.run(t, "go", "mod", "edit", "-require="+release.String())
		if got, want := user.run(t, "go", "run", "-mod=mod", unoptimized, "."), "learned: true, samples: 3×784"; got != want {
			t.Errorf("the program printed %q, want %q", got, want)
		}
	})
}

// publish returns the folder of a module proxy that has the source as its one release.
func publish(t *testing.T, source string) string {
	proxy := t.TempDir()
	dir := filepath.Join(proxy, release.Path, "@v")
	var archive bytes.Buffer
	must(t, zip.CreateFromDir(&archive, release, source))
	goMod, err := os.ReadFile(filepath.Join(source, "go.mod"))
	must(t, err)
	must(t, os.MkdirAll(dir, 0o777))
	for name, content := range map[string][]byte{
		"list":                    []byte(release.Version),
		release.Version + ".info": []byte(`{"Version":"` + release.Version + `"}`),
		release.Version + ".mod":  goMod,
		release.Version + ".zip":  archive.Bytes(),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return proxy
}

// useCommands does the main job in an empty folder, as a user who has not fetched MNIST before.
func useCommands(t *testing.T, bin string) {
	user := shell{t.TempDir(), []string{"XDG_CACHE_HOME=" + t.TempDir()}}
	said := user.run(t, filepath.Join(bin, "train-mnist"), "-steps", "20", "-batch", "32", "-width", "32", "-inner", "32", "-depth", "1")
	if !strings.Contains(said, "60000 images") || !strings.Contains(said, filepath.Join(bin, "sample-mnist")) {
		t.Errorf("train-mnist said:\n%s", said)
	}
	user.run(t, filepath.Join(bin, "sample-mnist"), "-labels", "2,0,2,7")
	for _, name := range []string{"runs/001/samples.png", "runs/001/loss.png", "samples.png"} {
		content, err := os.ReadFile(filepath.Join(user.dir, name))
		must(t, err)
		_, err = png.Decode(bytes.NewReader(content))
		must(t, err)
	}
}
