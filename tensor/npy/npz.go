// The playground's engine sets this tag, because the linker would keep archive/zip in its download.

//go:build !flowgrad_nozip

package npy

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/flowgrad/flowgrad/internal/bounded"
)

// Archive is an open .npz file. It reads arrays on demand, so that one which is
// huge or unreadable does not stand in the way of the others.
type Archive struct {
	file    *os.File
	members map[string]*zip.File
}

// OpenArchive opens a .npz file. Its errors, and the archive's, name the file.
func OpenArchive(path string) (_ *Archive, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
		}
	}()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	index, err := zip.NewReader(f, info.Size())
	if err != nil {
		return nil, fmt.Errorf("not a .npz file, or truncated: %w", err)
	}
	z := &Archive{f, map[string]*zip.File{}}
	for _, member := range index.File {
		name, isArray := strings.CutSuffix(member.Name, ".npy")
		if !isArray {
			continue
		}
		if z.members[name] != nil {
			return nil, fmt.Errorf("two arrays are named %q", name)
		}
		z.members[name] = member
	}
	return z, nil
}

// Names returns the names of the arrays, sorted.
func (z *Archive) Names() []string { return slices.Sorted(maps.Keys(z.members)) }

// Read reads the named array and verifies its checksum.
func (z *Archive) Read(name string) (Array, error) {
	member := z.members[name]
	if member == nil {
		return Array{}, fmt.Errorf("%s: no array is named %q; there are %q", z.file.Name(), name, z.Names())
	}
	a, err := readMember(member)
	if err != nil {
		return Array{}, fmt.Errorf("%s: array %q: %w", z.file.Name(), name, err)
	}
	return a, nil
}

func readMember(member *zip.File) (Array, error) {
	r, err := member.Open()
	if err != nil {
		return Array{}, err
	}
	defer r.Close()
	a, err := Read(r)
	if err != nil {
		return Array{}, err
	}
	return a, bounded.End(r)
}

// Close closes the file.
func (z *Archive) Close() error { return z.file.Close() }

// Compression says how an [ArchiveWriter] packs its arrays.
type Compression uint16

// The two ways of packing that NumPy uses.
const (
	Stored     = Compression(zip.Store)   // as numpy.savez
	Compressed = Compression(zip.Deflate) // as numpy.savez_compressed
)

// ArchiveWriter writes a .npz file, one array after another, and keeps none in
// memory. Equal arrays give equal bytes.
type ArchiveWriter struct {
	zip         *zip.Writer
	compression Compression
	names       map[string]bool

	// The array in progress.
	name    string
	dtype   DType
	body    io.Writer
	missing int // bytes
}

// NewArchiveWriter returns a writer to w. The file is whole only after [ArchiveWriter.Close].
func NewArchiveWriter(w io.Writer, compression Compression) *ArchiveWriter {
	return &ArchiveWriter{zip: zip.NewWriter(w), compression: compression, names: map[string]bool{}}
}

// Add writes a whole array.
func (w *ArchiveWriter) Add(name string, a Array) error {
	if err := a.check(); err != nil {
		return fmt.Errorf("array %q: %w", name, err)
	}
	if err := w.Begin(name, a.DType, a.Shape...); err != nil {
		return err
	}
	return w.Append(a)
}

// Begin starts an array whose elements follow through [ArchiveWriter.Append].
// With no shape it is a scalar.
func (w *ArchiveWriter) Begin(name string, dtype DType, shape ...int) error {
	if err := w.checkComplete(); err != nil {
		return err
	}
	if w.names[name] {
		return fmt.Errorf("two arrays are named %q", name)
	}
	size, err := dtype.ByteLen(shape)
	if err != nil {
		return fmt.Errorf("array %q: %w", name, err)
	}
	epoch := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC) // the earliest date that a zip file can hold
	body, err := w.zip.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: uint16(w.compression), Modified: epoch})
	if err != nil {
		return err
	}
	w.names[name] = true
	w.name, w.dtype, w.body, w.missing = name, dtype, body, size
	_, err = body.Write(encodeHeader(dtype, shape))
	return err
}

// Append adds the elements of part, whatever its shape, to the array in progress.
func (w *ArchiveWriter) Append(part Array) error {
	switch {
	case w.body == nil:
		return errors.New("no array has been begun")
	case part.DType != w.dtype:
		return fmt.Errorf("array %q has dtype %s, not %s", w.name, w.dtype, part.DType)
	case len(part.Data) > w.missing:
		return fmt.Errorf("array %q has room for %d more elements, not %d", w.name, w.missing/w.dtype.Size(), part.Len())
	}
	n, err := w.body.Write(part.Data)
	w.missing -= n
	return err
}

// Close finishes the file. It does not close the underlying writer.
func (w *ArchiveWriter) Close() error {
	if err := w.checkComplete(); err != nil {
		return err
	}
	return w.zip.Close()
}

func (w *ArchiveWriter) checkComplete() error {
	if w.missing > 0 {
		return fmt.Errorf("array %q lacks its last %d elements", w.name, w.missing/w.dtype.Size())
	}
	return nil
}
