package main

func Example() {
	main()
	// Output:
	// the resumed run has the same bits: true
	// at w = 0 the mean of x₂ is about 0
	// at w = 1 the mean of x₂ is about 1
	// at w = 3 the mean of x₂ is about 2
}
