package playground

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/internal/pixel"
)

// Limits on a sample grid. Large images get fewer samples, and then fewer frames.
const (
	maxSamples          = 100
	maxGridValues       = 1 << 19
	maxTrajectoryValues = 1 << 23 // in all the frames that are sent
)

// Digits is a model of grayscale or color images.
type Digits struct {
	Networks
	Name    string
	Info    checkpoint.Info
	Teacher flow.Field // of a model that is a student, or nil
}

type digitsSetup struct {
	Name       string   `json:"name"`
	Height     int      `json:"height"`
	Width      int      `json:"width"`
	Channels   int      `json:"channels"`
	Classes    []string `json:"classes"`
	MaxSamples int      `json:"maxSamples"`
	Student    bool     `json:"student"`
	Teacher    bool     `json:"teacher"` // the student's teacher is loaded
	samplerOptions
}

func (d *Digits) newSetup(ctx context.Context) *digitsSetup {
	return &digitsSetup{
		d.Name, d.Info.Height, d.Info.Width, d.Info.Channels, d.Info.ClassNames, d.maxSamples(),
		d.isStudent(), d.Teacher != nil, d.listOptions(ctx),
	}
}

func (d *Digits) maxSamples() int { return min(max(maxGridValues/d.Field.Space().Dim, 1), maxSamples) }

type gridRequest struct {
	controls
	Labels     []int `json:"labels"`
	Trajectory bool  `json:"trajectory"` // every frame, and not only the one at Time
	Teacher    bool  `json:"teacher"`    // sample the teacher instead, which ignores the guidance method, solver and steps
}

func (d *Digits) newGridSampler(request gridRequest) (flow.Sampler, error) {
	if request.Teacher {
		return d.newTeacherSampler(request.controls)
	}
	return d.newSampler(request.controls, sampling.ForImages())
}

type gridResponse struct {
	// Frames hold the samples' pixels, uncompressed: on one machine, a codec costs more than it saves.
	Frames [][]uint8 `json:"frames"`
	Times  []float64 `json:"times"` // of the frames
	cost
}

func (d *Digits) sampleGrid(ctx context.Context, request gridRequest) (gridResponse, error) {
	if n := len(request.Labels); n < 1 || n > d.maxSamples() {
		return gridResponse{}, inputErrorf("classes", "the number of samples is %d, but must be from 1 to %d", n, d.maxSamples())
	}
	sampler, err := d.newGridSampler(request)
	if err != nil {
		return gridResponse{}, err
	}
	sampler.Trajectory = request.Trajectory || request.Time < 1
	samples, cost, err := timeSampling(ctx, sampler, request.Labels)
	if err != nil {
		return gridResponse{}, err
	}
	response := gridResponse{cost: cost}
	switch {
	case request.Trajectory:
		intervalCount := min(max(maxTrajectoryValues/samples.X.Size()-1, 1), sampler.Steps)
		for frame := range intervalCount + 1 {
			step := frame * sampler.Steps / intervalCount
			response.addFrame(samples.Times[step], samples.Trajectory[step])
		}
	case request.Time < 1:
		step := findNearest(samples.Times, request.Time)
		response.addFrame(samples.Times[step], samples.Trajectory[step])
	default:
		response.addFrame(1, samples.X)
	}
	return response, nil
}

func (r *gridResponse) addFrame(t float64, x flow.Tensor) {
	pixels := make([]uint8, x.Size())
	pixel.Quantize(pixels, x.Data())
	r.Frames, r.Times = append(r.Frames, pixels), append(r.Times, t)
}

// findNearest returns the index of the time that is closest to t.
func findNearest(times []float64, t float64) int {
	return slices.Index(times, slices.MinFunc(times, func(a, b float64) int { return cmp.Compare(math.Abs(a-t), math.Abs(b-t)) }))
}
