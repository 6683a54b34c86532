package doctest

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark/ast"
)

var update = flag.Bool("update", false, "rewrite the marked blocks")

func TestBlocks(t *testing.T) {
	programs := newRunner(t)
	for _, p := range pages(t, repository) {
		for _, problem := range p.checkBlocks(programs, *update) {
			t.Error(problem)
		}
	}
}

// needsMarker includes a block without a language, which may be Go.
func (p page) needsMarker(language string) bool {
	if strings.HasPrefix(p.name, "docs/tutorial/") {
		return language != "sh"
	}
	return language == "" || isGo(language)
}

func isGo(language string) bool {
	return strings.EqualFold(language, "go") || strings.EqualFold(language, "golang")
}

// isCompiled reports whether the marker names a Go file that the go command builds.
func (m marker) isCompiled() bool {
	return filepath.Ext(m.path) == ".go" && !slices.Contains(strings.Split(filepath.ToSlash(m.path), "/"), "testdata")
}

var (
	markerSyntax = regexp.MustCompile(`^<!-- (\w+): (\S+)((?: [^"\s]+)*)((?: "[^"]+")*) -->\s*$`)
	quotation    = regexp.MustCompile(`"([^"]+)"`)
)

// A marker says where a block's text comes from.
type marker struct {
	kind, path    string
	words, quotes []string
}

func (p page) markerOf(block ast.Node) (m marker, ok bool) {
	comment, ok := block.PreviousSibling().(*ast.HTMLBlock)
	if !ok {
		return m, false
	}
	parts := markerSyntax.FindStringSubmatch(string(comment.Lines().Value(p.source)))
	if parts == nil {
		return m, false
	}
	m = marker{kind: parts[1], path: p.resolve(parts[2]), words: strings.Fields(parts[3])}
	for _, quote := range quotation.FindAllStringSubmatch(parts[4], -1) {
		m.quotes = append(m.quotes, quote[1])
	}
	return m, true
}

func (m marker) text(programs *runner) (string, error) {
	switch {
	case m.kind == "code" && len(m.quotes) == 0:
		return declarations(m.path, m.words)
	case m.kind == "lines" && len(m.quotes) == 2 && len(m.words) == 0:
		return lines(m.path, m.quotes[0], m.quotes[1])
	case (m.kind == "output" || m.kind == "varies") && len(m.quotes) <= 1:
		output, err := programs.run(m.path, m.words)
		if err != nil || len(m.quotes) == 0 {
			return output, err
		}
		return section(output, m.quotes[0])
	}
	return "", errors.New("the marker has none of the forms in docs/doctest/doc.go")
}

// checkBlocks works from the end of the page, so that rewriting a block moves none that remains.
func (p page) checkBlocks(programs *runner, rewrite bool) (problems []error) {
	revised := slices.Clone(p.source)
	for _, block := range slices.Backward(descendants[*ast.FencedCodeBlock](p.tree)) {
		start := block.Pos() + bytes.IndexByte(p.source[block.Pos():], '\n') + 1
		report := func(format string, args ...any) {
			problems = append(problems, fmt.Errorf("%s:%d: %s", p.name, p.line(block.Pos()), fmt.Sprintf(format, args...)))
		}
		m, ok := p.markerOf(block)
		language := string(block.Language(p.source))
		if !ok {
			if p.needsMarker(language) {
				report("nothing checks this block; give it a marker, as in docs/doctest/doc.go")
			}
			continue
		}
		if isGo(language) && !m.isCompiled() {
			report("nothing compiles this Go block; its marker must name a .go file outside testdata")
			continue
		}
		if testing.Short() && (m.kind == "output" || m.kind == "varies") {
			continue
		}
		shown := string(block.Lines().Value(p.source))
		truth, err := m.text(programs)
		truth = strings.Trim(truth, "\n") + "\n"
		switch {
		case err != nil:
			report("%v", err)
		case shown == truth:
		case m.kind == "varies":
			if !slices.Equal(wording(shown), wording(truth)) {
				report("more than the numbers differs from a new run:\n%s", truth)
			}
		case rewrite && bytes.HasPrefix(p.source[start:], []byte(shown)): // an indented block has no such prefix
			revised = slices.Replace(revised, start, start+len(shown), []byte(truth)...)
		default:
			report("the block is stale (-page +truth); run go test ./docs/doctest -update, and reread the text around it\n%s", cmp.Diff(shown, truth))
		}
	}
	if !bytes.Equal(revised, p.source) {
		if err := os.WriteFile(p.path(), revised, 0o644); err != nil {
			problems = append(problems, err)
		}
	}
	return problems
}

var numeral = regexp.MustCompile(`[-0-9.]`)

// wording returns a text's lines, sorted, without their numbers and alignment.
func wording(text string) (lines []string) {
	for line := range strings.Lines(numeral.ReplaceAllString(text, "")) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	slices.Sort(lines)
	return lines
}
