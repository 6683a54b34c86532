package run

import (
	"errors"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
)

func TestFileSystemsWithoutLocks(t *testing.T) {
	t.Cleanup(func() { tryLock = (*flock.Flock).TryLock })
	for failure, usable := range map[error]bool{syscall.ENOSYS: true, syscall.EOPNOTSUPP: true, syscall.ENOLCK: true, syscall.EROFS: false} {
		tryLock = func(*flock.Flock) (bool, error) { return false, failure }
		directory, err := Create(t.TempDir(), Model)
		if err == nil {
			err = directory.Close()
		}
		if usable && err != nil || !usable && !errors.Is(err, failure) {
			t.Errorf("%v: %v", failure, err)
		}
	}
}
