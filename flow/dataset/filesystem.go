package dataset

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/flowgrad/flowgrad/flow/dataset/internal/imagefile"
)

const maxArchives = 16 // a zip file can contain itself

// An archive is a zip file that is mounted as a directory at its own path.
type archive struct {
	path string
	*zip.Reader
	io.Closer
}

// osFS accepts every path that package os does, unlike os.DirFS.
type osFS struct{}

// Open does not block on a named pipe. O_NONBLOCK also saves package os several system calls per file.
func (osFS) Open(path string) (fs.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// resolvePath returns the file system that contains path, and the name within it.
func (l *loader) resolvePath(path string) (fs.FS, string) {
	for _, a := range slices.Backward(l.archives) {
		if rest, ok := strings.CutPrefix(path, a.path); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
			return a.Reader, filepath.ToSlash(filepath.Clean("." + rest))
		}
	}
	return osFS{}, path
}

func (l *loader) closeArchives() {
	for _, a := range l.archives {
		_ = a.Close() // read-only
	}
}

// mountArchive mounts a zip or .npz file, and lists it.
func (l *loader) mountArchive(path string) (*directory, error) {
	if len(l.archives) == maxArchives {
		return nil, fmt.Errorf("%s: the archives exceed the limit of %d", path, maxArchives)
	}
	a := archive{path: path, Closer: io.NopCloser(nil)}
	var err error
	if fileSystem, _ := l.resolvePath(path); fileSystem == (osFS{}) {
		var file *zip.ReadCloser
		if file, err = zip.OpenReader(path); err == nil {
			a.Reader, a.Closer = &file.Reader, file
		}
	} else {
		var content []byte
		if content, err = l.readFile(path); err == nil {
			a.Reader, err = zip.NewReader(bytes.NewReader(content), int64(len(content)))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: the archive is corrupt or truncated: %w", path, err)
	}
	l.archives = append(l.archives, a)
	if slices.ContainsFunc(a.File, func(f *zip.File) bool { return f.Flags&1 != 0 }) {
		return nil, fmt.Errorf("%s: the archive has a password: extract it", path)
	}
	a.RegisterDecompressor(12, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	for method, name := range map[uint16]string{9: "Deflate64", 14: "LZMA", 93: "Zstandard", 95: "XZ", 98: "PPMd"} {
		failing, w := io.Pipe()
		w.CloseWithError(fmt.Errorf("%s compression is not supported: extract the archive, as with 7-Zip, and load the directory", name))
		a.RegisterDecompressor(method, func(io.Reader) io.ReadCloser { return io.NopCloser(failing) })
	}
	decodeEntryNames(a.File)
	dir := l.listDirectory(path)
	return dir, dir.err
}

// separatorPattern matches a name with a backslash that is not the second byte of a Shift-JIS, GBK or Big5 character.
var separatorPattern = regexp.MustCompile(`^([[:ascii:]]|[[:^ascii:]].)*\\`)

// decodeEntryNames converts names to UTF-8. Backslashes separate directories if any name uses one so, as some Windows programs do.
func decodeEntryNames(files []*zip.File) {
	replacement := "＼" // package zip would convert a backslash
	for _, f := range files {
		isUTF8 := utf8.ValidString(f.Name)
		if !isUTF8 {
			f.Name, _ = charmap.CodePage437.NewDecoder().String(f.Name) // the zip specification's default, in which every byte is valid
		}
		if strings.Contains(f.Name, `\`) && (isUTF8 || separatorPattern.MatchString(f.Name)) {
			replacement = "/"
		}
	}
	for _, f := range files {
		f.Name = strings.ReplaceAll(f.Name, `\`, replacement)
	}
}

func (l *loader) openFile(path string) (fs.File, error) {
	fileSystem, name := l.resolvePath(path)
	return fileSystem.Open(name)
}

// readFile returns the content of an image, a CIFAR batch or a nested archive.
func (l *loader) readFile(path string) ([]byte, error) {
	const maxFileBytes = 1<<31 - 1 - bytes.MinRead
	file, err := l.openFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // read-only
	info, err := file.Stat()
	if err != nil || uint64(info.Size()) > maxFileBytes || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("not a regular file of up to %d bytes", maxFileBytes)
	}
	content := bytes.NewBuffer(make([]byte, 0, int(info.Size())+bytes.MinRead))
	_, err = content.ReadFrom(file)
	return content.Bytes(), err
}

// wrapError prefixes a non-nil error with path.
func wrapError(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: the file is truncated: %w", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// parseFile calls parse on the content of a file, which it decompresses if it is gzipped. Errors include path.
func (l *loader) parseFile[T any](path string, parse func(*bufio.Reader) (T, error)) (result T, err error) {
	file, err := l.openFile(path)
	if err != nil {
		return result, wrapError(path, err)
	}
	defer file.Close()                                            //nolint:errcheck // read-only
	defer context.AfterFunc(l.ctx, func() { _ = file.Close() })() // interrupts parse
	r := bufio.NewReaderSize(file, 64<<10)
	if hasPrefix(r, "\x1f\x8b") {
		decompressed, err := gzip.NewReader(r)
		if err != nil {
			return result, wrapError(path, err)
		}
		r = bufio.NewReaderSize(decompressed, 64<<10)
	}
	if err = checkFormat(r); err == nil {
		result, err = parse(r)
	}
	return result, wrapError(path, err)
}

const idxMagic, npyMagic, zipMagic = "\x00\x00", "\x93NUMPY", "PK"

func hasPrefix(r *bufio.Reader, prefix string) bool {
	head, _ := r.Peek(len(prefix)) // the next read returns the error again
	return string(head) == prefix
}

const saveAsNPZ = ", and save the images and labels with numpy.savez(path, x=images, y=labels)"

// unsupportedFormats maps a signature to a description and a remedy. A byte that is not UTF-8 matches U+FFFD.
var unsupportedFormats = map[*regexp.Regexp]string{
	regexp.MustCompile(`^$`): "empty",
	regexp.MustCompile(`(?i)^[\s\x{feff}]*<(!doctype|!--|\?xml|html|head|body|script|title)`): "an HTML or XML page: the download probably failed",

	regexp.MustCompile(`^version https://git-lfs`):     "a Git LFS pointer: run git lfs pull",
	regexp.MustCompile(`^\x{fffd}[\x02-\x05]|^\(dp\d`): "a Python pickle: for CIFAR-10 download the binary version; or read it with pickle.load or torch.load" + saveAsNPZ,
	regexp.MustCompile(`^PAR1`):                        "a Parquet file: read it with pandas.read_parquet" + saveAsNPZ,
	regexp.MustCompile(`^ARROW1`):                      "an Arrow file: read it with pyarrow" + saveAsNPZ,
	regexp.MustCompile(`^MATLAB \d`):                   "a MATLAB .mat file: read it with scipy.io.loadmat" + saveAsNPZ,
	regexp.MustCompile(`^\x{fffd}HDF`):                 "an HDF5 file: read it with h5py" + saveAsNPZ,

	regexp.MustCompile(`(?s)^([^\x00].{199,256}\x00ustar|7z\x{fffd}|Rar!|BZh\d1AY|\x{fffd}7zXZ)`):  "a tar, 7z, RAR, bzip2 or xz archive: extract it, and load the directory",
	regexp.MustCompile(`(?s)^PK\x03\x04.{16,26}(\[Content_Types\]|_rels/|docProps/|xl/|mimetype)`): "a spreadsheet: save it as CSV",
}

func checkFormat(r *bufio.Reader) error {
	head, err := r.Peek(1024)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for signature, description := range unsupportedFormats {
		if signature.Match(head) {
			return errors.New("the file is " + description)
		}
	}
	if imagefile.HasSignature(head) {
		return errors.New("the file is a single image: load the directory that contains the images")
	}
	return nil
}
