// Package inspect shows what a tape did: as a graph for Graphviz or Mermaid, as a step-by-step
// trace of the backward pass, and as a profile of time by operation.
//
// [Graph] and [Trace] are plain data that outlive the tape. [TraceBackward] and [Profile] run
// alongside the tape's own observer, such as DetectNaN's. A tape that is not being inspected has
// no overhead.
package inspect
