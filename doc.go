// Package flowgrad is the root of a tensor and reverse-mode autodiff framework in pure Go, which
// trains guided flow-matching models on the CPU. The code is in its sub-packages, each of which
// builds on the one before:
//
//   - [github.com/flowgrad/flowgrad/tensor]: arrays, on SIMD kernels
//   - [github.com/flowgrad/flowgrad/autograd]: the tape and the derivative rules
//   - [github.com/flowgrad/flowgrad/nn]: layers, losses and optimizers
//   - [github.com/flowgrad/flowgrad/flow]: flow matching, guidance and solvers
package flowgrad
