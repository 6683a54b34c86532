package doctest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

const program = `package main

type box[T any] struct{}

// say prints.
func (*box[T]) say() {
	fmt.Println("# One\ntook 3 ms\n\n# Two\nb")
}

func main() { new(box[int]).say() }
`

// TestFindsFaults gives the checks a small repository of their own.
func TestFindsFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a program")
	}
	root, programs := t.TempDir(), newRunner(t)
	if err := os.CopyFS(root, fstest.MapFS{
		"go.mod":   {Data: []byte("module sample\n\ngo 1.27\n")},
		"main.go":  {Data: []byte(strings.Replace(program, "\n\n", "\n\nimport \"fmt\"\n\n", 1))},
		"other.md": {Data: []byte("# A `b`, c\n# A b c\n")},
	}); err != nil {
		t.Fatal(err)
	}
	check := func(rewrite bool) error {
		p, err := readPage(root, "README.md")
		return errors.Join(err, errors.Join(p.checkLinks()...), errors.Join(p.checkBlocks(programs, rewrite)...))
	}
	block := func(marker, text string) string { return "<!-- " + marker + " -->\n```text\n" + text + "```\n" }
	for _, c := range []struct{ page, expected string }{
		{"[a](other.md#a-b-c) [b](other.md#a-b-c-1) [c](https://example.com/x) `[d](none)`", ""},
		{"| a |\n|---|\n| [a](none.md) |", "none.md"},
		{"![a](none.png)", "none.png"},
		{`<img width="3" src="none.png">`, "none.png"},
		{"[a](other.md#b)", "no heading"},
		{"Text\n\n```go\nx := 1\n```\n", "README.md:3: nothing checks"},
		{"```\nx := 1\n```\n", "nothing checks"},
		{"<!-- code: other.md -->\n```go\n# A `b`, c\n# A b c\n```\n", "nothing compiles"},
		{"<!-- code: main.go box -->\n```go\ntype box[T any] struct{}\n```\n", ""},
		{"- item\n  ```go\n  x := 1\n  ```\n", "nothing checks"},
		{block("code: main.go box", "type box[T any] struct{}\n"), ""},
		{block("code: main.go box.say", "func say() {}\n"), "stale"},
		{block("code: main.go gone", ""), "does not declare"},
		{block("copy: main.go", ""), "none of the forms"},
		{block(`lines: main.go "func main" "gone"`, ""), "no lines"},
		{block(`lines: main.go "Println" "Println"`, `fmt.Println("# One\ntook 3 ms\n\n# Two\nb")`+"\n"), ""},
		{block(`lines: main.go "say() {" "say() {"`, "func (*box[T]) say() {\n"), "stale"},
		{block(`lines: main.go "gone" "func main"`, ""), "no lines"},
		{block(`output: . "Two"`, "b\n"), ""},
		{block(`output: . "One"`, "took 4 ms\n") + block("code: main.go main", ""), "stale"},
		{block(`output: . "Three"`, ""), "no section"},
		{block(`varies: . "One"`, "took 41.5 ms\n"), ""},
		{block(`varies: . "One"`, "took 3 s\n"), "more than the numbers"},
	} {
		if err := os.WriteFile(filepath.Join(root, "README.md"), []byte(c.page), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := check(false); (err == nil) != (c.expected == "") || !strings.Contains(fmt.Sprint(err), c.expected) {
			t.Errorf("%s\ngave %v, expected %q", c.page, err, c.expected)
		}
		if c.expected == "stale" {
			if err := errors.Join(check(true), check(false)); err != nil {
				t.Errorf("%s\nafter an update: %v", c.page, err)
			}
		}
	}
}
