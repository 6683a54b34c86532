package tensor

import (
	"fmt"
	"slices"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// A Precision is the format to which matrix multiplications and convolutions quantize their float32 operands.
// Results stay float32, and float64 ignores it. Every precision runs on every CPU, but only some are faster than
// F32: see [Precision.IsFaster].
type Precision kernel.Precision

// The precisions. I16 and I8 are dynamic quantization, with separate scales for each row of the left operand and
// each column of the right one, so an outlier affects no other row or column. If one holds a NaN or an infinity,
// all its results are NaN. They fall back to float32 if the right operand has fewer than 32 rows or columns.
const (
	// F32 multiplies the operands as they are.
	F32 = Precision(kernel.F32)
	// BF16 rounds them to bfloat16, which has 8 significant bits.
	BF16 = Precision(kernel.BF16)
	// I16 quantizes them to int16. The error is about 0.02% of a typical result.
	I16 = Precision(kernel.I16)
	// I8 quantizes them to int8. The error is 1% to 2% of a typical result.
	I8 = Precision(kernel.I8)
	// Mixed is I8 in the backward passes of a tape, where the error is small relative to the minibatch noise.
	// Anywhere else it is I16 if that is faster than F32, and otherwise F32.
	Mixed = Precision(kernel.Mixed)
)

var precisionNames = [...]string{F32: "f32", BF16: "bf16", I16: "i16", I8: "i8", Mixed: "mixed"}

// Precisions returns every precision, F32 first.
func Precisions() []Precision { return []Precision{F32, BF16, I16, I8, Mixed} }

// Backward returns the precision of a backward pass on a tape that is set to p.
func (p Precision) Backward() Precision {
	if p == Mixed {
		return I8
	}
	return p
}

// IsFaster reports whether this CPU multiplies large matrices, forward and backward, faster at p than at F32.
func (p Precision) IsFaster() bool { return kernel.IsFaster(kernel.Precision(p)) }

// TrainingPrecision returns the fastest precision on this CPU that trains as well as F32 does.
func TrainingPrecision() Precision { return firstFaster(Mixed, BF16, I16) }

// SamplingPrecision returns the fastest precision on this CPU that keeps the quality of sampled images.
func SamplingPrecision() Precision { return firstFaster(I8, BF16, I16) }

// FastestPrecision returns BF16 if the CPU makes it faster, and otherwise F32. It never returns an
// integer precision, as [TrainingPrecision] and [SamplingPrecision] may.
func FastestPrecision() Precision { return firstFaster(BF16) }

func firstFaster(choices ...Precision) Precision {
	if i := slices.IndexFunc(choices, Precision.IsFaster); i >= 0 {
		return choices[i]
	}
	return F32
}

// String returns "f32", "bf16", "i16", "i8" or "mixed".
func (p Precision) String() string {
	if int(p) >= len(precisionNames) {
		return fmt.Sprintf("Precision(%d)", uint8(p))
	}
	return precisionNames[p]
}

// MarshalText returns String.
func (p Precision) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText is ParsePrecision, with FastestPrecision for "auto".
func (p *Precision) UnmarshalText(text []byte) error {
	precision, err := ParsePrecision(string(text), FastestPrecision())
	if err == nil {
		*p = precision
	}
	return err
}

// ParsePrecision returns the precision whose String is text, or auto for "auto".
func ParsePrecision(text string, auto Precision) (Precision, error) {
	if text == "auto" {
		return auto, nil
	}
	if i := slices.Index(precisionNames[:], text); i >= 0 {
		return Precision(i), nil
	}
	return F32, fmt.Errorf("unknown precision %q; choose auto, f32, bf16, i16, i8 or mixed", text)
}
