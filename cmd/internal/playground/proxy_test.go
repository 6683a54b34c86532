package playground

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// A proxy stands between the page and a server. It counts requests, and can block them or simulate an outage.
type proxy struct {
	handler      atomic.Pointer[http.Handler] // nil for a server that has stopped
	postCount    atomic.Int64
	blockedText  atomic.Pointer[string] // a request whose body contains it gets no response; "" blocks all
	blockedCount atomic.Int64           // of the requests that are blocked now
}

func newProxy(t testing.TB, digits *Digits) *proxy {
	p := new(proxy)
	p.restart(t, digits)
	return p
}

func (p *proxy) restart(t testing.TB, digits *Digits) {
	p.handler.Store(new(NewHandler(t.Context(), Config{Digits: digits, Train: "train-mnist"})))
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	if request.Method == http.MethodPost {
		p.postCount.Add(1)
	}
	switch handler, blockedText := p.handler.Load(), p.blockedText.Load(); {
	case handler == nil:
		panic(http.ErrAbortHandler)
	case blockedText != nil && strings.Contains(string(body), *blockedText):
		p.blockedCount.Add(1)
		<-request.Context().Done()
		p.blockedCount.Add(-1)
	default:
		(*handler).ServeHTTP(w, request)
	}
}

func (p tab) waitForBlocked(server *proxy, count int64) {
	p.t.Helper()
	p.poll(fmt.Sprint(count, " blocked requests"), func() bool { return server.blockedCount.Load() == count })
}

// checkPostCount compares the number of POST requests since its last call with expected.
func (p tab) checkPostCount(server *proxy, action string, expected int64) {
	p.t.Helper()
	if got := server.postCount.Swap(0); got != expected {
		p.t.Errorf("%s sent %d requests, expected %d", action, got, expected)
	}
}
