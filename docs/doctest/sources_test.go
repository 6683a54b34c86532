package doctest

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// declarations returns the named top-level declarations of a Go file, or with no names the whole file.
func declarations(path string, names []string) (string, error) {
	source, err := readText(path)
	if err != nil || len(names) == 0 {
		return string(source), err
	}
	file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.ParseComments)
	if err != nil {
		return "", err
	}
	var excerpts []string
	for _, name := range names {
		at := slices.IndexFunc(file.Decls, func(d ast.Decl) bool { declared, _ := describe(d); return declared == name })
		if at < 0 {
			return "", fmt.Errorf("%s does not declare %s", path, name)
		}
		start, end := file.Decls[at].Pos(), file.Decls[at].End()
		if _, doc := describe(file.Decls[at]); doc != nil {
			start = doc.Pos()
		}
		excerpts = append(excerpts, string(source[start-file.FileStart:end-file.FileStart]))
	}
	return strings.Join(excerpts, "\n\n"), nil
}

// describe returns the first name that d declares, as Type.Method for a method, and its comment.
func describe(d ast.Decl) (name string, doc *ast.CommentGroup) {
	switch d := d.(type) {
	case *ast.FuncDecl:
		if d.Recv != nil {
			return firstName(d.Recv.List[0].Type) + "." + d.Name.Name, d.Doc
		}
		return d.Name.Name, d.Doc
	case *ast.GenDecl:
		return firstName(d), d.Doc
	}
	return "", nil
}

func firstName(root ast.Node) string {
	for node := range ast.Preorder(root) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}

// lines returns a file's lines from the first that has from to the next that has to, or if that
// opens a block, to its end. It removes the indentation of the first.
func lines(path, from, to string) (string, error) {
	source, err := readText(path)
	if err != nil {
		return "", err
	}
	rest := slices.Collect(strings.Lines(string(source)))
	rest = rest[max(indexOf(rest, from), 0):]
	last := indexOf(rest, to)
	if last < 0 || !strings.Contains(rest[0], from) {
		return "", fmt.Errorf("%s has no lines from %q to %q", path, from, to)
	}
	if strings.HasSuffix(rest[last], "{\n") {
		closer := indentation(rest[last]) + "}"
		last += max(slices.IndexFunc(rest[last:], func(line string) bool { return strings.HasPrefix(line, closer) }), 0)
	}
	var excerpt strings.Builder
	for _, line := range rest[:last+1] {
		excerpt.WriteString(strings.TrimPrefix(line, indentation(rest[0])))
	}
	return excerpt.String(), nil
}

func indexOf(lines []string, text string) int {
	return slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, text) })
}

func indentation(line string) string { return strings.TrimSuffix(line, strings.TrimLeft(line, "\t")) }

// section returns what lies between the line "# title" and the next such line.
func section(output, title string) (string, error) {
	_, rest, ok := strings.Cut("\n"+output, "\n# "+title+"\n")
	if !ok {
		return "", fmt.Errorf("the program prints no section %q", title)
	}
	text, _, _ := strings.Cut(rest, "\n# ")
	return text, nil
}

// A runner builds each program once, and runs it once for each list of arguments, in a temporary directory.
type runner struct {
	t        *testing.T
	binaries map[string]string // by directory
	outputs  map[string]string // by command
}

func newRunner(t *testing.T) *runner { return &runner{t, map[string]string{}, map[string]string{}} }

func (r *runner) run(directory string, args []string) (string, error) {
	if r.binaries[directory] == "" {
		binary := filepath.Join(r.t.TempDir(), "program.exe")
		if _, err := r.command(directory, "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binary); err != nil {
			return "", err
		}
		r.binaries[directory] = binary
	}
	key := fmt.Sprint(directory, args)
	if _, ok := r.outputs[key]; !ok {
		output, err := r.command(r.t.TempDir(), r.binaries[directory], args...)
		if err != nil {
			return "", err
		}
		r.outputs[key] = output
	}
	return r.outputs[key], nil
}

func (r *runner) command(directory, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(r.t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = directory, &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%v in %s: %w\n%s", cmd, directory, err, &stderr)
	}
	return string(output), nil
}
