package checkpoint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/setting"
)

// Info describes the data that a network was trained on. Any field may be omitted when saving.
type Info struct {
	// A point is an image of Height×Width×Channels values, in that order. All are 0 for other data.
	Height, Width, Channels int
	ClassNames              []string // one for each class; "0", "1" and so on if omitted
	Fingerprint             string   // of the training set, as dataset.Images gives it
	Source                  string   // the path of the data; empty for the built-in MNIST
	Preparation             Preparation
	// TeacherFingerprint is the SHA-256, in hex, of the [TeacherFile] that a student was distilled from, or empty.
	TeacherFingerprint string

	// StepsLeft is positive if a network was loaded from the checkpoint of an unfinished run. It is not saved.
	StepsLeft int
}

// A Preparation records the preprocessing of the files at [Info.Source]. Except for Flip, its fields are those of
// dataset.Options.
type Preparation struct {
	Size        struct{ Height, Width int } `json:",omitzero"`
	Shrink      bool                        `json:",omitzero"`
	LabelColumn string                      `json:",omitzero"`
	Channels    string                      `json:",omitzero"`
	Flip        bool                        `json:",omitzero"` // whether training used random horizontal flips
}

// Image returns the size of an image, whose Picture method renders a sample.
func (info Info) Image() flow.ImageSize {
	return flow.ImageSize{Height: info.Height, Width: info.Width, Channels: info.Channels}
}

// CheckFit returns an error that says why a network trained on the other data cannot guide one trained on this.
// It allows other images of the same size and classes, which only the fingerprints distinguish.
func (info Info) CheckFit(other Info) error {
	sameData := info.Fingerprint != "" && info.Fingerprint == other.Fingerprint
	switch {
	case info.Image() != other.Image():
		return fmt.Errorf("its images are %v, not %v", other.Image(), info.Image())
	case len(info.ClassNames) != len(other.ClassNames):
		return fmt.Errorf("it has %d classes, not %d", len(other.ClassNames), len(info.ClassNames))
	case !sameData && !slices.Equal(info.ClassNames, other.ClassNames):
		return errors.New("its class names differ")
	}
	return nil
}

const (
	classNamesKey  = "class_names"
	fingerprintKey = "data_fingerprint"
	sourceKey      = "data_source"
	preparationKey = "data_preparation"
	teacherKey     = "teacher_fingerprint"
)

func (f file) putInfo(info Info, space flow.Space) error {
	if len(info.ClassNames) == 0 {
		info.ClassNames = make([]string, space.Classes)
		for y := range info.ClassNames {
			info.ClassNames[y] = strconv.Itoa(y)
		}
	}
	names, err := json.Marshal(info.ClassNames)
	if err != nil {
		return err
	}
	preparation, err := json.Marshal(info.Preparation)
	if err != nil {
		return err
	}
	f.put(setting.OfImage(&info.Height, &info.Width, &info.Channels))
	f.Metadata[classNamesKey], f.Metadata[fingerprintKey] = string(names), info.Fingerprint
	f.Metadata[sourceKey], f.Metadata[preparationKey] = strings.ToValidUTF8(info.Source, "\uFFFD"), string(preparation)
	if info.TeacherFingerprint != "" {
		f.Metadata[teacherKey] = info.TeacherFingerprint
	}
	return info.check(space)
}

func (f file) info(space flow.Space) (Info, error) {
	info := Info{Fingerprint: f.Metadata[fingerprintKey], Source: f.Metadata[sourceKey], TeacherFingerprint: f.Metadata[teacherKey]}
	if err := f.get(setting.OfImage(&info.Height, &info.Width, &info.Channels)); err != nil {
		return Info{}, err
	}
	if err := json.Unmarshal([]byte(f.Metadata[classNamesKey]), &info.ClassNames); err != nil {
		return Info{}, fmt.Errorf("the metadata's %s is not a JSON list of strings: %w", classNamesKey, err)
	}
	if err := json.Unmarshal([]byte(cmp.Or(f.Metadata[preparationKey], "{}")), &info.Preparation); err != nil {
		return Info{}, fmt.Errorf("the metadata's %s is not a JSON object of options: %w", preparationKey, err)
	}
	return info, info.check(space)
}

func (info Info) check(space flow.Space) error {
	if len(info.ClassNames) != space.Classes {
		return fmt.Errorf("there are %d class names for %d classes", len(info.ClassNames), space.Classes)
	}
	return info.Image().Check(space.Dim)
}
