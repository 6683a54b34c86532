package nn

import (
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// PadSequences is PyTorch's pad_sequence for slices, such as of tokens or labels. It extends each sequence with
// padding to the length of the longest, and returns them concatenated, along with their original lengths.
func PadSequences[E any](sequences [][]E, padding E) (padded []E, lengths []int) {
	maxLength := 0
	for _, sequence := range sequences {
		lengths, maxLength = append(lengths, len(sequence)), max(maxLength, len(sequence))
	}
	padded = slices.Repeat([]E{padding}, len(sequences)*maxLength)
	for i, sequence := range sequences {
		copy(padded[i*maxLength:], sequence)
	}
	return padded, lengths
}

// LengthMask returns a tensor of shape [len(lengths), maxLength] that is 1 within each sequence, and 0 in its padding.
func LengthMask[T tensor.Float](lengths []int, maxLength int) tensor.Tensor[T] {
	mask := tensor.Zeros[T](len(lengths), maxLength)
	for i, length := range lengths {
		if length < 0 || length > maxLength {
			panic(tensor.Errorf("LengthMask", "lengths[%d]=%d is out of range [0, %d]", i, length, maxLength))
		}
		for t := range length {
			mask.Set(1, i, t)
		}
	}
	return mask
}
