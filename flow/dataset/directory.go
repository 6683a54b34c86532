package dataset

import (
	"cmp"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/flow/dataset/internal/imagefile"
)

// An entryKind classifies a directory entry. Its value describes such entries when they are skipped.
type entryKind string

const (
	imageEntry     entryKind = "images that are in no class directory or label table"
	directoryEntry entryKind = "directories that are not part of the dataset"
	fileEntry      entryKind = "files that are not part of the dataset"
	outputEntry    entryKind = "the output of flowgrad"
	hiddenEntry    entryKind = "hidden files"
)

// A directory is a listing.
type directory struct {
	path    string
	entries map[entryKind][]string // paths, sorted
	err     error                  // matters only if the directory is part of the dataset
}

var (
	// imageName also matches unsupported formats, so that their files are rejected and not skipped.
	imageName = regexp.MustCompile(`(?i)\.(png|jp(e?g|e)|jfif|bmp|gif|tiff?|webp|hei[cf]|avif|p[bgpn]m|tga|pcx|qoi)$`)
	// The commands write these files, of which a run's and an evaluation's are recognized by their neighbors.
	runMarker        = regexp.MustCompile(`^(\.lock|data-source\.txt|(model|teacher|classifier|(classifier-)?checkpoint)\.safetensors)$`)
	runOutput        = regexp.MustCompile(`^(classifier-)?(previews|eval-\d+|log\.csv|(loss|data|samples)\.png)$|` + runMarker.String())
	evaluationOutput = regexp.MustCompile(`^(report\.txt|scores\.csv|(tradeoff|frechet|nearest)\.png)$`)
	sampleOutput     = regexp.MustCompile(`^samples(-\d+)?\.png$`)
	// Samples and figures end in a comment. Older toy-guidance figures have none, but are 1060 pixels high, with the header of Go's fastest encoder.
	outputComment   = regexp.MustCompile(`flowgrad (samples|figure)`)
	oldFigureHeader = regexp.MustCompile(`(?s)^.PNG.{12,16}\x00\x00\x04\x24\x08\x02\x00\x00\x00.{1,4}\x00\x00\x{fffd}\x00IDATx\x01`)
)

// listDirectory returns the cached listing of path.
func (l *loader) listDirectory(path string) *directory {
	if dir := l.directories[path]; dir != nil {
		return dir
	}
	entries, err := fs.ReadDir(l.resolvePath(path))
	dir := &directory{path: path, entries: map[entryKind][]string{}}
	isRun, evaluationCount, imageStems := false, 0, map[string]bool{}
	for _, entry := range entries {
		if name := entry.Name(); evaluationOutput.MatchString(name) {
			evaluationCount++
		} else if runMarker.MatchString(name) {
			isRun = true
		} else if hasImageExtension(name) {
			imageStems[trimExtension(name)], imageStems[name] = true, true
		}
	}
	kinds := make([]entryKind, len(entries))
	dir.err = cmp.Or(wrapError(path, err), runParallel(l.ctx, len(entries), func(i int) error {
		name, mode := entries[i].Name(), entries[i].Type()
		if mode&fs.ModeSymlink != 0 {
			if target, err := fs.Stat(l.resolvePath(filepath.Join(path, name))); err == nil {
				mode = target.Mode()
			}
		}
		switch {
		case isRun && runOutput.MatchString(name), evaluationCount > 2 && evaluationOutput.MatchString(name), path == l.rootPath && sampleOutput.MatchString(name):
			kinds[i] = outputEntry
		case name[0] == '.' || name == "__MACOSX":
			kinds[i] = hiddenEntry
		case mode.IsDir():
			kinds[i] = directoryEntry
		default:
			kinds[i] = l.classifyFile(filepath.Join(path, name), mode.IsRegular(), imageStems[trimExtension(name)])
		}
		return nil
	}))
	for i, kind := range kinds {
		dir.entries[kind] = append(dir.entries[kind], filepath.Join(path, entries[i].Name()))
	}
	l.directories[path] = dir
	return dir
}

