//go:build linux || darwin

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/flowgrad/flowgrad/cmd/internal/run"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

const (
	asCommand   = "TRAIN_MNIST_TEST_MAIN"
	maxFileSize = "TRAIN_MNIST_TEST_FILE_SIZE"
	maxDataSize = "TRAIN_MNIST_TEST_DATA_SIZE"
	endless     = "16000000" // steps
)

// TestMain lets the test binary stand in for the command. A limit on file size is its full disk.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	for variable, resource := range map[string]int{maxFileSize: syscall.RLIMIT_FSIZE, maxDataSize: syscall.RLIMIT_DATA} {
		if size, err := strconv.ParseUint(os.Getenv(variable), 10, 64); err == nil {
			if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: size, Max: size}); err != nil {
				panic(err)
			}
		}
	}
	main()
}

type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	output bytes.Buffer
	ended  chan struct{}
}

func spawn(t *testing.T, args []string, env ...string) *process {
	t.Helper()
	p := &process{t: t, cmd: exec.CommandContext(t.Context(), os.Args[0], with(args, "-workers", "1")...), ended: make(chan struct{})}
	p.cmd.Env = append(with(os.Environ(), env...), asCommand+"=1")
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	must(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // expect reads the state
		close(p.ended)
	}()
	t.Cleanup(func() { <-p.ended })
	return p
}

// waitForStep waits until a log has the given step.
func (p *process) waitForStep(log string, step int) *process {
	p.t.Helper()
	for {
		if rows, _ := os.ReadFile(log); bytes.Count(rows, []byte("\n")) > step {
			return p
		}
		select {
		case <-p.ended:
			p.t.Fatalf("the run ended before step %d:\n%s", step, &p.output)
		case <-time.After(time.Millisecond):
		}
	}
}

func (p *process) signal(s syscall.Signal) *process {
	must(p.t, p.cmd.Process.Signal(s))
	return p
}

// expect waits for the exit. The code of a killed process is −1.
func (p *process) expect(code int, phrases ...string) {
	p.t.Helper()
	<-p.ended
	check(p.t, p.cmd.ProcessState.ExitCode(), p.output.String(), code, phrases...)
}

func savedStep(t *testing.T, out string, task run.Task) int {
	t.Helper()
	saved, err := checkpoint.LoadTraining(filepath.Join(out, task.Checkpoint))
	must(t, err)
	return saved.StepsDone
}

// checkpointEveryStep makes every step wait for the disk, so that a signal finds the run at work, mostly on a checkpoint.
var checkpointEveryStep = []string{"-checkpoint", "1ns"}

func TestInterruptedRunsEndAsAnUninterruptedOne(t *testing.T) {
	teacher := t.TempDir()
	expect(t, 0, tiny(t, "-out", teacher))
	for task, sizes := range map[run.Task][]string{
		run.Model:      tiny(t, "-flip", "-size", "3x4", "-path", "cosine"),
		run.Classifier: {"-data", tiny(t)[1], "-task", "classifier", "-widths", "8,8", "-precision", "bf16", "-batch", "8", "-path", "cosine"},
		run.Distill:    {"-task", "distill", "-teacher", teacher, "-batch", "8", "-most-w", "3"},
	} {
		t.Run(task.Name, func(t *testing.T) {
			whole, out := t.TempDir(), t.TempDir()
			args := with(sizes, "-steps", "1000", "-seed", "7", "-weight-decay", "0.1")
			expect(t, 0, with(args, "-out", whole))

			log, resume := filepath.Join(out, task.Log), []string{"-resume", "-out", out}
			spawn(t, with(with(args, checkpointEveryStep...), "-out", out)).waitForStep(log, 3).signal(syscall.SIGINT).expect(130, "interrupted", "-resume -out")
			next := func() *process {
				step := savedStep(t, out, task) + 4
				return spawn(t, with(resume, checkpointEveryStep...)).waitForStep(log, step)
			}
			next().signal(syscall.SIGTERM).expect(143, "resumed after step")
			for i := range 6 {
				p := next()
				time.Sleep(time.Duration(i) * 300 * time.Microsecond)
				p.signal(syscall.SIGKILL).expect(-1)
			}
			// After a power cut the log may have lost rows, or end in half of one.
			must(t, os.Truncate(log, 20))
			spawn(t, resume).expect(0)
			checkSame(t, readFiles(t, out), readFiles(t, whole))
		})
	}
}

func TestSignalsSaveTheLastStep(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		out := t.TempDir()
		p := spawn(t, tiny(t, "-steps", endless, "-checkpoint", "1h", "-out", out)).waitForStep(filepath.Join(out, "log.csv"), 10)
		p.signal(signal).expect(code)
		rows := bytes.Count([]byte(readFiles(t, out)["log.csv"]), []byte("\n")) - 1
		p.expect(code, fmt.Sprintf("holds step %d of", rows))
		if step := savedStep(t, out, run.Model); step != rows {
			t.Errorf("after %v the checkpoint has step %d, and the log %d", signal, step, rows)
		}
	}
}

