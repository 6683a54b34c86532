//go:build !js

package playground

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

//go:embed page static
var embedded embed.FS

// Limits on every HTTP request.
const (
	maxBody = 16 << 10 // bytes
	maxWait = time.Minute
)

// NewHandler returns the page and the API behind it.
func NewHandler(ctx context.Context, config Config) http.Handler {
	api, mux, pageSetup := NewAPI(), http.NewServeMux(), newSetup(ctx, config)
	if config.Digits != nil {
		api.SetDigits(config.Digits)
	}
	for path, handler := range api.endpoints {
		mux.Handle("POST /api/"+path, handler)
	}
	mux.Handle("GET /api/setup", jsonHandler(func(context.Context, []byte) ([]byte, error) { return json.Marshal(pageSetup) }))
	page, _ := fs.Sub(embedded, "page") // fails only for a malformed name
	mux.Handle("GET /", http.FileServerFS(page))
	return guard(config.Host, http.NewCrossOriginProtection().Handler(mux))
}

// ServeHTTP calls the handler with the limits maxBody and maxWait.
func (handler jsonHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), maxWait)
	defer cancel()
	var response []byte
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		response, err = handler(ctx, body)
	}
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		status, cause := describeHTTPError(err)
		w.WriteHeader(status)
		response = EncodeError(cause)
	}
	_, _ = w.Write(append(response, '\n')) // fails only if the client has disconnected
}

// describeHTTPError returns the status code for err, and an error that names any limit that was exceeded.
func describeHTTPError(err error) (status int, cause error) {
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the request is past the limit of %d bytes", maxBody)
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable, errors.Join(inputErrorf("steps", "gave up after %.0f seconds; take fewer steps", maxWait.Seconds()), err)
	case isUnavailable(err):
		return http.StatusServiceUnavailable, err
	}
	return http.StatusBadRequest, err
}

// contentPolicy holds the directives that the server and the static site have in common.
const contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

// guard sets the browser's policies, and refuses other hosts' names: a site that points its own
// name at this address would pass the browser's test of origin.
func guard(host string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy+"; script-src 'self'; frame-ancestors 'none'")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		name := (&url.URL{Host: r.Host}).Hostname()
		_, notAddress := netip.ParseAddr(name)
		if notAddress != nil && !strings.EqualFold(name, "localhost") && (host == "" || !strings.EqualFold(name, host)) {
			http.Error(w, fmt.Sprintf("The playground does not answer to %q. Open it by its IP address, or give the name in -addr.", name), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Serve answers on the listener until the context ends, which cancels all work and is no error.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      maxWait + 30*time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	// No answer is worth waiting for, and Shutdown would wait for a browser's spare connections.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
