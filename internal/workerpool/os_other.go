//go:build !linux

package workerpool

func yieldCPU()           {}
func currentCPU() int     { return unknownCPU }
func migrateThread([]int) {}
