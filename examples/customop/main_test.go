package main

func Example() {
	main()
	// Output:
	// derivative 0 at 0: 0
	// derivative 1 at 0: 1
	// derivative 2 at 0: -2
	// derivative 3 at 0: 9
	// derivative 4 at 0: -64
	// agrees with finite differences: true
}