func TestTwoRunsCannotShareADirectory(t *testing.T) {
	out := t.TempDir()
	args := tiny(t, "-steps", endless, "-checkpoint", "1h", "-out", out)
	first := spawn(t, args).waitForStep(filepath.Join(out, "log.csv"), 1)
	spawn(t, args).expect(1, "in use by another run")
	spawn(t, []string{"-resume", "-out", out}).expect(1, "in use by another run")
	first.signal(syscall.SIGKILL).expect(-1)

	if step := savedStep(t, out, run.Model); step != 0 {
		t.Errorf("the first checkpoint has step %d", step)
	}
	spawn(t, args).expect(1, "unfinished run", "-resume")
	spawn(t, []string{"-task", "classifier", "-data", args[1], "-out", out}).expect(1, "unfinished run")
}

func TestFullDiskKeepsTheLastCheckpoint(t *testing.T) {
	whole, args := t.TempDir(), tiny(t, "-steps", "400")
	expect(t, 0, with(args, "-out", whole))
	expected := readFiles(t, whole)

	// A checkpoint grows by 8 bytes a step, so this is room for about 20 steps.
	out, sizeLimit := t.TempDir(), len(expected[run.Model.Checkpoint])-8*380
	spawn(t, with(with(args, checkpointEveryStep...), "-out", out), fmt.Sprint(maxFileSize, "=", sizeLimit)).expect(1, "cannot write", run.Model.Checkpoint, "file too large", "-resume")
	if step := savedStep(t, out, run.Model); step < 1 || step > 100 {
		t.Errorf("the checkpoint has step %d", step)
	}
	spawn(t, []string{"-resume", "-out", out}, maxFileSize+"=1000").expect(1, "file too large")
	spawn(t, []string{"-resume", "-out", out}).expect(0)
	checkSame(t, readFiles(t, out), expected)
}

// The limits fail each task's first write, and then a distillation's checkpoint after its teacher is saved.
func TestSameCommandSucceedsAfterDiskFullAtStart(t *testing.T) {
	teacher := t.TempDir()
	expect(t, 0, tiny(t, "-out", teacher))
	teacherSize := len(readFiles(t, teacher)[run.Model.Weights])
	for task, args := range map[run.Task][]string{
		run.Model:      tiny(t),
		run.Classifier: {"-task", "classifier", "-data", tiny(t)[1], "-widths", "128,128", "-batch", "8", "-steps", "4"},
		run.Distill:    {"-task", "distill", "-teacher", teacher, "-batch", "8", "-steps", "4"},
	} {
		expected, out := t.TempDir(), t.TempDir()
		expect(t, 0, with(args, "-out", expected))
		spawn(t, with(args, "-out", out), maxFileSize+"=100").expect(1, "cannot write")
		spawn(t, with(args, "-out", out), fmt.Sprint(maxFileSize, "=", teacherSize)).expect(1, "cannot write", task.Checkpoint)
		expect(t, 0, with(args, "-out", out))
		checkSame(t, readFiles(t, out), readFiles(t, expected))
	}
}

func TestRunOverDataSegmentLimitIsRejected(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("RLIMIT_DATA bounds the Go heap only on Linux")
	}
	out := filepath.Join(t.TempDir(), "run")
	args := tiny(t, "-model", "residual", "-width", "8", "-inner", "64", "-depth", "64", "-batch", "60000", "-out", out)
	spawn(t, args, maxDataSize+"=2000000000").expect(1, "can have only 1.9 GB", "-batch below 60000")
	if _, err := os.Stat(out); err == nil {
		t.Errorf("the rejected run created %s", out)
	}
}

func TestUnwritableDirectoryFailsBeforeTraining(t *testing.T) {
	args, out := tiny(t, "-steps", endless), t.TempDir()
	spawn(t, with(args, "-out", filepath.Join(args[1], "run"))).expect(1, "cannot make the run's directory")
	spawn(t, with(args, "-out", out), maxFileSize+"=0").expect(1, "cannot write")
	checkSame(t, readFiles(t, out), map[string]string{".lock": ""})
	if os.Geteuid() != 0 {
		must(t, os.Chmod(out, 0o500))
		spawn(t, with(args, "-out", out)).expect(1, "permission denied")
		must(t, os.Chmod(out, 0o700))
	}
}

func TestDivergenceKeepsTheLastCheckpoint(t *testing.T) {
	for _, interval := range []string{"1ns", "1h"} {
		out := t.TempDir()
		args := tiny(t, "-steps", "1000", "-lr", "1e30", "-predict", "velocity", "-checkpoint", interval, "-out", out)
		p := spawn(t, args)
		p.expect(1, "diverged", "step", "lower -lr")
		p.expect(1, fmt.Sprintf("holds step %d of", savedStep(t, out, run.Model)))
		if _, ok := readFiles(t, out)[checkpoint.ModelFile]; ok {
			t.Error("a diverged run left a model")
		}
	}
}

func TestExitCodes(t *testing.T) {
	spawn(t, []string{"-h"}).expect(0, "Examples:")
	spawn(t, []string{"-steps", "x"}).expect(2, "train-mnist: ", "-h")
	spawn(t, tiny(t, "-out", t.TempDir()), "FLOWGRAD_KERNEL=abacus").expect(1, "FLOWGRAD_KERNEL", "abacus")
}
