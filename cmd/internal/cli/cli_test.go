package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func Example() {
	flags := NewFlags("greet", "Greets.")
	err := flags.Parse([]string{"world"}, os.Stdout)
	fmt.Println(ExitCode(err), err)
	// Output: 2 unexpected argument "world": every value follows its flag
}

func TestParse(t *testing.T) {
	for line, want := range map[string]int{"": 0, "-h": 0, "--help": 0, "-n 3": 0, "-n": 2, "-n x": 2, "-m 3": 2, "-workers -1": 2} {
		var out bytes.Buffer
		flags := NewFlags("greet", "Examples here.")
		flags.Int("n", 1, "")
		if got := ExitCode(flags.Parse(strings.Fields(line), &out)); got != want {
			t.Errorf("%q gave exit code %d, want %d", line, got, want)
		}
		if help := strings.Contains(line, "-h"); help != strings.Contains(out.String(), "Examples here.") || flags.Given("n") != (line == "-n 3") {
			t.Errorf("%q printed %q, and -n was given: %v", line, &out, flags.Given("n"))
		}
	}
	if ExitCode(io.EOF) != 1 || ExitCode(errors.Join(Usagef("bad"), io.EOF)) != 2 {
		t.Error("wrong exit codes")
	}
}

func TestPlainProgressCountsOnlyItsOwnWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		p := NewProgress(&out, 88, 100, 50)
		for done := 89; done <= 100; done++ {
			time.Sleep(time.Second)
			p.Update(done, "loss 1")
		}
		p.Close()
		const want = "93/100  loss 1  50 samples/s  7s left\n98/100  loss 1  50 samples/s  2s left\n100/100  loss 1  50 samples/s  took 12s\n"
		if out.String() != want {
			t.Errorf("got\n%swant\n%s", &out, want)
		}
	})
}

func TestSuggest(t *testing.T) {
	t.Chdir(t.TempDir())
	if got, want := Suggest("greet", "-o", "runs/é.png", "Jo's $5", ""), `greet -o runs/é.png 'Jo'\''s $5' ''`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if err := errors.Join(os.MkdirAll("cmd/greet", 0o777), os.WriteFile(filepath.Join("cmd", "greet", "main.go"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if got := Suggest("greet"); got != "go run ./cmd/greet" {
		t.Errorf("in a checkout, got %s", got)
	}
}
