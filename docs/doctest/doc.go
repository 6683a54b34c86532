// Package doctest keeps the repository's Markdown true. Its tests check that every relative link
// resolves, and that a fenced block equals what the comment on the line above it names:
//
//	<!-- code: FILE -->                    the whole file
//	<!-- code: FILE NAME Type.Method -->   these Go declarations, with their comments
//	<!-- lines: FILE "from" "to" -->       from the first line that has "from" to the next that has "to",
//	                                       or to the end of the block that this one opens
//	<!-- output: DIR -flag value -->       what that Go program prints
//	<!-- output: DIR "Title" -->           the part of it under the line "# Title"
//	<!-- varies: DIR "Title" -->           the same, apart from numbers and the order of lines
//
// Paths are relative to the page. A Go block needs a marker that names a compiled file. The examples of this
// package hold those blocks that have no other source. A block without a language needs a marker too, as does
// every block in docs/tutorial but a shell one. To rewrite the blocks, except those that vary:
//
//	go test ./docs/doctest -update
package doctest
