// Export-onnx writes a trained model's guided sampler, or its velocity field, as an ONNX file.
// Run it with -h for the flags, or see docs/onnx.md.
package main

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/export"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

const help = `
Writes a model's whole guided sampler as an ONNX file, by default for the newest model under runs.
Its inputs are noise (float32 [n, dim]), labels (int64 [n], with -1 for any class) or conditions,
and the guidance weight w (a float32 scalar). Its output is samples (float32 [n, dim]).

Examples:
  export-onnx                                   the sampler, in model.onnx
  export-onnx -model runs/002 -steps 2          a student
  export-onnx -solver heun -interval 0.2,0.6    another solver, and guidance at only some times
  export-onnx -velocity -o velocity.onnx        the velocity field, for a solver of your own`

func main() { cli.Main("export-onnx", exportModel) }

type options struct {
	modelPath, outputPath  string
	exportsVelocity, force bool
	settings               sampling.Settings
}

func parseOptions(args []string, stdout io.Writer) (*options, error) {
	o, flags := &options{settings: sampling.Defaults()}, cli.NewFlags("export-onnx", help)
	flags.StringVar(&o.modelPath, "model", "", "the model's `FILE`, or its run directory (default the newest under runs)")
	flags.StringVar(&o.outputPath, "o", "model.onnx", "write this .onnx `FILE`, which may hold an earlier export")
	flags.BoolVar(&o.force, "force", false, "let -o replace any file")
	flags.BoolVar(&o.exportsVelocity, "velocity", false, "export the guided velocity at inputs x and t, instead of the sampler")
	o.settings.RegisterExportable(flags.FlagSet)
	if err := flags.Parse(args, stdout); err != nil {
		return nil, err
	}
	if !strings.EqualFold(filepath.Ext(o.outputPath), ".onnx") {
		return nil, cli.Usagef("-o %s must end in .onnx", o.outputPath)
	}
	for _, name := range []string{"solver", "steps", "interval"} {
		if o.exportsVelocity && flags.Given(name) {
			return nil, cli.Usagef("-%s does nothing with -velocity", name)
		}
	}
	if err := o.settings.Validate(); err != nil {
		return nil, cli.Usagef("%w", err)
	}
	return o, nil
}

func exportModel(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseOptions(args, stdout)
	if err != nil {
		return err
	}
	if !o.force && isForeignFile(o.outputPath) {
		return fmt.Errorf("%s exists, and was not exported by flowgrad; choose another -o, or replace it with -force", o.outputPath)
	}
	networks, err := trained.Load(o.modelPath)
	if err != nil {
		return err
	}
	for _, note := range networks.Notes {
		fmt.Fprintln(stderr, "Note:", note)
	}
	write, description, err := o.selectGraph(networks)
	if err != nil {
		return err
	}
	err = atomicfile.Write(o.outputPath, func(w io.Writer) error { return errors.Join(write(w), context.Cause(ctx)) })
	if settingErr, ok := errors.AsType[*flow.SettingError](err); ok {
		return cli.Usagef("%s: %w", networks.ModelPath, settingErr)
	} else if err != nil {
		return err
	}
	file, err := os.Stat(o.outputPath)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "Model  %s\nGraph  %s\nWrote  %s: %.1f MB\n", networks.ModelPath, description, o.outputPath, float64(file.Size())/1e6)
	return nil
}

// isForeignFile reports whether path is a nonempty file that package onnx did not write.
func isForeignFile(path string) bool {
	const producerField = "\x12\x08flowgrad" // ModelProto.producer_name, which follows the 2 bytes of ir_version
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	field := make([]byte, len(producerField))
	if file, err := os.Open(path); err == nil {
		_, _ = file.ReadAt(field, 2) // an unreadable file counts as foreign
		_ = file.Close()
	}
	return string(field) != producerField
}

// selectGraph returns the function that writes the file, and a description of its graph.
func (o *options) selectGraph(networks *trained.Networks) (write func(io.Writer) error, description string, err error) {
	model, info := networks.Model, networks.Info
	classNames, err := json.Marshal(info.ClassNames)
	if err != nil {
		return nil, "", err
	}
	metadata := map[string]string{
		"class_names": string(classNames), "image_height": strconv.Itoa(info.Height), "image_width": strconv.Itoa(info.Width),
		"image_channels": strconv.Itoa(info.Channels),
	}
	if o.exportsVelocity {
		return func(w io.Writer) error { return export.Velocity(w, model, metadata) }, "the guided velocity", nil
	}
	settings := o.settings.For(model)
	settings.W = model.GuidanceRange().Least // any valid weight, as the graph's is an input
	sampler, err := settings.Sampler(model, sampling.Helpers{})
	if err != nil {
		return nil, "", cli.Usagef("%s: %w", networks.ModelPath, err)
	}
	return func(w io.Writer) error { return export.Sampler(w, sampler, metadata) }, settings.Method(), nil
}
