package flow

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// Patches is the default network for images. An MLP on the whole image, the trunk, decides its shape, but
// would have to learn each stroke anew at each position. So it alternates with small MLPs that all 4×4
// patches share. With h the trunk's state and u the patches' features:
//
//	u = modulate(embed(the 6×6 window around each patch))
//	in each of Depth stages:
//		h = block(h + gather(squeeze(SiLU(u))))
//		u += lift(spread(LayerNorm(h)))
//		u += down(SiLU(up(a 2×2 window of patches))), for each of the stage's patch blocks
//	ẑ = clampEstimate(out(LayerNorm(h)) + head(u), with the gate softplus(gate(c) + gates(u)))
const Patches Architecture = "patches"

// The settings of the Patches network, besides its trunk's sizes.
var (
	PatchFeatures = Hyperparameter[int]{Key: "features", Usage: "`N` features of each patch", Default: 32, Min: 1, Max: MaxWidth}
	PatchLayers   = Hyperparameter[int]{Key: "layers", Usage: "`N` MLP blocks that all the patches share", Default: 4, Min: 1, Max: MaxDepth}
)

var patchesDesign = newBuiltInDesign(Design{
	Name: Patches, build: newPatchesNetwork, Check: requireImage,
	Settings: []Setting{widthSetting, depthSetting, innerSetting, boundedSetting, PatchFeatures, PatchLayers, convLayers, trimCells},
	Defaults: func(c *Config, rowCount int) Plan {
		// The trunk sees the whole image, and so is the part that would memorize a small data set.
		c.Width, c.Depth, c.Embedding = scaleDown(160, getImageScale(rowCount), 32), 2, 64
		if c.Inner = c.Width; c.Image.Channels > 1 {
			PatchFeatures.Set(c, 64) // as a patch has 48 values
		}
		c.Stable, c.Eta = imageStableTargets, 0.07
		return c.setImageDefaults(DefaultPlan(), rowCount)
	},
})

const (
	cellFeatures = 8 // that pass between the trunk and each cell of the grid
	// maxInput bounds every training image. Beyond it g stops growing, so that g·x cannot diverge.
	maxInput = 8
)

type patchesNetwork struct {
	patchEnds
	embed            *nn.WindowLinear[float32]
	mod, head, gates *nn.Linear[float32]
	stages           []stage // one for each block of the trunk
}

type stage struct {
	squeeze              *nn.WindowLinear[float32]
	gather, spread, lift *nn.Linear[float32]
	blocks               []patchBlock
}

type patchBlock struct {
	up   *nn.WindowLinear[float32]
	down *nn.Linear[float32]
}

// Alternate patch blocks look up and left, and down and right.
var patchBlockPaddings = [...]tensor.Padding2D{{Top: 1, Left: 1}, {Bottom: 1, Right: 1}}

func newPatchesNetwork(c Config, f *layerFactory) Network {
	if convLayers.Get(c) {
		return newConvPatchesNetwork(c, f)
	}
	g, features, blockCount := newCellGrid(c), PatchFeatures.Get(c), PatchLayers.Get(c)
	cellSize, side := g.cellHeight*g.cellWidth*features, g.getKernelSide()
	p := &patchesNetwork{
		patchEnds: newPatchEnds(c, f),
		embed:     f.newConvNHWC(c.Image.Channels, features, patchSide+2, patchSide, 1),
		mod:       f.newZeroLinear(c.Embedding, 2*features),
		head:      f.newZeroLinear(features, patchArea*c.Image.Channels),
		gates:     f.newZeroLinear(features, patchArea*c.Image.Channels),
	}
	for i := range c.Depth {
		// Most directions of x hold only noise, which full-sized random weights in gather would take long to unlearn.
		s := stage{
			squeeze: f.newConvNHWC(cellSize/(side*side), cellFeatures, side, side, 0),
			gather:  f.newScaledLinear(g.countCells()*cellFeatures, c.Width, 0.3),
			spread:  f.newLinear(c.Width, g.countCells()*cellFeatures),
			lift:    f.newScaledLinear(cellFeatures, cellSize, 0.5),
		}
		for j := i * blockCount / c.Depth; j < (i+1)*blockCount/c.Depth; j++ {
			b := patchBlock{up: f.newConvNHWC(features, 2*features, 2, 1, 0), down: f.newLinear(2*features, features)}
			if b.up != nil { // the factory may only be counting
				b.up.ExtraPadding = patchBlockPaddings[j%2]
			}
			s.blocks = append(s.blocks, b)
		}
		p.stages = append(p.stages, s)
	}
	return p
}

