// Package bench holds the benchmarks and their workloads. To run them all:
//
//	go test -bench . ./bench
//
// The peers directory times the same workloads in PyTorch, JAX, ONNX Runtime, GoMLX and NumPy.
package bench
