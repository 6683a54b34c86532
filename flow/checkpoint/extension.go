package checkpoint

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/setting"
)

// filter returns the extensions of one type.
func filter[T flow.Extension](extensions []flow.Extension) (matches []T) {
	for _, extension := range extensions {
		if match, ok := extension.(T); ok {
			matches = append(matches, match)
		}
	}
	return matches
}

// getDesignSettings returns the settings that only a design has. The keys of a design of your own
// get a prefix, so that they cannot collide with the format's.
func getDesignSettings(config *flow.Config, design flow.Design) setting.Table {
	table := setting.OfDesigns(config, design)
	if _, err := flow.FindDesign(design.Name); err != nil {
		for i := range table {
			table[i].Key = "design." + table[i].Key
		}
	}
	return table
}

// migrateNetwork changes the metadata of an earlier version so that it selects the network which that version built.
func (f file) migrateNetwork() {
	version, _ := f.version() // which read has checked
	switch architecture := flow.Architecture(f.Metadata["architecture"]); {
	case version >= 4:
	case architecture == flow.Plain:
		f.Metadata["bounded"] = "false" // which it did not read
	case architecture == flow.Patches:
		if f.Metadata["conv_layers"] = "true"; version < 3 {
			f.Metadata["trim_cells"] = "false"
		}
	}
}

// getOptional is get for hyperparameters, which keep their defaults in a file that predates them.
func (f file) getOptional(settings setting.Table) error {
	for _, s := range settings {
		if _, present := f.Metadata[s.Key]; !present {
			f.Metadata[s.Key] = s.Value.String()
		}
	}
	return f.get(settings)
}

// pathValuesKey has α and β of a custom path at pathTimes, by which loading recognizes it.
const pathValuesKey = "path_values"

var pathTimes = [...]float64{0.1, 0.25, 0.5, 0.75, 0.9}

func getPathValues(path flow.Path) (values []float64) {
	for _, t := range pathTimes {
		values = append(values, path.At(t).Alpha, path.At(t).Beta)
	}
	return values
}

func (f file) putPath(path flow.Path) {
	if _, isStandard := path.(flow.StandardPath); !isStandard {
		f.Metadata[pathValuesKey] = strings.Trim(fmt.Sprint(getPathValues(path)), "[]")
	}
}

// matchesPath reports whether the file was saved with this path.
func (f file) matchesPath(path flow.PathFunc) bool {
	text := strings.NewReader(f.Metadata[pathValuesKey])
	for _, value := range getPathValues(path) {
		var saved float64
		if _, err := fmt.Fscan(text, &saved); err != nil || !(math.Abs(saved-value) <= 1e-9) {
			return false
		}
	}
	return true
}

// completeSpace fills in what the metadata can only refer to. A source that is not supplied stays
// the zero one, with which the model can still transport given points.
func (f file) completeSpace(space *flow.Space, own []flow.Extension) error {
	if f.predatesNormalization() {
		space.Normalization = new(flow.Normalization)
	}
	if sources := filter[*flow.Source](own); space.Source != nil && len(sources) > 0 && sources[0] != nil {
		space.Source = sources[0]
	}
	if space.Path != flow.StandardPath(setting.Custom) {
		return nil
	}
	paths := filter[flow.PathFunc](own)
	if i := slices.IndexFunc(paths, f.matchesPath); i >= 0 {
		space.Path = paths[i]
		return nil
	}
	if len(paths) == 0 {
		return errors.New("the network was trained on a custom path; supply it when loading, as a flow.PathFunc")
	}
	return fmt.Errorf("the supplied path is not the network's, whose α and β at t = %v are %.200s", pathTimes, f.Metadata[pathValuesKey])
}

// predatesNormalization reports whether the file's network reads the data's own units, whatever they are.
func (f file) predatesNormalization() bool {
	version, _ := f.version() // which read has checked
	return version < 3
}