func (p *patchesNetwork) Forward(in Input) Var {
	type fusion = autograd.Fusion[float32]
	grid, condition, n := p.grid, p.newConditioner(in), len(in.labels)
	u := Repeat(p.embed.Forward(p.getImages(in.firstPass())), n).Modulate(condition(p.mod))
	var h, normalized Var
	for i, s := range p.stages {
		cells := s.squeeze.ForwardWith(grid.groupCells(u), fusion{InputActivation: tensor.SiLU})
		h = p.blocks[i].apply(s.gather.ForwardWith(cells.Reshape(n, -1), fusion{Residual: h}), condition)
		normalized = h.LayerNorm(normEpsilon)
		u = u.Tape().Tidy(func() Var {
			cells := s.spread.Forward(normalized).Reshape(n, grid.rows, grid.columns, cellFeatures)
			return u.Add(depthToSpace(s.lift.Forward(cells), grid.cellHeight, grid.cellWidth))
		})
		for _, b := range s.blocks {
			u = u.Tape().Tidy(func() Var {
				return b.down.ForwardWith(b.up.Forward(u), fusion{InputActivation: tensor.SiLU, Residual: u})
			})
		}
	}
	return p.estimate(in, p.head.Forward(u), p.gates.Forward(u), normalized, condition)
}

// MuonWeights returns the matrices that the patches share, which are small enough to orthogonalize at every step.
func (p *patchesNetwork) MuonWeights() []*autograd.Param[float32] {
	weights := []*autograd.Param[float32]{p.embed.Weight, p.head.Weight, p.gates.Weight}
	for _, s := range p.stages {
		weights = append(weights, s.squeeze.Weight, s.lift.Weight)
		for _, b := range s.blocks {
			weights = append(weights, b.up.Weight, b.down.Weight)
		}
	}
	return weights
}

// patchEnds are the trunk of a Patches network, and its steps from pixels and back to them.
type patchEnds struct {
	grid    cellGrid
	path    Path
	bounded bool

	trunk
	out, gate *nn.Linear[float32]
}

func newPatchEnds(c Config, f *layerFactory) patchEnds {
	grid, patchValues := newCellGrid(c), patchArea*c.Image.Channels
	return patchEnds{
		grid: grid, path: c.Path, bounded: c.clampsEstimate(), trunk: newTrunk(c, f),
		out: f.newZeroLinear(c.Width, grid.countCells()*patchValues), gate: f.newLinear(c.Embedding, 1),
	}
}

// Prepare makes an untrained bounded network estimate about the mean of the data.
func (p patchEnds) Prepare(data Dataset) {
	if p.bounded && p.out.Bias.Value().Abs().Max().Item() == 0 {
		downsample := func(x Var) Var { return p.grid.downsample(p.grid.pad(x)).Reshape(-1) }
		p.out.Bias.Set(invertTanh(autograd.Func[float32](downsample).At(Mean(data).Unsqueeze(0))))
	}
}

// getImages returns the points as padded images, in which black is 0, as the padding is, and the standard deviation about 1.
func (p patchEnds) getImages(in Input) Var {
	at := func(f func(s float64) float64) Var { return mapLinearTime(in, p.path, f) }
	scaled := scaleToLinearPath(in, p.path).Add(at(identity)).Mul(at(func(s float64) float64 { return 1 / math.Hypot(0.63*s, 1-s) }))
	return p.grid.pad(scaled.Clamp(-maxInput, maxInput))
}

// estimate returns the network's output from each patch's values and gates, and the trunk's normalized state h.
func (p patchEnds) estimate(in Input, values, gates, h Var, condition conditioner) Var {
	x := scaleToLinearPath(in, p.path)
	a := p.grid.crop(depthToSpace(values, patchSide, patchSide).Add(p.grid.upsample(p.out.Forward(h))))
	g := p.grid.crop(depthToSpace(gates, patchSide, patchSide)).Add(condition(p.gate))
	if !p.bounded {
		return a.AddProduct(g, x)
	}
	return clampEstimate(in, p.path, a, g.Softplus(), x)
}
