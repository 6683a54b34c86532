// Package optim provides optimizers, learning-rate schedules and weight averaging.
package optim
