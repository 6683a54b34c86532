package doctest

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
)

func TestLinks(t *testing.T) {
	for _, p := range pages(t, repository) {
		for _, problem := range p.checkLinks() {
			t.Error(problem)
		}
	}
}

var htmlLink = regexp.MustCompile(`<(?:a|img)\s[^>]*\b(?:href|src)="([^"]*)"`)

func (p page) checkLinks() (problems []error) {
	check := func(link []byte) {
		if err := p.checkLink(string(link)); err != nil {
			problems = append(problems, fmt.Errorf("%s: the link to %s: %w", p.name, link, err))
		}
	}
	checkHTML := func(html []byte) {
		for _, match := range htmlLink.FindAllSubmatch(html, -1) {
			check(match[1])
		}
	}
	for _, node := range descendants[ast.Node](p.tree) {
		switch node := node.(type) {
		case *ast.Link:
			check(node.Destination)
		case *ast.Image:
			check(node.Destination)
		case *ast.HTMLBlock:
			checkHTML(node.Lines().Value(p.source))
		case *ast.RawHTML:
			checkHTML(node.Segments.Value(p.source))
		}
	}
	return problems
}

func (p page) checkLink(link string) error {
	u, err := url.Parse(link)
	if err != nil || u.Scheme != "" || u.Host != "" {
		return err
	}
	target := p.resolve(u.Path)
	if u.Path == "" {
		target = p.path()
	} else if strings.HasPrefix(u.Path, "/") {
		target = filepath.Join(p.root, u.Path)
	}
	if _, err := os.Stat(target); err != nil || u.Fragment == "" || filepath.Ext(target) != ".md" {
		return err
	}
	other, err := readPage("", target)
	if err == nil && !other.anchors()[u.Fragment] {
		err = fmt.Errorf("no heading has the anchor %q", u.Fragment)
	}
	return err
}

var punctuation = regexp.MustCompile(`[^\pL\pM\pN_ -]`)

// anchors names the headings as GitHub does.
func (p page) anchors() map[string]bool {
	anchors := map[string]bool{}
	for _, heading := range descendants[*ast.Heading](p.tree) {
		var title []byte
		for _, words := range descendants[*ast.Text](heading) {
			title = append(title, words.Value(p.source)...)
		}
		base := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(title)), ""), " ", "-")
		anchor := base
		for n := 1; anchors[anchor]; n++ {
			anchor = fmt.Sprint(base, "-", n)
		}
		anchors[anchor] = true
	}
	return anchors
}
