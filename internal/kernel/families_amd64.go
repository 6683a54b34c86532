package kernel

import (
	"runtime"

	"github.com/klauspost/cpuid/v2"
)

func families() []family {
	avx2 := cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3)
	// macOS before 12.2 corrupts the mask registers on a signal, and cpuid does not check for it.
	avx512 := avx2 && cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512BW, cpuid.BMI2) && runtime.GOOS != "darwin"
	return []family{
		{"avx512", avx512, installAVX512WithPairs, installAVX512f64, []integerOption{
			{"vnni", cpuid.CPU.Supports(cpuid.AVX512VNNI), vnni(installAVX512VNNI16, installAVX512VNNI8)},
			// Two ports take every 512-bit instruction, so a multiplication and an addition cost two FMAs.
			{"plain", true, plain(installAVX512Int16, installAVX512Int8, false)},
		}},
		{"avx2", avx2, installAVX2f32, installAVX2f64, []integerOption{
			{"vnni", cpuid.CPU.Supports(cpuid.AVXVNNI), vnni(installAVX2VNNI16, installAVX2VNNI8)},
			{"plain", true, plain(installAVX2Int16, installAVX2Int8, twoIntegerMultipliers())},
		}},
	}
}

// twoIntegerMultipliers holds from AMD's Zen 3 on, and from Intel's Skylake, which brought XSAVEC.
func twoIntegerMultipliers() bool {
	return cpuid.CPU.VendorID == cpuid.AMD && cpuid.CPU.Family >= 0x19 || cpuid.CPU.VendorID == cpuid.Intel && cpuid.CPU.Supports(cpuid.XSAVEC)
}

func vnni(install16, install8 func(*integerKernels[float32])) func(*Set[float32]) {
	return func(s *Set[float32]) {
		install16(&s.int16)
		install8(&s.int8)
		s.int8.left, s.int8.right = newQuantizer[float32](127, maxNorm, 0), newQuantizer[float32](127, maxNorm, byteSigns)
		s.faster[I16], s.faster[I8] = true, true
	}
}

// plain is for CPUs without VNNI. Their VPMADDUBSW saturates unless 2·255·|b| < 2¹⁵, and the tile
// adds its results in 16 bits. Each sum covers 64 elements, whose norm rounding lengthens by at most 4,
// and (177 + 4)² < 2¹⁵.
func plain(install16, install8 func(*integerKernels[float32]), faster16 bool) func(*Set[float32]) {
	return func(s *Set[float32]) {
		install16(&s.int16)
		install8(&s.int8)
		s.int8.left, s.int8.right = newQuantizer[float32](127, 177, 0), newQuantizer[float32](64, 177, byteSigns)
		s.faster[I16], s.faster[I8] = faster16, true
	}
}

func installAVX512WithPairs(s *Set[float32]) {
	installAVX512f32(s)
	if cpuid.CPU.Supports(cpuid.AVX512BF16) {
		s.pairs = new(pairKernels[float32])
		installAVX512Pairs(s.pairs)
		// AMD's issue VDPBF16PS as often as an FMA, which does half as much; Intel's at most half as often.
		s.faster[BF16] = cpuid.CPU.VendorID == cpuid.AMD
	}
}
