package main

func Example() {
	main()
	// Output:
	// amplitude 2.0
	// decay 0.5
	// frequency 3.0
}
