//go:build !js

package playground

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
)

// An Engine is the API compiled to WebAssembly, from the directory engine.
type Engine struct {
	compressedModule []byte
	runtimeScript    []byte // wasm_exec.js, which must come from the toolchain that compiled the module
}

// BuildEngine compiles the engine with the go command on PATH.
func BuildEngine(ctx context.Context) (Engine, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return Engine{}, fmt.Errorf("the export compiles WebAssembly, so it needs the go command (https://go.dev/dl): %w", err)
	}
	sourceDirectory, err := findSourceDirectory(ctx)
	if err != nil {
		return Engine{}, err
	}
	buildDirectory, err := os.MkdirTemp("", "playground")
	if err != nil {
		return Engine{}, err
	}
	defer os.RemoveAll(buildDirectory) //nolint:errcheck // a temporary directory
	modulePath := filepath.Join(buildDirectory, "engine.wasm")
	_, err = runGo(ctx, sourceDirectory, "build", "-trimpath", "-buildvcs=false", "-tags=flowgrad_nozip", "-ldflags=-s", "-o", modulePath, "./engine")
	if err != nil {
		return Engine{}, err
	}
	goRoot, err := runGo(ctx, sourceDirectory, "env", "GOROOT")
	if err != nil {
		return Engine{}, err
	}
	module, moduleErr := os.ReadFile(modulePath)
	script, scriptErr := os.ReadFile(filepath.Join(goRoot, "lib", "wasm", "wasm_exec.js"))
	if err := errors.Join(moduleErr, scriptErr); err != nil {
		return Engine{}, err
	}
	return Engine{compress(mergeDataSegments(module)), script}, nil
}

// compress returns content as gzip data. Neither a valid level nor a write to memory can fail.
func compress(content []byte) []byte {
	var compressed bytes.Buffer
	compressor, _ := gzip.NewWriterLevel(&compressed, gzip.BestCompression)
	_, _ = compressor.Write(content)
	_ = compressor.Close()
	return compressed.Bytes()
}

// findSourceDirectory returns the directory of this package's source: in the module cache for a released
// version, or else in the clone that it was compiled from.
func findSourceDirectory(ctx context.Context) (string, error) {
	packagePath := reflect.TypeFor[Engine]().PkgPath()
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Sum != "" {
		output, err := runGo(ctx, os.TempDir(), "mod", "download", "-json", info.Main.Path+"@"+info.Main.Version)
		if err != nil {
			return "", err
		}
		var module struct{ Dir string }
		err = json.Unmarshal([]byte(output), &module)
		return filepath.Join(module.Dir, strings.TrimPrefix(packagePath, info.Main.Path)), err
	}
	if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) { // unless built with -trimpath
		if _, err := os.Stat(file); err == nil {
			return filepath.Dir(file), nil
		}
	}
	directory, err := runGo(ctx, ".", "list", "-f", "{{.Dir}}", packagePath)
	if err != nil {
		return "", fmt.Errorf("cannot find the source that the export compiles; run it inside a clone of flowgrad: %w", err)
	}
	return directory, nil
}

// runGo runs the go command for js/wasm in directory, and returns its standard output.
func runGo(ctx context.Context, directory string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = directory
	cmd.Env = append(cmd.Environ(), "GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0", "GOWORK=off")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, bytes.TrimSpace(append(stdout, stderr.Bytes()...)))
	}
	return strings.TrimSpace(string(stdout)), nil
}
