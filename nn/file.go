package nn

import (
	"bufio"
	"fmt"
	"io"
	"os"

	"github.com/flowgrad/flowgrad/internal/atomicfile"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

// Save writes the parameters to a safetensors file. If it fails or is interrupted, a file that was
// there already stays as it was.
func (ps Params[T]) Save(path string) error {
	if len(ps) == 0 {
		return fmt.Errorf("%s: there are no parameters of this element type to save", path)
	}
	file := safetensors.File[T]{Tensors: ps.Views()}
	return atomicfile.Write(path, func(w io.Writer) error { return safetensors.Write(w, file) })
}

// Load is Assign from a safetensors file, whose elements may have any type.
func (ps Params[T]) Load(path string) error {
	r, err := os.Open(path)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // only read
	if err := ps.Read(r); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Read is Load for the content of a file, such as one that is embedded or in an fs.FS.
func (ps Params[T]) Read(r io.Reader) error {
	file, err := safetensors.Read[T](bufio.NewReader(r))
	if err != nil {
		return err
	}
	return ps.Assign(file.Tensors)
}
