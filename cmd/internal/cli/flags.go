package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/flowgrad/flowgrad/flow/setting"
	"github.com/flowgrad/flowgrad/tensor"
)

// Flags is a flag set that has -workers and the commands' way of reporting.
type Flags struct {
	*flag.FlagSet
	// Kernel names the CPU kernel in use, once Parse has succeeded.
	Kernel string

	help    string
	workers int
}

// NewFlags returns the flags of a command. The help says what it does and gives examples.
func NewFlags(name, help string) *Flags {
	f := &Flags{FlagSet: flag.NewFlagSet(name, flag.ContinueOnError), help: help}
	f.IntVar(&f.workers, "workers", 0, "use at most `N` cores, which changes no result (default all)")
	return f
}

// Parse reads the arguments, applies -workers and checks FLOWGRAD_KERNEL. For -h it prints the help
// to stdout. The command returns any error as it is.
func (f *Flags) Parse(args []string, stdout io.Writer) (err error) {
	f.SetOutput(io.Discard)
	switch err := f.FlagSet.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(stdout, "Usage: %s [flags]\n\n%s\n\nFlags:\n", f.Name(), strings.TrimSpace(f.help))
		f.SetOutput(stdout)
		f.PrintDefaults()
		return err
	case err != nil:
		return Usagef("%w", err)
	case f.Arg(0) == "true" || f.Arg(0) == "false":
		return Usagef("unexpected argument %q: a switch takes its value as in -name=%[1]s", f.Arg(0))
	case f.NArg() > 0:
		return Usagef("unexpected argument %q: every value follows its flag", f.Arg(0))
	case f.workers < 0:
		return Usagef("-workers is %d, but must be positive, or 0 for all cores", f.workers)
	}
	if f.Kernel, err = tensor.Kernel(); err != nil {
		return err
	}
	tensor.SetWorkers(f.workers)
	return nil
}

// Given reports whether the command line has the named flag.
func (f *Flags) Given(name string) bool { return setting.Given(f.FlagSet, name) }
