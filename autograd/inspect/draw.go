package inspect

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A language is a notation for graphs. Its formats take IDs and labels.
type language struct {
	header, footer string
	node           string // ID, label, style
	edge           string // from, to
	note           string // text
	lineBreak      string
	escape         escaper

	variable, operation, constant string // styles

	maxNodes, maxEdges, maxBytes int
}

var dot = language{
	header: `digraph tape {
  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11, color="#57606a"]
  edge [color="#57606a"]
`,
	footer:    "}\n",
	node:      "  n%d [label=\"%s\"%s]\n",
	edge:      "  n%d -> n%d\n",
	note:      "  note [label=\"%s\", shape=plaintext, style=\"\"]\n",
	lineBreak: `\n`,
	// Graphviz expands HTML entities even in a plain label.
	escape: strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`).Replace,

	variable:  `, fillcolor="#cfe6ff"`,
	operation: `, fillcolor="#ffffff"`,
	constant:  `, fillcolor="#eeeeee", style="rounded,filled,dashed"`,

	maxNodes: 1000, maxEdges: 2000, maxBytes: 1 << 20,
}

var mermaid = language{
	header: `flowchart TD
  classDef variable fill:#cfe6ff,stroke:#57606a,color:#000
  classDef operation fill:#ffffff,stroke:#57606a,color:#000
  classDef constant fill:#eeeeee,stroke:#57606a,color:#000,stroke-dasharray:4
`,
	node:      "  n%d(\"%s\"):::%s\n",
	edge:      "  n%d --> n%d\n",
	note:      "  note[\"%s\"]\n",
	lineBreak: "<br>",
	escape:    entityCodes,

	variable: "variable", operation: "operation", constant: "constant",

	// Mermaid's defaults reject more than 500 edges or 50,000 characters.
	maxNodes: 250, maxEdges: 499, maxBytes: 49_000,
}

// entityCodes leaves only letters and digits as they are. Even inside quotes, Mermaid gives a
// meaning to HTML, Markdown, %% and the words "direction TB". It looks for \n, $$ and "fa:fa-" after
// it has decoded the entities, so an invisible character breaks those up.
func entityCodes(text string) string {
	const wordJoiner = "#8288;"
	var coded strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			coded.WriteRune(r)
		} else {
			fmt.Fprintf(&coded, "#%d;", r)
		}
		if strings.ContainsRune(`\$:`, r) {
			coded.WriteString(wordJoiner)
		}
	}
	return coded.String()
}

// DOT returns the graph in Graphviz's language. Variables are blue, and nodes that require no gradient are gray.
// Past 1,000 nodes, 2,000 edges or 1 MiB, it has the last nodes that fit, and a note that says so.
func (g Graph) DOT() string { return g.draw(dot) }

// Mermaid is DOT for Mermaid's flowcharts, with limits of 250 nodes, 499 edges and 50,000 bytes.
func (g Graph) Mermaid() string { return g.draw(mermaid) }

// draw works from the end, where the loss is, for as long as the limits allow.
func (g Graph) draw(l language) string {
	var statements []string // for each node, itself and the edges that leave it
	users := map[int][]int{}
	edges, bytes := 0, 0
	for _, n := range slices.Backward(g) {
		var text strings.Builder
		fmt.Fprintf(&text, l.node, n.ID, g.label(n, l), l.style(n))
		for _, user := range slices.Backward(users[n.ID]) {
			fmt.Fprintf(&text, l.edge, n.ID, user)
		}
		edges, bytes = edges+len(users[n.ID]), bytes+text.Len()
		if len(statements) == l.maxNodes || edges > l.maxEdges || bytes > l.maxBytes {
			break
		}
		statements = append(statements, text.String())
		for _, input := range n.Inputs {
			users[input] = append(users[input], n.ID)
		}
	}
	if len(statements) < len(g) {
		statements = append(statements, fmt.Sprintf(l.note, fmt.Sprintf("the last %d of %d nodes", len(statements), len(g))))
	}
	slices.Reverse(statements)
	return l.header + strings.Join(statements, "") + l.footer
}

func (g Graph) label(n Node, l language) string {
	lines := []string{g.formula(n, l.escape)}
	if len(n.Value.Shape) > 0 {
		lines = append(lines, fmt.Sprint("shape ", n.Value.Shape))
	}
	lines = append(lines, "value "+n.Value.String())
	if n.Gradient != nil {
		lines = append(lines, "gradient "+n.Gradient.String())
	}
	return strings.Join(lines, l.lineBreak)
}

func (l language) style(n Node) string {
	switch {
	case !n.Tracked:
		return l.constant
	case len(n.Inputs) == 0:
		return l.variable
	default:
		return l.operation
	}
}
