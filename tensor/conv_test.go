package tensor_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/conv"
	"github.com/flowgrad/flowgrad/tensor"
)

// checkConvolution compares Conv2DWith, its transpose and its weight's gradient with plain loops, and returns what those give.
func checkConvolution(t *testing.T, x, w, bias Tensor, o tensor.ConvOptions) (y, g, dx, dw Tensor) {
	spare := func(axis int) int {
		return x.Dim(2+axis) + 2*o.Padding[axis] - (w.Dim(2+axis)-1)*o.Dilation[axis] - 1
	}
	g = normal(x.Dim(0), w.Dim(0), spare(0)/o.Stride[0]+1, spare(1)/o.Stride[1]+1)
	dx, dw = tensor.Zeros[float64](x.Shape()...), tensor.Zeros[float64](w.Shape()...)
	y = tabulate(g.Shape(), func(at []int) float64 {
		sum := bias.At(at[1])
		for k := range positions(w.Shape()[1:]...) {
			row, column := at[2]*o.Stride[0]+k[1]*o.Dilation[0]-o.Padding[0], at[3]*o.Stride[1]+k[2]*o.Dilation[1]-o.Padding[1]
			if min(row, column) < 0 || row >= x.Dim(2) || column >= x.Dim(3) {
				continue
			}
			pixel, tap := []int{at[0], at[1]*o.Groups/w.Dim(0)*w.Dim(1) + k[0], row, column}, []int{at[1], k[0], k[1], k[2]}
			sum += x.At(pixel...) * w.At(tap...)
			dx.Set(dx.At(pixel...)+g.At(at...)*w.At(tap...), pixel...)
			dw.Set(dw.At(tap...)+g.At(at...)*x.At(pixel...), tap...)
		}
		return sum
	})
	check(t, "Conv2D", x, y, func(x Tensor) Tensor { return x.Conv2DWith(w, bias, o) })
	check(t, "Conv2DGradWeight", g, dw, func(g Tensor) Tensor {
		return computeVJP(w, g, func(w Var) Var { return w.Tape().Const(x).Conv2DWith(w, Var{}, o) })
	})
	o.OutputPadding = [2]int{spare(0) % o.Stride[0], spare(1) % o.Stride[1]}
	check(t, "ConvTranspose2D", g, dx, func(g Tensor) Tensor { return g.ConvTranspose2D(w, Tensor{}, o) })
	return y, g, dx, dw
}

func TestConvolutionsWithRandomOptionsMatchTheirDefinition(t *testing.T) {
	rng, rounds := tensor.NewRNG(1), 150
	if testing.Short() {
		rounds = 15
	}
	upTo := func(n int) int { return 1 + rng.IntN(n) }
	for range rounds {
		o := tensor.ConvOptions{Groups: upTo(3)}
		input, weight := []int{upTo(9), 0, 0, 0}, []int{o.Groups * upTo(upTo(7)), upTo(upTo(3)), upTo(4), upTo(4)}
		input[1] = o.Groups * weight[1]
		for i := range 2 {
			o.Stride[i], o.Padding[i], o.Dilation[i] = upTo(upTo(4)), rng.IntN(4), upTo(4)
			input[2+i] = max((weight[2+i]-1)*o.Dilation[i]-2*o.Padding[i], 0) + upTo(13)
		}
		if rng.IntN(3) == 0 { // the result is as wide as the images
			o.Stride[1], weight[3] = 1, weight[3]|1
			o.Padding[1] = weight[3] / 2 * o.Dilation[1]
			input[3]++
		}
		t.Run(fmt.Sprint(input, weight, o), func(t *testing.T) {
			checkConvolution(t, normal(input...), normal(weight...), normal(weight[0]), o)
		})
	}
}

