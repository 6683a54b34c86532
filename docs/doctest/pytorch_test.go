package doctest

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strings"
	"testing"

	markdown "github.com/yuin/goldmark/ast"
	tables "github.com/yuin/goldmark/extension/ast"
)

// pytorchScope declares the variables that the expressions of docs/pytorch.md use.
const pytorchScope = `package scope

import (
	"io"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/inspect"
	"github.com/flowgrad/flowgrad/autograd/linalg"
	"github.com/flowgrad/flowgrad/autograd/onnx"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/npy"
)

type T = float32

var (
	x, y, a, b, mask autograd.Var[T]
	t                tensor.Tensor[T]
	tape             *autograd.Tape[T]
	p                *autograd.Param[T]
	f                autograd.Func[T]
	grads            autograd.Gradients[T]
	params           nn.Params[T]
	model            nn.Layer[T]
	adam             *optim.Adam[T]
	rng              *tensor.RNG
	indices, labels  []int
	n                int
	path             string
	w                io.Writer
)
`

// Each code span in the flowgrad column must type-check, as must any other that starts with a variable
// and a Go method. Elsewhere, but for the PyTorch column, a capitalized name must be declared in the API.
func TestPyTorchPageUsesExistingAPI(t *testing.T) {
	p, err := readPage(repository, "docs/pytorch.md")
	if err != nil {
		t.Fatal(err)
	}
	fileSet := token.NewFileSet()
	file, err := parser.ParseFile(fileSet, "scope.go", pytorchScope, 0)
	if err != nil {
		t.Fatal(err)
	}
	config := types.Config{Importer: importer.ForCompiler(fileSet, "source", nil), Error: func(err error) {
		if !strings.Contains(err.Error(), "not used") { // the page uses the imports
			t.Fatal(err)
		}
	}}
	scope, _ := config.Check("scope", fileSet, []*ast.File{file}, nil)
	declared := listDeclaredNames(scope.Imports())
	declared["T"], declared["AdamW"], declared["BCELoss"] = true, true, true // the element type, and PyTorch's

	isMethodCall, isName := regexp.MustCompile(`^(x|tape)\.[A-Z]`).MatchString, regexp.MustCompile(`^[A-Z][\w.]*$`).MatchString
	expressionCount := 0
	for _, span := range descendants[*markdown.CodeSpan](p.tree) {
		text := string(span.FirstChild().(*markdown.Text).Value(p.source))
		switch header := findColumnHeader(p, span); {
		case header == "PyTorch, NumPy":
		case header == "flowgrad" || isMethodCall(text):
			expressionCount++
			expression, err := parser.ParseExprFrom(fileSet, "", text, 0)
			if err == nil {
				err = types.CheckExpr(fileSet, scope, file.Name.Pos(), expression, nil)
			}
			if err != nil {
				t.Errorf("%s: %v", text, err)
			}
		case isName(text) && !declared[text]:
			t.Errorf("%s is not declared", text)
		}
	}
	if expressionCount < 100 {
		t.Errorf("expressionCount=%d, expected at least 100", expressionCount)
	}
}

// findColumnHeader returns the header of the table column that holds a span, or "" outside a table.
func findColumnHeader(p page, span markdown.Node) string {
	cell, ok := span.Parent().(*tables.TableCell)
	if !ok {
		return ""
	}
	header := cell.Parent().Parent().FirstChild().FirstChild()
	for previous := cell.PreviousSibling(); previous != nil; previous = previous.PreviousSibling() {
		header = header.NextSibling()
	}
	return string(header.Lines().Value(p.source))
}

// listDeclaredNames returns the packages' names, and their types' fields and methods, alone and as Type.Member.
func listDeclaredNames(packages []*types.Package) map[string]bool {
	declared := map[string]bool{}
	for _, pkg := range packages {
		if !strings.Contains(pkg.Path(), "flowgrad") {
			continue
		}
		for _, name := range pkg.Scope().Names() {
			declared[name] = true
			named, ok := pkg.Scope().Lookup(name).Type().(*types.Named)
			if !ok {
				continue
			}
			for method := range named.Methods() {
				declared[method.Name()], declared[name+"."+method.Name()] = true, true
			}
			if structure, ok := named.Underlying().(*types.Struct); ok {
				for field := range structure.Fields() {
					declared[field.Name()], declared[name+"."+field.Name()] = true, true
				}
			}
		}
	}
	return declared
}
