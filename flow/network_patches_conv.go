package flow

import "github.com/flowgrad/flowgrad/nn"

// These settings have no Usage, as only package checkpoint sets them, for the files of earlier format versions.
var (
	// convLayers selects convPatchesNetwork.
	convLayers = Hyperparameter[bool]{Key: "conv_layers"}
	// trimCells keeps a cell within a thin image, which would otherwise be mostly padding.
	trimCells = Hyperparameter[bool]{Key: "trim_cells", Default: true}
)

// convPatchesNetwork is the Patches network of format versions 2 and 3. Its patch blocks are single 3×3
// convolutions, and its trunk also reads the pixels.
type convPatchesNetwork struct {
	patchEnds
	in, gather, spread, lift, before, after, head *nn.Linear[float32]
	embed, squeeze                                *nn.WindowLinear[float32]
	layers                                        []*nn.WindowLinear[float32]
}

func newConvPatchesNetwork(c Config, f *layerFactory) Network {
	const cellFeatures = 16
	g, channels, features := newCellGrid(c), c.Image.Channels, PatchFeatures.Get(c)
	cellSize, side := g.cellHeight*g.cellWidth*features, g.getKernelSide()
	p := &convPatchesNetwork{
		patchEnds: newPatchEnds(c, f),
		in:        f.newScaledLinear(g.countCells()*patchArea*channels, c.Width, 0.1),
		embed:     f.newConvNHWC(channels, features, 2*patchSide, patchSide, patchSide/2),
		squeeze:   f.newConvNHWC(cellSize/(side*side), cellFeatures, side, side, 0),
		gather:    f.newScaledLinear(g.countCells()*cellFeatures, c.Width, 0.3),
		spread:    f.newLinear(c.Width, g.countCells()*cellFeatures),
		lift:      f.newLinear(cellFeatures, cellSize),
		before:    f.newZeroLinear(c.Embedding, 2*features),
		after:     f.newZeroLinear(c.Embedding, 2*features),
		head:      f.newZeroLinear(features, 2*patchArea*channels),
	}
	for range PatchLayers.Get(c) {
		p.layers = append(p.layers, f.newConvNHWC(features, features, 3, 1, 1))
	}
	return p
}

func (p *convPatchesNetwork) Forward(in Input) Var {
	images, grid, condition := p.getImages(in), p.grid, p.newConditioner(in)
	n := images.Dim(0)
	u := p.embed.Forward(images).Modulate(condition(p.before))
	h := p.in.Forward(grid.downsample(images))
	h = h.Add(p.gather.Forward(p.squeeze.Forward(grid.groupCells(u.SiLU())).Reshape(n, -1)))
	h = p.applyBlocks(h, condition).LayerNorm(normEpsilon)
	cells := p.spread.Forward(h).Reshape(n, grid.rows, grid.columns, -1)
	u = u.Add(depthToSpace(p.lift.Forward(cells), grid.cellHeight, grid.cellWidth)).Modulate(condition(p.after))
	for _, layer := range p.layers {
		u = u.Tape().Tidy(func() Var { return u.Add(layer.Forward(u.SiLU())) })
	}
	both := p.head.Forward(u.SiLU()).Chunk(-1, 2)
	return p.estimate(in, both[0], both[1], h, condition)
}
