package exercises_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// Every flowgrad function, method and field that a solution uses must appear in its chapter or an earlier one.
func TestSolutionsUseOnlyIntroducedNames(t *testing.T) {
	solutions, err := filepath.Glob("../solutions/ch*.go")
	if err != nil || len(solutions) == 0 {
		t.Fatalf("found %d solution files, with error %v", len(solutions), err)
	}
	var text []byte
	for chapter := 1; chapter <= len(solutions); chapter++ {
		pages, err := filepath.Glob(fmt.Sprintf("../%d-*.md", chapter))
		if err != nil || len(pages) != 1 {
			t.Fatalf("chapter %d has the pages %v, with error %v", chapter, pages, err)
		}
		page, err := os.ReadFile(pages[0])
		if err != nil {
			t.Fatal(err)
		}
		text = append(text, page...)
		file, err := parser.ParseFile(token.NewFileSet(), fmt.Sprintf("../solutions/ch%d.go", chapter), nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			selector, ok := node.(*ast.SelectorExpr)
			if !ok || slices.Contains([]string{"maps", "math", "slices"}, fmt.Sprint(selector.X)) {
				continue
			}
			if !regexp.MustCompile("(\\.|`|func |type )" + selector.Sel.Name + `\b`).Match(text) {
				t.Errorf("the solutions of chapter %d use %s, which chapters 1 to %[1]d do not show", chapter, selector.Sel.Name)
			}
		}
	}
}
