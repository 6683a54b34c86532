// Package storage manages the memory behind tensors: a [Pool] recycles an arena's, a [Scope] frees some
// of it early, and a [Version] counts the writes to a parameter's.
//
// Package tensor embeds these in its own types, as [Hidden] values that only this module can reach.
package storage
