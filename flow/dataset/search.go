package dataset

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
)

const (
	maxSearchDepth       = 3 // torchvision's MNIST/raw has depth 2
	maxSearchDirectories = 1000
)

var (
	arrayName       = regexp.MustCompile(`(?i)(ubyte|idx\d?|\.npy|\.npz|images|labels)(\.gz)?$`)
	kaggleDirectory = regexp.MustCompile(`(?i)(images|labels)[-.]idx\d-ubyte(\.gz)?$`) // holds one file of the same name
	npyName         = regexp.MustCompile(`\.npy$`)
	npzName         = regexp.MustCompile(`(?i)\.npz$`)
	csvName         = regexp.MustCompile(`(?i)\.[ct]sv(\.gz)?$`)
	cifarName       = regexp.MustCompile(`^(data_batch_\d|test_batch)\.bin$`)
	// Most of these formats are unsupported, and the error says how to convert them.
	fallbackName = regexp.MustCompile(`(?i)(\.(npy|zip|parquet|arrow|mat|h5|hdf5|pkl|pickle|pt|tar|tgz|7z|rar|xlsx|ods)|^data_batch_1)(\.gz)?$`)
)

// candidates maps the path of each dataset that was found to the function that loads it.
type candidates map[string]func() (rawSet, error)

// addSources adds the training sources, if c is empty.
func (c candidates) addSources(sources []source, load func(train source, sources []source) (rawSet, error)) {
	if len(c) == 0 {
		for _, s := range selectTrainSources(sources) {
			c[cmp.Or(s.images, s.labels)] = func() (rawSet, error) { return load(s, sources) }
		}
	}
}

// loadDirectory loads the dataset at the least depth under path. Images without
// classes may be the figures of a dataset, so they count only if there is no other.
func (l *loader) loadDirectory(path string) (rawSet, error) {
	root := l.listDirectory(path)
	if root.err != nil {
		return rawSet{}, root.err
	}
	found, oneClass, oneClassCount := candidates{}, candidates{}, 0
	var fallbacks []string
	for depth, level := 0, []*directory{root}; depth <= maxSearchDepth && len(found) == 0; depth++ {
		if len(level) > maxSearchDirectories {
			return rawSet{}, fmt.Errorf("%s: found no dataset above a level of over %d directories: load the dataset's own directory", path, maxSearchDirectories)
		}
		var nextLevel []*directory
		for _, dir := range level {
			maps.Copy(found, l.findDatasets(dir))
			nextLevel, fallbacks = append(nextLevel, l.listSubdirectories(dir)...), append(fallbacks, dir.matchFiles(fallbackName)...)
			for _, class := range l.listClassDirectories(dir) {
				oneClass[dir.path] = func() (rawSet, error) { return l.loadImageDirectory(dir) }
				oneClassCount += len(class.entries[imageEntry])
			}
		}
		level = nextLevel
	}
	if rootCount := len(root.entries[imageEntry]); len(found) == 0 && rootCount > oneClassCount {
		if oneClassCount > 0 && l.LabelColumn != noLabels {
			return rawSet{}, newOptionError("%s: it is ambiguous whether the dataset is its own %d images or the %d in subdirectories: "+
				"load a subdirectory, or set Options.LabelColumn to none for its own images", path, rootCount, oneClassCount)
		}
		return l.loadImageFiles(path, listImages(root, nil), nil)
	} else if len(found) == 0 {
		found = oneClass
	}
	found.addSources(parseNames(fallbacks), l.loadTrainAndTestFiles)
	switch paths := slices.Sorted(maps.Keys(found)); len(paths) {
	case 0:
		return rawSet{}, fmt.Errorf("%s: found no training data in %s: expected images, IDX files such as train-images-idx3-ubyte, CIFAR-10's "+
			"binary batches, or a .npz or CSV file; to load flowgrad's own output, name the file", path, formatList(l.reportSkipped()))
	case 1:
		return found[paths[0]]()
	default:
		return rawSet{}, fmt.Errorf("%s: it is ambiguous which dataset to load: name one of %s", path, formatList(paths))
	}
}

