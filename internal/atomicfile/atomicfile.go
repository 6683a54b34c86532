// Package atomicfile replaces files all at once: whatever befalls the program or the disk, a reader
// finds either the old content or the whole new one.
package atomicfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// partialPrefix starts the names of path's partial files. It is short enough for any file system.
func partialPrefix(path string) string {
	name := filepath.Base(path)
	if len(name) > 48 { // the checksum keeps long names apart
		name = fmt.Sprintf("%.40s%08x", name, crc32.ChecksumIEEE([]byte(name)))
	}
	return "." + name + ".partial-"
}

// Write gives path the content that write produces. A file that is replaced keeps its permissions,
// and a link to it stays a link. The error names path. Partial files of path that nobody has written for an hour are removed.
func Write(path string, write func(io.Writer) error) error {
	target := resolve(path)
	sweep(target, time.Hour)
	partial := filepath.Join(filepath.Dir(target), fmt.Sprintf("%s%016x", partialPrefix(target), rand.Uint64()))
	err := replace(target, partial, write)
	if err == nil {
		return nil
	}
	_ = os.Remove(partial)
	if cause, ok := errors.AsType[*fs.PathError](err); ok && cause.Path == partial {
		err = cause.Err
	} else if cause, ok := errors.AsType[*os.LinkError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// resolve follows links, if the file exists.
func resolve(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return cmp.Or(target, path)
}

// Check returns the error that Write would have before any content, and leaves path as it is.
// It lets a long job fail at its start, and makes room for it with a [Sweep].
func Check(path string) error {
	Sweep(path)
	enough := errors.New("writable")
	if err := Write(path, func(io.Writer) error { return enough }); !errors.Is(err, enough) {
		return err
	}
	return nil
}

func replace(target, partial string, write func(io.Writer) error) error {
	old, missing := os.Stat(target)
	if missing == nil && !old.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	f, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if missing == nil {
		_ = f.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	if err := cmp.Or(fill(f, write), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial, target); err != nil {
		return err
	}
	// Syncing the folder makes the rename itself survive a power cut. Windows cannot do it.
	if dir, err := os.Open(filepath.Dir(target)); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
	return nil
}

func fill(f *os.File, write func(io.Writer) error) error {
	w := bufio.NewWriterSize(f, 1<<16)
	if err := write(w); err != nil {
		return err
	}
	return cmp.Or(w.Flush(), f.Sync())
}

// Sweep removes the partial files that killed writers of path left beside it. Nobody else may be writing it.
func Sweep(path string) { sweep(resolve(path), 0) }

func sweep(path string, idle time.Duration) {
	entries, _ := os.ReadDir(filepath.Dir(path)) // what stays only takes up room
	prefix := partialPrefix(path)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && (idle == 0 || time.Since(info.ModTime()) > idle) {
			_ = os.Remove(filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
}
