package checkpoint

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/setting"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

// Version is the format that this package writes, and the newest that it reads.
const Version = 4

// A kind is what a file holds.
type kind string

const (
	modelKind      kind = "model"
	classifierKind kind = "classifier"
	trainingKind   kind = "checkpoint"
)

const (
	versionKey = "flowgrad_version"
	kindKey    = "kind"
	networkKey = "network" // the kind of network, which a checkpoint's own kind does not tell
)

// ErrNotFinite is wrapped by the error for weights that hold a NaN or an infinity, which are
// neither saved nor loaded.
var ErrNotFinite = errors.New("not finite")

type file safetensors.File[float32]

// save writes tensors that belong to a learner, with any metadata beyond its own.
func save(path string, k kind, learner flow.Learner, info Info, tensors map[string]flow.Tensor, more map[string]string) error {
	f := file{tensors, map[string]string{versionKey: strconv.Itoa(Version), kindKey: string(k)}}
	maps.Copy(f.Metadata, more)
	if err := cmp.Or(f.describe(learner, info), f.checkFinite()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return atomicfile.Write(path, func(w io.Writer) error { return safetensors.WriteChecked(w, safetensors.File[float32](f)) })
}

// describe writes the metadata of a learner and its data.
func (f file) describe(learner flow.Learner, info Info) error {
	f.putPath(learner.Space().Path)
	switch learner := learner.(type) {
	case Model:
		config := learner.Config()
		f.Metadata[networkKey] = string(modelKind)
		f.put(slices.Concat(setting.OfModel(&config), getDesignSettings(&config, learner.Design())))
		if info.Image() == (flow.ImageSize{}) {
			info.Height, info.Width, info.Channels = config.Image.Height, config.Image.Width, config.Image.Channels
		}
		return f.putInfo(info, config.Space)
	case Classifier:
		f.Metadata[networkKey] = string(classifierKind)
		f.put(setting.OfClassifier(new(learner.Config())))
		return f.putInfo(info, learner.Space())
	}
	return fmt.Errorf("a %T is neither a model nor a classifier, and embeds neither", learner)
}

func read(r io.Reader, expected kind) (file, error) {
	content, err := safetensors.Read[float32](bufio.NewReader(r))
	if err != nil {
		return file{}, err
	}
	f := file(content)
	_, err = f.version()
	return f, cmp.Or(err, f.checkKind(expected), f.checkFinite())
}

func (f file) version() (int, error) {
	text, ok := f.Metadata[versionKey]
	version, err := strconv.Atoi(text)
	switch {
	case !ok:
		return 0, fmt.Errorf("the metadata has no %s: the file is not flowgrad's, or was saved again without its metadata", versionKey)
	case err != nil || version < 1:
		return 0, fmt.Errorf("%.40q is not a format version", text)
	case version > Version:
		return 0, fmt.Errorf("the file has format version %d, but this release reads only up to %d; update flowgrad", version, Version)
	}
	return version, nil
}

// checkKind lets a checkpoint stand for the network in it.
func (f file) checkKind(expected kind) error {
	got := kind(f.Metadata[kindKey])
	if got == trainingKind && expected != trainingKind {
		got = kind(f.Metadata[networkKey])
	}
	switch got {
	case expected:
		return nil
	case modelKind, classifierKind:
		return fmt.Errorf("this is a %s, not a %s", got, expected)
	default:
		return fmt.Errorf("the file's kind is %.40q, not %s", got, expected)
	}
}

func (f file) checkFinite() error {
	for _, name := range slices.Sorted(maps.Keys(f.Tensors)) {
		for _, x := range f.Tensors[name].Clone().Data() { // a parameter whose own Data is taken is never packed again
			if !(-math.MaxFloat32 <= x && x <= math.MaxFloat32) {
				return fmt.Errorf("tensor %.100q holds %v, which is %w", name, x, ErrNotFinite)
			}
		}
	}
	return nil
}

func (f file) put(settings setting.Table) {
	for _, s := range settings {
		f.Metadata[s.Key] = s.Value.String()
	}
}

// get requires every key of the file's version, so that no file's meaning depends on the defaults of the release that reads it.
func (f file) get(settings setting.Table) error {
	version, _ := f.version() // which read has checked
	for _, s := range settings {
		if s.Since > version {
			continue
		}
		text, ok := f.Metadata[s.Key]
		if !ok {
			return fmt.Errorf("the metadata has no %s", s.Key)
		}
		if err := s.Value.Set(text); err != nil {
			return fmt.Errorf("the metadata's %s is %.40q, but %w", s.Key, text, err)
		}
	}
	return nil
}
