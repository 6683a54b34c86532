package ops

// A Primitive declares a built-in operation that is defined outside package autograd.
type Primitive struct {
	Name       string
	Attributes any     // a struct whose exported fields are the arguments that are not Vars, or nil
	FLOPs      float64 // 0 for one per element of the largest input or result
}
