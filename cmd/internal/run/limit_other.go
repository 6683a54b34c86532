//go:build !linux

package run

import "github.com/KimMachineGun/automemlimit/memlimit"

var resourceLimits []memlimit.Provider
