package stream

import (
	"slices"
	"sync/atomic"
)

// A Mode is how a kernel accesses an operand.
type Mode uint8

// The modes. With ReadRows and WriteRows, each iteration accesses only its own rows. A write may also read.
const (
	ReadRows Mode = iota
	ReadAll
	WriteRows
	WriteAll
)

// An Operand is a range of memory that a kernel accesses. One of Length 0 is ignored.
type Operand struct {
	Buffer    *Buffer // nil on the heap
	Address   uintptr
	Length    int
	Mode      Mode
	Parameter bool // its first axis is not the batch, whatever its size
}

// isBlocked reports whether the access conflicts with a pending one.
func (o *Operand) isBlocked() bool {
	if o.Buffer == nil {
		return false
	}
	pending := o.Buffer.pending.Load()
	return pending == pendingWrite || pending == pendingRead && o.Mode >= WriteRows
}

// A Buffer tracks the pending accesses to one allocation. Kernels on the zero Buffer are never deferred.
type Buffer struct {
	stream    *Stream
	pending   atomic.Int32
	exposed   atomic.Bool // a caller holds a slice of the memory, whose accesses cannot be tracked
	immutable bool        // a tape holds the memory, so callers only read it

	accesses  []access // the last pending write, if any, and then the reads after it
	unsharded bool     // a pending access is not by rows
}

// The values of Buffer.pending.
const (
	idle int32 = iota
	pendingRead
	pendingWrite
)

type access struct {
	node          int
	write, byRows bool // byRows implies that the node is a segment
	address       uintptr
	length        int
}

func newAccess(o Operand, node int, sharded bool) access {
	return access{node, o.Mode >= WriteRows, sharded && (o.Mode == ReadRows || o.Mode == WriteRows), o.Address, o.Length}
}

// Attach lets s defer kernels on b, whose memory has just been allocated. Pending accesses from the
// memory's previous use remain, and order the new ones.
func (b *Buffer) Attach(s *Stream) {
	b.stream, b.immutable = s, false
	if b.exposed.Load() {
		b.exposed.Store(false)
	}
}

// MarkImmutable lets s defer kernels on b even if a caller holds a slice of it.
func (b *Buffer) MarkImmutable(s *Stream) { b.stream, b.immutable = s, true }

// Wait runs the pending kernels if any of them accesses b.
func (b *Buffer) Wait() {
	if b.pending.Load() != idle {
		b.stream.Sync()
	}
}

// Expose is Wait before a caller gets a slice of the memory. Later kernels on b run immediately.
func (b *Buffer) Expose() {
	if b.Wait(); b.stream != nil && !b.exposed.Load() {
		b.exposed.Store(true)
	}
}

// ReusableFor reports whether a new tensor of length elements could take over b's memory without stalling the
// workers: each shard would get the rows that it last accessed, or the pending accesses are several segments old.
func (b *Buffer) ReusableFor(length int) bool {
	const minAge = 3 // segments
	if len(b.accesses) == 0 || !b.unsharded && b.accesses[0].length == length {
		return true
	}
	oldest := b.stream.getSegment(minAge - 1)
	return !slices.ContainsFunc(b.accesses, func(a access) bool { return a.node >= oldest })
}

func (b *Buffer) deferrableOn(s *Stream) bool {
	return b != nil && b.stream == s && (b.immutable || !b.exposed.Load())
}

// appendConflicts appends the nodes that must complete before a starts. Two accesses by rows to the same
// range need no edge, because each shard runs the segments in order.
func (b *Buffer) appendConflicts(nodes []int, a access) []int {
	for _, earlier := range b.accesses {
		if !a.write && !earlier.write {
			break
		}
		if !a.byRows || !earlier.byRows || a.address != earlier.address || a.length != earlier.length {
			nodes = append(nodes, earlier.node)
		}
	}
	return nodes
}

func (b *Buffer) recordAccess(a access) {
	if len(b.accesses) == 0 {
		b.stream.buffers = append(b.stream.buffers, b)
		if !a.write {
			b.pending.Store(pendingRead)
		}
	}
	if a.write {
		b.accesses, b.unsharded = b.accesses[:0], false
		b.pending.Store(pendingWrite)
	}
	b.accesses, b.unsharded = append(b.accesses, a), b.unsharded || !a.byRows
}
