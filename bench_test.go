package flowgrad_test

import (
	"testing"

	"github.com/flowgrad/flowgrad/bench"
)

// BenchmarkGuidanceCost makes "go test -bench ./bench" work. Go reads that argument as a pattern:
// any benchmark of this package, and within it a sub-benchmark named bench.
func BenchmarkGuidanceCost(b *testing.B) { b.Run("bench", bench.GuidanceCost) }