func TestConv2DMatchesItsDefinition(t *testing.T) {
	type sizes struct {
		input, weight   []int
		stride, padding int
	}
	cases := []sizes{
		{[]int{2, 3, 7, 6}, []int{4, 3, 3, 2}, 1, 0}, {[]int{2, 2, 9, 8}, []int{3, 2, 5, 3}, 2, 1},
		{[]int{1, 2, 7, 11}, []int{2, 2, 2, 2}, 3, 4}, {[]int{3, 2, 4, 4}, []int{9, 2, 1, 1}, 1, 0},
		{[]int{2, 1, 1, 1}, []int{1, 1, 5, 5}, 1, 2}, {[]int{2, 2, 3, 3}, []int{3, 2, 3, 3}, 1, 0},
		{[]int{0, 2, 3, 3}, []int{2, 2, 2, 2}, 1, 0}, {[]int{2, 0, 3, 3}, []int{2, 0, 2, 2}, 1, 0},
		{[]int{2, 2, 3, 3}, []int{0, 2, 2, 2}, 1, 0}, {[]int{2, 2, 0, 3}, []int{2, 2, 2, 2}, 1, 1},
		{[]int{19, 1, 13, 21}, []int{2, 1, 3, 3}, 1, 1},
		{[]int{2, 32, 8, 32}, []int{2, 32, 2, 3}, 2, 1}, {[]int{3, 32, 64, 4}, []int{1, 32, 1, 4}, 3, 2}, // planes that share cache sets
		// WindowLinear copies none of these windows.
		{[]int{19, 16, 2, 3}, []int{16, 16, 3, 3}, 1, 1}, {[]int{1, 16, 3, 11}, []int{16, 16, 2, 3}, 2, 1}, {[]int{2, 16, 1, 1}, []int{16, 16, 3, 3}, 1, 1},
	}
	if !testing.Short() { // these take several strips, bands of lines, or pieces of a line
		cases = append(cases, sizes{[]int{2, 131, 3, 3}, []int{2, 131, 3, 3}, 1, 1}, sizes{[]int{67, 16, 3, 4}, []int{3, 16, 2, 4}, 2, 1}, sizes{[]int{2, 5, 41, 37}, []int{2, 5, 3, 4}, 1, 1}, sizes{[]int{1, 4, 65, 67}, []int{2, 4, 5, 5}, 2, 2})
	}
	for _, c := range cases {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			options := tensor.ConvOptions{Stride: [2]int{c.stride, c.stride}, Padding: [2]int{c.padding, c.padding}, Dilation: [2]int{1, 1}, Groups: 1}
			x, w, bias := normal(c.input...), normal(c.weight...), normal(c.weight[0])
			y, g, dx, dw := checkConvolution(t, x, w, bias, options)

			last := func(x Tensor) Tensor { return x.Permute(0, 2, 3, 1) }
			check(t, "WindowLinear", last(x), last(y), func(x Tensor) Tensor { return x.WindowLinear(last(w), bias, c.stride, c.padding) })
			check(t, "WindowLinearGradInput", last(g), last(dx), func(g Tensor) Tensor {
				return computeVJP(last(x), g, func(x Var) Var { return x.WindowLinear(x.Tape().Const(last(w)), Var{}, c.stride, c.padding) })
			})
			check(t, "WindowLinearGradWeight", last(g), last(dw), func(g Tensor) Tensor {
				return computeVJP(last(w), g, func(w Var) Var { return w.Tape().Const(last(x)).WindowLinear(w, Var{}, c.stride, c.padding) })
			})
		})
	}
}

