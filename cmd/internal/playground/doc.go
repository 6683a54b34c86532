// Package playground is a page on which to step through autodiff and to play with guidance, and the API behind it.
// NewHandler serves both. Export writes them as a static site, where the API runs as WebAssembly in Web Workers.
// docs/playground.md describes the page and its limits.
//
// Files that the WebAssembly engine does not need are excluded from js builds, to keep its download small.
package playground
