package flow

import (
	"cmp"

	"github.com/flowgrad/flowgrad/tensor"
)

// StableTargets lower the variance of training (Xu, Tong and Jaakkola, 2023). A model learns the marginal
// vector field u(x|y) = ∫ u(x|z)·p(z|x,y) dz, and the usual target u(x|z) is its estimate from one example.
// A stable target is its estimate from many, z among them, so the squared loss has the same minimum.
// They need the Gaussian source. The zero value turns them off.
type StableTargets struct {
	References int     // the most examples that a target averages over
	Until      float64 // the equivalent linear time from which targets are the usual ones, as z outweighs the others
}

// MaxReferences is the limit on StableTargets.References.
const MaxReferences = 1 << 14

func (s StableTargets) validate() error {
	return cmp.Or(validateRange("StableTargets.References", s.References, 0, MaxReferences), validateFraction("StableTargets.Until", s.Until))
}

// PosteriorMean returns E[z|x] for each row of x = α·z + β·ε, where z is uniform over the rows of references:
//
//	ẑ = Σ wᵢ·zᵢ, with wᵢ ∝ N(x; α·zᵢ, β²) ∝ exp((α·⟨x, zᵢ⟩ − α²·‖zᵢ‖²/2)/β²)
//
// alpha and beta have shape [rows of x, 1].
func PosteriorMean(x, alpha, beta, references Tensor) Tensor {
	halfNorms := references.Dot(references).Scale(0.5).Reshape(1, -1)
	logits := x.MatMulWith(references, tensor.TransposeB).Sub(alpha.Mul(halfNorms)).Mul(alpha.Div(beta.Mul(beta)))
	return logits.Softmax(-1).MatMul(references)
}

// usesStableTargets reports whether Stabilize can change a batch.
func (r Recipe) usesStableTargets() bool {
	return r.Stable.References > 1 && r.Stable.Until > 0 && r.Source == nil
}

// Stabilize replaces the early targets of a batch from Draw by stable ones. The rows that have one
// label, ∅ included, are a sample of p(z|y), and so serve as each other's references.
func (r Recipe) Stabilize(b Batch) {
	if !r.usesStableTargets() {
		return
	}
	groups := map[int][]int{}
	for row, y := range b.Labels {
		if y == Null || b.Conditions.IsZero() { // no other row has the same vector as its condition
			groups[y] = append(groups[y], row)
		}
	}
	var arena tensor.Arena[float32]
	for _, rows := range groups {
		partCount := divideRoundingUp(len(rows), r.Stable.References)
		for i := range partCount {
			arena.Reset()
			r.stabilizeRows(&arena, b, rows[i*len(rows)/partCount:(i+1)*len(rows)/partCount])
		}
	}
}

func (r Recipe) stabilizeRows(arena *tensor.Arena[float32], b Batch, rows []int) {
	var early []int
	var alpha, beta, ofX, ofData []float32
	for _, row := range rows {
		at := r.Path.At(b.Times[row])
		if at.Progress() < min(r.Stable.Until, maxLinearTime) {
			x, data := at.Convert(Data, r.Target)
			early, alpha, beta = append(early, row), append(alpha, float32(at.Alpha)), append(beta, float32(at.Beta))
			ofX, ofData = append(ofX, float32(x)), append(ofData, float32(data))
		}
	}
	if len(early) == 0 {
		return
	}
	column := func(values []float32) Tensor { return arena.Copy(tensor.New(values, len(values), 1)) }
	x := copyRows(arena, b.X, early)
	mean := PosteriorMean(x, column(alpha), column(beta), copyRows(arena, b.Data, rows))
	targets := x.Mul(column(ofX)).AddProduct(mean, column(ofData))
	for i, row := range early {
		copy(b.Target.Row(row), targets.Row(i))
	}
}
