//go:build !amd64 && !arm64 && !wasm

package kernel

func families() []family { return nil }
