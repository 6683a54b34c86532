// Playground serves a page on which to step through autodiff on the real tape, and to see what
// guidance does to digits and to three Gaussians. Run it with -h for the flags, or see docs/playground.md.
package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/playground"
)

const help = `
Serves a page with three views: step through the backward pass of an expression, drag the guidance
weight over a grid of digits, and watch guidance move points in the plane. Only the digits need a
model of train-mnist, by default the newest under runs. Ctrl-C stops it.

With -export it writes the page as a static site instead, which computes in the visitor's browser.
That needs the go command, to compile WebAssembly.

Examples:
  playground                            then open http://127.0.0.1:8080
  playground -model runs/fashion
  playground -model runs/002            a distilled student, beside its teacher
  playground -addr 127.0.0.1:0          on any free port
  playground -export site               then copy site to any static host`

func main() { cli.Main("playground", run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var f files
	flags := cli.NewFlags("playground", help)
	flags.StringVar(&f.model, "model", "", "the model's `FILE`, or its run's directory (default the newest under runs)")
	flags.StringVar(&f.classifier, "classifier", "", "the `FILE` or run directory of a classifier (default the one beside the model, or the newest under runs)")
	flags.StringVar(&f.weak, "weak", "", "the `FILE` or run directory of a smaller or less trained model, for autoguidance")
	addr := flags.String("addr", "127.0.0.1:8080", "listen on `HOST:PORT`; any host but loopback lets other machines in")
	exportDirectory := flags.String("export", "", "write a static site with these networks to `DIR`, and exit")
	if err := flags.Parse(args, stdout); err != nil {
		return err
	}
	if flags.Given("export") && *exportDirectory == "" {
		return cli.Usagef("-export is empty, but must name a directory")
	}
	host, port, err := net.SplitHostPort(*addr)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return cli.Usagef("-addr is %q, but must be HOST:PORT, such as 127.0.0.1:8080", *addr)
	}

	config := playground.Config{Host: host, Train: cli.Suggest("train-mnist")}
	if config.Digits, err = f.load(stdout, stderr); err != nil {
		if f != (files{}) {
			return err
		}
		config.NoDigits = err.Error()
		fmt.Fprintf(stdout, "Model       none, so no digits: %v\n", err)
	}
	if *exportDirectory != "" {
		return exportSite(ctx, config, *exportDirectory, stdout)
	}
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address, or any free port with -addr 127.0.0.1:0", err)
	}
	handler := playground.NewHandler(ctx, config)

	at := *listener.Addr().(*net.TCPAddr)
	if !at.IP.IsLoopback() {
		fmt.Fprintf(stderr, "Note: anyone who can reach %s can use the playground; it has no password.\n", &at)
	}
	if at.IP.IsUnspecified() {
		at.IP = net.IPv4(127, 0, 0, 1)
	}
	fmt.Fprintf(stdout, "Open        http://%s (Ctrl-C stops)\n", &at)
	return playground.Serve(ctx, listener, handler)
}

func exportSite(ctx context.Context, config playground.Config, directory string, stdout io.Writer) error {
	if err := playground.ValidateExportDirectory(directory); err != nil { // before the slow step
		return err
	}
	fmt.Fprintln(stdout, "Engine      compiling to WebAssembly")
	engine, err := playground.BuildEngine(ctx)
	if err != nil {
		return err
	}
	if err := playground.Export(ctx, config, engine, directory); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "Wrote       %s (serve it over HTTP; browsers do not run it from a file:// URL)\n", directory)
	return nil
}
