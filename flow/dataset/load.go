package dataset

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/flowgrad/flowgrad/flow/dataset/internal/imagefile"
)

// Load reads the dataset at path, which is one of
//   - a directory of IDX or .npy files or of CIFAR-10's binary batches, or the images file among them;
//   - a .npz file;
//   - a CSV file with one image per row, or a directory with a train and a test one;
//   - a directory of image files, with class directories, a CSV label table or neither;
//   - a directory or .zip file that has one of these at most three levels down.
//
// Images without labels are one class. Errors name the file and the cause, and wrap an [OptionError] if an option decides.
func Load(path string) (*Set, error) { return Options{}.Load(context.Background(), path) }

// Load is [Load] with options. It returns ctx.Err() soon after ctx is canceled.
func (o Options) Load(ctx context.Context, path string) (*Set, error) {
	info, err := os.Stat(path)
	if err = cmp.Or(o.Validate(), err); err != nil {
		return nil, err
	}
	l := newLoader(ctx, o)
	defer l.closeArchives()
	load := l.loadFile
	if path = filepath.Clean(path); info.IsDir() {
		load = l.loadDirectory
	}
	l.rootPath = path
	raw, err := load(path)
	if err == nil && o.hasLabelColumn() && !l.hasTable {
		err = newOptionError("%s: Options.LabelColumn is %q, but the labels do not come from a CSV file", path, o.LabelColumn)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	return l.buildSet(raw)
}

// loader is the state of one call of Load.
type loader struct {
	Options
	ctx         context.Context
	rootPath    string
	archives    []archive
	directories map[string]*directory // by path
	isLoaded    map[string]bool       // by path
	bitDepth    imagefile.BitDepth
	hasTable    bool
	notes       []string
}

func newLoader(ctx context.Context, o Options) *loader {
	return &loader{Options: o, ctx: ctx, directories: map[string]*directory{}, isLoaded: map[string]bool{}}
}

func (l *loader) addNote(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(l.notes, note) {
		l.notes = append(l.notes, note)
	}
}

// rawImages is a split as it is stored. Its Labels and ClassNames are not yet set.
type rawImages struct {
	Images
	labels []string // nil if the images are unlabeled
	path   string
}

type rawSet struct{ train, test *rawImages } // test may be nil

// buildSet normalizes a dataset. The training split alone determines the size, channels
// and classes, so that a run does not depend on whether there is a test split.
func (l *loader) buildSet(raw rawSet) (*Set, error) {
	train, test := raw.train, raw.test
	isUnlabeled := train.labels == nil || l.LabelColumn == noLabels
	if isUnlabeled && l.LabelColumn != noLabels {
		l.addNote("The images have no labels, so they are one class.")
	}
	whiteLevel, storedSize := findWhiteLevel(train.Pixels), train.size()
	if whiteLevel < 255 {
		l.addNote("No pixel exceeds %d, so %[1]d is white.", whiteLevel)
	}
	set := &Set{Train: &train.Images}
	if err := cmp.Or(train.normalize(whiteLevel, isUnlabeled, nil), l.resizeImages(set.Train, l.chooseSize(storedSize))); err != nil {
		return nil, wrapError(train.path, err)
	}
	if test != nil && (isUnlabeled || test.labels != nil) {
		if level := findWhiteLevel(test.Pixels); level == 255 || level == 1 && whiteLevel == 255 {
			whiteLevel = level
		}
		set.Test = &test.Images
		err := test.normalize(whiteLevel, isUnlabeled, train.ClassNames)
		if err == nil && (test.size() == storedSize || l.Size != Size{}) {
			err = l.resizeImages(set.Test, train.size())
		}
		if test.Channels < train.Channels {
			test.Pixels, test.Channels = expandGray(test.Pixels), 3
		}
		if err == nil && test.formatShape() != train.formatShape() {
			err = fmt.Errorf("the test images are %s, but the training images are %s", test.formatShape(), train.formatShape())
		}
		if err != nil {
			return nil, wrapError(test.path, err)
		}
	} else if test != nil {
		l.addNote("Skipped %s, as the test images have no labels.", test.path)
	}
	set.Skipped = l.reportSkipped()
	set.Notes = l.notes
	return set, nil
}

// normalize makes gray RGB images one channel, scales whiteLevel to 255, and sets Labels and ClassNames.
func (m *rawImages) normalize(whiteLevel int, isUnlabeled bool, classNames []string) (err error) {
	count := len(m.Pixels) / m.Dim()
	if m.Channels == 3 {
		m.Pixels = imagefile.CompactChannels(m.Pixels, 3)
		m.Channels = len(m.Pixels) / (count * m.Height * m.Width)
	}
	for i := 0; whiteLevel < 255 && i < len(m.Pixels); i++ {
		m.Pixels[i] = uint8(min((int(m.Pixels[i])*255+whiteLevel/2)/whiteLevel, 255))
	}
	if isUnlabeled {
		m.Labels, m.ClassNames = make([]int, count), []string{"0"}
	} else {
		m.Labels, m.ClassNames, err = encodeLabels(m.labels, classNames)
	}
	m.labels = nil
	return err
}
