package bounded_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/flowgrad/flowgrad/internal/bounded"
)

func Example() {
	_, err := bounded.Read(strings.NewReader("short"), 1<<30)
	fmt.Println(err)
	// Output: truncated after 5 of 1073741824 bytes
}

func TestReadTakesExactlyN(t *testing.T) {
	for _, n := range []int{0, 1, 1 << 16, 1<<16 + 1, 1<<20 + 7} {
		want := make([]byte, n+1)
		_, _ = rand.NewChaCha8([32]byte{}).Read(want)
		r := bytes.NewReader(want)
		if got, err := bounded.Read(iotest.HalfReader(r), n); err != nil || !bytes.Equal(got, want[:n]) {
			t.Errorf("%d bytes: %v", n, err)
		}
		if withOneLeft, atEnd := bounded.End(r), bounded.End(r); withOneLeft == nil || atEnd != nil {
			t.Errorf("after %d bytes: %v, then %v", n, withOneLeft, atEnd)
		}
	}
}

func TestMemoryFollowsTheData(t *testing.T) {
	data := make([]byte, 1<<20)
	for claim, most := range map[int]float64{len(data): 1.2, 1 << 30: 9.2} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := bounded.Read(bytes.NewReader(data), claim)
		runtime.ReadMemStats(&after)
		if ratio := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(data)); ratio > most || (err == nil) != (claim == len(data)) {
			t.Errorf("a claim of %d bytes allocated %.2f times the data: %v", claim, ratio, err)
		}
	}
}

func TestReadErrorsAreKept(t *testing.T) {
	broken := errors.New("broken")
	if _, err := bounded.Read(iotest.ErrReader(broken), 1); !errors.Is(err, broken) || !errors.Is(bounded.End(iotest.ErrReader(broken)), broken) {
		t.Error(err)
	}
}