// findDatasets returns the datasets in dir that have the format of highest precedence.
func (l *loader) findDatasets(dir *directory) candidates {
	found, arrays, tables := candidates{}, pairArrays(l.listArrayFiles(dir)), parseNames(dir.matchFiles(csvName))
	found.addSources(filter(arrays, source.isPair), l.loadArrays)
	if batches := dir.matchFiles(cifarName); len(found) == 0 && len(batches) > 0 {
		found[dir.path] = func() (rawSet, error) { return l.loadCIFAR(batches) }
	}
	if found.addSources(parseNames(dir.matchFiles(npzName)), l.loadTrainAndTestFiles); len(found) > 0 {
		return found
	}
	trainDir := cmp.Or(append(l.findSplitDirectories(dir)[trainSplit], dir)...)
	classCount := len(l.listClassDirectories(trainDir))
	for _, tableDir := range slices.Compact([]*directory{dir, trainDir}) {
		if len(found) == 0 && (classCount < 2 || l.hasLabelColumn()) {
			labelTables := filter(selectTrainSources(parseNames(tableDir.matchFiles(csvName))), func(s source) bool { return l.isLabelTable(s.images) })
			found.addSources(labelTables, func(s source, _ []source) (rawSet, error) { return l.loadLabelTable(s.images) })
		}
	}
	if len(found) == 0 && (len(l.listClassDirectories(dir)) > 1 || trainDir != dir && classCount > 0) {
		found[dir.path] = func() (rawSet, error) { return l.loadImageDirectory(dir) }
	}
	found.addSources(tables, l.loadTrainAndTestFiles)
	// In Kaggle's layout the other array is in a sibling directory, where loadFile finds it.
	found.addSources(arrays, func(s source, _ []source) (rawSet, error) { return l.loadFile(cmp.Or(s.images, s.labels)) })
	return found
}

// listArrayFiles lists the files that may hold one array each.
func (l *loader) listArrayFiles(dir *directory) []string {
	paths := dir.matchFiles(arrayName)
	for _, path := range filter(dir.entries[directoryEntry], kaggleDirectory.MatchString) {
		paths = append(paths, l.listDirectory(path).matchFiles(arrayName)...)
	}
	return paths
}

// loadFile loads a file in the format that its content has.
func (l *loader) loadFile(path string) (rawSet, error) {
	if cifarName.MatchString(filepath.Base(path)) {
		return l.loadCIFAR([]string{path})
	}
	var isZip bool
	isArray, err := l.parseFile(path, func(r *bufio.Reader) (bool, error) {
		isZip = hasPrefix(r, zipMagic+"\x03\x04") || hasPrefix(r, zipMagic+"\x05\x06")
		return hasPrefix(r, idxMagic) || hasPrefix(r, npyMagic), nil
	})
	switch {
	case err != nil:
		return rawSet{}, err
	case !isZip && !isArray && l.isLabelTable(path):
		return l.loadLabelTable(path)
	case !isZip && !isArray:
		return l.loadPixelTable(path)
	}
	parent := filepath.Dir(path)
	if kaggleDirectory.MatchString(parent) {
		parent = filepath.Dir(parent)
	}
	// path is first, so that it takes precedence over a compressed or decompressed copy.
	sources := pairArrays(append([]string{path}, l.listArrayFiles(l.listDirectory(parent))...))
	own := append(filter(sources, func(s source) bool { return s.images == path || s.labels == path }), source{images: path})[0]
	if isArray || own.isPair() {
		return l.loadArrays(own, sources)
	}
	dir, err := l.mountArchive(path)
	if err != nil {
		return rawSet{}, err
	}
	if count := len(dir.matchFiles(npyName)); npzName.MatchString(path) || len(dir.entries) == 1 && count > 0 && count == len(dir.entries[fileEntry]) {
		return l.loadNPZ(dir)
	}
	return l.loadDirectory(path)
}

// loadTrainAndTestFiles loads a file that holds both images and labels, and its test file among sources.
func (l *loader) loadTrainAndTestFiles(train source, sources []source) (rawSet, error) {
	raw, err := l.loadFile(train.images)
	testPath := findTestSource(train, sources).images
	if err != nil || raw.test != nil || testPath == "" {
		return raw, err
	}
	test, err := l.loadFile(testPath)
	if column := l.LabelColumn; err != nil && column != "" { // a competition's test file has no label column
		l.LabelColumn = ""
		if unlabeled, retryErr := l.loadFile(testPath); retryErr == nil && unlabeled.train.labels == nil {
			test, err = unlabeled, nil
		}
		l.LabelColumn = column
	}
	return rawSet{raw.train, test.train}, err
}
