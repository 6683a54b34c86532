package dataset

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type split int

const (
	noSplit split = iota
	trainSplit
	testSplit
	validationSplit
)

var (
	splitWords = map[string]split{
		"train": trainSplit, "training": trainSplit, "test": testSplit, "testing": testSplit, "t10k": testSplit,
		"val": validationSplit, "valid": validationSplit, "validation": validationSplit,
	}
	imageWords = []string{"x", "images", "image", "imgs", "img", "data"}
	labelWords = []string{"y", "labels", "label", "targets", "target"}

	// A word ends at punctuation or a change of case, as in trainX. Xtrain is two words.
	wordPattern = regexp.MustCompile(`[XxYy](?:train|test)\b|\p{Lu}*[\p{Ll}\p{Lo}\d]+|\p{Lu}+`)
	formatWord  = regexp.MustCompile(`^(idx\d?|ubyte|gz)$`)
	countWord   = regexp.MustCompile(`^\d+k?$`)
)

// A source is the files of one split. A file with both images and labels is in images, and a missing file is "".
type source struct {
	images, labels string
	split          split
	words          []string // the rest of the name, which the splits of a dataset share
}

// parseName returns the source that consists of path alone.
func parseName(path string) source {
	s := source{images: path}
	for _, word := range wordPattern.FindAllString(filepath.Base(path), -1) {
		word = strings.ToLower(word)
		if (word[0] == 'x' || word[0] == 'y') && splitWords[word[1:]] != noSplit {
			s.words, word = append(s.words, word[:1]), word[1:]
		}
		if splitWords[word] != noSplit {
			s.split = splitWords[word]
		} else if !formatWord.MatchString(word) {
			s.words = append(s.words, word)
		}
	}
	return s
}

func parseNames(paths []string) (sources []source) {
	for _, path := range paths {
		sources = append(sources, parseName(path))
	}
	return sources
}

func (s source) isPair() bool { return s.images != "" && s.labels != "" }

func (s source) wordsWithoutCounts() []string {
	return slices.DeleteFunc(slices.Clone(s.words), countWord.MatchString)
}

// pairArrays pairs the arrays whose names differ only in the word for images or labels. Of two copies, the first is used.
func pairArrays(paths []string) (sources []source) {
	indices := map[string]int{}
	for _, s := range parseNames(paths) {
		for i, word := range slices.Backward(s.words) { // data_train_labels holds labels
			if !slices.Contains(imageWords, word) && !slices.Contains(labelWords, word) {
				continue
			}
			words := slices.Delete(s.words, i, i+1)
			key := fmt.Sprint(s.split, words)
			if _, ok := indices[key]; !ok {
				indices[key], sources = len(sources), append(sources, source{split: s.split, words: words})
			}
			if pair := &sources[indices[key]]; slices.Contains(imageWords, word) {
				pair.images = cmp.Or(pair.images, s.images)
			} else {
				pair.labels = cmp.Or(pair.labels, s.images)
			}
			break
		}
	}
	return sources
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// selectTrainSources returns the sources that are named for training or, if there is none, for no split.
func selectTrainSources(sources []source) []source {
	if train := filter(sources, func(s source) bool { return s.split == trainSplit }); len(train) > 0 {
		return train
	}
	return filter(sources, func(s source) bool { return s.split == noSplit })
}

// findTestSource returns the only test source that is named like train, if need be with other counts, as in mnist_test_10.
func findTestSource(train source, sources []source) source {
	tests := filter(sources, func(s source) bool {
		return s.split == testSplit && train.split != testSplit && slices.Equal(s.wordsWithoutCounts(), train.wordsWithoutCounts())
	})
	if i := slices.IndexFunc(tests, func(s source) bool { return len(tests) == 1 || slices.Equal(s.words, train.words) }); i >= 0 {
		return tests[i]
	}
	return source{}
}

const maxListedNames = 12

// formatList quotes the first names for a message.
func formatList(names []string) string {
	if len(names) > maxListedNames {
		return fmt.Sprintf("%q and %d more", names[:maxListedNames], len(names)-maxListedNames)
	}
	return fmt.Sprintf("%q", names)
}
