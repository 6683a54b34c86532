package bench_test

import (
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// An opSize is a matrix of rows×width, or so many square images. peers/ops.py has the same cases.
type opSize struct {
	name                   string
	rows, width            int
	images, channels, side int
}

var opSizes = []opSize{{"small", 8, 16, 1, 2, 8}, {"large", 256, 1024, 32, 32, 32}, {"awkward", 37, 300, 37, 5, 19}}

// cycle returns n indices below limit, in a scattered order.
func cycle(n, limit int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i * 7 % limit
	}
	return indices
}

// timeWarm times a step once its tape has its memory. The peers have as many calls untimed.
func timeWarm(b *testing.B, step func()) {
	for range 3 {
		step()
	}
	for b.Loop() {
		step()
	}
}

// timeGradient times f, the sum of its result, and the gradient of every input.
func timeGradient[T tensor.Float](f func(x []autograd.Var[T]) autograd.Var[T], shapes ...[]int) func(*testing.B) {
	return func(b *testing.B) {
		rng, tape := tensor.NewRNG(0), autograd.NewTape[T]()
		params, xs := make([]*autograd.Param[T], len(shapes)), make([]autograd.Var[T], len(shapes))
		for i, shape := range shapes {
			params[i] = autograd.NewParam(tensor.Normal[T](rng, shape...))
		}
		timeWarm(b, func() {
			tape.Reset()
			for i, p := range params {
				xs[i] = tape.Param(p)
			}
			autograd.Backward(f(xs).Sum())
		})
	}
}

func BenchmarkOps(b *testing.B) {
	type V = autograd.Var[float32]
	for _, s := range opSizes {
		matrix, row, square := []int{s.rows, s.width}, []int{s.width}, []int{s.width, s.width}
		images, filters := []int{s.images, s.channels, s.side, s.side}, []int{s.channels, s.channels, 3, 3}
		batch, picks, labels := []int{s.images, s.side, s.side}, cycle(s.rows, s.rows/2), cycle(s.rows, s.width)
		run := func(family string, f func(x []V) V, shapes ...[]int) {
			b.Run(family+"/"+s.name, timeGradient(f, shapes...))
		}
		run("arithmetic", func(x []V) V { return x[0].Mul(x[1]).Add(x[0]).Div(x[1]) }, matrix, matrix)
		run("broadcast", func(x []V) V { return x[0].Mul(x[1]).Add(x[2]) }, matrix, row, []int{s.rows, 1})
		run("functions", func(x []V) V { return x[0].Sin().Exp().Sqrt().Log() }, matrix)
		run("pow", func(x []V) V { return x[0].Abs().PowScalar(1.7) }, matrix)
		run("activations", func(x []V) V { return x[0].ReLU().SiLU().Tanh().Sigmoid().Softplus() }, matrix)
		run("gelu", func(x []V) V { return x[0].GELU() }, matrix)
		run("select", func(x []V) V { return autograd.Where(x[0].Less(x[1]), x[0].Clamp(-1, 1), x[0].Maximum(x[1])) }, matrix, matrix)
		run("sum", func(x []V) V { return x[0].Sum(0).Sum().Add(x[0].Mean(1)) }, matrix)
		run("statistics", func(x []V) V { return x[0].Max(1).Add(x[0].Variance(1)).Add(x[0].LogSumExp(1)) }, matrix)
		run("softmax", func(x []V) V { return x[0].Softmax(1).Mul(x[1]) }, matrix, matrix)
		run("crossentropy", func(x []V) V { return nn.CrossEntropy(x[0], labels) }, matrix)
		run("layernorm", func(x []V) V { return x[0].LayerNorm(1e-5).Mul(x[1]) }, matrix, matrix)
		run("layout", func(x []V) V { return autograd.Concat(1, x[0].Slice(1, 1, -1), x[1]).Transpose() }, matrix, matrix)
		run("gather", func(x []V) V { return x[0].Gather(0, picks) }, matrix)
		run("linear", func(x []V) V { return x[0].Linear(x[1], x[2]) }, matrix, square, row)
		run("batchmatmul", func(x []V) V { return x[0].MatMul(x[1]) }, batch, batch)
		run("conv", func(x []V) V { return x[0].Conv2D(x[1], x[2], 1, 1) }, images, filters, []int{s.channels})
		run("stridedconv", func(x []V) V { return x[0].Conv2D(x[1], V{}, 2, 1) }, images, filters)
		doubling, depthwise := tensor.ConvOptions{Stride: [2]int{2, 2}, Padding: [2]int{1, 1}}, tensor.ConvOptions{Padding: [2]int{1, 1}, Groups: s.channels}
		run("transposedconv", func(x []V) V { return x[0].ConvTranspose2D(x[1], V{}, doubling) }, images, filters)
		run("depthwiseconv", func(x []V) V { return x[0].Conv2DWith(x[1], V{}, depthwise) }, images, []int{s.channels, 1, 3, 3})
		run("upsample", func(x []V) V { return x[0].Upsample(2) }, images)
		run("bilinear", func(x []V) V { return x[0].UpsampleBilinear(2) }, images)
		run("groupnorm", func(x []V) V { return x[0].GroupNorm(1+s.channels/10, x[1], x[2], 1e-5) }, images, []int{s.channels}, []int{s.channels})
		run("batchnorm", func(x []V) V { return x[0].BatchNorm(x[1], x[2], 1e-5) }, images, []int{s.channels}, []int{s.channels})
		run("rmsnorm", func(x []V) V { return x[0].RMSNorm(1e-5).Mul(x[1]) }, matrix, row)
		heads := []int{1, s.channels, s.rows, s.side}
		run("attention", func(x []V) V { return x[0].Attention(x[1], x[2], V{}, tensor.AttentionOptions{Causal: true}) }, heads, heads, heads)
		run("maxpool", func(x []V) V { return x[0].MaxPool2D(2, 2) }, images)
		run("avgpool", func(x []V) V { return x[0].AvgPool2D(2, 2) }, images)
		benchmarkMathOps(b, s)
		b.Run("matmul64/"+s.name, timeGradient(func(x []autograd.Var[float64]) autograd.Var[float64] { return x[0].MatMul(x[1]) }, matrix, square))
		b.Run("hvp/"+s.name, func(b *testing.B) { timeHVP(b, s) })
		b.Run("cnnstep/"+s.name, func(b *testing.B) { timeCNNStep(b, s.rows) })
	}
}

