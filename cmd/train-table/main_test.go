package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

func writeData(t *testing.T, path string, rowCount int) {
	t.Helper()
	text := "My shop\n\nname;color;price\n"
	for i := range rowCount {
		text += fmt.Sprintf("secret%d;%s;%d,%02d\n", i%7, []string{"red", "blue"}[i%2], 10*(i%2)+i%5, i*37%100)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func runCommand(ctx context.Context, args string) (string, error) {
	var stdout strings.Builder
	err := trainTable(ctx, strings.Fields(args), &stdout, io.Discard)
	return stdout.String(), err
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestResumedRunEqualsAnUninterruptedOne(t *testing.T) {
	t.Chdir(t.TempDir())
	writeData(t, "shop.csv", 200)
	const args = "-data shop.csv -steps 70 -width 16"
	output, err := runCommand(t.Context(), args)
	if fields := strings.Join(strings.Fields(output), " "); err != nil || !strings.Contains(fields, "name text not learned color category 2 values price number 0,00 to 14,93") {
		t.Fatalf("got %v and:\n%s", err, output)
	}

	canceled, cancel := context.WithDeadline(t.Context(), time.Time{}) // so each run stops after one step
	defer cancel()
	_, err = runCommand(canceled, args+" -out parts")
	for range 25 { // which passes the evaluation at step 20
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "-resume -out parts") {
			t.Fatalf("got %v", err)
		}
		_, err = runCommand(canceled, "-resume -out parts")
	}
	writeData(t, "other.csv", 201)
	if _, err := runCommand(t.Context(), "-resume -out parts -data other.csv"); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("got %v", err)
	}
	if _, err := runCommand(t.Context(), "-resume -out parts"); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{checkpoint.TableFile, "table-checkpoint.safetensors", "table-log.csv", "report.html"} {
		content := readFile(t, "parts/"+name)
		if !bytes.Equal(content, readFile(t, "runs/001/"+name)) || bytes.Contains(content, []byte("secret")) {
			t.Errorf("%s differs after resuming, or has a name", name)
		}
	}
	if bytes.Contains(readFile(t, "parts/"+checkpoint.TableFile), []byte("shop.csv")) {
		t.Error("the model has the path of its data")
	}
	if _, err := runCommand(t.Context(), args+" -out parts"); err == nil || !strings.Contains(err.Error(), "replaces nothing") {
		t.Errorf("got %v", err)
	}
}

func TestErrorsNameTheCauseAndLeaveNoRun(t *testing.T) {
	t.Chdir(t.TempDir())
	writeData(t, "shop.csv", 200)
	writeData(t, "short.csv", 5)
	for args, expected := range map[string]string{
		"":                                 "-data is required",
		"-data absent.csv":                 "absent.csv",
		"-data short.csv":                  "at least 20",
		"-data shop.csv -type color=date":  "-type color=category",
		"-data shop.csv -type color=paint": "must be one of",
		"-data shop.csv -type hue=text":    `no column "hue"`,
		"-data shop.csv -steps 0":          "-steps is 0",
		"-data shop.csv -width 100000":     "exceeds the limit",
		"-resume -out runs -steps 5":       "keeps the run's settings",
	} {
		if _, err := runCommand(t.Context(), args); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %q", args, err, expected)
		}
	}
	if _, err := os.Stat(checkpoint.RunsDirectory); err == nil {
		t.Error("a run's directory was made")
	}
}
