package kernel

import (
	"os"
	"strings"
	"sync"
	"syscall"
	"unsafe"
)

// hugePagesOnRequest reports whether asking for huge pages is both needed and allowed. A system
// that gives them always or never needs no advice.
var hugePagesOnRequest = sync.OnceValue(func() bool {
	mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	return strings.Contains(string(mode), "[madvise]") && !disablesHugePages(os.Getenv("GODEBUG"))
})

// disablesHugePages reads GODEBUG as the runtime does, where the last setting counts.
func disablesHugePages(godebug string) (disabled bool) {
	for setting := range strings.SplitSeq(godebug, ",") {
		if value, ok := strings.CutPrefix(setting, "disablethp="); ok {
			disabled = value != "0"
		}
	}
	return disabled
}

// useHugePages backs a buffer of zeros with the 2 MiB pages that it touches, which the Go heap maps whole.
//
// The request is withdrawn once the pages are there. If it stood, the system would keep filling in
// whatever the collector later gives back around live tensors. It is only advice, so a refusal is ignored.
func useHugePages(buffer []byte) {
	if !hugePagesOnRequest() {
		return
	}
	const page = 2 << 20
	start := uintptr(unsafe.Pointer(&buffer[0]))
	first, end := start&^(page-1), (start+uintptr(len(buffer))+page-1)&^(page-1)
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, first, end-first, syscall.MADV_HUGEPAGE)
	for at := first; at < end; at += page {
		buffer[max(at, start)-start] = 0
	}
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, first, end-first, syscall.MADV_NOHUGEPAGE)
}
