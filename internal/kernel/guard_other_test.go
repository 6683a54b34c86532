//go:build !linux && !darwin

package kernel

import "testing"

func fenced[T Float](_ *testing.T, n int) []T { return make([]T, n) }
