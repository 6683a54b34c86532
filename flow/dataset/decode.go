package dataset

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/flowgrad/flowgrad/flow/dataset/internal/imagefile"
	"github.com/flowgrad/flowgrad/internal/pixel"
)

// These bound the memory of decoding, which takes 1 to 15 bytes per pixel, for any number of cores.
const (
	maxWorkers        = 16
	maxPixelsInFlight = 40_000_000 // three phone photos
)

const scaledNote = "The images are center-cropped and scaled to %v."

var errSizeMismatch = errors.New("the images differ in size")

// ReadImage decodes one image file as [Load] does, to size or, if that is zero, to its own size. The result has one class.
func ReadImage(path string, size Size) (*Images, error) {
	content, err := os.ReadFile(path) // unlike a file of a dataset, this may be a pipe
	file, parseErr := imagefile.Parse(content)
	if err = cmp.Or(err, wrapError(path, parseErr)); err != nil {
		return nil, err
	}
	if size = cmp.Or(size, Size{file.Size().Y, file.Size().X}); min(size.Height, size.Width) < 1 {
		return nil, fmt.Errorf("size %v must be positive", size)
	}
	pixels, _, err := file.Decode(size.point(), new(imagefile.BitDepth))
	return &Images{pixels, []int{0}, size.Height, size.Width, len(pixels) / (size.Height * size.Width), []string{"0"}}, wrapError(path, err)
}

// loadImageFiles decodes the two splits. One error lists the unreadable files of both.
func (l *loader) loadImageFiles(path string, train, test []imageFile) (raw rawSet, err error) {
	failures, size := map[string][]string{}, cmp.Or(l.Size, defaultSize) // failures has paths by cause
	// Most datasets have one size, and parsing every header first would double their time.
	if first, err := l.parseImage(train[0].path); err == nil {
		size = l.chooseSize(Size{first.Size().Y, first.Size().X})
	}
	raw.train, err = l.decodeImages(train, size, l.Size != Size{} || size == defaultSize, failures)
	if l.Size == (Size{}) && (errors.Is(err, errSizeMismatch) || errors.Is(err, errLimit)) {
		size = defaultSize
		raw.train, err = l.decodeImages(train, size, true, failures)
	}
	if err == nil && len(test) > 0 && (test[0].label != "" || train[0].label == "") {
		l.bitDepth.Freeze()
		raw.test, err = l.decodeImages(test, size, true, failures)
	}
	if bitCount := l.bitDepth.Bits(); bitCount < 16 {
		l.addNote("The 16-bit images have %d-bit values, so %d is white.", bitCount, 1<<bitCount-1)
	}
	if err != nil || len(failures) == 0 {
		return raw, wrapError(path, err)
	}
	var message strings.Builder
	for _, cause := range slices.Sorted(maps.Keys(failures))[:min(len(failures), 4*maxListedNames)] {
		fmt.Fprintf(&message, "\n  %s: %s", formatList(failures[cause]), cause)
	}
	return raw, fmt.Errorf("%s: cannot read these images:%s\nReplace or remove them; ImageMagick's `mogrify -format png FILE...` converts most formats", path, &message)
}

func (l *loader) parseImage(path string) (*imagefile.File, error) {
	content, err := l.readFile(path)
	if err != nil {
		return nil, err
	}
	return imagefile.Parse(content)
}

// decodeImages decodes files to size, and adds those that fail to failures. Unless canScale, another size is errSizeMismatch.
func (l *loader) decodeImages(files []imageFile, size Size, canScale bool, failures map[string][]string) (*rawImages, error) {
	pixels, bitCounts, errs := make([][]uint8, len(files)), make([]int, len(files)), make([]error, len(files))
	budget := semaphore.NewWeighted(maxPixelsInFlight)
	var isScaled atomic.Bool
	decode := func(i int) error {
		if (pixels[i] != nil || errs[i] != nil) && (bitCounts[i] == 0 || bitCounts[i] == l.bitDepth.Bits()) {
			return nil
		}
		file, err := l.parseImage(files[i].path)
		if errs[i] = err; err != nil {
			return nil
		}
		if file.Size() != size.point() {
			if isScaled.Store(true); !canScale {
				return errSizeMismatch
			}
		}
		weight := int64(min(file.Size().X*file.Size().Y, maxPixelsInFlight))
		if err := budget.Acquire(l.ctx, weight); err != nil {
			return err
		}
		defer budget.Release(weight)
		pixels[i], bitCounts[i], errs[i] = file.Decode(size.point(), &l.bitDepth)
		return checkImageLimits(len(files), size, pixels[i])
	}
	err := checkImageLimits(len(files), size, nil)
	for pass := 0; pass < 2 && err == nil; pass++ { // the second pass repeats the 16-bit images that preceded the brightest
		err = runParallel(l.ctx, len(files), decode)
	}
	if err != nil {
		return nil, err
	}
	if isScaled.Load() {
		l.addNote(scaledNote, size)
	}
	raw := &rawImages{path: filepath.Dir(files[0].path)}
	raw.joinPixels(pixels, size)
	for i, file := range files {
		if l.markLoaded(file.path); errs[i] != nil {
			failures[errs[i].Error()] = append(failures[errs[i].Error()], file.path)
		}
		if file.label != "" {
			raw.labels = append(raw.labels, file.label)
		}
	}
	return raw, nil
}

// checkImageLimits checks count images of the given size, with as many channels as pixels has.
func checkImageLimits(count int, size Size, pixels []uint8) error {
	return (&Images{Height: size.Height, Width: size.Width, Channels: max(len(pixels)/(size.Height*size.Width), 1)}).checkLimits(count)
}

// joinPixels sets m's pixels and shape from gray and RGB images. m is gray if all are.
func (m *Images) joinPixels(images [][]uint8, size Size) {
	m.Height, m.Width, m.Channels = size.Height, size.Width, 1
	if slices.ContainsFunc(images, func(pixels []uint8) bool { return len(pixels) > m.Dim() }) {
		m.Channels = 3
	}
	for i, pixels := range images {
		if len(pixels) < m.Dim() {
			images[i] = expandGray(pixels)
		}
	}
	m.Pixels = bytes.Join(images, nil)
}

// resizeImages crops and scales images that are in memory, if they have another size.
func (l *loader) resizeImages(m *Images, size Size) error {
	if m.size() == size {
		return nil
	}
	l.addNote(scaledNote, size)
	pixels := make([][]uint8, m.Len())
	err := runParallel(l.ctx, m.Len(), func(i int) error {
		pixels[i] = imagefile.Resize(pixel.Image(m.Pixels[i*m.Dim():][:m.Dim()], m.Height, m.Width), size.point())
		return checkImageLimits(m.Len(), size, pixels[i])
	})
	m.joinPixels(pixels, size)
	return err
}

// runParallel calls task for each index below count, until one fails or ctx is canceled.
func runParallel(ctx context.Context, count int, task func(index int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), maxWorkers, count) {
		group.Go(func() (err error) {
			for i := int(next.Add(1)) - 1; i < count && err == nil && groupCtx.Err() == nil; i = int(next.Add(1)) - 1 {
				err = task(i)
			}
			return err
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
