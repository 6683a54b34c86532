// Package cli gives the commands their common behaviour: help, exit codes, signals and progress.
//
// A command's main function is cli.Main(name, run). Results go to standard output, and progress and
// errors to standard error.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"
)

// A Run is the whole of a command, given its arguments without the program's name.
type Run func(ctx context.Context, args []string, stdout, stderr io.Writer) error

// Package syscall does not name these on every platform.
const (
	hangUp     = syscall.Signal(1)
	brokenPipe = syscall.Signal(13)
)

// Main runs a command and exits. Ctrl-C, SIGTERM or SIGHUP cancels its context, and one of the first
// two then ends it at once. A command whose results could not be written has failed.
func Main(name string, run Run) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(hangUp) { // as it is under nohup
		signal.Notify(signals, hangUp)
	}
	go func() {
		stop := interruption{<-signals}
		// A closing terminal hangs up more than once and ends the reader of a pipe, neither of which may stop the saving.
		signal.Ignore(hangUp, brokenPipe)
		cancel(stop)
		// Wrappers such as timeout(1) deliver one request twice, to the process and to its group.
		first := time.Now()
		for second := range signals {
			if time.Since(first) > 200*time.Millisecond {
				os.Exit(interruption{second}.exitCode())
			}
		}
	}()

	stdout := &checkedWriter{Writer: os.Stdout}
	err := run(ctx, os.Args[1:], stdout, os.Stderr)
	if failure := stdout.failure.Load(); failure != nil && ExitCode(err) == 0 {
		err = fmt.Errorf("cannot print the results: %w", *failure)
	}
	code := ExitCode(err)
	if stop, ok := errors.AsType[interruption](context.Cause(ctx)); ok && errors.Is(err, context.Canceled) {
		code = stop.exitCode()
		if err.Error() == context.Canceled.Error() {
			err = stop
		}
	}
	if code != 0 {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
	}
	if code == 2 {
		fmt.Fprintf(os.Stderr, "Run %s -h for the flags and examples.\n", name)
	}
	os.Exit(code)
}

// A checkedWriter remembers its first failure, so that printing needs no checks.
type checkedWriter struct {
	io.Writer
	failure atomic.Pointer[error]
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		w.failure.CompareAndSwap(nil, &err)
	}
	return n, err
}

// CollectEagerly cuts the garbage collector's headroom to a tenth, unless GOGC is set. A heap of data
// and weights has no pointers to scan, so the usual headroom would double it and save no time.
func CollectEagerly() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(10)
	}
}

// ExitCode returns 0 for success and for help, 2 for an error of [Usagef], and otherwise 1.
func ExitCode(err error) int {
	if _, ok := errors.AsType[usageError](err); ok {
		return 2
	}
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	return 1
}

// Usagef returns an error in the command line itself. It names settings as [NameFlag] does.
func Usagef(format string, args ...any) error {
	return usageError{NameFlag(fmt.Errorf(format, args...))}
}

type usageError struct{ error }

// An interruption is the cause of the context that Main cancels.
type interruption struct{ signal os.Signal }

func (interruption) Error() string { return "interrupted" }

func (interruption) Unwrap() error { return context.Canceled }

// exitCode is the shell's convention, 128 plus the signal's number.
func (i interruption) exitCode() int {
	switch i.signal {
	case hangUp:
		return 129
	case os.Interrupt:
		return 130
	}
	return 143
}
