package kernel

// A module with vector instructions does not load in an engine that lacks them, so there is nothing to detect.
// SIMD128 has a dot product of int16s, and none of int8s.
func families() []family {
	return []family{{"simd128", true, installSIMD128f32, installSIMD128f64, []integerOption{
		{"plain", true, func(s *Set[float32]) {
			installSIMD128Int16(&s.int16)
			s.int8, s.faster[I16] = s.int16.withInt8Range(), true
		}},
	}}}
}
