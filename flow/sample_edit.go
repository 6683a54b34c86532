package flow

import (
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// An Edit makes samples from given data and not from noise alone: image-to-image variations (SDEdit,
// Meng et al. 2022), or with Keep, inpainting. It works under every guidance method and solver.
type Edit struct {
	// Of is the data z, of shape [Dim], or [len(labels), Dim] to give each sample its own.
	Of Tensor
	// T is the time at which sampling begins, from x = α·z + β·ε. The later it is, the more of z remains.
	T float64
	// Keep is 1 where a sample must equal z and 0 where it is free, in either of the shapes of Of.
	// If T is 0, the free values of Of are not read, and may be NaN.
	Keep Tensor
}

// The keys of an edit in the guidance's state.
const (
	editDataKey = "edit.data"
	editMaskKey = "edit.mask"
)

func (e Edit) validateTime() error {
	if !(e.T >= 0 && e.T < 1) {
		return settingErrorf("Edit.T", "is %v, but must be at least 0 and below 1", e.T)
	}
	return nil
}

func (e Edit) validate(n, dim int) error {
	if e == (Edit{}) {
		return nil
	}
	if e.Of.IsZero() {
		return settingErrorf("Edit.Of", "is empty, but must hold the data to edit")
	}
	for i, x := range []Tensor{e.Of, e.Keep} {
		if !x.IsZero() && !x.Shape().Equal(tensor.Shape{dim}) && !x.Shape().Equal(tensor.Shape{n, dim}) {
			return settingErrorf([]string{"Edit.Of", "Edit.Keep"}[i], "has shape %v, but there are %d labels and %d dimensions", x.Shape(), n, dim)
		}
	}
	if !e.Keep.IsZero() && slices.ContainsFunc(e.Keep.Data(), func(k float32) bool { return k != 0 && k != 1 }) {
		return settingErrorf("Edit.Keep", "must hold only 0 and 1")
	}
	return validateElements("Edit.Of", e.maskUnused(e.Of))
}

// maskUnused returns z with zeros for the free values, if sampling starts from pure noise and so never reads them.
func (e Edit) maskUnused(z Tensor) Tensor {
	if e.Keep.IsZero() || e.T > 0 {
		return z
	}
	return tensor.Where(e.Keep, z, tensor.Scalar[float32](0))
}

// clone copies the tensors to the heap, as they may be in an arena that the workers cannot share.
func (e Edit) clone() Edit {
	for _, x := range []*Tensor{&e.Of, &e.Keep} {
		if !x.IsZero() {
			*x = x.Clone()
		}
	}
	if !e.Of.IsZero() {
		e.Of = e.maskUnused(e.Of)
	}
	return e
}

// selectRows returns the rows of an edit's tensor that belong to points, whose first is at index lo.
func selectRows(x, points Tensor, lo int) Tensor {
	if x.Rank() == 2 {
		return x.Rows(lo, lo+points.Dim(0))
	}
	return x.BroadcastTo(points.Shape()...)
}

// begin moves a run, whose first sample is at index lo, from its noise to time T.
func (e Edit) begin(r *Run, lo int) {
	if e.Of.IsZero() {
		return
	}
	space, at := r.field.Space(), r.Path().At(e.T)
	z := space.Normalization.Normalize(selectRows(e.Of, r.X, lo))
	r.X.SetMix(float32(at.Alpha), z, float32(at.Beta), r.X)
	if !e.Keep.IsZero() {
		r.guidanceState[editDataKey], r.guidanceState[editMaskKey] = z, selectRows(e.Keep, r.X, lo)
		_, isVectorField := DefaultSolver(r.field).(DPMSolver)
		r.guidance = inpainting{r.guidance, isVectorField && space.Source == nil}
	}
}

// restoreKept removes the solver's error from the kept values of denormalized samples.
func (e Edit) restoreKept(samples Tensor, lo int) {
	if !e.Keep.IsZero() {
		samples.CopyFrom(tensor.Where(selectRows(e.Keep, samples, lo), selectRows(e.Of, samples, lo), samples))
	}
}
