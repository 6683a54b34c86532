package dataset

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/flow/dataset/internal/imagefile"
	"github.com/flowgrad/flowgrad/internal/bounded"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

var idxTypes = map[byte]npy.DType{0x08: npy.Uint8, 0x09: npy.Int8, 0x0B: npy.Int16, 0x0C: npy.Int32, 0x0D: npy.Float32, 0x0E: npy.Float64}

// parseIDX parses two zero bytes, a type code, the rank, a 32-bit size per axis, and the elements in row-major order, all big-endian.
func parseIDX(r *bufio.Reader) (a npy.Array, err error) {
	var magic [4]byte
	_, err = io.ReadFull(r, magic[:])
	if a.DType = idxTypes[magic[2]]; err == nil && (string(magic[:2]) != idxMagic || a.DType == "" || magic[3] == 0) {
		return a, fmt.Errorf("not an IDX file: it starts with %q", magic)
	}
	sizes := make([]int32, magic[3])
	if err != nil || binary.Read(r, binary.BigEndian, sizes) != nil {
		return a, io.ErrUnexpectedEOF
	}
	for _, size := range sizes {
		a.Shape = append(a.Shape, int(size))
	}
	byteCount, err := a.DType.ByteLen(a.Shape)
	if err == nil {
		a.Data, err = bounded.Read(r, byteCount)
	}
	for i, size := 0, a.DType.Size(); size > 1 && i < len(a.Data); i += size {
		slices.Reverse(a.Data[i : i+size])
	}
	return a, err
}

// readArray reads an IDX file, a .npy file or a .npz file of one array.
func (l *loader) readArray(path string) (npy.Array, error) {
	var isZip bool
	l.markLoaded(path)
	a, err := l.parseFile(path, func(r *bufio.Reader) (a npy.Array, err error) {
		if isZip = hasPrefix(r, zipMagic); isZip {
			return a, nil
		} else if hasPrefix(r, npyMagic) {
			a, err = npy.Read(r)
		} else {
			a, err = parseIDX(r)
		}
		return a, cmp.Or(err, bounded.End(r))
	})
	if !isZip {
		return a, err
	}
	dir, err := l.mountArchive(path)
	if err != nil {
		return a, err
	}
	if paths := dir.matchFiles(npyName); len(paths) != 1 {
		return a, fmt.Errorf("%s: expected one array, found %s", path, formatList(paths))
	}
	return l.readArray(dir.matchFiles(npyName)[0])
}

// loadNPZ loads a mounted .npz file of images, with or without labels.
func (l *loader) loadNPZ(dir *directory) (rawSet, error) {
	paths := dir.matchFiles(npyName)
	sources := pairArrays(paths)
	switch pairs := filter(sources, source.isPair); {
	case len(paths) == 0:
		return rawSet{}, fmt.Errorf("%s: the archive contains no NumPy arrays", dir.path)
	case len(paths) == 1:
		sources = []source{{images: paths[0]}}
	case len(paths) == 2 && getStem(paths[0]) == "arr_0" && getStem(paths[1]) == "arr_1": // numpy.savez(path, x, y)
		sources = []source{{images: paths[0], labels: paths[1]}}
	case len(pairs) > 0 || len(sources) < len(paths): // an array of another name may be the labels
		sources = pairs
	}
	train := selectTrainSources(sources)
	if len(train) == 0 { // a test.npz
		train = filter(sources, func(s source) bool { return s.split == testSplit })
	}
	if len(train) != 1 {
		return rawSet{}, fmt.Errorf("%s: it is ambiguous which of the arrays %s are the images and labels: name them x_train and y_train", dir.path, formatList(paths))
	}
	return l.loadArrays(train[0], sources)
}

// loadArrays loads train, and its test source among sources.
func (l *loader) loadArrays(train source, sources []source) (raw rawSet, err error) {
	test := findTestSource(train, sources)
	if raw.train, err = l.readSource(train, l.readArray); err == nil && test.images != "" && (test.isPair() || !train.isPair()) {
		raw.test, err = l.readSource(test, l.readArray)
	}
	return raw, err
}

func (l *loader) readSource(s source, read func(path string) (npy.Array, error)) (*rawImages, error) {
	if s.images == "" {
		return nil, fmt.Errorf("%s: there is no images file for these labels", s.labels)
	}
	array, err := read(s.images)
	if err != nil {
		return nil, err
	}
	raw, count := &rawImages{path: s.images}, append(array.Shape, 0)[0]
	if raw.Images, err = l.convertImageArray(array); err != nil {
		return nil, wrapError(s.images, err)
	}
	if raw.transposeEMNIST(); s.labels == "" {
		return raw, nil
	}
	if array, err = read(s.labels); err != nil {
		return nil, err
	}
	raw.labels, err = parseLabelArray(array, count)
	return raw, wrapError(s.labels, err)
}