// timeHVP times a Hessian-vector product of Σ tanh(x·w)² with respect to w.
func timeHVP(b *testing.B, s opSize) {
	rng, tape := tensor.NewRNG(0), autograd.NewTape[float32]()
	x := tensor.Normal[float32](rng, s.rows, s.width).Scale(1 / float32(s.width))
	w, v := tensor.Normal[float32](rng, s.width, s.width), tensor.Normal[float32](rng, s.width, s.width)
	hvp := autograd.HVP(func(w autograd.Var[float32]) autograd.Var[float32] {
		return tape.Const(x).MatMul(w).Tanh().Square().Sum()
	}, v)
	timeWarm(b, func() {
		tape.Reset()
		hvp(tape.Const(w))
	})
}

// timeCNNStep times a training step of the network in examples/mnistcnn.
func timeCNNStep(b *testing.B, batch int) {
	rng, tape := tensor.NewRNG(0), autograd.NewTape[float32]()
	net := nn.Sequential[float32]{
		nn.NewConv2D[float32](rng, 1, 16, 5, 1, 0), nn.MaxPool2D[float32](2), nn.ReLU[float32](),
		nn.NewConv2D[float32](rng, 16, 32, 5, 1, 0), nn.MaxPool2D[float32](2), nn.ReLU[float32](),
		nn.Flatten[float32](), nn.NewDropout[float32](rng, 0.25),
		nn.NewLinear[float32](rng, 512, 128), nn.ReLU[float32](), nn.NewLinear[float32](rng, 128, 10),
	}
	adam := optim.NewAdamW(nn.ParamsOf[float32](net), 1e-5)
	images, labels := tensor.Normal[float32](rng, batch, 1, 28, 28), cycle(batch, 10)
	timeWarm(b, func() {
		tape.Reset()
		adam.Step(autograd.Backward(nn.CrossEntropy(net.Forward(tape.Const(images)), labels)))
	})
}
