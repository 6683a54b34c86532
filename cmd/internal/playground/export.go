//go:build !js

package playground

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

const (
	manifestFile = "playground.json"
	// engineFile is gzip data that the page decompresses, because many hosts do not compress WebAssembly.
	// With the extension .gz, some hosts would have the browser decompress it first.
	engineFile = "engine.bin"
)

// A manifest tells static/transport.js what to download.
type manifest struct {
	Setup  setup   `json:"setup"`
	Engine asset   `json:"engine"`
	Models []asset `json:"models"`
}

// An asset is a large file of the site.
type asset struct {
	Name    string `json:"name"`
	Size    int    `json:"size"`    // in bytes, for the progress bar
	Version string `json:"version"` // a hash, which keeps a browser from using its cached copy of an earlier export
}

func newAsset(name string, content []byte) asset {
	return asset{name, len(content), fmt.Sprintf("%.6x", sha256.Sum256(content))}
}

// ValidateExportDirectory returns an error if Export could overwrite files in directory that it did not write.
func ValidateExportDirectory(directory string) error {
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	hasVisibleFiles := false // hidden ones, such as .git, are never overwritten
	for _, entry := range entries {
		if entry.Name() == manifestFile {
			return nil
		}
		hasVisibleFiles = hasVisibleFiles || entry.Name()[0] != '.'
	}
	if hasVisibleFiles {
		return fmt.Errorf("directory %s is not empty and holds no earlier export (%s); choose a new directory", directory, manifestFile)
	}
	return err
}

// Export writes the playground to directory as a static site. The networks of config.Digits must be
// those of package flow. The site contains no local path.
func Export(ctx context.Context, config Config, engine Engine, directory string) error {
	if err := ValidateExportDirectory(directory); err != nil {
		return err
	}
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return err
	}
	// An empty manifest marks the directory, so that an interrupted export can be repeated.
	if err := os.WriteFile(filepath.Join(directory, manifestFile), nil, 0o666); err != nil {
		return err
	}
	models, err := exportModels(config.Digits, directory)
	if err != nil {
		return err
	}
	files, err := readPageFiles()
	if err != nil {
		return err
	}
	files[engineFile], files["wasm_exec.js"] = engine.compressedModule, engine.runtimeScript
	files[manifestFile], err = json.Marshal(manifest{newSetup(ctx, config.forSite()), newAsset(engineFile, engine.compressedModule), models})
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(directory, name), content, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// forSite returns config without local paths, and without advice that only suits the server.
func (config Config) forSite() Config {
	site := Config{NoDigits: "this site was exported without one", Train: "train-mnist"}
	if config.Digits != nil {
		site.Digits = new(*config.Digits)
		site.Digits.Name, site.Digits.Networks = checkpoint.ModelFile, config.Digits.withSiteAdvice()
	}
	return site
}

// readPageFiles returns the page's files by name. Those in static replace the server's.
func readPageFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, directory := range []string{"page", "static"} {
		entries, err := embedded.ReadDir(directory)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if files[entry.Name()], err = embedded.ReadFile(directory + "/" + entry.Name()); err != nil {
				return nil, err
			}
		}
	}
	// A static host sets no headers, so the policy goes into the page.
	const charset = `<meta charset="utf-8">`
	const siteHead = charset + `
<meta http-equiv="Content-Security-Policy" content="` + contentPolicy + `; script-src 'self' 'wasm-unsafe-eval'">
<link rel="stylesheet" href="progress.css">`
	files["index.html"] = bytes.Replace(files["index.html"], []byte(charset), []byte(siteHead), 1)
	return files, nil
}

// exportModels saves the weights of each network of digits, which may be nil, and removes those of an earlier export.
func exportModels(digits *Digits, directory string) ([]asset, error) {
	if digits == nil {
		digits = new(Digits)
	}
	info := checkpoint.Info{Height: digits.Info.Height, Width: digits.Info.Width, Channels: digits.Info.Channels, ClassNames: digits.Info.ClassNames}
	assets := []asset{}
	for _, file := range []struct {
		name    string
		network interface{ Space() flow.Space }
	}{
		{checkpoint.ModelFile, digits.Field}, {checkpoint.TeacherFile, digits.Teacher},
		{weakFile, digits.Weak}, {checkpoint.ClassifierFile, digits.Classifier},
	} {
		path := filepath.Join(directory, file.name)
		var err error
		switch network := file.network.(type) {
		case nil:
			if err := os.RemoveAll(path); err != nil {
				return nil, err
			}
			continue
		case checkpoint.Model:
			err = checkpoint.SaveModel(path, network, info)
		case checkpoint.Classifier:
			err = checkpoint.SaveClassifier(path, network, info)
		default:
			err = fmt.Errorf("cannot save a network of type %T as %s", network, file.name)
		}
		if err != nil {
			return nil, err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		assets = append(assets, newAsset(file.name, content))
	}
	return assets, nil
}
