// Ch12 trains a VAE on MNIST, and a guided flow in its latent space. With -compare, it also trains the default
// pixel-space network for the same time, and scores both.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/metrics"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

const (
	maxSampleCount = 2000
	minImageCount  = 2 * metrics.MinPoints // that the evaluation classifier needs; also the figure's columns
)

// trainLatentFlow fits the default network for vectors, at a size that suits the short run.
func trainLatentFlow(ctx context.Context, latents flow.Points, stepCount int) (*flow.Model, flow.FitReport, error) {
	return flow.Fit(ctx, latents, flow.FitOptions{Configure: func(config *flow.Config, plan *flow.Plan) {
		config.Width, config.Inner, config.Depth, config.Times = 128, 128, 3, flow.Times{Deviation: 1, Uniform: 0.2}
		plan.Steps, plan.Rate = stepCount, 5e-3
	}})
}

// A sampleSet is one row of the figure and of the table of scores.
type sampleSet struct {
	name     string
	images   flow.Tensor
	duration time.Duration // of sampling, or 0
}

// sampleWithCFG samples a model at w = 1 and 2, and applies decode to get images.
func sampleWithCFG(ctx context.Context, name string, model *flow.Model, labels []int, decode func(flow.Tensor) flow.Tensor) (sets []sampleSet, err error) {
	for _, w := range []float64{1, 2} {
		start := time.Now()
		samples, err := flow.Sampler{Field: model, Guidance: flow.CFG{W: w}}.Sample(ctx, labels)
		if err != nil {
			return nil, err
		}
		images := decode(samples.X)
		sets = append(sets, sampleSet{fmt.Sprintf("%s, w = %v", name, w), images, time.Since(start)})
	}
	return sets, nil
}

func saveFigure(path string, sets []sampleSet) error {
	var rows []flow.Tensor
	for _, set := range sets {
		rows = append(rows, set.images.Rows(0, minImageCount))
	}
	return flow.ImageSize{Height: 28, Width: 28, Channels: 1}.MakeGrid(tensor.Concat(0, rows...), minImageCount).SavePNG(path)
}

type options struct {
	stepCount, imageCount int
	klWeight              float64
	compare               bool
	path                  string
}

// loadDigits returns MNIST with at most imageCount training and test images.
func loadDigits(ctx context.Context, imageCount int) (*dataset.Set, error) {
	mnist, err := dataset.MNIST(ctx)
	if err != nil {
		return nil, err
	}
	for _, images := range []*dataset.Images{mnist.Train, mnist.Test} {
		count := min(imageCount, images.Len())
		images.Pixels, images.Labels = images.Pixels[:count*pixelCount], images.Labels[:count]
	}
	return mnist, nil
}

func run(ctx context.Context, o options) error {
	mnist, err := loadDigits(ctx, o.imageCount)
	if err != nil {
		return err
	}
	fmt.Println("# Training\n" + dataset.MNISTCredit)
	digits, start := mnist.Train, time.Now()
	autoencoder, loss := trainVAE(digits, float32(o.klWeight), o.stepCount)
	fmt.Printf("VAE: %d steps, last loss %.1f, after %.1f s\n", o.stepCount, loss, time.Since(start).Seconds())
	latents := autoencoder.encodeAll(digits)
	model, report, err := trainLatentFlow(ctx, latents, o.stepCount)
	if err != nil {
		return err
	}
	trainingTime := time.Since(start)
	fmt.Printf("latent flow: %d steps, held-out loss %.3f, after %.1f s\n", report.Step, report.HeldOutLoss, trainingTime.Seconds())

	indices := nn.Minibatch(tensor.RandPerm(tensor.NewRNG(4), digits.Len())[:min(maxSampleCount, digits.Len())])
	labels := indices.Select(digits.Labels)
	sets, err := sampleWithCFG(ctx, "latent flow", model, labels, autoencoder.decode)
	if err != nil {
		return err
	}
	sets = append([]sampleSet{
		{name: "training digits", images: readImages(digits, indices)},
		{name: "reconstructions", images: autoencoder.decode(latents.X.Gather(0, indices))},
		{name: "VAE prior", images: autoencoder.decode(tensor.Normal[float32](tensor.NewRNG(3), len(labels), latentSize))},
	}, sets...)
	if o.compare {
		if sets, err = compareWithDefault(ctx, mnist, trainingTime, labels, sets); err != nil {
			return err
		}
	}
	if err := saveFigure(o.path, sets); err != nil {
		return err
	}
	fmt.Println("\n# Figure\nwrote", o.path)
	return nil
}

func main() {
	var o options
	flag.IntVar(&o.stepCount, "steps", 4000, "training steps for the VAE, and for the latent flow")
	flag.IntVar(&o.imageCount, "images", 60_000, "use only the first `N` training and test images")
	flag.Float64Var(&o.klWeight, "kl", 0.3, "the weight of the KL divergence in the VAE's loss")
	flag.BoolVar(&o.compare, "compare", false, "also train the default network for the same time, and score both")
	flag.StringVar(&o.path, "out", "latent-digits.png", "the PNG file to write")
	if flag.Parse(); o.stepCount < 1 || o.imageCount < minImageCount || !(o.klWeight >= 0) {
		log.Fatalf("-steps=%d, -images=%d and -kl=%v must be at least 1, %d and 0", o.stepCount, o.imageCount, o.klWeight, minImageCount)
	}
	if err := run(context.Background(), o); err != nil {
		log.Fatal(err)
	}
}
