package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Cost is the work done for one kind of operation in one direction.
type Cost struct {
	Op       string
	Backward bool // the work of Op's VJP function, whatever operations that ran
	Calls    int  // a VJP function is called once for each input that needs a gradient
	Time     time.Duration
	FLOPs    float64
}

// GFLOPS returns billions of floating-point operations per second, or 0 if no time was measured.
func (c Cost) GFLOPS() float64 {
	if c.Time <= 0 {
		return 0
	}
	return c.FLOPs / float64(c.Time.Nanoseconds())
}

// A Profile adds up costs over any number of passes. The zero value is ready to use.
type Profile[T tensor.Float] struct {
	costs map[costKey]Cost
}

type costKey struct {
	op       string
	backward bool
}

// Forward calls f, and adds the cost of what it does on the tape. An operation is charged the time
// since the one before, so keep other work out of f. Operations that [autograd.Grad] runs within f
// count as forward ones.
func (p *Profile[T]) Forward(tape *autograd.Tape[T], f func() autograd.Var[T]) (result autograd.Var[T]) {
	tape.ObserveDuring(&stopwatch[T]{profile: p, since: time.Now()}, func() { result = f() })
	return result
}

// Backward is [autograd.Backward], and adds the cost of each VJP function.
func (p *Profile[T]) Backward(loss autograd.Var[T]) (grads autograd.Gradients[T]) {
	watch := &stopwatch[T]{profile: p, backward: true, last: loss.ID(), since: time.Now()}
	loss.Tape().ObserveDuring(watch, func() { grads = autograd.Backward(loss) })
	return grads
}

// Costs returns the forward costs and then the backward ones, each with the longest time first.
func (p Profile[T]) Costs() []Cost {
	return slices.SortedFunc(maps.Values(p.costs), func(a, b Cost) int {
		switch {
		case a.Backward == b.Backward:
			return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Op, b.Op))
		case a.Backward:
			return 1
		default:
			return -1
		}
	})
}

// String returns a table of the costs, and their total.
func (p Profile[T]) String() string {
	costs, total := p.Costs(), Cost{Op: "all"}
	for _, c := range costs {
		total.Calls, total.Time, total.FLOPs = total.Calls+c.Calls, total.Time+c.Time, total.FLOPs+c.FLOPs
	}
	row := func(pass string, c Cost) string {
		speed := "-"
		if c.GFLOPS() > 0 {
			speed = fmt.Sprintf("%.1f", c.GFLOPS())
		}
		percent := 100 * float64(c.Time) / float64(max(total.Time, 1))
		return fmt.Sprintf("%s\t%s\t%5d\t%9.3f\t%5.1f%%\t%7s", pass, visible(c.Op), c.Calls, 1000*c.Time.Seconds(), percent, speed)
	}
	return table("pass\toperation\tcalls\t       ms\t% time\tGFLOP/s", len(costs)+1, func(i int) string {
		switch {
		case i == len(costs):
			return row("both", total)
		case costs[i].Backward:
			return row("backward", costs[i])
		default:
			return row("forward", costs[i])
		}
	})
}

// A stopwatch observes one pass. It stands still during its own work.
type stopwatch[T tensor.Float] struct {
	profile      *Profile[T]
	backward     bool
	last         int // the loss, as for a tracer
	since        time.Time
	unattributed Cost // since the last charge
}

func (s *stopwatch[T]) Computed(v autograd.Var[T]) {
	s.unattributed.Time += time.Since(s.since)
	s.unattributed.FLOPs += v.FLOPs()
	if !s.backward {
		s.charge(v.Op())
	}
	s.since = time.Now()
}

func (s *stopwatch[T]) Propagated(y, _, _, _ autograd.Var[T]) {
	if s.backward && y.ID() <= s.last {
		s.unattributed.Time += time.Since(s.since)
		s.charge(y.Op())
		s.since = time.Now()
	}
}

func (s *stopwatch[T]) charge(op string) {
	if s.profile.costs == nil {
		s.profile.costs = map[costKey]Cost{}
	}
	key := costKey{op, s.backward}
	c := s.profile.costs[key]
	s.profile.costs[key] = Cost{op, s.backward, c.Calls + 1, c.Time + s.unattributed.Time, c.FLOPs + s.unattributed.FLOPs}
	s.unattributed = Cost{}
}
