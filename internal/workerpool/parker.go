package workerpool

import (
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const spinTimeout = 100 * time.Microsecond

// A parker lets one goroutine wait for a condition, first by spinning and then by parking.
type parker struct {
	parked atomic.Bool
	signal chan struct{}
}

func newParker() *parker { return &parker{signal: make(chan struct{}, 1)} }

// waitUntil returns once ready returns true. The goroutine that makes it true must then call unpark.
func (p *parker) waitUntil(ready func() bool) {
	for !p.spinUntil(ready) {
		if p.parked.Store(true); !ready() {
			<-p.signal
		}
		p.parked.Store(false)
	}
}

func (p *parker) unpark() {
	if p.parked.Load() {
		select {
		case p.signal <- struct{}{}:
		default:
		}
	}
}

// spinUntil reports whether ready returned true within spinTimeout. Spinning counts against a CPU quota
// as work does, so it polls only once if the workers could exceed the quota and be throttled.
func (p *parker) spinUntil(ready func() bool) bool {
	if shared.exceedsQuota.Load() {
		return ready()
	}
	var start time.Time
	for {
		for range 2000 {
			if ready() {
				return true
			}
		}
		if start.IsZero() {
			start = time.Now()
		} else if time.Since(start) > spinTimeout {
			return false
		}
		if p != callerParker { // no job is submitted while the caller is descheduled
			yieldCPU()
		}
	}
}

// cpuQuota returns the container's CPU limit, in CPUs. GOMAXPROCS follows that too, but rounds it up, to at least 2.
var cpuQuota = sync.OnceValue(func() float64 {
	var text []byte
	for _, name := range []string{"cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"} { // of cgroup v2, and v1's two
		content, _ := os.ReadFile("/sys/fs/cgroup/" + name) // absent outside a container
		text = append(text, content...)
	}
	return parseCPUQuota(string(text))
})

// parseCPUQuota returns +Inf unless text holds a positive quota and a period.
func parseCPUQuota(text string) float64 {
	var quota, period float64
	if _, err := fmt.Sscan(text, &quota, &period); err != nil || quota <= 0 {
		return math.Inf(1)
	}
	return quota / period
}
