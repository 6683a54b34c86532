package main

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/flowgrad/flowgrad/cmd/internal/picture"
)

// marker is the comment that identifies a file of samples, to -o and to package dataset. Programs that rewrite a file drop or move it.
const marker = "flowgrad samples"

// A trailer is the last bytes that an encoder writes, and the replacement that contains the marker.
type trailer struct{ plain, marked string }

var (
	pngTrailer = trailer{picture.PNGTrailer(""), picture.PNGTrailer(marker)}
	gifTrailer = trailer{";", "!\xfe" + string(rune(len(marker))) + marker + "\x00;"} // a comment extension before the trailer
	zipTrailer = trailer{"\x00\x00", string(rune(len(marker))) + "\x00" + marker}     // the archive's comment, after its length
)

// write writes what encode does, with the marked trailer.
func (e trailer) write(w io.Writer, encode func(io.Writer) error) error {
	if err := encode(&laggingWriter{Writer: w, lag: len(e.plain)}); err != nil {
		return err
	}
	_, err := io.WriteString(w, e.marked)
	return err
}

// A laggingWriter withholds the last lag bytes.
type laggingWriter struct {
	io.Writer
	lag  int
	held bytes.Buffer
}

func (w *laggingWriter) Write(p []byte) (int, error) {
	w.held.Write(p)
	_, err := w.Writer.Write(w.held.Next(max(w.held.Len()-w.lag, 0)))
	return len(p), err
}

// checkReplaceable rejects a nonempty file without the marker.
func (e trailer) checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil //nolint:nilerr // there is nothing to lose, and writing reports the rest
	}
	last := make([]byte, len(e.marked))
	if file, err := os.Open(path); err == nil {
		_, _ = file.ReadAt(last, info.Size()-int64(len(last))) // an unreadable file has no marker
		_ = file.Close()
	}
	if string(last) != e.marked {
		return fmt.Errorf("%s exists, and does not hold earlier samples; choose another -o, or replace it with -force", path)
	}
	return nil
}
