package kernel

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unsafe"
)

// mapping returns what the system says of the mapping that holds an address.
func mapping(t *testing.T, address unsafe.Pointer) map[string]string {
	text, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Skip(err)
	}
	fields, validTaps := map[string]string{}, false
	for line := range strings.Lines(string(text)) {
		var lo, hi uintptr
		if n, _ := fmt.Sscanf(line, "%x-%x", &lo, &hi); n == 2 {
			validTaps = lo <= uintptr(address) && uintptr(address) < hi
		} else if name, value, _ := strings.Cut(line, ":"); validTaps {
			fields[name] = strings.TrimSpace(value)
		}
	}
	return fields
}

// With the flag hg, the system would fill in the memory that the collector frees there.
func TestNoRequestForHugePagesStands(t *testing.T) {
	buffer := Make[float32](4 << 20)
	flags, ok := mapping(t, unsafe.Pointer(&buffer[len(buffer)/2]))["VmFlags"]
	if !ok {
		t.Skip("the system does not list the flags of a mapping")
	}
	if strings.Contains(flags, "hg") {
		t.Errorf("the mapping has the flags %s", flags)
	}
}

func TestGODEBUGTurnsHugePagesOff(t *testing.T) {
	for godebug, want := range map[string]bool{
		"": false, "disablethp=1": true, "gctrace=1,disablethp=1": true, "disablethp=1,disablethp=0": false, "nodisablethp=1": false,
	} {
		if got := disablesHugePages(godebug); got != want {
			t.Errorf("GODEBUG=%s: got %v", godebug, got)
		}
	}
}
