package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/dibs/dibs"
)

const (
	graphTitleColumns = 60
	// A deeper branch goes on at the margin, or a long chain would be mostly indent.
	maxTreeDepth = 12
)

// edgeWords label the edges that are not plain blockers.
var edgeWords = map[dibs.EdgeType]string{
	dibs.EdgeWaitsOnGate: "gated", dibs.EdgeParentChild: "child", dibs.EdgeDiscoveredFrom: "discovered",
}

// drawing is a graph whose tasks are known by their places in it.
type drawing struct {
	*graph
	out      *bufio.Writer
	captions []string
	places   map[string]int // by task id
}

func (g *graph) draw(w io.Writer, format string) error {
	d := drawing{graph: g, out: bufio.NewWriter(w), places: map[string]int{}}
	ids := make([]string, len(g.Tasks))
	for place, task := range g.Tasks {
		ids[place], d.places[task.ID] = task.ID, place
	}
	for place, id := range shortIDs(ids) {
		task := g.Tasks[place]
		d.captions = append(d.captions, fmt.Sprintf("%s [%s] %s", id, task.State, clip(oneLine(task.Title), graphTitleColumns)))
	}
	switch format {
	case "dot":
		d.dot()
	case "mermaid":
		d.mermaid()
	default:
		d.tree()
	}
	return d.out.Flush()
}

func (d drawing) dot() {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	fmt.Fprintln(d.out, "digraph dibs {\n  rankdir=LR;\n  node [shape=box];")
	for place, caption := range d.captions {
		fmt.Fprintf(d.out, "  t%d [label=\"%s\"];\n", place, quote.Replace(caption))
	}
	for _, edge := range d.Edges {
		style := ""
		if word := edgeWords[edge.Type]; word != "" {
			style = fmt.Sprintf(" [style=dashed, label=%s]", word)
		}
		fmt.Fprintf(d.out, "  t%d -> t%d%s;\n", d.places[edge.FromTaskID], d.places[edge.ToTaskID], style)
	}
	fmt.Fprintln(d.out, "}")
}

func (d drawing) mermaid() {
	fmt.Fprintln(d.out, "flowchart LR")
	for place, caption := range d.captions {
		fmt.Fprintf(d.out, "  t%d[\"%s\"]\n", place, mermaidText(caption))
	}
	for _, edge := range d.Edges {
		arrow := "-->"
		if word := edgeWords[edge.Type]; word != "" {
			arrow = "-. " + word + " .->"
		}
		fmt.Fprintf(d.out, "  t%d %s t%d\n", d.places[edge.FromTaskID], arrow, d.places[edge.ToTaskID])
	}
}

// mermaidText writes as entities all that Mermaid could read as its own syntax,
// as HTML or as Markdown.
func mermaidText(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		if r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,-/[]'?", r) {
			quoted.WriteRune(r)
		} else {
			fmt.Fprintf(&quoted, "#%d;", r)
		}
	}
	return quoted.String()
}

// tree draws each task's branches once, and only names it when it comes again.
func (d drawing) tree() {
	branches, isBranch := make([][]dibs.Edge, len(d.Tasks)), make([]bool, len(d.Tasks))
	for _, edge := range d.Edges {
		from := d.places[edge.FromTaskID]
		branches[from], isBranch[d.places[edge.ToTaskID]] = append(branches[from], edge), true
	}
	var (
		drawn    = make([]bool, len(d.Tasks))
		putOff   []int
		drawFrom func(place int, indent string, depth int)
	)
	drawFrom = func(place int, indent string, depth int) {
		for i, edge := range branches[place] {
			fork, rail := "├─ ", "│  "
			if i == len(branches[place])-1 {
				fork, rail = "└─ ", "   "
			}
			if word := edgeWords[edge.Type]; word != "" {
				fork += word + ": "
			}
			next := d.places[edge.ToTaskID]
			fmt.Fprint(d.out, indent, fork, d.captions[next])
			first := !drawn[next]
			switch drawn[next] = true; {
			case !first:
				fmt.Fprintln(d.out, " (also above)")
			case depth == maxTreeDepth && len(branches[next]) > 0:
				fmt.Fprintln(d.out, " (goes on below)")
				putOff = append(putOff, next)
			default:
				fmt.Fprintln(d.out)
				drawFrom(next, indent+rail, depth+1)
			}
		}
	}
	// The second round finds the rings that mixed types of edges can form.
	for _, rootsOnly := range []bool{true, false} {
		for place := range d.Tasks {
			if drawn[place] || rootsOnly && isBranch[place] {
				continue
			}
			for drawn[place], putOff = true, []int{place}; len(putOff) > 0; putOff = putOff[1:] {
				fmt.Fprintln(d.out, d.captions[putOff[0]])
				drawFrom(putOff[0], "", 1)
			}
		}
	}
}
