package main

import (
	"context"
	"fmt"
	"io"

	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
)

// inputs are the networks and the images of a sweep. Their Notes go in the report.
type inputs struct {
	*trained.Networks
	data            *dataset.Set
	dataDescription string // without its path
	rows            []sampling.Settings
}

func load(ctx context.Context, o *options, stderr io.Writer) (in *inputs, err error) {
	in = &inputs{}
	if in.Networks, err = trained.Load(o.model); err != nil {
		return nil, err
	}
	if most := flow.MaxSampleValues / in.Model.Space().Dim; o.samples > most {
		return nil, fmt.Errorf("%s: its images are so large that -n can be at most %d", in.ModelPath, most)
	}
	if err := in.selectStudentRows(o); err != nil {
		return nil, err
	} else if in.rows != nil {
		return in, in.loadData(ctx, o.data)
	}
	if o.weak != "" {
		if err := in.LoadWeak(o.weak); err != nil {
			return nil, err
		}
	}
	if anyReads(o.rows(true), "classifier") {
		err := in.LoadClassifier(o.classifier)
		if asked := o.classifier != "" || o.guidances != nil; err != nil && asked {
			return nil, err
		} else if err != nil {
			fmt.Fprintln(stderr, "Note:", err) // it contains paths, which the report must not
			in.Notes = append(in.Notes, "No classifier guidance: found no usable classifier for this model.")
		}
	}
	o.resolveAutoSolver(in.Model)
	in.rows = o.rows(in.Helpers.Classifier != nil)
	return in, in.loadData(ctx, o.data)
}

func (in *inputs) loadData(ctx context.Context, given string) error {
	data, info, err := trained.LoadData(ctx, given, in.Info)
	if err != nil {
		return err
	}
	dataName := trained.DataName(info)
	if in.data, in.dataDescription = data, dataName; info.Source != "" {
		in.dataDescription = fmt.Sprintf("%d training images of %v, fingerprint %.12s", data.Train.Len(), info.Image(), info.Fingerprint)
	}
	if train, space := data.Train, in.Model.Space(); in.Info.Height > 0 {
		err = in.Info.CheckFit(info)
	} else if train.Dim() != space.Dim || train.Classes() != space.Classes { // a model saved from Go may not describe its images
		err = fmt.Errorf("it has %d values in an image and %d classes, but the model has %d and %d", train.Dim(), train.Classes(), space.Dim, space.Classes)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s is incompatible with %s: %w; give the model's data with -data PATH", dataName, in.ModelPath, err)
	case in.Info.Fingerprint == "" || in.Info.Fingerprint == info.Fingerprint:
	case given == "":
		return fmt.Errorf("%s no longer holds the images that %s was trained on; give those with -data PATH, or give these to score against them anyway", dataName, in.ModelPath)
	default:
		in.Notes = append(in.Notes, "The model was trained on other images than these, so nearest and close cannot detect memorization.")
	}
	if in.Info.Preparation.Flip {
		in.Notes = append(in.Notes, "The model was trained with -flip, and nearest and close do not detect flipped copies.")
	}
	return nil
}
