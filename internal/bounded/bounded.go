// Package bounded reads data whose size a header claims, without trusting the claim.
package bounded

import (
	"errors"
	"fmt"
	"io"
)

const (
	firstBuffer = 64 << 10 // the most that a claim alone can allocate
	growthBits  = 3
)

// Read reads exactly n bytes. Its buffer grows through …, n/64, n/8, n, each
// time only once it is full. So a false n costs at most about nine times the
// bytes that arrive, and a true one costs a seventh more than n.
func Read(r io.Reader, n int) ([]byte, error) {
	shift := 0
	for n>>shift > firstBuffer {
		shift += growthBits
	}
	var data []byte
	for ; shift >= 0; shift -= growthBits {
		grown := make([]byte, n>>shift)
		got, err := io.ReadFull(r, grown[copy(grown, data):])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fmt.Errorf("truncated after %d of %d bytes", len(data)+got, n)
		}
		if err != nil {
			return nil, err
		}
		data = grown
	}
	return data, nil
}

// End checks that nothing follows in r. It is also what makes a gzip or zip
// reader verify its checksum, which they do only on meeting the end.
func End(r io.Reader) error {
	switch _, err := io.ReadFull(r, make([]byte, 1)); {
	case err == nil:
		return errors.New("the data is longer than its header declares")
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("damaged: %w", err)
	}
	return nil
}
