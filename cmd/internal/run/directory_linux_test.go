package run

import (
	"os"
	"path/filepath"
	"testing"
)

// NFS answers EBADF to a lock on a file that is open only for reading.
func TestTheLockIsOpenForWriting(t *testing.T) {
	directory, err := Create(t.TempDir(), Model)
	if err != nil {
		t.Fatal(err)
	}
	lock, _ := os.Stat(directory.Path(".lock"))
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	var mode os.FileMode
	for _, path := range descriptors {
		if file, err := os.Stat(path); err == nil && os.SameFile(file, lock) {
			link, _ := os.Lstat(path) // its permissions are how the file was opened
			mode = link.Mode()
		}
	}
	if err := directory.Close(); err != nil || mode&0o200 == 0 {
		t.Errorf("the descriptor is %v; %v", mode, err)
	}
}
