package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/linalg"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/tensor"
)

// The operation table of package autograd checks values and derivatives against PyTorch on small matrices.
// The tests here cover the blocked algorithms and the errors.

type Var = autograd.Var[float64]

func requireNoError[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func requireClose[T tensor.Float](t *testing.T, name string, actual, expected tensor.Tensor[T], tolerance float64) {
	t.Helper()
	if difference := actual.Sub(expected).Abs().Max().Item(); !actual.SameShape(expected) || !(float64(difference) <= tolerance) {
		t.Errorf("%s of shape %v differs by %v from the expected one of shape %v", name, actual.Shape(), difference, expected.Shape())
	}
}

// makeTriangle returns a well-conditioned lower triangular matrix with a positive diagonal.
func makeTriangle[T tensor.Float](rng *tensor.RNG, n int) tensor.Tensor[T] {
	return tensor.Normal[T](rng, n, n).Tril(-1).Scale(T(0.5 / math.Sqrt(float64(n)))).Add(tensor.Eye[T](n).Mul(tensor.Uniform[T](rng, 0.8, 1.25, n)))
}

func testFactorizations[T tensor.Float](t *testing.T, tolerance float64) {
	for _, size := range [][2]int{{1, 1}, {13, 3}, {17, 40}, {50, 1}, {97, 130}, {290, 21}} {
		n, rng, tape := size[0], tensor.NewRNG(1), autograd.NewTape[T]()
		if testing.Short() && n > 100 {
			continue
		}
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			lower, x := makeTriangle[T](rng, n), tensor.Normal[T](rng, n, size[1])
			gram, poison := lower.MatMul(lower.Transpose()), tensor.Full(T(math.NaN()), n, n)
			requireClose(t, "Cholesky", requireNoError(linalg.Cholesky(tape.Const(gram.Tril(0).Add(poison.Triu(1))))).Value(), lower, tolerance)

			for _, options := range []linalg.TriangularOptions{{}, {Upper: true}, {Transpose: true}, {Upper: true, Transpose: true, UnitDiagonal: true}} {
				stored, effective := lower.Add(poison.Triu(1)), lower
				if options.UnitDiagonal {
					stored, effective = lower.Add(poison.Triu(0)), lower.Tril(-1).Add(tensor.Eye[T](n))
				}
				if options.Upper {
					stored = stored.Transpose()
				}
				if options.Upper != options.Transpose {
					effective = effective.Transpose()
				}
				solution := requireNoError(linalg.SolveTriangular(tape.Const(stored), tape.Const(effective.MatMul(x)), options))
				requireClose(t, fmt.Sprintf("SolveTriangular with %+v", options), solution.Value(), x, tolerance)
			}

			permutation := tensor.RandPerm(rng, n)
			a := tape.Var(gram.Gather(0, permutation))
			requireClose(t, "Solve", requireNoError(linalg.Solve(a, a.MatMul(tape.Const(x)))).Value(), x, tolerance)
			inverse := requireNoError(linalg.Inverse(a))
			requireClose(t, "Inverse", inverse.MatMul(a).Value(), tensor.Eye[T](n), tolerance)

			expectedSign := T(1)
			for i := range permutation {
				for _, earlier := range permutation[:i] {
					if earlier > permutation[i] {
						expectedSign = -expectedSign
					}
				}
			}
			sign, logAbsDet, err := linalg.SlogDet(a)
			requireClose(t, "the sign", requireNoError(sign, err).Value(), tensor.Scalar(expectedSign), 0)
			requireClose(t, "logAbsDet", logAbsDet.Value(), linalg.Diag(tape.Const(lower)).Log().Sum().Scale(2).Value(), tolerance)
			requireClose(t, "its gradient", autograd.Backward(logAbsDet).Of(a), inverse.Transpose().Value(), tolerance)
		})
	}
}

func TestFactorizationsRecoverKnownFactors(t *testing.T) {
	t.Run("float32", func(t *testing.T) { testFactorizations[float32](t, 1e-4) })
	t.Run("float64", func(t *testing.T) { testFactorizations[float64](t, 1e-12) })
}

