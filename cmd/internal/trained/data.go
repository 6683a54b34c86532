package trained

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/dataset"
)

// A model file may be shared, so it contains no path. Its Source is then Withheld, and the path of
// its data is in the SourceFile beside it.
const (
	Withheld   = "withheld"
	SourceFile = "data-source.txt"
)

// WithoutSource returns the Info with Withheld instead of any path.
func WithoutSource(info checkpoint.Info) checkpoint.Info {
	if info.Source != "" {
		info.Source = Withheld
	}
	return info
}

// findSource returns the path of the data of the model at a path, as far as that is known.
func findSource(modelPath, source string) string {
	if source != Withheld {
		return source
	}
	text, _ := os.ReadFile(filepath.Join(filepath.Dir(modelPath), SourceFile)) // without it, the data stay unknown
	return cmp.Or(strings.TrimSpace(string(text)), Withheld)
}

// Options returns the loader's options among those of a preparation.
func Options(p checkpoint.Preparation) dataset.Options {
	return dataset.Options{Size: p.Size, Shrink: p.Shrink, LabelColumn: p.LabelColumn, Channels: p.Channels}
}

// LoadData reads the images at the given path, or else those that an earlier Info names, or else MNIST,
// and prepares them as that Info says. It returns them with their own Info, for the caller to compare.
func LoadData(ctx context.Context, given string, earlier checkpoint.Info) (*dataset.Set, checkpoint.Info, error) {
	if given == "" && earlier.Source == Withheld {
		return nil, checkpoint.Info{}, errors.New("the model has no " + SourceFile + " beside it to say where its training data are; give them with -data")
	}
	source := cmp.Or(given, earlier.Source)
	data, err := read(ctx, source, Options(earlier.Preparation))
	err = NameDataFlag(err)
	if err != nil && source != given && ctx.Err() == nil {
		err = fmt.Errorf("%w\nIf the training data has moved, give its new path with -data", err)
	}
	if err == nil && source != "" {
		source, err = filepath.Abs(source)
	}
	if err != nil {
		return nil, checkpoint.Info{}, err
	}
	images := data.Train
	return data, checkpoint.Info{
		Height: images.Height, Width: images.Width, Channels: images.Channels,
		ClassNames: images.ClassNames, Fingerprint: images.Fingerprint(), Source: source, Preparation: earlier.Preparation,
	}, nil
}

// NameDataFlag returns err with the name of the flag in place of the dataset.Options field that it names, if any.
func NameDataFlag(err error) error {
	optionErr, ok := errors.AsType[*dataset.OptionError](err)
	if !ok {
		return err
	}
	flags := map[string]string{"Options.Size": "-size", "Options.LabelColumn": "-label-column", "Options.Channels": "-channels"}
	return errors.New(strings.Replace(err.Error(), optionErr.Field, flags[optionErr.Field], 1))
}

func read(ctx context.Context, source string, options dataset.Options) (*dataset.Set, error) {
	if source == "" {
		set, err := options.MNIST(ctx)
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w with -data DIR", err)
		}
		return set, err
	}
	return options.Load(ctx, source)
}

// DataName returns the path of the data, or the credit for MNIST.
func DataName(info checkpoint.Info) string { return cmp.Or(info.Source, dataset.MNISTCredit) }
