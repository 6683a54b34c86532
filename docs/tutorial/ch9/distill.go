package main

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/docs/tutorial/handmade"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// sampleTeacher integrates each row of noise for class 0, in 20 guided steps.
func sampleTeacher(noise flow.Tensor, w float64) flow.Tensor {
	sampler := flow.Sampler{Field: gaussians, Guidance: flow.CFG{W: w}, Solver: flow.Euler{}, Steps: 20, Start: noise}
	return mustSample(sampler, noise.Dim(0)).X
}

// sampleStudent predicts the teacher's samples in one forward pass.
func sampleStudent(tape *flow.Tape, student handmade.MLP, noise flow.Tensor, w float64) flow.Var {
	return student.Forward(tape.Const(tensor.Concat(1, noise, tensor.Full(float32(w), noise.Dim(0), 1))))
}

// trainStudent trains a student for every w from 1 to 4.
func trainStudent() handmade.MLP {
	rng := tensor.NewRNG(1)
	student := handmade.NewMLP(rng, 3, 32, 32, 2)
	handmade.Train(student.Params(), handmade.Adam, 1e-2, 1000, func(tape *flow.Tape) flow.Var {
		noise, w := tensor.Normal[float32](rng, 32, 2), 1+3*rng.Float64()
		return sampleStudent(tape, student, noise, w).Sub(tape.Const(sampleTeacher(noise, w))).Square().Mean()
	})
	return student
}

// compareWithTeacher prints the moments of both on held-out noise.
func compareWithTeacher(student handmade.MLP) {
	noise := tensor.Normal[float32](tensor.NewRNG(2), 4000, 2)
	fmt.Println("     teacher, 20 steps  student, 1 pass")
	fmt.Println("  w   mean x₂      std  mean x₂     std")
	for _, w := range []float64{1, 2, 2.7, 4} {
		expected, actual := sampleTeacher(noise, w), sampleStudent(autograd.NewInferenceTape[float32](), student, noise, w).Value()
		fmt.Printf("%3v  %8.2f  %7.2f  %7.2f  %6.2f\n", w, computeMeanX2(expected), computeStd(expected), computeMeanX2(actual), computeStd(actual))
	}
}
