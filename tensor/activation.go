package tensor

import (
	"fmt"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// An Activation is an element-wise function that a matrix product or a convolution can apply to its input.
type Activation kernel.Activation

// The activations. Each is the method of the same name.
const (
	NoActivation = Activation(kernel.NoActivation)
	ReLU         = Activation(kernel.ReLU)
	SiLU         = Activation(kernel.SiLU)
	GELU         = Activation(kernel.GELU)
)

// String returns the name of the constant.
func (a Activation) String() string {
	if a > GELU {
		return fmt.Sprintf("Activation(%d)", uint8(a))
	}
	return [...]string{"NoActivation", "ReLU", "SiLU", "GELU"}[a]
}
