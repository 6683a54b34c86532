package tensor

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// Kernel names the code in use: "avx512", "avx2", "neon", "simd128" or "go". It is the fastest that the CPU
// can run, unless the environment variable FLOWGRAD_KERNEL names another. If that one cannot run,
// Kernel returns an error, and every operation panics with it.
func Kernel() (string, error) { return kernel.Name(), kernel.Err() }

// SetWorkers limits how many goroutines run one operation or batch, and returns the previous limit.
// Zero, the default, leaves only the limits of GOMAXPROCS and of the CPUs. Results do not depend on it.
func SetWorkers(n int) int { return workerpool.SetWorkers(n) }

// Workers returns how many goroutines would run an operation that started now.
func Workers() int { return workerpool.Workers() }

const (
	grain  = ops.Grain
	maxRun = ops.MaxRunLength
)
