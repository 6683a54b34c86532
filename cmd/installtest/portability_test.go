package installtest

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A listedPackage is one package in the output of go list.
type listedPackage struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

// Type checking finds what a cross-compilation of every package would, without instantiating the generic code in each.
func TestPackagesTypeCheckOnOtherSystems(t *testing.T) {
	if os.Getenv("FLOWGRAD_TEST_INSTALL") == "" {
		t.Skip("set FLOWGRAD_TEST_INSTALL=1 to check the other systems")
	}
	typeCheckPackages(t, "windows", "amd64", "./...")
	typeCheckPackages(t, "darwin", "arm64", "./...")
	typeCheckPackages(t, "js", "wasm", "./flow", "./cmd/internal/cli", "./cmd/internal/playground/engine", "./bench/browser/sampler")
}

func typeCheckPackages(t *testing.T, system, architecture string, patterns ...string) {
	root := shell{"../..", []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + architecture}}
	args := append([]string{"list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap"}, patterns...)
	decoder := json.NewDecoder(strings.NewReader(root.run(t, "go", args...)))
	fileSet, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	for decoder.More() { // each package follows its imports
		var listed listedPackage
		if must(t, decoder.Decode(&listed)); listed.ImportPath == "unsafe" {
			continue
		}
		var files []*ast.File
		for _, name := range listed.GoFiles {
			file, err := parser.ParseFile(fileSet, filepath.Join(listed.Dir, name), nil, parser.SkipObjectResolution)
			must(t, err)
			files = append(files, file)
		}
		isDependency := !strings.HasPrefix(listed.ImportPath, release.Path)
		config := types.Config{IgnoreFuncBodies: isDependency, Sizes: types.SizesFor("gc", architecture), Importer: importerFunc(func(path string) (*types.Package, error) {
			if vendored, ok := listed.ImportMap[path]; ok {
				path = vendored
			}
			return checked[path], nil
		})}
		result, err := config.Check(listed.ImportPath, fileSet, files, nil)
		if err != nil {
			t.Fatalf("%s/%s: %v", system, architecture, err)
		}
		checked[listed.ImportPath] = result
	}
	if checked[release.Path+"/flow"] == nil {
		t.Errorf("%s/%s: go list did not list package flow", system, architecture)
	}
}
