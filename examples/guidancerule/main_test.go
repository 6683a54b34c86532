package main

func Example() {
	main()
	// Output:
	// CFG  w = 1   accuracy  92.3%, moved 0.00
	// CFG  w = 1.1 accuracy  95.8%, moved 0.06
	// CFG  w = 1.2 accuracy  97.5%, moved 0.11
	// CFG  w = 1.4 accuracy  99.6%, moved 0.21
	// Ramp w = 1.5 accuracy  97.0%, moved 0.06
	// Ramp w = 2   accuracy  99.1%, moved 0.11
	// Ramp w = 3   accuracy  99.9%, moved 0.19
}