var emnistName = regexp.MustCompile(`(?i)^emnist.*(ubyte|idx\d?|\.[ct]sv)(\.gz)?$`)

// transposeEMNIST transposes the images of an IDX or CSV file that is named like EMNIST's, which are column-major.
func (m *rawImages) transposeEMNIST() {
	if m.Channels == 1 && emnistName.MatchString(filepath.Base(m.path)) {
		transposeMatrices(m.Pixels, m.Height, m.Width)
		m.Height, m.Width = m.Width, m.Height
	}
}

// convertImageArray returns the unlabeled images along the first axis of a.
func (l *loader) convertImageArray(a npy.Array) (Images, error) {
	m, isPlanar, err := l.findImageShape(a.Shape)
	if err == nil {
		err = m.checkLimits(a.Shape[0])
	}
	if err == nil {
		m.Pixels, err = l.convertPixels(a)
	}
	if err == nil && len(a.Shape) == 2 {
		err = l.interleaveChannels(&m)
	} else if err == nil && isPlanar && m.Channels > 1 {
		transposeMatrices(m.Pixels, m.Channels, m.Height*m.Width)
	}
	if err != nil || m.Channels != 4 {
		return m, err
	}
	for i := 3; i < len(m.Pixels); i += 4 {
		if m.Pixels[i] != 255 {
			return m, errors.New("the fourth channel is ambiguous, as it is not an opaque alpha: save one channel or three")
		}
	}
	m.Pixels = imagefile.CompactChannels(m.Pixels, 4)
	m.Channels = len(m.Pixels) / (a.Len() / 4)
	return m, nil
}

// findImageShape interprets shape as N×H×W, N×H×W×C, N×C×H×W (planar) or N×D.
func (l *loader) findImageShape(shape tensor.Shape) (m Images, isPlanar bool, err error) {
	switch len(shape) {
	case 2:
		m, ok := findSquareShape(shape[1])
		if !ok {
			err = fmt.Errorf("the image size is ambiguous: a row of %d values is not a square image; save the images as N×H×W", shape[1])
		}
		return m, false, err
	case 3:
		return Images{Height: shape[1], Width: shape[2], Channels: 1}, false, nil
	case 4:
		channelCounts := []int{1, 3, 4}
		isFirst, isLast := slices.Contains(channelCounts, shape[1]) && l.Channels != "last", slices.Contains(channelCounts, shape[3]) && l.Channels != "first"
		switch {
		case isFirst && isLast && shape[1] == shape[3] && shape[1] > 1:
			return m, false, newOptionError("the channel axis of shape %v is ambiguous: set Options.Channels to first or last", shape)
		case isLast && (!isFirst || shape[3] <= shape[1]): // the shorter axis, as in N×4×4×3 and N×1×4×4
			return Images{Height: shape[1], Width: shape[2], Channels: shape[3]}, false, nil
		case isFirst:
			return Images{Height: shape[2], Width: shape[3], Channels: shape[1]}, true, nil
		}
	}
	return m, false, fmt.Errorf("shape %v is not a list of images: expected N×H×W, N×H×W×C or N×C×H×W with 1, 3 or 4 channels, or N×D", shape)
}

// loadCIFAR loads CIFAR-10's batches, sorted by name. A record is a class byte, then a red, a green and a blue plane of 32×32.
func (l *loader) loadCIFAR(paths []string) (raw rawSet, err error) {
	metaPath := filepath.Join(filepath.Dir(paths[0]), "batches.meta.txt")
	meta, _ := l.readFile(metaPath) // optional
	classNames := strings.Fields(string(meta))
	if l.isLoaded[metaPath] = len(classNames) == 10; len(classNames) != 10 {
		classNames = strings.Split("0123456789", "")
	}
	var m *rawImages
	for i, path := range paths {
		if i == 0 || parseName(path).split == testSplit {
			m = &rawImages{Images: Images{Height: 32, Width: 32, Channels: 3}, path: path}
			if raw.train = cmp.Or(raw.train, m); i > 0 {
				raw.test = m
			}
		}
		batch, err := l.readFile(path)
		l.markLoaded(path)
		m.Pixels = slices.Grow(m.Pixels, len(batch))
		for record := range slices.Chunk(batch, 1+m.Dim()) {
			if len(record) <= m.Dim() || int(record[0]) >= len(classNames) {
				return raw, fmt.Errorf("%s: the file is truncated or not a CIFAR-10 batch: a record is a class from 0 to 9 and 3,072 values", path)
			}
			m.Pixels, m.labels = append(m.Pixels, record[1:]...), append(m.labels, classNames[record[0]])
			transposeMatrices(m.Pixels[len(m.Pixels)-m.Dim():], 3, 32*32)
		}
		if err = cmp.Or(err, m.checkLimits(len(batch)/m.Dim()), m.checkLimits(len(m.labels))); err != nil {
			return raw, wrapError(path, err)
		}
	}
	return raw, nil
}
