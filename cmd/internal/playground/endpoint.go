package playground

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"
)

const maxQueued = 16 // requests, including the running one

// An apiError is an error that tells the page which input to show it beside.
type apiError struct {
	Message     string   `json:"error"`
	Input       string   `json:"input,omitempty"`
	Variable    string   `json:"variable,omitempty"`
	Variables   []string `json:"variables,omitempty"` // all of the expression's
	Span        []int    `json:"span,omitempty"`      // of characters, in an expression
	IsTransient bool     `json:"passing,omitempty"`   // the same request may succeed later
}

func (e apiError) Error() string { return e.Message }

func inputErrorf(input, format string, args ...any) apiError {
	return apiError{Message: fmt.Sprintf(format, args...), Input: input}
}

var errBusy = fmt.Errorf("the playground is busy with %d other requests", maxQueued)

// A queue runs one request at a time. Sampling uses every core, so two at once would gain
// nothing, and spoil each other's timings.
type queue struct{ slots, running *semaphore.Weighted }

func newQueue() queue { return queue{semaphore.NewWeighted(maxQueued), semaphore.NewWeighted(1)} }

// run calls work after the earlier requests have finished, unless ctx ends first.
func (q queue) run(ctx context.Context, work func() error) error {
	if !q.slots.TryAcquire(1) {
		return errBusy
	}
	defer q.slots.Release(1)
	if err := q.running.Acquire(ctx, 1); err != nil {
		return err
	}
	defer q.running.Release(1)
	return work()
}

// A jsonHandler returns the JSON response to a JSON request body. The context ends when the client cancels.
type jsonHandler func(ctx context.Context, body []byte) ([]byte, error)

// endpoint returns a jsonHandler that runs handle in q.
func endpoint[Request, Response any](q queue, handle func(context.Context, Request) (Response, error)) jsonHandler {
	return func(ctx context.Context, body []byte) ([]byte, error) {
		var request Request
		if err := json.Unmarshal(body, &request); err != nil {
			return nil, fmt.Errorf("cannot read the request: %w", err)
		}
		var response Response
		err := q.run(ctx, func() (err error) {
			response, err = handle(ctx, request)
			return err
		})
		if err != nil {
			return nil, err
		}
		return json.Marshal(response)
	}
}

// isUnavailable reports whether err comes from the load on the playground, and not from the request.
func isUnavailable(err error) bool {
	return errors.Is(err, errBusy) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// EncodeError returns the JSON response that reports err to the page.
func EncodeError(err error) []byte {
	apiErr, ok := errors.AsType[apiError](err)
	if !ok {
		apiErr.Message = err.Error()
	}
	apiErr.IsTransient = isUnavailable(err)
	response, _ := json.Marshal(apiErr) // cannot fail for strings and integers
	return response
}