func TestPoolingMatchesItsDefinition(t *testing.T) {
	for _, c := range [][5]int{{3, 6, 8, 2, 2}, {2, 7, 9, 3, 2}, {2, 9, 7, 2, 3}, {2, 3, 3, 3, 1}, {2, 3, 4, 1, 2}, {0, 4, 4, 2, 2}, {131, 11, 13, 2, 2}, {67, 9, 27, 3, 3}, {31, 10, 22, 2, 2}, {2, 19, 141, 2, 1}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			x, size, stride := normal(c[:3]...).ReLU(), c[3], c[4] // zeros make ties
			g := normal(c[0], (c[1]-size)/stride+1, (c[2]-size)/stride+1)
			mean, dMax, dMean := tensor.Zeros[float64](g.Shape()...), tensor.Zeros[float64](c[:3]...), tensor.Zeros[float64](c[:3]...)
			largest := tabulate(g.Shape(), func(o []int) float64 {
				best, winner, share := math.Inf(-1), []int(nil), 1/float64(size*size)
				for k := range positions(size, size) {
					at := []int{o[0], o[1]*stride + k[0], o[2]*stride + k[1]}
					if x.At(at...) > best {
						best, winner = x.At(at...), at
					}
					mean.Set(mean.At(o...)+share*x.At(at...), o...)
					dMean.Set(dMean.At(at...)+share*g.At(o...), at...)
				}
				dMax.Set(dMax.At(winner...)+g.At(o...), winner...)
				return best
			})
			check(t, "MaxPool2D", x, largest, func(x Tensor) Tensor { return x.MaxPool2D(size, stride) })
			check(t, "AvgPool2D", x, mean, func(x Tensor) Tensor { return x.AvgPool2D(size, stride) })
			check(t, "MaxPool2DGrad", g, dMax, func(g Tensor) Tensor { return computeVJP(x, g, func(x Var) Var { return x.MaxPool2D(size, stride) }) })
			check(t, "AvgPool2DGrad", g, dMean, func(g Tensor) Tensor { return computeVJP(x, g, func(x Var) Var { return x.AvgPool2D(size, stride) }) })
			indices := conv.MaxIndices(conv.NewPooling("MaxPool2D", x.Shape(), size, stride), x.Data(), largest.Data())
			requireClose(t, "MaxPool2DIndices", g.Reshape(-1).ScatterAdd(0, indices, x.Size()), dMax.Reshape(-1), 1e-12)
		})
	}
}

func TestUpsamplingMatchesItsDefinition(t *testing.T) {
	for _, c := range [][4]int{{2, 1, 1, 2}, {0, 2, 2, 2}, {3, 4, 5, 1}, {2, 5, 3, 4}, {41, 9, 19, 3}, {5, 6, 11, 2}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			x, factor := normal(c[:3]...), c[3]
			hats := func(n int) Tensor { // a row for each result, with the weights of the elements
				return tabulate([]int{n * factor, n}, func(at []int) float64 {
					centre := min(max((float64(at[0])+0.5)/float64(factor)-0.5, 0), float64(n-1))
					return max(1-math.Abs(centre-float64(at[1])), 0)
				})
			}
			down, across, g := hats(c[1]), hats(c[2]), normal(c[0], c[1]*factor, c[2]*factor)
			nearest := tabulate(g.Shape(), func(at []int) float64 { return x.At(at[0], at[1]/factor, at[2]/factor) })
			check(t, "Upsample", x, nearest, func(x Tensor) Tensor { return x.Upsample(factor) })
			check(t, "UpsampleBilinear", x, down.MatMul(x).MatMul(across.Transpose()), func(x Tensor) Tensor { return x.UpsampleBilinear(factor) })
			check(t, "UpsampleBilinearGrad", g, down.Transpose().MatMul(g).MatMul(across), func(g Tensor) Tensor { return computeVJP(x, g, func(x Var) Var { return x.UpsampleBilinear(factor) }) })
		})
	}
}

type Var = autograd.Var[float64]

// computeVJP returns gᵀ·∂f/∂x by Backward's kernels, on a tape whose recycled memory is full of NaN.
func computeVJP(x, g Tensor, f func(x Var) Var) Tensor {
	tape := autograd.NewTape[float64]()
	for range 4 {
		tape.Arena().Full(math.NaN(), 2*max(x.Size(), g.Size()))
	}
	tape.Reset()
	variable := tape.Var(x)
	return autograd.Backward(f(variable).Mul(tape.Const(g)).Sum()).Of(variable)
}
