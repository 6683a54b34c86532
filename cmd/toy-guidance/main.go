// Toy-guidance plots what guidance does to three Gaussians in the plane: the tilted density that it
// is often said to sample, beside where guided samples really land.
package main

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/picture"
	"github.com/flowgrad/flowgrad/flow/mixture"
)

func main() { cli.Main("toy-guidance", run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stdout)
	if err != nil {
		return err
	}
	truth := mixture.ThreeGaussians(o.config.Path)
	field, helpers, err := o.networks(ctx, truth, stderr)
	if err != nil {
		return err
	}
	var columns []column
	for _, o.settings.W = range o.weights {
		sampler, err := o.settings.Sampler(field, helpers)
		if err != nil {
			return err
		}
		sampler.Seed = o.seed
		c, err := measure(ctx, truth, sampler, o.settings.W, o.perClass)
		if err != nil {
			return fmt.Errorf("at w = %v: %w", o.settings.W, err)
		}
		columns = append(columns, c)
	}
	if err := picture.SavePNG(o.out, drawFigure(o.title(), columns)); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%s\n\n", o.title())
	if err := printTable(stdout, columns); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "\nWrote %s\n", o.out)
	return nil
}

func printTable(w io.Writer, columns []column) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "w\tpaper's w\ttilted radius\tsampled radius\ttilted std\tsampled std\taccuracy\tNFE\t")
	for _, c := range columns {
		evaluations := fmt.Sprintf("%.0f", c.samples.Evaluations)
		if c.samples.ClassifierEvaluations > 0 {
			evaluations += fmt.Sprintf(" + %.0f classifier", c.samples.ClassifierEvaluations)
		}
		fmt.Fprintf(table, "%.6g\t%.6g\t%.2f\t%.2f\t%.2f\t%.2f\t%.1f%%\t%s\t\n",
			c.w, c.w-1, c.tilted.radius, c.sampled.radius, c.tilted.std, c.sampled.std, 100*c.accuracy, evaluations)
	}
	return table.Flush()
}
