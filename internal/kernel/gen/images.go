package main

// tapVectors matches the constant of package kernel.
const tapVectors = 8

// generateImageKernels writes the functions of kernel.imageKernels.
func generateImageKernels(out *file, size int) {
	generateSumTaps(newFunction(out, "sumTaps", size, out.vectorBytes))
	generateDotTaps(newFunction(out, "dotTaps", size, out.vectorBytes))
	// Wider vectors would need shuffles across their 16-byte parts, and memory limits these already.
	generateMaxPool(newFunction(out, "maxPool", size, 16))
	generateMaxPoolGrad(newFunction(out, "maxPoolGrad", size, 16))
}

// A tapLoop runs body for each tap, with the address of its source vectors and of its own element or vector.
type tapLoop func(body func(source, tap gp))

// forEachTapBlock declares the arguments of a depthwise kernel, and runs body on each block of tapVectors
// vectors of its outputs. The taps' own data are tapBytes apart.
func (f *function) forEachTapBlock(tapBytes int, prefetchResult func(mem), body func(outputs gp, forEachTap tapLoop)) {
	f.declare("*"+f.element(), 8, "outputs", "src", "taps", "nextInput", "nextResult")
	f.declare("*int", 8, "offsets")
	f.declare("int", 8, "tapCount", "length")
	outputs, src, nextInput, nextResult := f.word("outputs"), f.word("src"), f.word("nextInput"), f.word("nextResult")
	f.loop(f.word("length"), tapVectors*f.lanes(), func() {
		for offset := 0; offset < tapVectors*f.bytes; offset += 64 {
			f.prefetch(mem{nextInput, offset})
			prefetchResult(mem{nextResult, offset})
		}
		body(outputs, func(body func(source, tap gp)) {
			tap, offsets, source := f.word("taps"), f.word("offsets"), f.takeRegister()
			f.loop(f.word("tapCount"), 1, func() {
				f.loadWord(source, "("+string(offsets)+")")
				f.shiftWord(source, pick(f, 2, 3))
				f.addRegisters(source, src, source)
				body(source, tap)
				f.addImmediate(tap, tapBytes)
				f.addImmediate(offsets, 8)
			})
		})
		for _, pointer := range []gp{outputs, src, nextInput, nextResult} {
			f.addImmediate(pointer, tapVectors*f.bytes)
		}
	})
}

func generateSumTaps(f *function) {
	f.declare(f.element(), f.size, "bias")
	f.forEachTapBlock(f.size, f.prefetchToWrite, func(outputs gp, forEachTap tapLoop) {
		var sums [tapVectors]*vec
		for i := range sums {
			sums[i] = f.splatArgument(f.argument("bias"))
		}
		forEachTap(func(source, tap gp) {
			weight := f.loadFactor(mem{tap, 0})
			for i, sum := range sums {
				f.multiplyAddFactor(sum, f.load(mem{source, i * f.bytes}), weight)
			}
		})
		for i, sum := range sums {
			f.store(mem{outputs, i * f.bytes}, sum)
		}
	})
	f.finish("sumTaps")
}

func generateDotTaps(f *function) {
	f.forEachTapBlock(f.bytes, f.prefetch, func(outputs gp, forEachTap tapLoop) {
		var grads [tapVectors]*vec
		for i := range grads {
			grads[i] = f.load(mem{outputs, i * f.bytes})
		}
		forEachTap(func(source, tap gp) {
			sums := [2]*vec{f.load(mem{tap, 0}), f.zero()} // two, to hide the latency
			for i, grad := range grads {
				f.multiplyAdd(sums[i%2], f.load(mem{source, i * f.bytes}), grad)
			}
			f.store(mem{tap, 0}, f.add(sums[0], sums[1]))
		})
	})
	f.finish("dotTaps")
}

// forEachWindowVector declares the arguments of a 2×2 pooling kernel, and runs body on each vector of windows.
// It passes the addresses of their top and bottom lines in each input-sized plane, and of their results in the pooled one.
func (f *function) forEachWindowVector(planes []string, pooled string, body func(lines [][2]gp, result gp)) {
	f.declare("*"+f.element(), 8, planes...)
	f.declare("*"+f.element(), 8, pooled)
	f.declare("int", 8, "width", "outWidth", "rows", "columns")
	var lines [][2]gp
	for _, plane := range planes {
		lines = append(lines, [2]gp{f.word(plane), f.takeRegister()})
	}
	result, width := f.word(pooled), f.stride("width")
	// After a row of windows, the pointers skip what remains of two input lines, and of one pooled line.
	lineSkip, resultSkip, columns := f.stride("width"), f.stride("outWidth"), f.stride("columns")
	f.subtractWords(lineSkip, columns)
	f.shiftWord(lineSkip, 1)
	f.subtractWords(resultSkip, columns)
	f.loop(f.word("rows"), 1, func() {
		f.loadWord(columns, f.argument("columns"))
		f.loop(columns, f.lanes(), func() {
			for _, line := range lines {
				f.addRegisters(line[1], line[0], width)
			}
			body(lines, result)
			for _, line := range lines {
				f.addImmediate(line[0], 2*f.bytes)
			}
			f.addImmediate(result, f.bytes)
		})
		for _, line := range lines {
			f.addRegisters(line[0], line[0], lineSkip)
		}
		f.addRegisters(result, result, resultSkip)
	})
}

// deinterleave returns the even and the odd elements of two 16-byte vectors.
func (f *function) deinterleave(a, b *vec) (even, odd *vec) {
	if f.size == 4 {
		a, b = f.apply(opZipLow, a, b), f.apply(opZipHigh, a, b)
	}
	return f.apply(opZipLow, a, b), f.apply(opZipHigh, a, b)
}

func generateMaxPool(f *function) {
	f.forEachWindowVector([]string{"x"}, "dst", func(lines [][2]gp, dst gp) {
		var halves [2]*vec
		for i := range halves {
			halves[i] = f.extreme(opMax, f.load(mem{lines[0][0], i * f.bytes}), f.load(mem{lines[0][1], i * f.bytes}))
		}
		even, odd := f.deinterleave(halves[0], halves[1])
		f.store(mem{dst, 0}, f.extreme(opMax, even, odd))
	})
	f.finish("maxPool")
}

func generateMaxPoolGrad(f *function) {
	f.forEachWindowVector([]string{"dst", "x"}, "grad", func(lines [][2]gp, grad gp) {
		var x, dx [4]*vec
		for i, line := range lines[1] {
			x[2*i], x[2*i+1] = f.deinterleave(f.load(mem{line, 0}), f.load(mem{line, f.bytes}))
		}
		maximum, zero := f.apply(opMax, f.apply(opMax, x[0], x[1]), f.apply(opMax, x[2], x[3])), f.zero()
		dx[3] = f.load(mem{grad, 0}) // the gradient that no earlier element has taken
		for i := range 3 {
			dx[i] = f.choose(x[i], equal, maximum, dx[3], zero)
			dx[3] = f.apply(opXor, dx[3], dx[i])
		}
		for i, line := range lines[0] {
			f.store(mem{line, 0}, f.apply(opZipLow, dx[2*i], dx[2*i+1]))
			f.store(mem{line, f.bytes}, f.apply(opZipHigh, dx[2*i], dx[2*i+1]))
		}
	})
	f.finish("maxPoolGrad")
}
