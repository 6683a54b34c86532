// Package conv computes convolution in both layouts, pooling and upsampling, and their gradients.
// A function that checks sizes panics on behalf of the operation whose name it is given.
package conv
