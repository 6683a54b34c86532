package ops

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// Modulate computes x·(1 + scale) + shift at every position of one example, where scale and shift are the halves of by.
type Modulate[T kernel.Float] struct{}

// Row implements [RowKernel].
func (Modulate[T]) Row(k *kernel.Set[T], dst, x, by, _ []T) {
	k.ModulateRows(dst, x, by[:len(by)/2], by[len(by)/2:])
}

// ModulateGrad launches the kernel that computes both of Modulate's gradients, for an x that is not empty.
func ModulateGrad[T kernel.Float](exampleCount int, xGrad, byGrad, g, x, by *storage.View[T]) {
	dx, dBy, gData, xData, byData := xGrad.Data, byGrad.Data, g.Data, x.Data, by.Data
	size, channels := len(xData)/exampleCount, len(byData)/exampleCount/2
	stream.Split(exampleCount, exampleCount, RowGrain(size), workerpool.Func(func(lo, hi int) {
		clear(dBy[2*lo*channels : 2*hi*channels])
		for i := lo; i < hi; i++ {
			scale, shift := 2*i*channels, (2*i+1)*channels
			kernel.For[T]().ModulateRowsGrad(dx[i*size:][:size], gData[i*size:], xData[i*size:], byData[scale:shift], dBy[scale:], dBy[shift:])
		}
	}), xGrad.Operand(stream.WriteRows), byGrad.Operand(stream.WriteRows), g.Operand(stream.ReadRows), x.Operand(stream.ReadRows), by.Operand(stream.ReadRows))
}