func TestResultsDependOnNeitherWorkerCountNorPrecision(t *testing.T) {
	defer workerpool.OverrideCPUCount(3)()
	defer tensor.SetWorkers(tensor.SetWorkers(1))
	for _, shape := range [][]int{{170, 170}, {7, 40, 40}} {
		n := shape[len(shape)-1]
		input := tensor.Normal[float32](tensor.NewRNG(1), shape...).Add(tensor.Eye[float32](n).Scale(float32(n)))
		compute := func(workerCount int, precision tensor.Precision) []float32 {
			tensor.SetWorkers(workerCount)
			tape := autograd.NewTape[float32]()
			tape.SetPrecision(precision)
			a := tape.Var(input)
			y := requireNoError(linalg.Solve(a, requireNoError(linalg.Cholesky(a))))
			return slices.Concat(y.Value().Data(), autograd.Backward(y.Sin().Sum()).Of(a).Data())
		}
		if expected := compute(1, tensor.F32); !slices.Equal(compute(2, tensor.F32), expected) || !slices.Equal(compute(3, tensor.I8), expected) {
			t.Errorf("shape %v: the bits differ from those of one worker at F32", shape)
		}
	}
}

func TestPivotErrorNamesTheMatrixAndThePivot(t *testing.T) {
	tape := autograd.NewTape[float64]()
	makeMatrix := func(elements ...float64) Var {
		return tape.Const(tensor.New(elements).Reshape(int(math.Sqrt(float64(len(elements)))), -1))
	}
	makeBatch := func(value float64) Var { // identity matrices, but for one element of a diagonal
		batch := tensor.Eye[float64](40).BroadcastTo(2, 3, 40, 40)
		batch.Set(value, 1, 2, 35, 35)
		return tape.Const(batch)
	}
	extractError := func(_ Var, err error) error { return err }
	ones := tape.Const(tensor.Ones[float64](40))
	for expected, err := range map[string]error{
		"Cholesky: the matrix is not positive definite: pivot 1 is -3":                       extractError(linalg.Cholesky(makeMatrix(1, 2, 2, 1))),
		"Cholesky: the matrix is not positive definite: pivot 0 is NaN":                      extractError(linalg.Cholesky(makeMatrix(math.NaN()))),
		"Cholesky: the matrix at batch index [1 2] is not positive definite: pivot 35 is -2": extractError(linalg.Cholesky(makeBatch(-2))),
		"Solve: the matrix at batch index [1 2] is singular: pivot 35 is 0":                  extractError(linalg.Solve(makeBatch(0), ones)),
		"SolveTriangular: the matrix at batch index [1 2] is singular: pivot 35 is 0":        extractError(linalg.SolveTriangular(makeBatch(0), ones, linalg.TriangularOptions{})),
		"CholeskySolve: the matrix at batch index [1 2] is singular: pivot 35 is 0":          extractError(linalg.CholeskySolve(makeBatch(0), ones)),
		"LogDet: the matrix is singular: pivot 1 is 0":                                       extractError(linalg.LogDet(makeMatrix(49, 3, 49, 3))),
		"Inverse: the matrix is singular":                                                    extractError(linalg.Inverse(makeMatrix(1, 2, 3, 4, 5, 6, 7, 8, 9))),
	} {
		if _, ok := errors.AsType[*linalg.PivotError](err); !ok || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("err=%v, expected a *PivotError with %q", err, expected)
		}
	}
}

func TestRepeatedRowIsSingularDespiteRounding(t *testing.T) {
	rng, tape := tensor.NewRNG(1), autograd.NewTape[float64]()
	for n := 20; n < 100; n += 7 {
		rows := tensor.RandPerm(rng, n)
		rows[0] = rows[1]
		if _, err := linalg.Inverse(tape.Const(tensor.Normal[float64](rng, n, n).Gather(0, rows))); err == nil {
			t.Errorf("n=%d: err is nil, expected a *PivotError", n)
		}
	}
}

func TestBadlyScaledMatrixIsNotSingular(t *testing.T) {
	tape, rng := autograd.NewTape[float32](), tensor.NewRNG(1)
	a, scales := tensor.Normal[float32](rng, 20, 20), tensor.Linspace[float32](-20, 20, 20).Exp()
	_, expected, err := linalg.SlogDet(tape.Const(a))
	_, actual, scaledErr := linalg.SlogDet(tape.Const(a.Mul(scales).Mul(scales.Unsqueeze(1)))) // the scales multiply to 1
	if err := errors.Join(err, scaledErr); err != nil {
		t.Fatal(err)
	}
	requireClose(t, "logAbsDet", actual.Value(), expected.Value(), 1e-2)
}

