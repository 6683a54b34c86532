package dataset

import (
	"fmt"
	"path/filepath"
	"slices"
)

// An imageFile is a path and its label, which is "" if it has none.
type imageFile struct{ path, label string }

func getStem(path string) string { return trimExtension(filepath.Base(path)) }

// listClassDirectories returns the subdirectories of dir that contain images.
func (l *loader) listClassDirectories(dir *directory) []*directory {
	return filter(l.listSubdirectories(dir), func(sub *directory) bool { return len(sub.entries[imageEntry]) > 0 })
}

// findSplitDirectories returns the subdirectories of dir that are splits. A split has a word such as "train" in its name. So may
// a class, so a split must also contain class directories, or have the same name as all its siblings but for that word.
func (l *loader) findSplitDirectories(dir *directory) map[split][]*directory {
	splits, flatSplits, baseNames := map[split][]*directory{}, map[split][]*directory{}, map[string]bool{}
	for _, sub := range l.listSubdirectories(dir) {
		name, hasImages := parseName(sub.path), len(sub.entries[imageEntry]) > 0
		classCount := 0
		if name.split != noSplit {
			classCount = len(l.listClassDirectories(sub))
		}
		if classCount > 1 || classCount == 1 && !hasImages {
			splits[name.split] = append(splits[name.split], sub)
		} else if hasImages {
			flatSplits[name.split] = append(flatSplits[name.split], sub)
			baseNames[fmt.Sprint(filter(name.wordsWithoutCounts(), func(word string) bool { return word != "set" && !slices.Contains(imageWords, word) }))] = true
		}
	}
	for s, directories := range flatSplits {
		if splits[s] == nil && flatSplits[noSplit] == nil && len(baseNames) == 1 {
			splits[s] = directories
		}
	}
	if splits[trainSplit] == nil {
		return nil
	}
	return splits
}

// loadImageDirectory loads the images under dir, labeled by their directories.
func (l *loader) loadImageDirectory(dir *directory) (rawSet, error) {
	splits := l.findSplitDirectories(dir)
	if splits == nil {
		splits = map[split][]*directory{trainSplit: {dir}}
	}
	files := map[split][]imageFile{}
	for _, s := range []split{trainSplit, testSplit} {
		for i, splitDir := range splits[s] {
			if i > 0 {
				return rawSet{}, fmt.Errorf("%s and %s are named for the same split: load one, or rename the other", splits[s][0].path, splitDir.path)
			}
			for _, class := range l.listSubdirectories(splitDir) {
				if class.err != nil {
					return rawSet{}, class.err
				}
				if nested := l.listClassDirectories(class); len(nested) > 0 {
					return rawSet{}, fmt.Errorf("%s: the classes are ambiguous: this directory of images is inside a class directory", nested[0].path)
				}
			}
			files[s] = listImages(splitDir, l.listClassDirectories(splitDir))
		}
	}
	return l.loadImageFiles(dir.path, files[trainSplit], files[testSplit])
}

// listImages returns the images of the class directories or, if there are none, those of dir, in the order of the dataset.
func listImages(dir *directory, classes []*directory) (files []imageFile) {
	for _, class := range classes {
		for _, path := range class.entries[imageEntry] {
			files = append(files, imageFile{path, filepath.Base(class.path)})
		}
	}
	if len(classes) == 0 {
		for _, path := range dir.entries[imageEntry] {
			files = append(files, imageFile{path: path})
		}
	}
	// Stems that are unique across the classes number the whole dataset, as in exports of MNIST.
	sortNaturally(files, func(f imageFile) string { return getStem(f.path) })
	if len(slices.CompactFunc(slices.Clone(files), func(a, b imageFile) bool { return getStem(a.path) == getStem(b.path) })) < len(files) {
		sortNaturally(files, func(f imageFile) string { return f.label })
	}
	return files
}
