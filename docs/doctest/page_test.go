package doctest

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const repository = "../.."

// A page is a Markdown file.
type page struct {
	root, name string // name is relative to root, with slashes
	source     []byte
	tree       ast.Node
}

func (p page) path() string { return filepath.Join(p.root, p.name) }

// resolve returns the path of a file that the page names.
func (p page) resolve(name string) string { return filepath.Join(filepath.Dir(p.path()), name) }

func (p page) line(offset int) int { return 1 + bytes.Count(p.source[:offset], []byte("\n")) }

func readText(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), err
}

func readPage(root, name string) (page, error) {
	source, err := readText(filepath.Join(root, name))
	tree := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	return page{root, filepath.ToSlash(name), source, tree}, err
}

// pages returns every page below root. Since it lists every directory, a change to any source file
// also ends the life of a cached test result.
func pages(t *testing.T, root string) (all []page) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == ".git" || name == "runs" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir() && strings.HasSuffix(name, ".md"):
			p, err := readPage(root, name)
			all = append(all, p)
			return err
		}
		return nil
	})
	if err != nil || len(all) == 0 {
		t.Fatalf("found %d pages: %v", len(all), err)
	}
	return all
}

// descendants returns the nodes of one type below n, in order.
func descendants[N ast.Node](n ast.Node) (found []N) {
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		if match, ok := child.(N); ok {
			found = append(found, match)
		}
		found = append(found, descendants[N](child)...)
	}
	return found
}