func TestNaNPropagatesThroughLU(t *testing.T) {
	tape := autograd.NewTape[float64]()
	for name, elements := range map[string][]float64{"a NaN": {1, math.NaN(), 1, 1}, "a negative determinant": {0, 1, 1, 0}} {
		if logDet, err := linalg.LogDet(tape.Const(tensor.New(elements, 2, 2))); err != nil || !math.IsNaN(logDet.Item()) {
			t.Errorf("LogDet with %s is %v and err=%v, expected NaN", name, logDet, err)
		}
	}
}

func TestInvalidShapesAndEquationsPanic(t *testing.T) {
	tape := autograd.NewTape[float64]()
	makeOnes := func(shape ...int) Var { return tape.Const(tensor.Ones[float64](shape...)) }
	matrix, identities := makeOnes(2, 3), linalg.DiagEmbed(makeOnes(2, 3), 0)
	for message, call := range map[string]func(){
		"Cholesky: a.shape=[2 3] is not a square":            func() { requireNoError(linalg.Cholesky(matrix)) },
		"Solve: row counts differ: a.shape=[2 3 3], b.shape": func() { requireNoError(linalg.Solve(identities, makeOnes(4))) },
		"Solve: batch axes do not broadcast":                 func() { requireNoError(linalg.Solve(identities, makeOnes(3, 3, 1))) },
		"Diag: shape [2 3 3]":                                func() { linalg.Diag(identities) },
		"Trace: shape [4] has rank 1":                        func() { linalg.Trace(makeOnes(4)) },
		"offset=100000":                                      func() { linalg.DiagEmbed(matrix, 100000) },
		"it has 2 inputs, but there are 1 operands":          func() { linalg.Einsum("ij,jk", matrix) },
		"does not match the rank of operand 0":               func() { linalg.Einsum("ijk...", matrix) },
		"axis 0 of operand 1 does not match":                 func() { linalg.Einsum("ij,jk", matrix, matrix) },
		"axis 1 of operand 0 does not match":                 func() { linalg.Einsum("ii", makeOnes(1, 3)) },
		"output subscript 'k'":                               func() { linalg.Einsum("ij->k", matrix) },
		"output subscript 'i'":                               func() { linalg.Einsum("ij->ii", matrix) },
		"'é' in":                                             func() { linalg.Einsum("é", matrix) },
		"'.' in":                                             func() { linalg.Einsum("...i...", matrix) },
	} {
		func() {
			defer func() {
				if err, ok := recover().(*tensor.Error); !ok || !strings.Contains(err.Error(), message) {
					t.Errorf("the panic is %v, expected %q", err, message)
				}
			}()
			call()
		}()
	}
}

func TestEinsumAvoidsLargeIntermediateResults(t *testing.T) {
	tape := autograd.NewTape[float64]()
	v := tape.Const(tensor.Ones[float64](1000))
	if result := linalg.Einsum("i,j,j->i", v, v, v); result.View().At(0) != 1000 {
		t.Errorf("result=%v, expected elements of 1000", result)
	}
	for node := range tape.All() {
		if node.View().Size() > 1000 {
			t.Errorf("%s has shape %v, expected no outer product", node.Op(), node.Shape())
		}
	}
}

func Example() {
	tape := autograd.NewTape[float64]()
	covariance := tape.Var(tensor.New([]float64{4, 2, 2, 5}, 2, 2))
	factor, err := linalg.Cholesky(covariance)
	if err != nil {
		fmt.Println(err)
		return
	}
	logDet := linalg.Diag(factor).Log().Sum().Scale(2)
	fmt.Printf("%.4f\n", autograd.Backward(logDet).Of(covariance)) // the inverse
	_, err = linalg.Cholesky(covariance.Neg())
	fmt.Println(err)
	// Output:
	// [[ 0.3125 -0.1250]
	//  [-0.1250  0.2500]]
	// Cholesky: the matrix is not positive definite: pivot 0 is -4
}
