//go:build unix

package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestSecondSignalEndsAStuckCommand(t *testing.T) {
	if os.Getenv("CLI_TEST_STUCK") != "" {
		Main("stuck", func(ctx context.Context, _ []string, stdout, _ io.Writer) error {
			fmt.Fprintln(stdout, "working")
			<-ctx.Done()
			fmt.Fprintln(stdout, "cancelled")
			time.Sleep(time.Minute)
			return nil
		})
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	cmd.Env = append(os.Environ(), "CLI_TEST_STUCK=1")
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start the command", err)
	}
	lines := bufio.NewScanner(stdout)
	for _, want := range []string{"working", "cancelled"} {
		if lines.Scan(); lines.Text() != want {
			t.Fatalf("the command said %q, not %q", lines.Text(), want)
		}
		time.Sleep(300 * time.Millisecond)
		if err := cmd.Process.Signal(syscall.SIGINT); err != nil {
			t.Fatal(err)
		}
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("the command ended with %v", err)
	}
}

func TestHangUpLetsACommandSave(t *testing.T) {
	if saved := os.Getenv("CLI_TEST_SAVED"); saved != "" {
		Main("saver", func(ctx context.Context, _ []string, stdout, _ io.Writer) error {
			fmt.Fprintln(stdout, "working")
			<-ctx.Done()
			fmt.Fprintln(stdout, "to a closed pipe")
			return cmp.Or(syscall.Kill(os.Getpid(), syscall.SIGHUP), os.WriteFile(saved, nil, 0o600), ctx.Err())
		})
	}
	// Under nohup the hang-up does nothing, so the SIGTERM after it gives the exit code.
	for prelude, want := range map[string]int{"": 129, "trap '' HUP;": 143} {
		if want == 129 && signal.Ignored(syscall.SIGHUP) {
			continue
		}
		saved := filepath.Join(t.TempDir(), "saved")
		cmd := exec.CommandContext(t.Context(), "sh", "-c", prelude+` exec "$@"`, "sh", os.Args[0], "-test.run", t.Name())
		cmd.Env = append(os.Environ(), "CLI_TEST_SAVED="+saved)
		stdout, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil || !bufio.NewScanner(stdout).Scan() {
			t.Fatal("cannot start the command", err)
		}
		err = errors.Join(stdout.Close(), cmd.Process.Signal(syscall.SIGHUP))
		if want == 143 {
			err = errors.Join(err, cmd.Process.Signal(syscall.SIGTERM))
		}
		ended := cmd.Wait()
		if _, missing := os.Stat(saved); err != nil || missing != nil || cmd.ProcessState.ExitCode() != want {
			t.Errorf("%q: the command ended with %v; %v, %v", prelude, ended, missing, err)
		}
	}
}

func TestUnwrittenResultsAreAFailure(t *testing.T) {
	if os.Getenv("CLI_TEST_PRINT") != "" {
		Main("printer", func(_ context.Context, _ []string, stdout, _ io.Writer) error {
			fmt.Fprintln(stdout, "result")
			return nil
		})
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `exec "$@" 1</dev/null`, "sh", os.Args[0], "-test.run", t.Name())
	cmd.Env, cmd.Stderr = append(os.Environ(), "CLI_TEST_PRINT=1"), &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), "cannot print the results") {
		t.Errorf("the command ended with %v, and said %q", err, &stderr)
	}
}
