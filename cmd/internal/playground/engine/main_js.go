// Engine is the playground's API in a Web Worker, for the static site.
//
// It reads messages from the MessagePort globalThis.enginePort, which static/worker.js sets:
//
//	{id, path, body, models}   a request; models, if present, lists the {name, bytes} of the Digits view's files
//	{id}                       cancels that request
//
// It posts {id, response} once for each request. The body and the response are JSON text.
package main

import (
	"context"
	"syscall/js"

	"github.com/flowgrad/flowgrad/cmd/internal/playground"
)

// An engine needs no lock: WebAssembly has one thread, and does not preempt goroutines.
type engine struct {
	api       *playground.API
	port      js.Value
	cancels   map[int]context.CancelFunc // by request ID
	modelsErr error
}

func main() {
	e := &engine{api: playground.NewAPI(), port: js.Global().Get("enginePort"), cancels: map[int]context.CancelFunc{}}
	listen(e.port, e.handleMessage)
	select {}
}

func listen(port js.Value, handle func(message js.Value)) {
	port.Set("onmessage", js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0].Get("data"))
		return nil
	}))
}

func (e *engine) handleMessage(message js.Value) {
	id := message.Get("id").Int()
	if message.Get("path").IsUndefined() {
		if cancel, ok := e.cancels[id]; ok {
			cancel()
		}
		return
	}
	if models := message.Get("models"); models.Truthy() {
		e.modelsErr = e.loadModels(models)
	}
	ctx, cancel := context.WithCancel(context.Background())
	e.cancels[id] = cancel
	go func() {
		defer cancel()
		response := e.call(yieldingContext{ctx}, message.Get("path").String(), message.Get("body").String())
		delete(e.cancels, id)
		e.port.Call("postMessage", map[string]any{"id": id, "response": string(response)})
	}()
}

func (e *engine) call(ctx context.Context, path, body string) []byte {
	if path == "digits" && e.modelsErr != nil {
		return playground.EncodeError(e.modelsErr)
	}
	response, err := e.api.Call(ctx, path, []byte(body))
	if err != nil {
		return playground.EncodeError(err)
	}
	return response
}

func (e *engine) loadModels(models js.Value) error {
	files := map[string][]byte{}
	for i := range models.Length() {
		name, source := models.Index(i).Get("name").String(), models.Index(i).Get("bytes")
		files[name] = make([]byte, source.Length())
		js.CopyBytesToGo(files[name], source)
	}
	digits, err := playground.ReadDigits(files)
	if err == nil {
		e.api.SetDigits(digits)
	}
	return err
}
