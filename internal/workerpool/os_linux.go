package workerpool

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// yieldCPU lets another process's thread run here, if one is waiting. It cannot fail.
func yieldCPU() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// currentCPU returns the index of the CPU that runs the calling thread, or unknownCPU.
func currentCPU() int {
	cpu := int32(unknownCPU)
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0)
	return int(cpu)
}

// migrateThread moves the calling thread to a CPU that is not in excluded, if it may run on one. It then
// restores the thread's affinity, so nothing stays pinned.
func migrateThread(excluded []int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	targets := allowed
	for _, cpu := range excluded {
		targets.Clear(cpu)
	}
	if unix.SchedSetaffinity(0, &targets) == nil {
		_ = unix.SchedSetaffinity(0, &allowed) // a superset of a mask that was just accepted
	}
}
