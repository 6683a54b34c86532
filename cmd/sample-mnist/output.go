package main

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"io"
	"math"
	"slices"
	"time"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/picture"
	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

// A job is the samples to generate.
type job struct {
	*trained.Networks
	sampler flow.Sampler
	n       int
	cycle   []int // sample i has label cycle[i mod len(cycle)]

	progress    *cli.Progress
	evaluations float64 // so far, over all samples
	samplerErr  error   // of the sampler, as opposed to one of writing the file
}

// A fileFormat is a kind of output file.
type fileFormat struct {
	limit     int // samples
	maxPixels int // in one frame; 0 if the format is not an image
	write     func(ctx context.Context, j *job, w io.Writer) error
	trailer   trailer
}

var fileFormats = map[string]fileFormat{
	".png": {10_000, 1 << 26, writePNG, pngTrailer},
	".gif": {1000, 1 << 22, writeGIF, gifTrailer},
	".npz": {dataset.MaxImages, 0, writeNPZ, zipTrailer},
}

const maxFrames = 51

func (f fileFormat) check(j *job) error {
	if f.maxPixels == 0 {
		return nil
	}
	blank := j.format().ByteTiles(make([]uint8, j.dim()))
	if size := picture.Size(j.grid(slices.Repeat(blank, j.n))); size.X*size.Y > f.maxPixels || max(size.X, size.Y) > math.MaxUint16 {
		return cli.Usagef("%d samples would make an image of %d×%d pixels, above the limit of %d in total; lower -n, or write a .npz", j.n, size.X, size.Y, f.maxPixels)
	}
	return nil
}

// save generates the samples into a file that ends in the marker.
func (f fileFormat) save(ctx context.Context, j *job, path string) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		return f.trailer.write(w, func(w io.Writer) error { return f.write(ctx, j, w) })
	})
}

func (j *job) dim() int { return j.sampler.Field.Space().Dim }

func (j *job) format() picture.Format { return picture.Format(j.Info.Image()) }

func (j *job) labels(first, end int) []int {
	labels := make([]int, end-first)
	for i := range labels {
		labels[i] = j.cycle[(first+i)%len(j.cycle)]
	}
	return labels
}

// forEachChunk generates the samples in chunks, so that memory does not grow with their number.
func (j *job) forEachChunk(ctx context.Context, use func(flow.Samples) error) error {
	const maxChunkValues, maxChunkSize = 1 << 22, 1536
	sampler, frames := j.sampler, 1
	if sampler.Trajectory {
		frames += sampler.Steps
	}
	chunkSize := min(max(maxChunkValues/j.dim()/frames, 1), maxChunkSize)
	for sampler.First < j.n {
		end := min(sampler.First+chunkSize, j.n)
		samples, err := sampler.Sample(ctx, j.labels(sampler.First, end))
		if err != nil {
			j.samplerErr = err
			return err
		}
		if err := use(samples); err != nil {
			return err
		}
		j.evaluations += samples.Evaluations * float64(end-sampler.First)
		sampler.First = end
		j.progress.Update(end, "")
	}
	return nil
}

// grid lays out the samples in order. Rows hold whole cycles of labels where that fits, so that each column is one class.
func (j *job) grid(tiles []image.Image) picture.Panel {
	const maxColumns = 32
	if interpolation := j.sampler.Walk; interpolation.Length > 0 {
		from, to := picture.Caption(j.Info.ClassNames, j.cycle[0]), picture.Caption(j.Info.ClassNames, interpolation.To)
		return picture.Panel{Title: fmt.Sprintf("from %s to %s", from, to), Tiles: tiles, Columns: min(j.n, maxColumns)}
	}
	side, period := math.Sqrt(float64(j.n)), min(len(j.cycle), j.n)
	if float64(period) > max(maxColumns, 2*side) {
		return picture.Panel{Tiles: tiles}
	}
	p := picture.Panel{Tiles: tiles, Columns: period * max(int(math.Round(side/float64(period))), 1)}
	for _, y := range j.labels(0, p.Columns) {
		p.ColumnCaptions = append(p.ColumnCaptions, picture.Caption(j.Info.ClassNames, y))
	}
	return p
}

func writePNG(ctx context.Context, j *job, w io.Writer) error {
	var tiles []image.Image
	err := j.forEachChunk(ctx, func(s flow.Samples) error {
		tiles = append(tiles, j.format().Tiles(s.X.Data())...)
		return nil
	})
	if err != nil {
		return err
	}
	return picture.WritePNG(w, picture.Draw(j.grid(tiles)))
}

func writeGIF(ctx context.Context, j *job, w io.Writer) error {
	j.sampler.Trajectory = true
	frames := make([][]image.Image, min(j.sampler.Steps+1, maxFrames))
	step := func(frame int) int { return frame * j.sampler.Steps / (len(frames) - 1) }
	err := j.forEachChunk(ctx, func(s flow.Samples) error {
		for i := range frames {
			frames[i] = append(frames[i], j.format().Tiles(s.Trajectory[step(i)].Data())...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	var animation picture.Animation
	for i, tiles := range frames {
		if err := ctx.Err(); err != nil {
			return err
		}
		panel := j.grid(tiles)
		panel.Title = fmt.Sprintf("t = %.2f", j.sampler.Times()[step(i)])
		animation.Add(picture.Draw(panel))
		frames[i] = nil
	}
	return animation.WriteGIF(w, 2500*time.Millisecond)
}

func writeNPZ(ctx context.Context, j *job, w io.Writer) error {
	shape := []int{j.n, j.Info.Height, j.Info.Width}
	if j.Info.Channels > 1 {
		shape = append(shape, j.Info.Channels)
	}
	archive := npy.NewArchiveWriter(w, npy.Stored)
	if err := archive.Begin("images", npy.Uint8, shape...); err != nil {
		return err
	}
	err := j.forEachChunk(ctx, func(s flow.Samples) error {
		pixels := make([]uint8, s.X.Size())
		dataset.Quantize(pixels, s.X.Data())
		return archive.Append(npy.Of(pixels))
	})
	if err != nil {
		return err
	}
	return cmp.Or(j.writeLabels(archive), archive.Close())
}

func (j *job) writeLabels(archive *npy.ArchiveWriter) error {
	const chunkSize = 1 << 16
	err := archive.Begin("labels", npy.Int64, j.n)
	for first := 0; first < j.n && err == nil; first += chunkSize {
		labels := j.labels(first, min(first+chunkSize, j.n))
		for i := range labels {
			if interpolation := j.sampler.Walk; interpolation.Length > 0 && 2*(first+i) >= j.n { // an interpolated sample has the label of the nearer end
				labels[i] = interpolation.To
			}
		}
		err = archive.Append(npy.Of(labels))
	}
	return err
}
