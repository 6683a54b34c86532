package tensor_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/flowgrad/flowgrad/tensor"
)

// operand returns random float32s, and the numbers that a product at the precision sees in them.
func operand(precision tensor.Precision, shape ...int) (x tensor.Tensor[float32], seen Tensor) {
	x = tensor.Convert[float32](normal(shape...))
	seen = tensor.Convert[float64](x)
	if precision == tensor.BF16 {
		for i, v := range seen.Data() {
			fraction, exponent := math.Frexp(v)
			seen.Data()[i] = math.Ldexp(math.RoundToEven(fraction*256), exponent-8)
		}
	}
	return x, seen
}

// The sizes cross a vector, a panel and a block of depth of every kernel, and bfloat16 pairs up odd depths.
func TestProductsAtEachPrecision(t *testing.T) {
	for _, precision := range []tensor.Precision{tensor.F32, tensor.BF16} {
		for _, size := range [][3]int{{1, 1, 1}, {1, 40, 70}, {7, 33, 1}, {13, 37, 83}, {3, 1031, 67}, {2, 0, 3}, {0, 3, 2}, {2, 3, 0}} {
			m, k, n := size[0], size[1], size[2]
			x, seenX := operand(precision, 2, m, k)
			weight, seenWeight := operand(precision, n, k)
			bias, seenBias := operand(tensor.F32, n)
			want := seenX.MatMul(seenWeight.Transpose()).Add(seenBias)

			arena := &tensor.Arena[float32]{Precision: precision}
			sum := arena.Copy(bias).BroadcastTo(2, m, n)
			sum.SetMatMul(x, weight, tensor.TransposeB|tensor.Accumulate)
			for name, got := range map[string]tensor.Tensor[float32]{
				"Linear":       x.In(arena).Linear(weight, bias),
				"LinearPacked": x.LinearPacked(tensor.Pack(weight, precision), bias),
				"MatMul":       x.In(arena).MatMul(weight.Transpose()).Add(bias),
				"MatMulWith":   x.Transpose().MatMulWith(weight.Transpose().In(arena), tensor.TransposeA).Add(bias),
				"SetMatMul":    sum,
			} {
				requireClose(t, fmt.Sprint(name, size, precision), tensor.Convert[float64](got), want, 1e-4)
			}
		}
	}
}

// requireRounded checks that got is want to within a precision's error, which is not that of float32.
func requireRounded(t *testing.T, name string, precision tensor.Precision, got, want tensor.Tensor[float32]) {
	t.Helper()
	most := map[tensor.Precision]float64{tensor.BF16: 4e-3, tensor.I16: 3e-4, tensor.I8: 0.025}[precision]
	miss := got.Sub(want)
	if share := math.Sqrt(float64(miss.Mul(miss).Sum().Item() / want.Mul(want).Sum().Item())); !(most/30 < share && share < most) {
		t.Errorf("%s in %v is off by %.2g of its size, want a little under %v", name, precision, share, most)
	}
}

func TestEveryProductObeysThePrecision(t *testing.T) {
	type T = tensor.Tensor[float32]
	rng := tensor.NewRNG(1)
	x, weight := tensor.Normal[float32](rng, 3, 33, 150), tensor.Normal[float32](rng, 40, 150)
	images, filters := tensor.Normal[float32](rng, 2, 12, 7, 7), tensor.Normal[float32](rng, 18, 12, 3, 3)
	pixels := tensor.Normal[float32](rng, 32, 3, 3, 16)
	for name, product := range map[string]func(in *tensor.Arena[float32]) T{
		"Linear":       func(in *tensor.Arena[float32]) T { return x.In(in).Linear(weight, T{}) },
		"LinearPacked": func(in *tensor.Arena[float32]) T { return x.LinearPacked(tensor.Pack(weight, in.Precision), T{}) },
		"batch":        func(in *tensor.Arena[float32]) T { return x.In(in).MatMulWith(x.Sin(), tensor.TransposeB) },
		"WindowLinear": func(in *tensor.Arena[float32]) T { return pixels.In(in).WindowLinear(pixels.Cos(), T{}, 1, 1) },
		"Conv2D":       func(in *tensor.Arena[float32]) T { return images.In(in).Conv2D(filters, T{}, 1, 1) },
	} {
		want := product(new(tensor.Arena[float32]))
		for _, precision := range []tensor.Precision{tensor.BF16, tensor.I16, tensor.I8} {
			requireRounded(t, name, precision, product(&tensor.Arena[float32]{Precision: precision}), want)
		}
	}
}

func TestFloat64IgnoresThePrecision(t *testing.T) {
	x := normal(25, 25)
	for _, precision := range tensor.Precisions() {
		requireClose(t, "MatMul", x.In(&tensor.Arena[float64]{Precision: precision}).MatMul(x), x.MatMul(x), 0)
		requireClose(t, "LinearPacked", x.LinearPacked(tensor.Pack(x, precision), Tensor{}), x.Linear(x, Tensor{}), 1e-12)
	}
}

func TestAutomaticPrecisionsAreNeverSlower(t *testing.T) {
	for _, precision := range []tensor.Precision{tensor.TrainingPrecision(), tensor.SamplingPrecision(), tensor.FastestPrecision()} {
		if precision != tensor.F32 && !precision.IsFaster() {
			t.Errorf("%v was chosen, but is slower than f32", precision)
		}
	}
	if p := tensor.FastestPrecision(); p != tensor.F32 && p != tensor.BF16 {
		t.Errorf("FastestPrecision is %v", p)
	}
}

func TestPrecisionAsText(t *testing.T) {
	var p tensor.Precision
	for text, want := range map[string]tensor.Precision{
		"f32": tensor.F32, "bf16": tensor.BF16, "i16": tensor.I16, "i8": tensor.I8, "mixed": tensor.Mixed, "auto": tensor.FastestPrecision(),
	} {
		if err := p.UnmarshalText([]byte(text)); err != nil || p != want || text != "auto" && p.String() != text {
			t.Errorf("%q reads as %v, with error %v", text, p, err)
		}
	}
	if p.UnmarshalText([]byte("f16")) == nil {
		t.Error("f16 was accepted")
	}
	if p, err := tensor.ParsePrecision("auto", tensor.I8); p != tensor.I8 || err != nil {
		t.Errorf("auto reads as %v, with error %v", p, err)
	}
}
