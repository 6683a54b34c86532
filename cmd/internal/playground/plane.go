package playground

import (
	"context"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

const (
	plotExtent   = 3.2 // the plot spans ±plotExtent on each axis
	densityCells = 80  // along each side
	arrowCells   = 17
	planeSamples = 300
)

// A plane has the three Gaussians, which are their own exact field and classifier, and the models
// that are trained on a user's points.
type plane struct {
	exact     Networks
	gaussians *mixture.Mixture
	trainingCache
}

func newPlane() *plane {
	gaussians := mixture.ThreeGaussians(flow.Linear)
	return &plane{exact: Networks{Field: uniformStepField{gaussians}, Helpers: sampling.Helpers{Classifier: gaussians, Weak: gaussians.Blurred()}}, gaussians: gaussians}
}

// A uniformStepField defaults to Euler's method, whose frames are evenly spaced along the page's time slider.
type uniformStepField struct{ *mixture.Mixture }

func (uniformStepField) Solver() flow.Solver { return flow.Euler{} }

type planeSetup struct {
	PlotExtent        float64              `json:"reach"`
	Gaussians         []mixture.Component  `json:"gaussians"`
	MaxPoints         int                  `json:"maxPoints"`
	SnapshotInterval  int                  `json:"stageSteps"`
	MaxTrainingSteps  int                  `json:"lessonSteps"`
	WeightRangesByEta map[int]weightRanges `json:"weightRangesByEta"` // of trained models
	samplerOptions
}

func (p *plane) newSetup(ctx context.Context) planeSetup {
	return planeSetup{plotExtent, p.gaussians.Components(), maxPoints, snapshotInterval, maxTrainingSteps, findWeightRangesByEta(ctx), p.exact.listOptions(ctx)}
}

// A planeRequest is the controls, and the model that they act on.
type planeRequest struct {
	controls
	Training *trainingConfig `json:"lesson"` // or nil for the three Gaussians
}

// newSampler also returns the classes that have data.
func (p *plane) newSampler(ctx context.Context, request planeRequest) (sampler flow.Sampler, classes []int, err error) {
	networks, classes := p.exact, []int{0, 1, 2}
	if request.Training != nil {
		if networks, err = p.getNetworks(ctx, *request.Training); err != nil {
			return flow.Sampler{}, nil, err
		}
		classes = slices.Compact(slices.Sorted(slices.Values(request.Training.newDataset().Labels)))
	}
	sampler, err = networks.newSampler(request.controls, sampling.Defaults())
	return sampler, classes, err
}

type trajectoriesResponse struct {
	Labels []int       `json:"labels"`
	Frames [][]float32 `json:"frames"` // x and y of each point after each step
	Times  []float64   `json:"times"`  // of the frames
	cost
}

func (p *plane) sampleTrajectories(ctx context.Context, request planeRequest) (trajectoriesResponse, error) {
	sampler, classes, err := p.newSampler(ctx, request)
	if err != nil {
		return trajectoriesResponse{}, err
	}
	sampler.Trajectory = true
	labels := slices.Repeat(classes, planeSamples/len(classes))
	samples, cost, err := timeSampling(ctx, sampler, labels)
	response := trajectoriesResponse{Labels: labels, Times: samples.Times, cost: cost}
	for _, frame := range samples.Trajectory {
		response.Frames = append(response.Frames, frame.Data())
	}
	return response, err
}

type fieldRequest struct {
	planeRequest
	Class int `json:"class"` // whose field is drawn
}

// A fieldResponse holds square grids, row by row from the top.
type fieldResponse struct {
	Densities [][]uint8 `json:"densities,omitempty"` // tilted, for each of the three Gaussians; 255 is its maximum
	Field     []float32 `json:"field"`               // x and y of the guided velocity
}

func (p *plane) evaluateField(ctx context.Context, request fieldRequest) (fieldResponse, error) {
	sampler, _, err := p.newSampler(ctx, request.planeRequest)
	if err != nil {
		return fieldResponse{}, err
	}
	sampler.Solver, sampler.Start = velocityProbe{request.Time, sampler.Times()}, newCellCenters(arrowCells)
	velocities, err := sampler.Sample(ctx, slices.Repeat([]int{request.Class}, arrowCells*arrowCells))
	if err != nil {
		return fieldResponse{}, err
	}
	response := fieldResponse{Field: velocities.X.Data()}
	if !request.isWeighted() {
		request.W = 1
	}
	if request.Training == nil {
		response.Densities = p.computeDensities(request.Time, request.W)
	}
	return response, nil
}

func (p *plane) computeDensities(t, w float64) (densities [][]uint8) {
	tape, points := autograd.NewInferenceTape[float32](), newCellCenters(densityCells)
	for class := range p.gaussians.Space().Classes {
		tape.Reset()
		logDensities := p.gaussians.LogTilted(tape.Const(points), t, slices.Repeat([]int{class}, points.Dim(0)), w)
		intensities := make([]uint8, points.Dim(0))
		for i, density := range logDensities.Sub(logDensities.Max()).Exp().View().Data() {
			intensities[i] = uint8(255*density + 0.5)
		}
		densities = append(densities, intensities)
	}
	return densities
}

// A velocityProbe is a flow.Solver that replaces each point by the guided velocity there at one time.
// It does so in the step that holds that time, since a guidance method may depend on where its step began.
type velocityProbe struct {
	time  float64
	times []float64 // of the steps of the solver that it replaces
}

func (p velocityProbe) Traits() flow.SolverTraits {
	return flow.SolverTraits{Grid: func(flow.Space, float64, int) []float64 { return p.times }}
}

func (p velocityProbe) Step(r *flow.Run, from, to float64) {
	if from <= p.time && (p.time < to || to == 1) {
		r.X.CopyFrom(r.Velocity(r.X, p.time))
	}
}

func newCellCenters(cells int) flow.Tensor {
	center := func(cell int) float32 { return plotExtent * (float32(2*cell+1)/float32(cells) - 1) }
	points := tensor.Zeros[float32](cells*cells, 2)
	for i := range cells * cells {
		points.Row(i)[0], points.Row(i)[1] = center(i%cells), -center(i/cells)
	}
	return points
}
