package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// Suggest returns a line that runs one of the project's commands from the present folder: the program
// beside this one if that was started by its path, go run in the checkout, and otherwise the bare name.
func Suggest(name string, args ...string) string {
	words := []string{name}
	dir, _ := filepath.Split(os.Args[0])
	_, notBeside := exec.LookPath(dir + name)
	_, noSource := os.Stat(filepath.Join("cmd", name, "main.go"))
	switch {
	case notBeside == nil && !strings.Contains(dir, "go-build"): // where go run keeps its programs
		words = []string{dir + name}
	case noSource == nil:
		words = []string{"go", "run", "./cmd/" + name}
	}
	words = append(words, args...)
	for i, word := range words {
		words[i] = Quote(word)
	}
	return strings.Join(words, " ")
}

var shellSafe = regexp.MustCompile(`^[\pL\pN_@%+=:,./-]+$`)

// Quote returns a word as a POSIX shell must be given it, for commands that the user will paste.
func Quote(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
