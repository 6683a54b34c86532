package kernel

import (
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// windowCases has images, height, width, channels, filters, tall, wide, stride and padding.
var windowCases = [][9]int{
	{1, 3, 5, 16, 32, 3, 3, 1, 1}, {17, 2, 2, 20, 33, 2, 2, 1, 1}, {2, 3, 12, 16, 32, 2, 3, 2, 1}, {2, 7, 4, 16, 35, 1, 2, 3, 0},
	{35, 9, 1, 16, 2, 2, 1, 1, 0}, {16, 1, 2, 68, 2, 3, 2, 1, 1}, {1, 2, 2, 128, 70, 2, 2, 1, 0}, {16, 1, 1, 16, 2, 3, 3, 1, 2},
	{67, 2, 1, 16, 130, 2, 1, 1, 0},
}

type windowCase struct {
	ConvNHWC
	images, weight, bias, g []float32
}

func newWindowCase(t *testing.T, n [9]int, precision Precision) windowCase {
	w := ConvNHWC{n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[8], (n[1]+2*n[8]-n[5])/n[7] + 1, (n[2]+2*n[8]-n[6])/n[7] + 1, precision}
	random := func(seed, size int) []float32 {
		return dense(t, 1, size, false, func(_, j int) float32 { return scattered(seed, j) }).Data
	}
	return windowCase{w, random(1, n[0]*n[1]*n[2]*n[3]), random(2, n[4]*n[5]*n[6]*n[3]), random(3, n[4]), random(4, n[0]*w.OutHeight*w.OutWidth*n[4])}
}

// run returns the result and, if WeightGradNHWC serves the sizes, the gradients of the weight and the bias.
func (c windowCase) run(t *testing.T, s *Set[float32]) (out, gradient []float32) {
	out = fenced[float32](t, len(c.g))
	packed := make([]float32, s.PackedSizeNHWC(c.ConvNHWC))
	s.PackNHWC(c.ConvNHWC, packed, c.weight)
	s.ConvolveNHWC(c.ConvNHWC, out, c.images, packed, c.bias, Fusion[float32]{})
	if c.SupportsDirectWeightGrad() {
		sums := dense(t, min(c.CellCount(), 3), len(c.weight)+c.Filters, false, scattered).Data
		loop := s.WeightGradNHWC(c.ConvNHWC, sums, c.g, c.images, NoActivation)
		workerpool.Split(loop.IterationCount, loop.Grain, loop.Job)
		gradient = make([]float32, len(c.weight)+c.Filters)
		for i, v := range sums {
			gradient[i%len(gradient)] += v
		}
	}
	return out, gradient
}

func (c windowCase) byDefinition() (out, gradient []float32) {
	out, gradient = make([]float32, len(c.g)), make([]float32, len(c.weight)+c.Filters)
	for at := range out {
		filter, pixel := at%c.Filters, at/c.Filters
		image, y, x := pixel/c.OutWidth/c.OutHeight, pixel/c.OutWidth%c.OutHeight, pixel%c.OutWidth
		out[at] = c.bias[filter]
		gradient[len(c.weight)+filter] += c.g[at]
		for tap := range c.KernelHeight * c.KernelWidth {
			row, column := y*c.Stride+tap/c.KernelWidth-c.Top, x*c.Stride+tap%c.KernelWidth-c.Left
			if row < 0 || row >= c.Height || column < 0 || column >= c.Width {
				continue
			}
			for channel, v := range c.images[((image*c.Height+row)*c.Width+column)*c.Channels:][:c.Channels] {
				i := (filter*c.KernelHeight*c.KernelWidth+tap)*c.Channels + channel
				out[at] += v * c.weight[i]
				gradient[i] += v * c.g[at]
			}
		}
	}
	return out, gradient
}

func windowsMatchTheirDefinition(t *testing.T, s *Set[float32], precision Precision) {
	for _, sizes := range windowCases {
		c := newWindowCase(t, sizes, precision)
		if !c.SupportsDirect() {
			t.Fatalf("%v cannot slide", sizes)
		}
		out, gradient := c.run(t, s)
		wantOut, wantGradient := c.byDefinition()
		require := func(name string, got, want []float32, terms int) {
			for i := range got {
				if !near(got[i], want[i], 5*typicalError[precision]*math.Sqrt(float64(terms))/3) {
					t.Fatalf("%v at precision %d: element %d of the %s is %v, want %v", sizes, precision, i, name, got[i], want[i])
				}
			}
		}
		require("result", out, wantOut, len(c.weight)/c.Filters)
		require("gradient", gradient, wantGradient, len(c.g)/c.Filters)
	}
}

func TestWindowsMatchTheirDefinition(t *testing.T) {
	forEachIntegerKernel(t, windowsMatchTheirDefinition)
	forEachSet(t, func(t *testing.T, s *Set[float32]) {
		windowsMatchTheirDefinition(t, s, F32)
		windowsMatchTheirDefinition(t, s, BF16)
	}, nil)
}

func TestWindowsDependOnNeitherWorkersNorOtherImages(t *testing.T) {
	if testing.Short() {
		t.Skip("the sizes that workers share are slow to emulate")
	}
	defer workerpool.OverrideCPUCount(7)()
	defer workerpool.SetWorkers(workerpool.SetWorkers(0))
	for precision := range Mixed {
		c := newWindowCase(t, [9]int{40, 9, 7, 32, 40, 3, 3, 1, 1}, precision)
		workerpool.SetWorkers(1)
		wantOut, wantGradient := c.run(t, For[float32]())
		for _, workers := range []int{2, 5, 7} {
			workerpool.SetWorkers(workers)
			if out, gradient := c.run(t, For[float32]()); !slices.Equal(out, wantOut) || !slices.Equal(gradient, wantGradient) {
				t.Errorf("precision %d: %d workers give other bits than one", precision, workers)
			}
		}
		c.g, c.Images = c.g[:len(c.g)/c.Images], 1
		if out, _ := c.run(t, For[float32]()); !slices.Equal(out, wantOut[:len(out)]) {
			t.Errorf("precision %d: an image has other bits alone", precision)
		}
	}
}
