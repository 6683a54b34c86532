package main

import (
	"context"
	"syscall/js"
	"time"
)

// yieldInterval is how long a computation may keep the worker from its messages.
const yieldInterval = 20 * time.Millisecond

var (
	lastYield time.Time
	// A message to itself resumes the worker at once, where browsers delay a timer by 4 ms or more.
	loopback = js.Global().Get("MessageChannel").New()
	resume   = make(chan struct{})
)

func init() { listen(loopback.Get("port2"), func(js.Value) { resume <- struct{}{} }) }

// A yieldingContext runs the worker's event loop whenever a computation polls it. Otherwise no cancellation,
// and no other request, could arrive before the computation ends.
type yieldingContext struct{ context.Context }

// Err handles the pending messages, and then returns the error of the parent context.
func (c yieldingContext) Err() error {
	if time.Since(lastYield) > yieldInterval {
		loopback.Get("port1").Call("postMessage", nil)
		<-resume // Go returns to the event loop once every goroutine is blocked
		lastYield = time.Now()
	}
	return c.Context.Err()
}
