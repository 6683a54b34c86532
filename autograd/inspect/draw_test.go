package inspect_test

import (
	"encoding/xml"
	"html"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/inspect"
)

// awkward pairs names with how they should read.
var awkward = [][2]string{
	{"two\nlines\t", `"two\nlines\t"`}, {"\x1b[31m\u202e\xff", `"\x1b[31m\u202e\xff"`}, {" padded", `" padded"`},
	{strings.Repeat("é", 100), strings.Repeat("é", 59) + "…"},
	{`say "hi"`}, {`a\`}, {`\N\G\l\n`}, {`"]; n0 -> n1 [label="`}, {"<b>x</b><br>"}, {"a & b &amp; &#65;"}, {"{a|b}"},
	{"#35; #quot;"}, {"`**bold**`"}, {"end"}, {"direction TB"}, {"%%{init}%%"}, {"$$x$$"}, {"fa:fa-user"}, {"1. _a_"}, {"∂ℓ/∂θ 重み"},
}

func awkwardTrace() (trace inspect.Trace, want []string) {
	var names inspect.Names[float64]
	sum := scalar(0)
	for _, name := range awkward {
		sum = sum.Add(names.Var(name[0], sum.Tape().Var(sum.View())))
		if name[1] == "" {
			name[1] = name[0]
		}
		want = append(want, name[1]+" = Var")
	}
	return inspect.TraceBackward(sum, &names), want
}

func requireAll(t *testing.T, got, want []string) {
	t.Helper()
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Errorf("no label has the line %s", line)
		}
	}
}

func TestGraphvizShowsNamesAsText(t *testing.T) {
	if _, err := exec.LookPath("dot"); err != nil {
		t.Skip("needs Graphviz")
	}
	trace, want := awkwardTrace()
	dot := exec.CommandContext(t.Context(), "dot", "-Tsvg")
	dot.Stdin = strings.NewReader(trace.Graph.DOT())
	svg, err := dot.Output()
	if err != nil {
		t.Fatal(err)
	}
	var drawn struct {
		Parts []string `xml:"g>g>title"`
		Lines []string `xml:"g>g>text"`
	}
	if err := xml.Unmarshal(svg, &drawn); err != nil {
		t.Fatal(err)
	}
	requireAll(t, drawn.Lines, want)
	if edges := 2 * len(awkward); len(drawn.Parts) != len(trace.Graph)+edges {
		t.Errorf("drew %d nodes and edges: %q", len(drawn.Parts), drawn.Parts)
	}
}

// Mermaid reads #35; in a quoted label as HTML reads &#35;.
func TestMermaidShowsNamesAsText(t *testing.T) {
	trace, want := awkwardTrace()
	var got []string
	late := regexp.MustCompile(`\\n|\$\$|:fa-`) // what it looks for after decoding
	leaf := regexp.MustCompile(`(?m)^  n\d+\("((?:[\pL\pN]|#\d+;)+ = Var)<br>value 0<br>gradient 1"\):::variable$`)
	for _, match := range leaf.FindAllStringSubmatch(trace.Graph.Mermaid(), -1) {
		decoded := html.UnescapeString(strings.ReplaceAll(match[1], "#", "&#"))
		if late.MatchString(decoded) {
			t.Errorf("Mermaid would interpret %s", decoded)
		}
		got = append(got, strings.ReplaceAll(decoded, "\u2060", ""))
	}
	requireAll(t, got, want)
}

func TestTablesKeepNamesOnOneLine(t *testing.T) {
	trace, _ := awkwardTrace()
	text := trace.Graph.String() + trace.String()
	if strings.Count(text, "\n") != 2+len(trace.Graph)+len(trace.Steps) || strings.ContainsAny(text, "\t\x1b\u202e") {
		t.Errorf("got %q", text)
	}
}

func TestHugeTapesAreCutToTheLimits(t *testing.T) {
	var names inspect.Names[float64]
	for shape, grow := range map[string]func(V) V{
		"chain":      V.Sin,
		"many edges": func(x V) V { return autograd.Stack(0, slices.Repeat([]V{x}, 20)...).Mean() },
		"long names": func(x V) V { return names.Var(strings.Repeat("→", 99), x.Mul(x)) },
	} {
		x := scalar(1)
		for range 2000 {
			x = grow(x)
		}
		trace := inspect.TraceBackward(x, &names)
		dot, mermaid := trace.Graph.DOT(), trace.Graph.Mermaid()
		if nodes := strings.Count(dot, "value"); nodes < 100 || nodes > 1000 || strings.Count(dot, "->") > 2000 || !strings.Contains(dot, "the last") {
			t.Errorf("%s: DOT has %d nodes and %d edges", shape, nodes, strings.Count(dot, "->"))
		}
		if nodes := strings.Count(mermaid, "value"); nodes < 20 || nodes > 250 || strings.Count(mermaid, "-->") > 499 || len(mermaid) > 50_000 {
			t.Errorf("%s: Mermaid has %d nodes, %d edges and %d bytes", shape, nodes, strings.Count(mermaid, "-->"), len(mermaid))
		}
		if lines := strings.Count(trace.String(), "\n"); lines != inspect.MaxLines+2 || len(trace.Steps) < 2000 {
			t.Errorf("%s: %d steps print as %d lines", shape, len(trace.Steps), lines)
		}
		if part := trace.Graph[1:2].DOT(); strings.Contains(part, "->") || !strings.Contains(part, "(v0") {
			t.Errorf("%s: one node draws as\n%s", shape, part)
		}
	}
}
