// Package onnx exports a function of float32 Vars as an ONNX model with a dynamic batch axis.
//
// [Export] runs the function on random inputs of several batch sizes, and observes its tape. Two traces
// determine every size as a·n + b in the batch size n, and the others must then equal that graph. A function
// that reads an input-dependent value in Go, or whose operations vary between traces, gets an error.
//
//	export.go      the API
//	trace.go       one run of the function, as operations with concrete shapes
//	caller.go      which code recorded an operation, or read a value
//	graph.go       two traces as one graph, and its comparison with a third
//	constant.go    constants whose shape depends on the batch size
//	convert.go     the table of operations, whose converters are in op_*.go
//	builder.go     ONNX nodes and initializers
//	protobuf.go    their encoding
package onnx
