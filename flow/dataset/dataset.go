// Package dataset loads image datasets: [MNIST] with no setup, and with [Load] image, IDX, NumPy and CSV files.
//
// The same images and labels in the same order give the same [Images] in every
// file format. docs/data.md has the formats, rules and limits.
package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"

	"github.com/flowgrad/flowgrad/internal/pixel"
)

// Limits on the training images, and again on the test images.
const (
	MaxImages = 1 << 24       // images
	MaxDim    = 1 << 22       // values in one image
	MaxValues = math.MaxInt32 // values in all images
)

// Set is a dataset. Its two splits have the same image size and classes.
type Set struct {
	Train   *Images
	Test    *Images  // nil if the dataset has no labeled test images
	Notes   []string // messages for the user on what was assumed, changed or skipped
	Skipped []string // the files and whole directories under the path that were not loaded
}

// Images is a list of labeled images of one size. Its methods only read, so
// goroutines can share it.
type Images struct {
	Pixels                  []uint8  // N×Height×Width×Channels
	Labels                  []int    // N indices into ClassNames
	Height, Width, Channels int      // one channel is gray, three are RGB
	ClassNames              []string // the labels as the data spelled them
}

// Len returns the number of images.
func (m *Images) Len() int { return len(m.Labels) }

// Dim returns the number of values in one image.
func (m *Images) Dim() int { return m.Height * m.Width * m.Channels }

// Shape returns the size of an image.
func (m *Images) Shape() (height, width, channels int) { return m.Height, m.Width, m.Channels }

// Classes returns the number of classes.
func (m *Images) Classes() int { return len(m.ClassNames) }

// unitScale holds p/127.5 − 1, correctly rounded and so the same on every CPU.
var unitScale = func() (table [256]float32) {
	for p := range table {
		table[p] = float32(2*p-255) / 255
	}
	return table
}()

// Example writes image i to dst[:Dim()], scaled to [−1, 1], and returns its label.
func (m *Images) Example(i int, dst []float32) (label int) {
	dim := m.Dim()
	src := m.Pixels[i*dim : (i+1)*dim]
	_ = dst[dim-1]
	for ; len(src) >= 8 && len(dst) >= 8; src, dst = src[8:], dst[8:] {
		dst[0], dst[1], dst[2], dst[3] = unitScale[src[0]], unitScale[src[1]], unitScale[src[2]], unitScale[src[3]]
		dst[4], dst[5], dst[6], dst[7] = unitScale[src[4]], unitScale[src[5]], unitScale[src[6]], unitScale[src[7]]
	}
	for j, p := range src {
		dst[j] = unitScale[p]
	}
	return m.Labels[i]
}

// Quantize is the inverse of the scaling in [Images.Example]: it sets dst[i] to
// (src[i] + 1)·127.5, rounded and clamped to [0, 255]. NaN becomes 0.
func Quantize(dst []uint8, src []float32) { pixel.Quantize(dst, src) }

// Fingerprint returns a SHA-256, in hex, of all that training sees: the sizes,
// the pixels and the class indices. The classes' names are not part of it.
func (m *Images) Fingerprint() string {
	var numbers []byte
	for _, n := range append([]int{m.Len(), m.Height, m.Width, m.Channels, m.Classes()}, m.Labels...) {
		numbers = binary.LittleEndian.AppendUint32(numbers, uint32(n))
	}
	hash := sha256.New()
	hash.Write(numbers)
	hash.Write(m.Pixels)
	return hex.EncodeToString(hash.Sum(nil))
}

// ValueRange returns −1 and 1, the values of black and white.
func (*Images) ValueRange() (low, high float32) { return -1, 1 }

func (m *Images) size() Size { return Size{m.Height, m.Width} }

func (m *Images) formatShape() string {
	return fmt.Sprintf("%d×%d×%d", m.Height, m.Width, m.Channels)
}

var errLimit = errors.New("exceed the limit")

// checkLimits returns an error if count images of m's shape are empty or exceed a limit.
func (m *Images) checkLimits(count int) error {
	dim := float64(m.Height) * float64(m.Width) * float64(m.Channels) // a float cannot overflow
	switch {
	case count == 0 || dim == 0:
		return errors.New("there are no images")
	case dim > MaxDim || count > MaxImages || float64(count)*dim > MaxValues:
		return fmt.Errorf("%d images of %s %w of %d images, %d values per image or %d in total", count, m.formatShape(), errLimit, MaxImages, MaxDim, MaxValues)
	}
	return nil
}
