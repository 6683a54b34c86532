// Package nn provides layers, losses and named parameter trees.
//
// A model is any struct of your own that holds layers or parameters, with a method that applies
// them to an autograd.Var. [ParamsOf] finds its parameters, for an optimizer or a file.
package nn