// classifyFile returns outputEntry, imageEntry or fileEntry. An image has an image's extension or signature. The signature
// does not count for a file that shares its stem with an image, as a camera's raw file and a backup do.
func (l *loader) classifyFile(path string, isRegular, sharesImageStem bool) entryKind {
	var head, tail []byte
	canBeOutput := slices.Contains([]string{".png", ".gif", ".npz"}, strings.ToLower(filepath.Ext(path)))
	if isRegular && (canBeOutput || !sharesImageStem) {
		head, tail = l.readHeadAndTail(path, !canBeOutput)
	}
	switch {
	case canBeOutput && outputComment.Match(tail) && filepath.Base(l.rootPath) != "previews" || oldFigureHeader.Match(head):
		return outputEntry
	case hasImageExtension(path) || imagefile.HasSignature(head):
		return imageEntry
	}
	return fileEntry
}

// readHeadAndTail returns the first and, unless isHeadOnly, the last bytes of a file. Errors are reported when the file is loaded.
func (l *loader) readHeadAndTail(path string, isHeadOnly bool) (head, tail []byte) {
	const tailBytes = 40
	file, err := l.openFile(path)
	if err != nil {
		return nil, nil
	}
	defer file.Close() //nolint:errcheck // read-only
	head = make([]byte, 1024)
	n, err := io.ReadFull(file, head)
	if tail = head[:n]; err == nil && !isHeadOnly {
		if seeker, ok := file.(io.Seeker); ok {
			_, _ = seeker.Seek(-tailBytes, io.SeekEnd)
		} else if info, err := file.Stat(); err == nil {
			_, _ = io.CopyN(io.Discard, file, info.Size()-int64(n+tailBytes))
		}
		rest, _ := io.ReadAll(io.LimitReader(file, tailBytes))
		tail = append(tail[n-tailBytes:], rest...)
	}
	return head[:n], tail[max(len(tail)-tailBytes, 0):]
}

func (l *loader) listSubdirectories(dir *directory) (subdirectories []*directory) {
	for _, path := range dir.entries[directoryEntry] {
		subdirectories = append(subdirectories, l.listDirectory(path))
	}
	return subdirectories
}

// markLoaded records that a file was loaded, and so were its parent directories in part.
func (l *loader) markLoaded(path string) {
	for ; !l.isLoaded[path]; path = filepath.Dir(path) {
		l.isLoaded[path] = true
	}
}

// reportSkipped returns what was not loaded under the root, and adds a note for each kind. An unused directory is one entry.
func (l *loader) reportSkipped() (paths []string) {
	for _, kind := range []entryKind{imageEntry, directoryEntry, fileEntry, outputEntry, hiddenEntry} {
		if skipped := l.findSkipped(l.rootPath, kind); len(skipped) > 0 {
			l.addNote("Skipped %s: %s.", kind, formatList(skipped))
			paths = append(paths, skipped...)
		}
	}
	return paths
}

func (l *loader) findSkipped(path string, kind entryKind) (paths []string) {
	if dir := l.directories[path]; dir != nil && (l.isLoaded[path] || path == l.rootPath) {
		paths = filter(dir.entries[kind], func(child string) bool { return !l.isLoaded[child] })
		for _, child := range slices.Concat(dir.entries[directoryEntry], dir.entries[fileEntry]) { // a file may be a mounted archive
			paths = append(paths, l.findSkipped(child, kind)...)
		}
	}
	return paths
}

func hasImageExtension(path string) bool { return imageName.MatchString(filepath.Ext(path)) }

func trimExtension(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

// matchFiles returns the files in dir, other than images, whose names match.
func (dir *directory) matchFiles(name *regexp.Regexp) []string {
	return filter(dir.entries[fileEntry], func(path string) bool { return name.MatchString(filepath.Base(path)) })
}
