package kernel

import "golang.org/x/sys/cpu"

// Go's arm64 port itself requires Advanced SIMD. SDOT is detected with x/sys/cpu, as cpuid detects nothing on ConvNHWC.
func families() []family {
	return []family{{"neon", true, installNEONf32, installNEONf64, []integerOption{
		{"sdot", cpu.ARM64.HasASIMDDP, func(s *Set[float32]) {
			installNEONInt16(&s.int16)
			installNEONInt8(&s.int8)
			signed := newQuantizer[float32](127, maxNorm, byteSigns)
			s.int8.left, s.int8.right, s.faster[I8] = signed, signed, true
		}},
		{"plain", true, func(s *Set[float32]) {
			installNEONInt16(&s.int16)
			s.int8 = s.int16.withInt8Range()
		}},
	}}}
}
