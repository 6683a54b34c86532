package run

import (
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// resourceLimits return the heap sizes that ulimit -v and ulimit -d allow. Clusters bound a job's memory with them.
var resourceLimits = []memlimit.Provider{
	newLimitProvider(syscall.RLIMIT_AS, 1200e6),  // the Go runtime reserves this much address space, and never touches most of it
	newLimitProvider(syscall.RLIMIT_DATA, 100e6), // only writable mappings count, such as the runtime's metadata
}

func newLimitProvider(resource int, reservedBytes uint64) memlimit.Provider {
	return func() (uint64, error) {
		var limit syscall.Rlimit
		err := syscall.Getrlimit(resource, &limit)
		return max(limit.Cur, reservedBytes) - reservedBytes, err
	}
}
